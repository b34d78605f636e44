"""Search by example: where some recordings show a sign that is like a given one."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from mmslr.annotation.frame_vectors import FrameVectors
from mmslr.annotation.hit_files import HitFiles
from mmslr.annotation.recordings import list_recordings
from mmslr.annotation.search import Hit, find_hits, read_query
from mmslr.annotation.tracks import Track, recording_at
from mmslr.apis.enrolling import load_encoder
from mmslr.recognition.signers import prepare_signers, signers_in
from mmslr.safety import InputError
from mmslr.safety.cache import CacheEntry
from mmslr.safety.notices import some, tell, tracked
from mmslr.structures import Clip
from mmslr.structures.framing import Box

_Paths = str | Path | Sequence[str | Path]


def search_signs(
    query: str | Path,
    recordings: _Paths,
    *,
    start: float | None = None,
    end: float | None = None,
    box: Box | None = None,
    top_k: int = 20,
    out: _Paths = (),
    into: str | Path | None = None,
    tier: str = 'search',
    fps: float | None = None,
    layout: str | None = None,
    on_error: Callable[[InputError], None] | None = None,
) -> list[Hit]:
    """The stretches that are most like a sign or a short phrase, best first.

    Every signer of each recording is searched. A recording is read once, and is then cached.

    Args:
        query: A video, a folder of frames or a keypoint file. Rest in it is left out.
        recordings: Such files, or folders with them at any depth.
        start, end: The query's span in its file, in seconds. That span is never a hit.
        box: The query's signer, as x, y, width and height, if several people sign in it.
        top_k: The most hits to give.
        out: Files to write: ``.html``, ``.json``, ``.csv``, or ``.eaf`` with ``{name}`` for each
            of several recordings.
        into, tier: An ELAN file that each ``.eaf`` is a copy of, and the new tier's name.
        fps, layout: For folders of frames and for keypoints, in the query and the recordings.
        on_error: It is given each unreadable recording's error, and the others are searched. By
            default the error is raised.

    Returns:
        The hits, each with its ``video``, ``start``, ``end``, ``score`` and ``box``.
    """
    if top_k < 1:
        raise InputError(f'{top_k} is not a number of hits. Give 1 or more.')
    failed: set[str] = set()

    def report(recording: str, error: InputError) -> None:
        if on_error is None:
            raise error
        if recording not in failed:
            failed.add(recording)
            on_error(error)

    example = recording_at(query, start=start, end=end, box=box, fps=fps, layout=layout)
    if not (paths := list_recordings(_as_list(recordings))):
        raise InputError(
            f'No video or keypoint file was found in {some(map(str, _as_list(recordings)))}. Name '
            'some recordings, or a folder that holds them.'
        )
    clips = []
    for path in paths:
        try:
            clips.append(recording_at(path, fps=fps, layout=layout))
        except InputError as error:
            report(path, error)
    if not clips:
        return []
    files = HitFiles(_as_list(out), clips, into, tier, inputs=[query])
    reader = FrameVectors(load_encoder())
    wanted = read_query(example, reader)

    _look_for_signers(clips)
    tracks = []
    for clip in tracked(clips, 'Opening recordings', len(clips)):
        try:
            tracks += [Track(person, reader.encoder) for person in signers_in(clip)]
        except InputError as error:
            report(clip.id, error)
    hits = find_hits(wanted, tracks, reader, top_k, report)
    # If nothing could be read, the files of an earlier search stay as they are.
    if hits or len(failed) < len(paths):
        for file in files.save(wanted, hits, tracks):
            tell(f'Wrote {file}')
    return hits


def _look_for_signers(clips: Sequence[Clip]) -> None:
    """On all cores. Even checking for the need takes time, so a corpus gets this only once."""
    entry = CacheEntry('signers', [os.path.abspath(clip.id) for clip in clips])
    if not entry.touch():
        # An unreadable video fails again in its turn, and is reported then.
        with suppress(InputError):
            prepare_signers(clips)
        entry.write({})


def _as_list(paths: _Paths) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)
