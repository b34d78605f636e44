"""The people of a recording who may sign, each in a box of their own, and what each one signs."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from mmslr.pose.framing import network_files, own_networks
from mmslr.pose.people import boxes_of_people
from mmslr.recognition.isolated import LONGEST_SIGN
from mmslr.recognition.recognizer import Result
from mmslr.recognition.streams import video_footage
from mmslr.safety import InputError
from mmslr.safety.cache import CacheEntry, remembered_digest
from mmslr.safety.errors import NobodyFound
from mmslr.safety.notices import tell, tracked
from mmslr.safety.workers import own_cores, run_jobs
from mmslr.structures import Clip
from mmslr.structures.framing import Box

# Raise this when the boxes change.
_VERSION = 1
# Workers take seconds to start, so fewer clips are left until they are needed.
_CLIPS_WORTH_WORKERS = 8


def signers_in(clip: Clip) -> list[Clip]:
    """One clip for each person who may sign, from left to right, each with its own ``box``.

    The people are those of the whole recording, and are cached by its content.

    Args:
        clip: It is returned alone if it has a box already, shows one person, or has keypoints.
    """
    boxes = _boxes_in(replace(clip, start=None, end=None))
    # The row's one signer cannot name several people.
    return [replace(clip, box=box, signer='') for box in boxes] or [clip]


def prepare_signers(clips: Sequence[Clip]) -> None:
    """Cache what ``signers_in`` gives for many ``clips``, on all cores and with progress."""
    whole = [replace(clip, start=None, end=None) for clip in clips if _may_show_several(clip)]
    jobs = [partial(signers_in, clip) for clip in whole if not _cache_entry(clip).touch()]
    if len(jobs) >= _CLIPS_WORTH_WORKERS and network_files():
        list(tracked(run_jobs(jobs, own_cores(), lead=0), 'Looking for people', len(jobs)))


def read_each_signer(
    clip: Clip, recognize: Callable[..., Result], reads_sentences: bool
) -> list[Result]:
    """The result of each person who signs, from left to right, or else the clip's one result.

    Several have ``signer1``, ``signer2`` and so on as the ``signer`` of their clips.

    Args:
        clip: The recording, or a span of it.
        recognize: Recognizes the clip, within a ``box`` if it is given one.
        reads_sentences: Such a model gives glosses for any signing. Others give a ``reason`` for
            none.
    """
    people = signers_in(clip)
    results = []
    for person in people if len(people) > 1 else ():
        # Someone may be absent from the clip's span.
        with suppress(NobodyFound):
            result = recognize(box=person.box)
            if result.timed_glosses or not (reads_sentences or result.reason):
                results.append(result)
    for number, result in enumerate(results if len(results) > 1 else (), 1):
        result.clip = replace(result.clip, signer=f'signer{number}')
    return results or [recognize()]


def tell_of_others(clip: Clip) -> None:
    """After a clip gave one result, say how to read its other people, unless it is short."""
    # This is only a hint, so a failure must not spoil that result.
    with suppress(InputError):
        if not _may_show_several(clip):
            return
        footage = video_footage(clip)
        if len(footage) / footage.fps > LONGEST_SIGN and (boxes := _boxes_in(clip)):
            tell(
                f'{clip.id}: {len(boxes)} people are seen, and only one was read. Choose one with '
                f'{box_options(boxes)}, or recognize the video with --out FILE.eaf to give each '
                'a tier.'
            )


def box_options(boxes: Iterable[Box | None]) -> str:
    """The flags that choose among some people, for a message."""
    return ' or '.join('--box {} {} {} {}'.format(*box) for box in boxes if box)


def _may_show_several(clip: Clip) -> bool:
    return bool(clip.video and clip.video.exists() and not (clip.box or clip.pose))


def _boxes_in(clip: Clip) -> list[Box]:
    if not _may_show_several(clip):
        return []
    entry = _cache_entry(clip)
    if (known := entry.read()) is None:
        footage = video_footage(clip)
        if (networks := own_networks()) is None:
            return []
        known = {'boxes': boxes_of_people(networks, footage)}
        entry.write(known)
    return [tuple(box) for box in known['boxes']]


def _cache_entry(clip: Clip) -> CacheEntry:
    assert clip.video
    row = [clip.start, clip.end, clip.fps if clip.video.is_dir() else None, clip.pixel_aspect]
    return CacheEntry('signers', [_VERSION, remembered_digest(clip.video), row])
