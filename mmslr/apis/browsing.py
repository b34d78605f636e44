"""Drawing a model's inputs as a sheet: rows of frames under each clip's id and glosses."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from mmaction.registry import TRANSFORMS
from mmengine.config import Config
from mmengine.registry import DefaultScope
from PIL import Image

import mmslr.plugin  # noqa: F401
from mmslr.apis.configs import load_config
from mmslr.apis.excerpts import checkpoint_of, list_clips, quick_data_spec, require_one_recognizer
from mmslr.apis.runs import find_missing_split, use_corpus
from mmslr.checkpoints import read_checkpoint
from mmslr.checkpoints.building import builds
from mmslr.datasets.samplers import SeededSampler
from mmslr.engine.base_runner import explaining_failures
from mmslr.engine.dev_split import hold_out_dev
from mmslr.engine.recipes import (
    build_dataset,
    dataset_configs,
    find_face_if_read,
    ssd_options,
    teacher_config,
)
from mmslr.media.overlay import Lettering, attach_hands, bones_of
from mmslr.recognition.steps.keypoints import NormalizeKeypoints
from mmslr.recognition.steps.landmarks import SelectLandmarks
from mmslr.recognition.steps.sign_description import DescribeSign
from mmslr.safety import InputError, atomic_path, check_outputs, replacing
from mmslr.structures import FRONT, DataSpec, Layout

_MAX_CLIPS, _MAX_FRAMES = 64, 64
_SIDE, _GAP, _MARGIN = 144, 2, 12  # pixels
_LARGE_TEXT, _SMALL_TEXT = 28, 20


class _Strip(NamedTuple):
    """One stream of one clip, as a pipeline packs it. The last two fields are for keypoints."""

    name: str
    note: str
    frames: np.ndarray
    layout: str | None
    is_normalized: bool


class _ShownClip(NamedTuple):
    id: str
    gloss: str
    facts: Sequence[str]
    strips: Sequence[_Strip]


def browse_inputs(
    config: str | Path | Config,
    out: str | Path,
    data: str | Path | None = None,
    *,
    split: str | None = None,
    clips: int = 6,
    ids: Sequence[str] = (),
    frames: int = 10,
    seed: int = 0,
    checkpoint: str | Path | None = None,
) -> list[str]:
    """Draw some clips as the model gets them, after augmentation, and return their ids.

    Args:
        config: A config, or a checkpoint, whose test pipeline is shown.
        out: A PNG file.
        data: The corpus, in place of the config's.
        split: By default the training split. Any other is shown as it is scored.
        clips: How many are chosen at random.
        ids: The clips to show instead.
        frames: How many of each clip are drawn, evenly spread.
        seed: Decides the choice and the augmentation.
        checkpoint: The checkpoint that ``config`` was loaded from, if any.
    """
    if Path(out).suffix.lower() != '.png':
        raise InputError(f'{out}: the name must end in .png.')
    if not (0 < (len(ids) or clips) <= _MAX_CLIPS and 0 < frames <= _MAX_FRAMES):
        raise InputError(f'A sheet holds 1 to {_MAX_CLIPS} clips, with 1 to {_MAX_FRAMES} frames.')
    cfg, checkpoint = load_config(config), checkpoint or checkpoint_of(config)
    require_one_recognizer(cfg, checkpoint)
    use_corpus(cfg, data)
    find_face_if_read(cfg)
    check_outputs([out])
    hold_out_dev(cfg)
    loader = _loader_for(cfg, split)
    if checkpoint:
        find_missing_split(cfg, checkpoint, is_named=bool(split))
    with explaining_failures(), DefaultScope.overwrite_default_scope('mmaction'):
        datasets = _choose_clips(dataset_configs(cfg, loader), clips, ids, seed)
        spec = quick_data_spec(cfg, checkpoint)
        teacher = _teacher_view(cfg) if loader == 'train_dataloader' else None
        shown = [clip for part in datasets for clip in _run_pipeline(part, spec, teacher, seed)]
    _write_sheet(Path(out), shown, frames)
    return [clip.id for clip in shown]


def _loader_for(cfg: Config, split: str | None) -> str:
    """The dataloader that reads a split. If none does, the test dataloader is set to read it."""
    for loader in ('train_dataloader', 'val_dataloader', 'test_dataloader'):
        for dataset in dataset_configs(cfg, loader):
            if split in (None, dataset.get('split', 'train')):
                return loader
    if not cfg.get('test_dataloader'):
        raise InputError(f'This config reads no split "{split}", and has no test_dataloader.')
    for dataset in dataset_configs(cfg, 'test_dataloader'):
        dataset.split = split
    return 'test_dataloader'


def _choose_clips(
    datasets: list[Any], count: int, ids: Sequence[str], seed: int
) -> list[dict[str, Any]]:
    """The datasets' configs, with the chosen clips as their ``indices``."""
    places = [
        (clip.id, part, index)
        for part, dataset in enumerate(datasets)
        for index, clip in enumerate(list_clips(dataset))
    ]
    if unknown := sorted(set(ids) - {name for name, _, _ in places}):
        raise InputError(
            f'The split "{datasets[0].get("split", "train")}" has no clip "{unknown[0]}". Its ids '
            f'look like "{places[0][0]}". For another split, pass --split.'
        )
    if ids:
        chosen = [place for place in places if place[0] in ids]
    else:
        chosen = random.Random(seed).sample(places, min(count, len(places)))
    indices: dict[int, list[int]] = {}
    for _, part, index in chosen:
        indices.setdefault(part, []).append(index)
    return [{**datasets[part], 'indices': sorted(indices[part])} for part in sorted(indices)]


