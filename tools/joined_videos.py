"""Joining clips into one video, so that a measurement has a recording with known signs in it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from mmslr.media import open_frames, write_video
from mmslr.structures import Clip

_SIZE, _FPS = (640, 360), 24


def join_videos(clips: Sequence[Clip], out: Path) -> list[tuple[float, float]]:
    """Write the clips in turn, letterboxed to one size and rate. Returns their seconds in ``out``.

    An ``out`` that exists is kept, so that its keypoints are found only once.
    """
    sources = [open_frames(clip.video or clip.id) for clip in clips]
    chosen = [
        source.timeline.select(clip.start, clip.end, _FPS)
        for clip, source in zip(clips, sources, strict=True)
    ]
    if not out.is_file():
        pictures = (
            np.asarray(ImageOps.pad(Image.fromarray(picture), _SIZE))
            for source, indices in zip(sources, chosen, strict=True)
            for picture in source.stream(indices)
        )
        write_video(out, pictures, _FPS)
    return list(pairwise(frames / _FPS for frames in accumulate(map(len, chosen), initial=0)))


def join_by_signer(clips: Iterable[Clip], folder: Path) -> list[Clip]:
    """Write a video for each signer in ``folder``. Returns each clip as a span of one of them."""
    by_signer = defaultdict(list)
    for clip in clips:
        by_signer[clip.signer].append(clip)
    joined = []
    for signer, own in by_signer.items():
        video = folder / f'signer{signer}.mp4'
        for clip, (start, end) in zip(own, join_videos(own, video), strict=True):
            span = Clip(clip.id, clip.gloss, video=video, signer=signer, start=start, end=end)
            joined.append(span)
    return joined
