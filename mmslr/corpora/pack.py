"""Each clip as one small video, already cut, cropped and resized."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mmslr.corpora.probing import open_watched
from mmslr.media import FrameSource, open_frames, read_keypoints, write_keypoints, write_video
from mmslr.safety import InputError
from mmslr.safety.checksums import text_digest
from mmslr.safety.notices import tracked
from mmslr.safety.outputs import file_name
from mmslr.safety.workers import Watchdog, run_guarded
from mmslr.structures import Clip, Timeline
from mmslr.structures.manifest import MAX_PIXEL_ASPECT


@dataclass(frozen=True)
class PackOptions:
    """``size`` is a width and a height, or the longest that the shorter side may be."""

    size: int | tuple[int, int] = 256
    crf: int = 18
    workers: int = 1
    time_limit: float = 60


def pack_clips(clips: Sequence[Clip], folder: Path, options: PackOptions) -> list[Clip]:
    """The clips with their packed files. Those of an earlier run are kept if nothing changed.

    No old file is deleted. Keypoints are cut to the span, and keep their coordinates.
    """
    work = partial(_pack, folder=folder.absolute(), options=options)
    outcomes = run_guarded(work, clips, options.workers, options.time_limit)
    packed, faults = {}, []
    for clip, outcome in tracked(outcomes, 'Packing', len(clips)):
        if isinstance(outcome, InputError):
            faults.append(f'{clip.where}: {outcome}')
        else:
            packed[clip.id] = outcome
    if faults:
        raise InputError(
            f'{len(faults)} of {len(clips)} clips cannot be packed. The others are kept for the '
            'next run.\n  ' + '\n  '.join(sorted(faults)[:20])
        )
    return [packed[clip.id] for clip in clips]


def _pack(clip: Clip, watchdog: Watchdog, folder: Path, options: PackOptions) -> Clip:
    video, depth = (
        path and _pack_video(clip, path, folder / column, options, watchdog)
        for column, path in (('video', clip.video), ('depth', clip.depth))
    )
    packed = replace(clip, video=video, depth=depth, start=None, end=None, box=None)
    if (pictures := clip.video or clip.depth) and not isinstance(options.size, int):
        source = open_watched(pictures, 'pyav', clip.fps, watchdog)
        aspect = _stretched_aspect(clip.pixel_aspect, _cropped_size(source, clip), options.size)
        packed = replace(packed, pixel_aspect=aspect)
    if not clip.pose:
        return replace(packed, fps=None)
    if not clip.start and clip.end is None:
        return packed
    # The row loses its span, so its keypoints must be cut too.
    keypoints = read_keypoints(clip.pose, clip.layout, clip.fps)
    fps, layout = keypoints.timeline.fps, keypoints.layout
    indices = keypoints.timeline.select(clip.start, clip.end, fps)
    points = keypoints.points[indices]
    if keypoints.joints:  # An array cannot keep the names of its points.
        layout = keypoints.model_layout
        points, _ = keypoints.read(indices, layout)
    pose = _target(clip, clip.pose, folder / 'pose', '.npy')
    write_keypoints(pose, points, layout, Timeline.regular(len(points), fps))
    return replace(packed, pose=pose, layout=str(layout), fps=fps)


def _pack_video(
    clip: Clip, path: Path, folder: Path, options: PackOptions, watchdog: Watchdog
) -> Path:
    target = _target(clip, path, folder, '.mp4', options.size, options.crf)
    if _is_intact(target):
        return target
    source = open_watched(path, 'pyav', clip.fps, watchdog)
    if (fps := source.timeline.fps) is None:
        raise InputError('a video needs a frame rate. Fill in the fps column, or pass --fps.')
    indices = source.timeline.select(clip.start, clip.end, fps)
    size = options.size
    if isinstance(size, int):
        size = _shrunk(_cropped_size(source, clip), size)
    write_video(target, watchdog.watch(source.stream(indices, clip.box, size)), fps, options.crf)
    return target


def _is_intact(video: Path) -> bool:
    """Opening a video that mmslr wrote compares it with its checksum."""
    try:
        open_frames(video)
    except InputError:
        return False
    return True


def _cropped_size(source: FrameSource, clip: Clip) -> Sequence[int]:
    first = source.timeline.select(clip.start, clip.end)[:1]
    return source.read(first, clip.box).shape[2:0:-1]


def _stretched_aspect(
    aspect: float | None, old_size: Sequence[int], new_size: Sequence[int]
) -> float | None:
    """A pixel's width over its height after resizing. None stands for a square one."""
    width, height = (old / new for old, new in zip(old_size, new_size, strict=True))
    aspect = round((aspect or 1) * width / height, 4)
    # Clamped to the range that a manifest accepts, so that an extreme stretch still packs.
    aspect = min(max(aspect, 1 / MAX_PIXEL_ASPECT), MAX_PIXEL_ASPECT)
    return None if abs(aspect - 1) < 1e-3 else aspect


def _shrunk(size: Sequence[int], shorter_side: int) -> tuple[int, int]:
    scale = shorter_side / min(size)
    # Even sides allow the usual chroma subsampling, which halves the cost of decoding.
    width, height = (max(2, 2 * round(side * scale / 2)) for side in size) if scale < 1 else size
    return width, height


def _target(clip: Clip, path: Path, folder: Path, suffix: str, *settings: object) -> Path:
    """The name changes with anything that the content depends on, so no file is ever stale."""
    files = sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
    source = path.resolve(), [(s.st_size, s.st_mtime_ns) for s in map(Path.stat, files)]
    key = repr((clip.id, source, clip.start, clip.end, clip.box, clip.fps, settings))
    return folder / f'{file_name(clip.id)}-{text_digest(key)[:8]}{suffix}'
