"""The open way: the shipped rig, fitted to the landmarks of the whole clip."""

from pathlib import Path

from mmslr.body import load_rig
from mmslr.body.landmarks import Landmarks
from mmslr.body.motion import Motion, rig_motion
from mmslr.compat.registries import MODELS
from mmslr.media.footage import Footage
from mmslr.pose.recovery.base import BodyRecovery
from mmslr.structures import Clip


@MODELS.register_module()
class RigFit(BodyRecovery):
    """Solves for the joints, one body shape, one lens and the camera's angles."""

    def recover(self, clip: Clip, footage: Footage, landmarks: Landmarks, scratch: Path) -> Motion:
        # Numba and SciPy take a second to load, which is spared where nothing is fitted.
        from mmslr.pose.fitting import fit_rig

        rig = load_rig()
        state = fit_rig(rig, landmarks, footage.size, footage.fps)
        return rig_motion(rig, state, landmarks.body_found)
