"""From a rendered view to a lifelike one (CanonSLR, section 3.3)."""

import colorsys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from mmslr.body.landmarks import FACE, FOUND, HANDS, POINTS, SHOULDERS, Landmarks
from mmslr.body.motion import RecoveredClip
from mmslr.media import open_frames
from mmslr.media.footage import Footage
from mmslr.pose.components import ChildProgram, Component, build_component
from mmslr.pose.estimators import PoseEstimator
from mmslr.safety import InputError, atomic_path

_SHORT_SIDE = 2160  # the widths below are pixels at this size
_NECK = POINTS
# OpenPose's 18 points among ours, and its limbs among those. Point and limb i share hue i.
_BODY = (0, _NECK, 6, 8, 10, 5, 7, 9, 12, 14, 16, 11, 13, 15, 2, 1, 4, 3)
_LIMBS = (
    (1, 2), (1, 5), (2, 3), (3, 4), (5, 6), (6, 7), (1, 8), (8, 9), (9, 10), (1, 11), (11, 12),
    (12, 13), (1, 0), (0, 14), (14, 16), (0, 15), (15, 17),
)  # fmt: skip
_BONES = [(0 if tip % 4 == 1 else tip - 1, tip) for tip in range(1, 21)]
_LIMB_DIMMING = 0.6

_SIZES = ((512, 512), (576, 1024))
_TILE = 16  # frames. StableAnimator fails on fewer.
# Its README has put the base model in each of these places.
_BASE_MODELS = ('SVD/stable-video-diffusion-img2vid-xt', 'stable-video-diffusion-img2vid-xt', 'SVD')
_WEIGHTS = {
    'posenet': 'Animation/pose_net.pth',
    'face_encoder': 'Animation/face_encoder.pth',
    'unet': 'Animation/unet.pth',
}


class Refiner(Component, ABC):
    """The base class of the components that make a rendered view lifelike."""

    @abstractmethod
    def refine(
        self, rendered: Footage, recovered: RecoveredClip, scratch: Path
    ) -> Iterator[np.ndarray]:
        """Yield a picture of the same size for each frame of ``rendered``. ``scratch`` is empty."""


class StableAnimator(Refiner):
    """Runs StableAnimator, the paper's refiner, as a child process.

    A skeleton of the rendered view animates a picture of the real signer.

    Args:
        repo: Its checkout.
        estimator: The config of the ``PoseEstimator`` that gives the skeleton.
        python: The interpreter of its own environment.
        checkpoints: The folder of its weights, from ``repo``.
        guidance_scale, steps: The settings of its diffusion sampler.
    """

    def __init__(
        self,
        repo: str,
        estimator: Mapping[str, Any],
        python: str = 'python',
        checkpoints: str = 'checkpoints',
        guidance_scale: float = 3,
        steps: int = 25,
    ) -> None:
        self._program = ChildProgram('StableAnimator', repo, 'inference_basic.py', python)
        self._estimator = build_component(estimator, PoseEstimator)
        folder = self._program.repo / Path(checkpoints).expanduser()
        self._weights = {name: folder / path for name, path in _WEIGHTS.items()}
        places = [folder / place for place in _BASE_MODELS]
        self._weights['pretrained'] = next(filter(Path.is_dir, places), places[0])
        self._options = ['--guidance_scale', guidance_scale, '--num_inference_steps', steps]

    def fetch_model_files(self) -> list[Path]:
        fetched = self._estimator.fetch_model_files()
        self._program.check()
        for path in self._weights.values():
            if not path.exists():
                raise InputError(
                    f"{path} is missing. Download StableAnimator's weights as its README says, "
                    'and set refine.checkpoints to their folder.'
                )
        return fetched

    def refine(
        self, rendered: Footage, recovered: RecoveredClip, scratch: Path
    ) -> Iterator[np.ndarray]:
        size = min(
            _SIZES, key=lambda known: abs(np.log(np.divide(*known) / np.divide(*rendered.size)))
        )
        # Its own extractor would move each pose onto the reference picture, and so undo the view.
        skeleton = self._estimator.estimate(rendered)
        pixels, count = skeleton.pixels * np.divide(size, rendered.size), max(len(skeleton), _TILE)
        for number, frame in enumerate(np.minimum(np.arange(count), len(skeleton) - 1)):
            picture = draw_pose(pixels[frame], skeleton.confidence[frame], size)
            _save(scratch / 'poses' / f'frame_{number}.png', picture)
        _save(scratch / 'reference.png', _reference(recovered, size))
        self._program.run(self._arguments(scratch, size), scratch / 'stable_animator.log')

        folder = scratch / 'output' / 'animated_images'
        if {path.name for path in folder.glob('*.png')} != {f'frame_{n}.png' for n in range(count)}:
            raise InputError(
                f'StableAnimator did not write frame_0.png to frame_{count - 1}.png in '
                'animated_images. Check that refine.repo is an unchanged checkout.'
            )
        return open_frames(folder).stream(np.arange(len(rendered)), size=rendered.size)

    def _arguments(self, scratch: Path, size: tuple[int, int]) -> Sequence[object]:
        weights = [(f'--{name}_model_name_or_path', path) for name, path in self._weights.items()]
        return [
            *(word for pair in weights for word in pair),
            '--validation_image', scratch / 'reference.png',
            '--validation_control_folder', scratch / 'poses', '--output_dir', scratch / 'output',
            '--width', size[0], '--height', size[1], *self._options, '--tile_size', _TILE,
            '--frames_overlap', 4, '--noise_aug_strength', 0.02, '--decode_chunk_size', 4,
        ]  # fmt: skip


