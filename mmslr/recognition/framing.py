"""The framing of a corpus's clips, and any other clip framed in the same way."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmslr.pose.framing import find_place
from mmslr.recognition.streams import video_footage
from mmslr.structures import Clip
from mmslr.structures.framing import Framing, SignerPlace

# A corpus shows no shoulders if so many of its first clips do not.
_PATIENCE = 6


def corpus_framing(clips: Sequence[Clip]) -> Framing | None:
    """The framing of some clips, or ``None`` unless most of them show a signer's shoulders."""
    places: list[SignerPlace] = []
    aspects = []
    for number, clip in enumerate(clips):
        if number == _PATIENCE and not places:
            break
        footage = video_footage(clip)
        place = find_place(footage)
        if place and 0 < place.x < 1 and 0 < place.y < 1:
            places.append(place)
            aspects.append(footage.size[0] / footage.size[1])
    return Framing.of(places, aspects) if 2 * len(places) > len(clips) else None


def reframed(clip: Clip, framing: Framing, array: np.ndarray | None = None) -> Clip:
    """The clip with the ``window`` that frames it so. An ``array`` stands in for its video."""
    footage = video_footage(clip, array)
    place = find_place(footage)
    window = place and framing.window(place, footage.stored_size, clip.pixel_aspect or 1)
    return replace(clip, window=window)
