"""Augmenting pictures: other framings and backgrounds, and side views from new angles."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform
from scipy.spatial import KDTree

from mmslr.body import load_rig
from mmslr.body.camera import view_rotation
from mmslr.body.kept import KeptMotion
from mmslr.body.motion import rig_motion
from mmslr.media import open_frames
from mmslr.safety import InputError
from mmslr.structures import View
from mmslr.structures.clips import FRONTAL_VIEWS, RANDOM_VIEW_LIMITS
from mmslr.synthesis.face_texture import FaceTexture
from mmslr.synthesis.new_view import NewView, Orbit
from mmslr.synthesis.renderer import Projection

# How far green exceeds red and blue, of 255. Between the two, a pixel is part signer.
_SIGNER_UP_TO, _SCREEN_FROM = 10, 40

_LARGEST_FOR_COARSE_MESH = 96  # pixels high
_SHAPE_SPREAD = 0.4
# By the rig's shape names. A longer trunk or arm would move a sign, and so change its meaning.
_SHAPE_SHARES = np.array([0, 1, 0.3, 0, 0.3, 0.5, 1])


@TRANSFORMS.register_module()
class RandomFraming(BaseTransform):
    """Shows a clip as reframing would show it, had another camera filmed it.

    Reframing gets the signer's size and place only roughly. A nearer camera also cuts off the
    edges of the picture, which reframing fills with the outermost pixels.

    Needs ``imgs``. Changes ``imgs``.

    Args:
        scale: The signer is up to so many times larger or smaller.
        shift: How far the picture moves at most, as a share of its size. More helps a camera that
            is off centre, and costs accuracy with one that is not.
        nearer_prob: The chance of a nearer camera.
        nearer_sees: The least and the most of the picture's width and height that one sees.
    """

    def __init__(
        self,
        scale: float = 1.1,
        shift: float = 0.03,
        nearer_prob: float = 0.5,
        nearer_sees: tuple[float, float] = (0.65, 0.9),
    ) -> None:
        self.scale, self.shift = scale, shift
        self.nearer_prob, self.nearer_sees = nearer_prob, nearer_sees

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        height, width = results['imgs'][0].shape[:2]
        size = np.array([width, height])
        seen = np.random.uniform(*self.nearer_sees) if np.random.rand() < self.nearer_prob else 1
        left, top = cut = (size * (1 - seen) / 2).astype(int)
        zoom = self.scale ** np.random.uniform(-1, 1)
        middle = (size - 1) / 2
        moved = middle + size * np.random.uniform(-self.shift, self.shift, 2)
        matrix = np.column_stack([zoom * np.eye(2), moved - zoom * (middle - cut)])
        parts = (picture[top : height - top, left : width - left] for picture in results['imgs'])
        results['imgs'] = [
            cv2.warpAffine(part, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
            for part in parts
        ]
        return results


@TRANSFORMS.register_module()
class ReplaceGreenScreen(BaseTransform):
    """Puts one still background behind the whole clip. Green clothes go with the screen.

    It is cheapest after the crop and resize.

    Needs ``imgs``. Changes the colour channels of ``imgs``.

    Args:
        prob: The chance that a clip gets another background.
        backgrounds: A folder of pictures, or a video. Without it, patterns are made up.
    """

    def __init__(self, prob: float = 0.8, backgrounds: str | Path | None = None) -> None:
        self.prob = prob
        self.backgrounds = open_frames(backgrounds, any_names=True) if backgrounds else None

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if np.random.rand() >= self.prob:
            return results
        pictures = np.stack(results['imgs'])
        red, green, blue = (pictures[..., channel].astype(np.float32) for channel in range(3))
        excess = green - np.maximum(red, blue)
        screen = np.clip((excess - _SIGNER_UP_TO) / (_SCREEN_FROM - _SIGNER_UP_TO), 0, 1)
        # The screen tints the signer's outline.
        signer = np.stack([red, green - excess * (screen > 0), blue], axis=3)
        background = self._background(pictures.shape[2], pictures.shape[1])
        pictures[..., :3] = np.rint(signer + screen[..., None] * (background - signer))
        results['imgs'] = list(pictures)
        return results

    def _background(self, width: int, height: int) -> np.ndarray:
        if self.backgrounds is None:
            return _pattern(width, height)
        index = np.random.randint(len(self.backgrounds.timeline))
        return self.backgrounds.read([index], size=(width, height))[0]


def _pattern(width: int, height: int) -> np.ndarray:
    """A random colour under soft clouds and hard-edged blocks, each of a random strength."""
    picture = np.random.uniform(0, 255, 3) * np.ones((height, width, 3))
    for method in (cv2.INTER_CUBIC, cv2.INTER_NEAREST):
        cells = np.random.randn(*np.random.randint(2, 12, 2), 3) * np.random.uniform(0, 45)
        picture += cv2.resize(cells, (width, height), interpolation=method)
    return picture.clip(0, 255).astype(np.uint8)


@TRANSFORMS.register_module()
class RenderFreshView(BaseTransform):
    """Films a synthesized side view again, from its kept motion and with another camera.

    It follows ``DecodeSignClip``, and passes over frontal rows and rows with no ``motion_file``.
    Pictures up to 96 pixels high get a coarser mesh, whose face holds still.

    Needs ``clip``, ``frame_inds`` and ``imgs``. Changes ``imgs``.

    Args:
        prob: The chance that a sample gets a new view in place of the stored one.
        yaw, pitch: The camera stands within this many degrees to either side.
        near_own_view: Count those degrees from the row's own view, not from the front.
        variation: As in ``MatchedRenderer``.
    """

    def __init__(
        self,
        prob: float = 1.0,
        yaw: float = RANDOM_VIEW_LIMITS[0],
        pitch: float = RANDOM_VIEW_LIMITS[1],
        near_own_view: bool = False,
        variation: float = 1.0,
    ) -> None:
        self.prob, self.yaw, self.pitch = prob, yaw, pitch
        self.near_own_view, self.variation = near_own_view, variation

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        clip, frames = results['clip'], results['frame_inds']
        if not clip.motion_file or clip.view in FRONTAL_VIEWS or np.random.rand() >= self.prob:
            return results
        kept, orbit = _read_motion(clip.motion_file)
        if frames.max() >= len(kept.state):
            raise InputError(
                f'{clip.motion_file} has {len(kept.state)} frames, and the video has more. Run '
                '`mmslr synthesize` again.'
            )
        rng = np.random.default_rng(np.random.randint(1 << 31))
        middle = View.parse(clip.view) if self.near_own_view else View()
        yaw, pitch = rng.uniform(-1, 1, 2) * (self.yaw, self.pitch)
        rotation = view_rotation(View(middle.yaw + yaw, middle.pitch + pitch))

        height, width = results['imgs'][0].shape[:2]
        rig, look = load_rig(), kept.look
        if coarse := height <= _LARGEST_FOR_COARSE_MESH:
            rig, look = load_rig('coarse'), replace(look, colours=look.colours[_coarse_vertices()])
        placement = orbit.placement(rotation, self.variation, rng)
        view = NewView(rig.faces, look, placement, (width, height), self.variation, rng)
        # One view does not determine the body's proportions, so each sample varies them.
        change = rng.normal(0, self.variation * _SHAPE_SPREAD, len(kept.state.shape))
        state = replace(kept.state, shape=kept.state.shape + change * _SHAPE_SHARES)
        poses = rig_motion(rig, state, kept.landmarks.body_found).posed(frames)
        faces = [None] * len(frames) if coarse else _projected_faces(kept, frames)
        results['imgs'] = [view.picture(*frame) for frame in zip(frames, poses, faces, strict=True)]
        return results


def _projected_faces(kept: KeptMotion, frames: np.ndarray) -> Sequence[Projection | None]:
    motion = kept.motion()
    texture, poses = FaceTexture(motion, kept.landmarks), motion.posed(frames)
    return [
        texture.project(frame, posed, kept.look.faces[frame])
        for frame, posed in zip(frames, poses, strict=True)
    ]


def _read_motion(path: Path) -> tuple[KeptMotion, Orbit]:
    return _read_cached(path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=256)
def _read_cached(path: Path, changed_at: int) -> tuple[KeptMotion, Orbit]:
    """``changed_at`` is part of the cache's key, so that a rewritten file is read again."""
    kept = KeptMotion.read(path)
    return kept, Orbit.of(kept.motion(), kept.fps)


@cache
def _coarse_vertices() -> np.ndarray:
    """For each vertex of the coarse mesh, the nearest of the fine one."""
    return KDTree(load_rig().mesh.rest).query(load_rig('coarse').mesh.rest)[1]
