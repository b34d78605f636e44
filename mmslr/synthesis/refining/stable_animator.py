"""The paper's refiner: a skeleton of the rendered view drives a picture of the real signer."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmaction.registry import MODELS
from PIL import Image

from mmslr.body.landmarks import FACE, HANDS, Landmarks
from mmslr.body.motion import RecoveredClip
from mmslr.media import open_frames
from mmslr.media.footage import Footage
from mmslr.pose.child import ChildProgram
from mmslr.pose.components import build_component
from mmslr.pose.estimators import PoseEstimator
from mmslr.safety import InputError, atomic_path
from mmslr.synthesis.refining.base import Refiner
from mmslr.synthesis.refining.pose_pictures import draw_pose
from mmslr.synthesis.views.portrait import Portrait

_SIZES = ((512, 512), (576, 1024))
_TILE = 16  # frames. It fails on fewer.
# Its README has put the base model in each of these places.
_BASE_MODELS = ('SVD/stable-video-diffusion-img2vid-xt', 'stable-video-diffusion-img2vid-xt', 'SVD')
_WEIGHTS = {
    'posenet': 'Animation/pose_net.pth',
    'face_encoder': 'Animation/face_encoder.pth',
    'unet': 'Animation/unet.pth',
}


@MODELS.register_module()
class StableAnimator(Refiner):
    """Runs StableAnimator as a child process.

    Args:
        repo: Its checkout.
        estimator: The config of the ``PoseEstimator`` that gives the skeleton.
        python: The interpreter of its own environment.
        checkpoints: The folder of its weights, from ``repo``.
        guidance_scale, steps: Those of its diffusion.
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

    def refine(self, rendered: Footage, take: RecoveredClip, scratch: Path) -> Iterator[np.ndarray]:
        size = min(
            _SIZES, key=lambda known: abs(np.log(np.divide(*known) / np.divide(*rendered.size)))
        )
        # Its own extractor would move each pose onto the reference picture, and so undo the view.
        skeleton = self._estimator.estimate(rendered)
        pixels, count = skeleton.pixels * np.divide(size, rendered.size), max(len(skeleton), _TILE)
        for number, frame in enumerate(np.minimum(np.arange(count), len(skeleton) - 1)):
            picture = draw_pose(pixels[frame], skeleton.confidence[frame], size)
            _save(scratch / 'poses' / f'frame_{number}.png', picture)
        _save(scratch / 'reference.png', _reference(take, size))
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


def _reference(take: RecoveredClip, size: tuple[int, int]) -> np.ndarray:
    """The signer in the sampled frame where the face is clearest."""
    frame = max(take.footage.samples, key=lambda at: _clear_face(take.landmarks[at : at + 1]))
    portrait = Portrait(take.landmarks[frame : frame + 1], take.footage.size, size)
    return portrait(take.footage.samples[frame])


def _clear_face(frame: Landmarks) -> tuple[float, float]:
    """How surely the face is seen, and then how far the hands are from it."""
    pixels = frame.pixels[0]
    hands = [pixels[part] for part in HANDS if frame.found(part)[0]]
    gaps = [np.linalg.norm(hand - pixels[FACE].mean(0), axis=1).min() for hand in hands]
    return round(float(frame.confidence[0, FACE].mean()), 1), float(min(gaps, default=np.inf))


def _save(path: Path, picture: np.ndarray) -> None:
    with atomic_path(path) as partial:
        Image.fromarray(picture).save(partial, compress_level=1)