def _reference(recovered: RecoveredClip, size: tuple[int, int]) -> np.ndarray:
    """The signer in the sampled frame where the face is clearest."""
    samples, landmarks = recovered.footage.samples, recovered.landmarks
    frame = max(samples, key=lambda at: _clear_face(landmarks[at : at + 1]))
    return _portrait(samples[frame], landmarks[frame : frame + 1], size)


def _clear_face(frame: Landmarks) -> tuple[float, float]:
    """How surely the face is seen, and then how far the hands are from it."""
    pixels = frame.pixels[0]
    hands = [pixels[part] for part in HANDS if frame.found(part)[0]]
    gaps = [np.linalg.norm(hand - pixels[FACE].mean(0), axis=1).min() for hand in hands]
    return round(float(frame.confidence[0, FACE].mean()), 1), float(min(gaps, default=np.inf))


def _portrait(picture: np.ndarray, landmarks: Landmarks, size: tuple[int, int]) -> np.ndarray:
    """Crop a picture to the signer, and fit it into ``size`` with black borders."""
    source = picture.shape[1], picture.shape[0]
    box = np.array(landmarks.signing_box(source) or (0, 0, *source))
    scale = min(size / box[2:])
    extent = np.minimum(np.rint(np.array(size) / scale), source).astype(int)
    low = np.clip(box[:2] + (box[2:] - extent) // 2, 0, source - extent)
    high = low + extent
    crop = picture[low[1] : high[1], low[0] : high[0]]

    fitted_size = np.clip(np.rint(extent * scale), 1, size).astype(int)
    method = cv2.INTER_AREA if len(crop) > fitted_size[1] else cv2.INTER_CUBIC
    fitted = cv2.resize(crop, fitted_size.tolist(), interpolation=method)
    spare = size - fitted_size
    (left, top), (right, bottom) = spare // 2, spare - spare // 2
    return np.pad(fitted, ((top, bottom), (left, right), (0, 0)))


def _save(path: Path, picture: np.ndarray) -> None:
    with atomic_path(path) as partial:
        Image.fromarray(picture).save(partial, compress_level=1)


def draw_pose(pixels: np.ndarray, confidence: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A skeleton in OpenPose's colours, which is how a video generator is given a pose.

    The RGB picture has the width and height ``size``, and the 133×2 ``pixels`` lie within it.
    """
    scale = _SHORT_SIDE / min(size)
    canvas = np.zeros((round(size[1] * scale), round(size[0] * scale), 3), np.uint8)
    points = np.vstack([pixels, pixels[SHOULDERS].mean(0)]) * scale
    scores = np.r_[confidence, confidence[SHOULDERS].min()]

    def at(point: int) -> list[int]:
        return points[point].astype(int).tolist()

    def dot(point: int, colour: np.ndarray, radius: int) -> None:
        if scores[point] >= FOUND:
            cv2.circle(canvas, at(point), radius, (colour * scores[point]).tolist(), cv2.FILLED)

    for index, limb in enumerate(_LIMBS):
        ends = [_BODY[end] for end in limb]
        if scores[ends].min() >= FOUND:
            x, y = points[ends[0]] - points[ends[1]]
            centre, half = points[ends].mean(0).astype(int).tolist(), int(np.hypot(x, y) / 2)
            outline = cv2.ellipse2Poly(
                centre, (half, 4), int(np.degrees(np.arctan2(y, x))), 0, 360, 1
            )
            colour = _hue(index / len(_BODY)) * scores[ends].prod() * _LIMB_DIMMING
            cv2.fillConvexPoly(canvas, np.asarray(outline), colour.tolist())
    for index, point in enumerate(_BODY):
        dot(point, _hue(index / len(_BODY)), 4)
    for hand in HANDS:
        for index, bone in enumerate(_BONES):
            ends = [hand.start + end for end in bone]
            if scores[ends].min() >= FOUND:
                colour = _hue(index / len(_BONES)) * scores[ends].prod()
                cv2.line(canvas, at(ends[0]), at(ends[1]), colour.tolist(), 2)
        for point in np.r_[hand]:
            dot(point, np.array([0, 0, 255]), 4)
    for point in np.r_[FACE]:
        dot(point, np.array([255, 255, 255]), 3)
    return cv2.resize(canvas, size)


def _hue(turn: float) -> np.ndarray:
    return 255 * np.array(colorsys.hsv_to_rgb(turn, 1, 1))