def _teacher_view(cfg: Config) -> tuple[str, list[Any]] | None:
    """The anchor view and the pipeline through which a teacher sees it, if there is a teacher."""
    options = ssd_options(cfg)
    if options is None:
        return None
    if options.get('teacher'):
        pipeline = read_checkpoint(options['teacher']).test_pipeline
    else:
        pipeline = dataset_configs(teacher_config(cfg), 'test_dataloader')[0].pipeline
    return options.get('anchor', FRONT), pipeline


def _run_pipeline(
    config: dict[str, Any], spec: DataSpec, teacher: tuple[str, list[Any]] | None, seed: int
) -> Iterator[_ShownClip]:
    pipeline = _drawable(config['pipeline'])
    note = (
        'before the encoder chooses its points' if len(pipeline) < len(config['pipeline']) else ''
    )
    dataset = build_dataset({**config, 'pipeline': pipeline}, spec)
    if teacher:
        dataset.bring_twins(teacher[0], _drawable(teacher[1]))
    sampler = SeededSampler(dataset, seed=seed)
    for index, clip in enumerate(dataset.clips):
        packed = dataset[sampler.draw(index)]
        sample = packed['data_samples']
        strips = _strips(packed['inputs'], pipeline, spec, note)
        if teacher and 'twin_inputs' in sample:
            twin_note = f'the {teacher[0]} twin, for the teacher'
            strips += _strips(sample.twin_inputs, teacher[1], spec, twin_note)
        facts = [
            clip.view,
            clip.signer and f'signer {clip.signer}',
            'flipped' if sample.get('flip') else '',
        ]
        yield _ShownClip(clip.id, clip.gloss, [fact for fact in facts if fact], strips)


def _drawable(pipeline: Sequence[Any]) -> list[Any]:
    """The pipeline without the steps whose output has no layout that a picture could show."""
    last_steps = (SelectLandmarks, DescribeSign)
    return [s for s in pipeline if not any(builds(s, kind, TRANSFORMS) for kind in last_steps)]


def _strips(inputs: Any, pipeline: Sequence[Any], spec: DataSpec, note: str) -> list[_Strip]:
    streams = inputs if isinstance(inputs, dict) else {(*spec.streams, 'input')[0]: inputs}
    is_normalized = any(builds(step, NormalizeKeypoints, TRANSFORMS) for step in pipeline)
    return [
        _Strip(name, note, frames.numpy(), spec.layout, is_normalized)
        for name, frames in streams.items()
    ]


