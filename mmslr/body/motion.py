"""A recovered body through a clip: its pose in each frame, and its appearance."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from mmslr.body.camera import Camera, pelvis_view
from mmslr.body.landmarks import SHOULDERS, Landmarks
from mmslr.body.rig import Points, Rig
from mmslr.media.footage import Footage
from mmslr.structures import View

_BATCH = 32


class FaceCrop(NamedTuple):
    """A small JPEG of a part of the source. ``corners`` are its left, top, right and bottom."""

    jpeg: bytes
    corners: np.ndarray


@dataclass(frozen=True, eq=False)
class Look:
    """The appearance that a new view takes from its source video.

    Attributes:
        colours: V×3 RGB, one for each vertex of the mesh.
        room: The H×W×3 background, without the signer.
        blur: A Gaussian's width, in pixels of ``room``.
        seed: A checksum of one picture, which seeds the variation of this clip's views.
        faces: The face in each frame that shows it.
    """

    colours: np.ndarray
    room: np.ndarray
    blur: float
    seed: int
    faces: Sequence[FaceCrop | None]


@dataclass(frozen=True, eq=False)
class RigState:
    """T×3 positions of the pelvis in the camera's axes, T×J×3 angles and S shape values."""

    translation: np.ndarray
    angles: np.ndarray
    shape: np.ndarray
    camera: Camera

    def __len__(self) -> int:
        return len(self.angles)

    def __getitem__(self, frames: slice | np.ndarray) -> 'RigState':
        return replace(self, translation=self.translation[frames], angles=self.angles[frames])

    def place(self, rig: Rig, points: Points) -> np.ndarray:
        """N points in the camera's axes: T×N×3."""
        moved = rig.pose(points, self.angles, self.shape)
        return moved + self.translation[:, None].astype(np.float32)


class Figure(Protocol):
    """A mesh with the shipped rig's regions. ``paint`` gives V×3 colours from four RGB ones."""

    @property
    def faces(self) -> np.ndarray: ...

    def region(self, *names: str) -> np.ndarray: ...

    def paint(
        self, skin: np.ndarray, hair: np.ndarray, top: np.ndarray, trousers: np.ndarray
    ) -> np.ndarray: ...


class Posed(NamedTuple):
    """One frame: V×3 vertices and the pelvis, in the axes of the camera that filmed it."""

    vertices: np.ndarray
    pelvis: np.ndarray
    camera: Camera


@dataclass(frozen=True, eq=False)
class Motion:
    """A 3D body in each of a clip's T frames.

    Attributes:
        posed: Yields the meshes of the given frames, so that they are never all in memory.
        joints: T×133×3 COCO-WholeBody points in metres from the pelvis, NaN where unknown.
        pixels: The same points in the footage, T×133×2.
        found: T flags, false in the frames that were filled in.
        state: The rig's pose, if the figure is the shipped rig.
        look: The result of ``observe_look``, once that has run.
    """

    figure: Figure
    posed: Callable[[np.ndarray], Iterator[Posed]]
    joints: np.ndarray
    pixels: np.ndarray
    found: np.ndarray
    state: RigState | None = None
    look: Look | None = None

    @property
    def camera_view(self) -> View:
        """Where the camera stands around the signer. Without a ``state`` it is taken as frontal."""
        return View() if self.state is None else pelvis_view(self.state.angles[:, 0])


class RecoveredClip(NamedTuple):
    """All that is known of one clip."""

    footage: Footage
    landmarks: Landmarks
    motion: Motion


def rig_motion(rig: Rig, state: RigState, found: np.ndarray) -> Motion:
    def placed(points: Points, frames: np.ndarray) -> Iterator[np.ndarray]:
        for start in range(0, len(frames), _BATCH):
            yield from state[frames[start : start + _BATCH]].place(rig, points)

    def posed(frames: np.ndarray) -> Iterator[Posed]:
        for frame, vertices in zip(frames, placed(rig.mesh, frames), strict=True):
            yield Posed(vertices, state.translation[frame].astype(np.float32), state.camera)

    joints = np.stack(list(placed(_coco_points(rig), np.arange(len(state)))))
    centred = joints - state.translation[:, None].astype(np.float32)
    return Motion(rig, posed, centred, state.camera.project(joints), found, state)


def _coco_points(rig: Rig) -> Points:
    """COCO's shoulders are marks on the outline, above the rig's joints."""
    points, marks = rig.landmarks['wholebody133'], rig.shoulder_marks
    return Points.concatenate([points[: SHOULDERS[0]], marks, points[SHOULDERS[1] + 1 :]])
