"""A folder that SMPLer-X wrote, as a motion."""

import json
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmslr.body.camera import Camera
from mmslr.body.landmarks import SHOULDERS, Landmarks
from mmslr.body.motion import Motion, Posed
from mmslr.media.footage import blaming_the_clip
from mmslr.pose.recovery.obj import read_faces, read_vertices
from mmslr.pose.recovery.smplx_figure import VERTICES, SMPLXFigure
from mmslr.safety import InputError
from mmslr.structures.text import read_text

_MESH_NAME = re.compile(r'(\d+)_\d+')
_LONGEST_BLEND = 2  # frames. Across a longer gap a blend would invent a movement.


class _Sighting(NamedTuple):
    mesh: Path
    camera: Camera
    box: np.ndarray


def read_motion(
    folder: Path, landmarks: Landmarks, size: tuple[int, int], pelvis: np.ndarray | None = None
) -> Motion:
    """``pelvis`` holds the V weights that give that joint. By default they average the hips."""
    with blaming_the_clip():
        sightings = _follow_signer(folder, landmarks, size)
        seen = sorted(sightings)
        first = sightings[seen[0]].mesh
        figure = SMPLXFigure(_read_mesh(first), read_faces(first, VERTICES))
    weights = figure.hips if pelvis is None else pelvis

    @lru_cache(maxsize=2)
    def read(frame: int) -> Posed:
        with blaming_the_clip():
            vertices = _read_mesh(sightings[frame].mesh)
        return Posed(vertices, weights @ vertices, sightings[frame].camera)

    def posed(frames: np.ndarray) -> Iterator[Posed]:
        for frame in frames:
            before = seen[max(bisect_right(seen, frame) - 1, 0)]
            after = seen[min(bisect_left(seen, frame), len(seen) - 1)]
            share = (frame - before) / max(after - before, 1)
            if before == after or after - before > _LONGEST_BLEND + 1:
                yield read(after if share > 0.5 else before)
                continue
            # Each frame has a camera of its own, so only the pelvis is common ground.
            one, two = read(before), read(after)
            moved = two.vertices - two.pelvis + one.pelvis
            yield one._replace(vertices=one.vertices + np.float32(share) * (moved - one.vertices))

    joints, pixels = [], []
    for body in posed(np.arange(len(landmarks))):
        points = figure.joints(body.vertices)
        joints.append(points - body.pelvis)
        pixels.append(body.camera.project(points))
    found = np.isin(np.arange(len(landmarks)), seen)
    return Motion(figure, posed, np.stack(joints), np.stack(pixels), found)


def _follow_signer(
    folder: Path, landmarks: Landmarks, size: tuple[int, int]
) -> dict[int, _Sighting]:
    """By frame from 0: the person around the signer's shoulders, or else the largest one."""
    people = defaultdict(list)
    for mesh in sorted(folder.glob('mesh/*.obj')):
        if match := _MESH_NAME.fullmatch(mesh.stem):
            if not 1 <= int(match[1]) <= len(landmarks):
                raise InputError(
                    f'{mesh}: the clip has frames 1 to {len(landmarks)}. Run SMPLer-X on exactly '
                    'the frames of the clip.'
                )
            people[int(match[1]) - 1].append(_read_sighting(mesh, size))
    chosen, body_found = {}, landmarks.body_found
    for frame, candidates in people.items():
        scores = np.array([person.box[2:].prod() for person in candidates])
        if body_found[frame]:
            neck = landmarks.pixels[frame, SHOULDERS].mean(0)
            boxes = np.array([person.box for person in candidates])
            scores = 0.5 - np.abs((neck[0] - boxes[:, 0]) / boxes[:, 2] - 0.5)
        if scores.max() > 0:
            chosen[frame] = candidates[scores.argmax()]
    if not chosen:
        raise InputError(
            f'{folder}: SMPLer-X left no mesh of the signer, such as mesh/00001_0.obj. It needs '
            '--save_mesh, and a person at least 150 pixels tall.'
        )
    return chosen


def _read_sighting(mesh: Path, size: tuple[int, int]) -> _Sighting:
    path = mesh.parents[1] / 'meta' / f'{mesh.stem}.json'
    text = read_text(path)
    try:
        meta = json.loads(text)
        (focal, _), (x, y), box = (np.array(meta[k], float) for k in ('focal', 'princpt', 'bbox'))
        if box.shape != (4,) or not np.isfinite([focal, x, y, *box]).all():
            raise ValueError('a figure is missing or not finite')
        if min(focal, *box[2:]) <= 0:
            raise ValueError('a size is not positive')
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f'{path}: no usable focal, princpt and bbox ({error}). Run SMPLer-X again.'
        ) from error
    return _Sighting(mesh, Camera(*size, float(focal), (float(x), float(y))), box)


def _read_mesh(path: Path) -> np.ndarray:
    vertices = read_vertices(path)
    if len(vertices) != VERTICES:
        raise InputError(
            f'{path}: it has {len(vertices):,} vertices, and SMPL-X has {VERTICES:,}. It may be '
            'cut off. Run SMPLer-X again.'
        )
    return vertices