def _write_sheet(path: Path, clips: Sequence[_ShownClip], frames: int) -> None:
    """Each row has ``frames`` of a clip, evenly spread from its first to its last."""
    lettering, rows = Lettering(), []

    def line(text: str, height: int, darkness: float = 1) -> np.ndarray:
        grey = 255 - darkness * lettering.draw(text, height)
        return np.dstack([grey.astype(np.uint8)] * 3)

    for clip in clips:
        rows.append(line(' '.join(clip.gloss.split()) or '(no gloss)', _LARGE_TEXT))
        for number, strip in enumerate(clip.strips):
            shape = '×'.join(map(str, strip.frames.shape))
            about = [clip.id, *clip.facts] if number == 0 else []
            about += filter(None, [f'{strip.name} {shape}', strip.note])
            rows.append(line('  ·  '.join(about), _SMALL_TEXT, darkness=0.7))
            rows += map(_side_by_side, _tiles(strip, frames))
        rows.append(np.full((_MARGIN, 1, 3), 255, np.uint8))
    width = max(row.shape[1] for row in rows)
    sheet = np.vstack([_pad_white(row, right=width - row.shape[1]) for row in rows])
    sheet = _pad_white(sheet, top=_MARGIN, left=_MARGIN, right=_MARGIN)
    with replacing(path), atomic_path(path) as partial:
        Image.fromarray(sheet).save(partial)


def _tiles(strip: _Strip, count: int) -> list[list[np.ndarray]]:
    """One row of pictures, and a second one for a fourth channel."""
    frames = strip.frames
    if frames.ndim == 5:
        # FormatShape's views×C×T×H×W. The views follow each other.
        frames = np.concatenate(frames.transpose(0, 2, 3, 4, 1))
    elif frames.ndim == 4 and frames.shape[1] <= 4 < frames.shape[3]:
        frames = frames.transpose(0, 2, 3, 1)
    chosen = np.linspace(0, len(frames) - 1, min(count, len(frames))).round().astype(int)
    if frames.ndim == 3:
        return [_skeletons(strip, chosen)]
    if frames.ndim != 4 or frames.shape[3] not in (3, 4):
        raise InputError(
            f'The pipeline gives {strip.name} the shape {strip.frames.shape}, which is neither '
            'pictures nor keypoints, so it cannot be drawn.'
        )
    pictures = frames[chosen].clip(0, 255).astype(np.uint8)
    planes = [pictures[..., :3]]
    if pictures.shape[3] == 4:
        planes.append(pictures[..., [3, 3, 3]])
    return [list(map(_at_row_height, plane)) for plane in planes]


def _skeletons(strip: _Strip, chosen: np.ndarray) -> list[np.ndarray]:
    points, joints = strip.frames[chosen], strip.frames.shape[1]
    layout = Layout.parse(strip.layout or 'points:xy')
    if layout.joints != joints:
        layout = Layout('points', joints, 'xy')
    if strip.is_normalized:
        return list(bones_of(*attach_hands(points, layout), layout, _SIDE))
    return list(bones_of(points, points.any(axis=2), layout, _SIDE))


def _at_row_height(picture: np.ndarray) -> np.ndarray:
    """A small picture is enlarged without smoothing, to show the pixels that the model gets."""
    height, width = picture.shape[:2]
    method = cv2.INTER_NEAREST if height < _SIDE else cv2.INTER_AREA
    size = max(round(width * _SIDE / height), 1), _SIDE
    return cv2.resize(np.ascontiguousarray(picture), size, interpolation=method)


def _side_by_side(tiles: Sequence[np.ndarray]) -> np.ndarray:
    return np.hstack([_pad_white(tile, right=_GAP, bottom=_GAP) for tile in tiles])


def _pad_white(
    picture: np.ndarray, top: int = 0, bottom: int = 0, left: int = 0, right: int = 0
) -> np.ndarray:
    return np.pad(picture, ((top, bottom), (left, right), (0, 0)), constant_values=255)
