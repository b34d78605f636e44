"""Pictures of a recovered body that look like their source, filmed from elsewhere."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from mmslr.body.camera import Camera, view_rotation
from mmslr.body.landmarks import HANDS, NOSE
from mmslr.body.motion import Look, Motion, Posed
from mmslr.structures import View
from mmslr.synthesis.look import blurred
from mmslr.synthesis.renderer import Projection, Renderer, encode_depth

# Beyond this many metres a lens is a model's convention, as SMPLer-X's is, and no real camera's.
_FURTHEST, _USUAL_DISTANCE = 8.0, 2.5
# Degrees. Within them a camera counts as frontal, since signers turn and nod by as much.
_FRONTAL_YAW, _FRONTAL_PITCH = 20, 15
# A ball that holds the head: its middle from the tip of the nose, and its radius.
_HEAD, _HEAD_RADIUS = np.array([0, -0.04, 0.105]), 0.13
_HAND_MARGIN = 0.02  # metres around a hand's joints
# Perspective makes each move of the camera a little off, so it is repeated.
_CAMERA_MOVES = 6
_WAIST = 0.12  # metres above the pelvis. A hand below it is at rest.
# Standard deviations from one view's camera to the next: in the logarithm of its distance and of
# its lens, and in metres for its aim.
_DISTANCE_SPREAD, _LENS_SPREAD, _AIM_SPREAD = 0.06, 0.25, np.array([0.025, 0.015, 0])

_ROOM_SHIFT = 0.15  # a standard deviation, as a share of the picture's width
_DEPTH_REACH = 1.0  # metres before and behind the signing space


@dataclass(frozen=True, eq=False)
class Placement:
    """A still camera. A frame's mesh, from its pelvis, is turned and then put at ``pelvis`` (T×3).

    ``distance`` is the depth of the signing space.
    """

    camera: Camera
    rotation: np.ndarray
    pelvis: np.ndarray
    distance: float

    def place(self, points: np.ndarray, frames: int | slice = slice(None)) -> np.ndarray:
        """N×3 points of one frame, or T×N×3 of all, in this camera's axes."""
        return points @ self.rotation.T + self.pelvis[frames, None]


@dataclass(frozen=True, eq=False)
class Orbit:
    """Moves the source's camera around the signer.

    The T×3 ``pelvis`` and the ``pivot`` of the orbit are in the axes of the source's ``camera``.
    ``facing`` turns a frontal body as the source shows it. ``subject`` (T×43×3, from the pelvis)
    is the middle of the head and the hands' joints, which stay in view. It is NaN for a hand at
    rest, and for what the source does not show.
    """

    camera: Camera
    pelvis: np.ndarray
    pivot: np.ndarray
    facing: np.ndarray
    subject: np.ndarray

    @classmethod
    def of(cls, motion: Motion, fps: float) -> 'Orbit':
        camera, pelvis = _steady_camera(motion, fps)
        facing = view_rotation(_source_view(motion))
        down, forward = facing[:, 1], -facing[:, 2]
        nose, hands = motion.joints[:, [NOSE]], motion.joints[:, np.r_[HANDS]].copy()
        hands[~(hands @ down < -_WAIST)] = np.nan

        # The middle of the signing space lies halfway from the chest to the hands.
        reach = (hands - nose / 2) @ forward
        reach = np.nanmedian(reach) if np.isfinite(reach).any() else 0.0
        pivot = np.median(pelvis + nose[:, 0] / 2, axis=0) + forward * reach / 2
        # It is as high as the camera aims, unless that is above the nose or below the pelvis.
        nose_height, pelvis_height = np.median([(pelvis + nose[:, 0])[:, 1], pelvis[:, 1]], axis=1)
        pivot[1] = np.clip(0, nose_height, pelvis_height)
        subject = np.hstack([nose + facing @ _HEAD, hands])
        pixels = camera.project(subject + pelvis[:, None])
        subject[~((pixels >= 0) & (pixels <= (camera.width, camera.height))).all(axis=-1)] = np.nan
        return cls(camera, pelvis, pivot, facing, subject)

    def placement(
        self, rotation: np.ndarray, variation: float, rng: np.random.Generator
    ) -> Placement:
        """The camera of a view's 3×3 ``rotation``, set up a little differently at each call."""
        step, zoom = np.exp(variation * rng.normal(0, [_DISTANCE_SPREAD, _LENS_SPREAD]).clip(-1, 1))
        # A longer lens stands further off, which changes the perspective and keeps the size.
        aim = self.pivot * [1, 1, step * zoom] + variation * rng.normal(0, _AIM_SPREAD)
        turn = rotation @ self.facing.T
        camera = replace(self.camera, focal=self.camera.focal * float(zoom))
        placed = Placement(camera, turn, (self.pelvis - self.pivot) @ turn.T + aim, float(aim[2]))
        for _ in range(_CAMERA_MOVES if np.isfinite(self.subject).any() else 0):
            move = self._move_into_view(placed)
            placed = Placement(camera, turn, placed.pelvis + move, placed.distance + move[2])
        pelvis = placed.pelvis.astype(np.float32)
        return replace(placed, rotation=turn.astype(np.float32), pelvis=pelvis)

    def _move_into_view(self, placed: Placement) -> np.ndarray:
        """The least move of the body, in metres, after which the picture holds the ``subject``."""
        camera, points = placed.camera, placed.place(self.subject)
        radii = np.r_[_HEAD_RADIUS, np.full(points.shape[1] - 1, _HAND_MARGIN)]
        pixels, margins = camera.project(points), camera.focal * radii[:, None] / points[..., 2:]
        low = np.nanmin(pixels - margins, axis=(0, 1))
        high = np.nanmax(pixels + margins, axis=(0, 1))
        size = np.array([camera.width, camera.height])
        if (too_large := ((high - low) / size).max()) > 1:
            return np.array([0, 0, (1.01 * too_large - 1) * placed.distance])
        shift = np.maximum(-low, 0) - np.maximum(high - size, 0)
        return np.r_[shift * placed.distance / camera.focal, 0]


