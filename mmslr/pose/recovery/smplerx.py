"""The paper's way: SMPLer-X, run here or beforehand."""

from functools import cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from PIL import Image

from mmslr.body.landmarks import Landmarks
from mmslr.body.motion import Motion
from mmslr.compat.registries import MODELS
from mmslr.media.footage import Footage
from mmslr.pose.child import ChildProgram
from mmslr.pose.recovery.base import BodyRecovery
from mmslr.pose.recovery.smplerx_output import read_motion
from mmslr.pose.recovery.smplx_figure import VERTICES
from mmslr.safety import InputError, atomic_path
from mmslr.safety.names import file_name
from mmslr.structures import Clip


@MODELS.register_module()
class SMPLerX(BodyRecovery):
    """Runs SMPLer-X as a child process.

    Args:
        repo: Its checkout.
        python: The interpreter of its own environment.
        pretrained_model: Which of its models to run.
        multi_person: Recover everyone, of whom the signer is then picked.
        smplx_model: SMPLX_NEUTRAL.npz, which places the pelvis exactly.
    """

    def __init__(
        self,
        repo: str,
        python: str = 'python',
        pretrained_model: str = 'smpler_x_h32',
        multi_person: bool = False,
        smplx_model: str | None = None,
    ) -> None:
        self._program = ChildProgram('SMPLer-X', repo, 'main/inference.py', python)
        self._options = ['--pretrained_model', pretrained_model] + ['--multi_person'] * multi_person
        self._smplx_model = smplx_model

    def fetch_model_files(self) -> list[Path]:
        self._program.check()
        _pelvis_weights(self._smplx_model)
        return []

    def recover(self, clip: Clip, footage: Footage, landmarks: Landmarks, scratch: Path) -> Motion:
        frames, output = scratch / 'frames', scratch / 'smplerx'
        for number, picture in enumerate(footage.frames(), 1):
            with atomic_path(frames / f'{number:06d}.jpg') as partial:
                Image.fromarray(picture).save(partial, quality=95)
        # It copies its code to a new folder of this name at every start.
        arguments = [
            '--num_gpus', 1, '--exp_name', scratch / 'experiment', *self._options,
            '--agora_benchmark', 'agora_model', '--img_path', frames,
            '--start', 1, '--end', len(footage), '--output_folder', output,
            '--save_mesh', '--show_verts',
        ]  # fmt: skip
        self._program.run(arguments, scratch / 'smplerx.log')
        return read_motion(output, landmarks, footage.size, _pelvis_weights(self._smplx_model))


@MODELS.register_module()
class SMPLerXFolder(BodyRecovery):
    """Reads what SMPLer-X wrote beforehand.

    Args:
        root: Each clip's output folder is ``root/<id>``.
        smplx_model: As in ``SMPLerX``.
    """

    def __init__(self, root: str, smplx_model: str | None = None) -> None:
        self._root, self._smplx_model = Path(root).expanduser().absolute(), smplx_model

    def fetch_model_files(self) -> list[Path]:
        if not self._root.is_dir():
            raise InputError(
                f"{self._root}: no such folder. Set recover.root to SMPLer-X's output."
            )
        _pelvis_weights(self._smplx_model)
        return []

    def inputs(self, clip: Clip) -> list[Path]:
        return [self._folder(clip) / part for part in ('mesh', 'meta')]

    def recover(self, clip: Clip, footage: Footage, landmarks: Landmarks, scratch: Path) -> Motion:
        pelvis = _pelvis_weights(self._smplx_model)
        return read_motion(self._folder(clip), landmarks, footage.size, pelvis)

    def _folder(self, clip: Clip) -> Path:
        return self._root / file_name(clip.id)


@cache
def _pelvis_weights(smplx_model: str | None) -> np.ndarray | None:
    if smplx_model is None:
        return None
    try:
        with np.load(Path(smplx_model).expanduser(), allow_pickle=False) as model:
            return model['J_regressor'][0].reshape(VERTICES).astype(np.float32)
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise InputError(
            f'{smplx_model}: not an SMPL-X model ({error}). Name SMPLX_NEUTRAL.npz, or leave '
            'smplx_model out.'
        ) from error
