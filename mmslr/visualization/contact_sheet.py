"""A model's inputs as rows of frames, under each clip's id and glosses."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from mmslr.safety import InputError, atomic_path, replacing
from mmslr.structures import Layout
from mmslr.visualization.bones import bones_of, rejoined
from mmslr.visualization.lettering import Lettering

_SIDE, _GAP, _MARGIN = 144, 2, 12
_LARGE_TEXT, _SMALL_TEXT = 28, 20


class Strip(NamedTuple):
    """One stream of one clip, as a pipeline packs it. The last two fields are for keypoints."""

    name: str
    note: str
    frames: np.ndarray
    layout: str | None
    is_normalized: bool


class Shown(NamedTuple):
    id: str
    gloss: str
    facts: Sequence[str]
    strips: Sequence[Strip]


def write_sheet(path: Path, clips: Sequence[Shown], frames: int) -> None:
    """Each row has ``frames`` of a clip, evenly spread from its first to its last."""
    lettering, rows = Lettering(), []

    def line(text: str, height: int, darkness: float = 1) -> np.ndarray:
        paper = 255 - darkness * lettering.draw(text, height)
        return np.dstack([paper.astype(np.uint8)] * 3)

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
    sheet = np.vstack([_on_paper(row, right=width - row.shape[1]) for row in rows])
    sheet = _on_paper(sheet, top=_MARGIN, left=_MARGIN, right=_MARGIN)
    with replacing(path), atomic_path(path) as partial:
        Image.fromarray(sheet).save(partial)


def _tiles(strip: Strip, count: int) -> list[list[np.ndarray]]:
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


def _skeletons(strip: Strip, chosen: np.ndarray) -> list[np.ndarray]:
    points, joints = strip.frames[chosen], strip.frames.shape[1]
    layout = Layout.parse(strip.layout or 'points:xy')
    if layout.joints != joints:
        layout = Layout('points', joints, 'xy')
    if strip.is_normalized:
        return list(bones_of(*rejoined(points, layout), layout, _SIDE))
    return list(bones_of(points, points.any(axis=2), layout, _SIDE))


def _at_row_height(picture: np.ndarray) -> np.ndarray:
    """A small picture keeps its hard pixels, since the model sees no more than those."""
    height, width = picture.shape[:2]
    method = cv2.INTER_NEAREST if height < _SIDE else cv2.INTER_AREA
    size = max(round(width * _SIDE / height), 1), _SIDE
    return cv2.resize(np.ascontiguousarray(picture), size, interpolation=method)


def _side_by_side(tiles: Sequence[np.ndarray]) -> np.ndarray:
    return np.hstack([_on_paper(tile, right=_GAP, bottom=_GAP) for tile in tiles])


def _on_paper(
    picture: np.ndarray, top: int = 0, bottom: int = 0, left: int = 0, right: int = 0
) -> np.ndarray:
    return np.pad(picture, ((top, bottom), (left, right), (0, 0)), constant_values=255)
