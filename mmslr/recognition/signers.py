"""The people of a recording who may sign, each as a clip with a box of their own."""

from dataclasses import replace

from mmslr.pose.framing import own_networks
from mmslr.pose.people import boxes_of_people
from mmslr.recognition.framing import video_footage
from mmslr.safety.cache import CacheEntry, remembered_digest
from mmslr.structures import Clip

# Raise this when the boxes change.
_VERSION = 1


def signers_in(clip: Clip) -> list[Clip]:
    """One clip for each person who may sign, from left to right, each with its own ``box``.

    The people are those of the whole recording, and are cached by its content.

    Args:
        clip: It is returned alone if it has a box already, shows one person, or has keypoints.
    """
    if clip.box or clip.pose or not (clip.video and clip.video.exists()):
        return [clip]
    fps = clip.fps if clip.video.is_dir() else None
    key = [_VERSION, remembered_digest(clip.video), fps, clip.pixel_aspect]
    entry = CacheEntry('signers', key)
    if (known := entry.read()) is None:
        footage = video_footage(replace(clip, start=None, end=None))
        if (networks := own_networks()) is None:
            return [clip]
        known = {'boxes': boxes_of_people(networks, footage)}
        entry.write(known)
    # A row's signer cannot be all of them.
    return [replace(clip, box=tuple(box), signer='') for box in known['boxes']] or [clip]
