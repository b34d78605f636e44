"""A side view that is drawn anew each time that its clip is."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform
from scipy.spatial import KDTree

from mmslr.body import load_rig
from mmslr.body.kept import KeptMotion
from mmslr.body.motion import rig_motion
from mmslr.body.viewpoint import view_rotation
from mmslr.rendering import Projection
from mmslr.rendering.face_texture import FaceTexture
from mmslr.rendering.new_view import NewView
from mmslr.rendering.orbit import Orbit
from mmslr.safety import InputError
from mmslr.structures import View
from mmslr.structures.views import FRONTAL_VIEWS, RANDOM_VIEW_LIMITS

_LARGEST_FOR_COARSE_MESH = 96  # pixels high
_SHAPE_SPREAD = 0.4
# By the rig's shape names. A longer trunk or arm would move a sign, and so change its meaning.
_SHAPE_SHARES = np.array([0, 1, 0.3, 0, 0.3, 0.5, 1])


@TRANSFORMS.register_module()
class RenderFreshView(BaseTransform):
    """Films a synthesized side view again, from its kept motion and with another camera.

    It follows ``DecodeSignClip``, and passes over frontal rows and rows with no ``motion_file``.
    Pictures up to 96 pixels high get a coarser mesh, whose face holds still.

    Needs ``clip``, ``frame_inds`` and ``imgs``. Changes ``imgs``.

    Args:
        prob: The chance that a draw gets a new view in place of the stored one.
        yaw, pitch: The camera stands within so many degrees to either side.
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
        kept, orbit = _read(clip.motion_file)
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
        # One picture leaves the body's proportions unsure, so each draw has others.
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
        texture.project_crop(frame, posed, kept.look.faces[frame])
        for frame, posed in zip(frames, poses, strict=True)
    ]


def _read(path: Path) -> tuple[KeptMotion, Orbit]:
    return _read_version(path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=256)
def _read_version(path: Path, changed_at: int) -> tuple[KeptMotion, Orbit]:
    kept = KeptMotion.read(path)
    return kept, Orbit.of(kept.motion(), kept.fps)


@cache
def _coarse_vertices() -> np.ndarray:
    """For each vertex of the coarse mesh, the nearest of the fine one."""
    return KDTree(load_rig().mesh.rest).query(load_rig('coarse').mesh.rest)[1]
