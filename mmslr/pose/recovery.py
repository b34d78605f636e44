"""From a clip's landmarks to a moving 3D body (CanonSLR, section 3.1)."""

from abc import ABC, abstractmethod
from pathlib import Path

from mmslr.body import load_rig
from mmslr.body.landmarks import Landmarks
from mmslr.body.motion import Motion, rig_motion
from mmslr.media.footage import Footage
from mmslr.pose.components import Component
from mmslr.structures import Clip


class BodyRecovery(Component, ABC):
    """The base class of the components that recover a 3D body."""

    @abstractmethod
    def recover(self, clip: Clip, footage: Footage, landmarks: Landmarks, scratch: Path) -> Motion:
        """The folder ``scratch`` lasts for as long as the motion is used."""

    def inputs(self, clip: Clip) -> list[Path]:
        """What it reads beside the video, so that a change there is noticed."""
        return []


class RigFit(BodyRecovery):
    """Fits the shipped rig to a whole clip: its joints, one shape, one lens and the view."""

    def recover(self, clip: Clip, footage: Footage, landmarks: Landmarks, scratch: Path) -> Motion:
        # Numba and SciPy take a second to load, which is spared where nothing is fitted.
        from mmslr.pose.fitting import fit_rig

        rig = load_rig()
        state = fit_rig(rig, landmarks, footage.size, footage.fps)
        return rig_motion(rig, state, landmarks.body_found)