def _source_view(motion: Motion) -> View:
    """Where the source's camera stands, with a small angle taken as none."""
    view = motion.camera_view
    return View(
        view.yaw if abs(view.yaw) > _FRONTAL_YAW else 0.0,
        view.pitch if abs(view.pitch) > _FRONTAL_PITCH else 0.0,
    )


def _steady_camera(motion: Motion, fps: float) -> tuple[Camera, np.ndarray]:
    """One camera for the clip, and the T×3 pelvis that puts the head where the source shows it.

    The distance is smoothed. It is the noisiest value, and from the side it would show as sway.
    """
    frames, nose = np.arange(len(motion.joints)), motion.joints[:, NOSE]
    sampled = frames[:: max(round(fps / 2), 1)]
    cameras, depths = [], []
    for frame, posed in zip(sampled, motion.posed(sampled), strict=True):
        cameras.append(posed.camera)
        depths.append(posed.pelvis[2] + nose[frame, 2] / 2)
    focals = np.array([camera.focal for camera in cameras])
    metres_per_pixel = gaussian_filter1d(depths / focals, 1.5, mode='nearest')
    focal = float(np.median(focals))
    if focal * np.median(metres_per_pixel) > _FURTHEST:
        focal = _USUAL_DISTANCE / float(np.median(metres_per_pixel))
    camera = Camera(cameras[0].width, cameras[0].height, focal)
    chest_depth = focal * np.interp(frames, sampled, metres_per_pixel)
    return camera, camera.unproject(motion.pixels[:, NOSE], chest_depth + nose[:, 2] / 2) - nose


class NewView:
    """One camera's pictures, of a width and a height.

    They show what the source's whole picture does, so a ``size`` of another shape stretches them.
    ``variation`` scales how far the room moves behind the signer.
    """

    def __init__(
        self,
        faces: np.ndarray,
        look: Look,
        placement: Placement,
        size: tuple[int, int],
        variation: float,
        rng: np.random.Generator,
    ) -> None:
        self._colours, self._placement = look.colours, placement
        source = placement.camera
        across, down = size[0] / source.width, size[1] / source.height
        # The rasteriser's pixels are square, so the body is stretched in their place.
        self._stretch = np.array([across / down, 1, 1], np.float32)
        self._renderer = Renderer(faces, Camera(*size, source.focal * down))
        self._blur = look.blur * size[1] / len(look.room)
        room = cv2.resize(look.room, size, interpolation=cv2.INTER_AREA)
        shift = np.array([[1, 0, variation * rng.normal(0, _ROOM_SHIFT) * size[0]], [0, 1, 0]])
        self._room = cv2.warpAffine(room, shift.round(), size, borderMode=cv2.BORDER_REFLECT)

    def picture(self, frame: int, posed: Posed, face: Projection | None = None) -> np.ndarray:
        vertices = self._placement.place(posed.vertices - posed.pelvis, frame) * self._stretch
        picture = self._renderer.render(vertices, self._colours, self._room, face)
        return blurred(picture, self._blur)

    def depth_picture(self) -> np.ndarray:
        """The last picture's depth: mid-grey at the signing space, and white a metre nearer."""
        middle = self._placement.distance
        return encode_depth(self._renderer.depth(), middle - _DEPTH_REACH, middle + _DEPTH_REACH)
