"""What every way of recovering the body offers."""

from abc import ABC, abstractmethod
from pathlib import Path

from mmslr.body.landmarks import Landmarks
from mmslr.body.motion import Motion
from mmslr.media.footage import Footage
from mmslr.pose.components import Component
from mmslr.structures import Clip


class BodyRecovery(Component, ABC):
    @abstractmethod
    def recover(self, clip: Clip, footage: Footage, landmarks: Landmarks, scratch: Path) -> Motion:
        """The folder ``scratch`` lasts for as long as the motion is used."""

    def inputs(self, clip: Clip) -> list[Path]:
        """What it reads beside the video, so that a change there is noticed."""
        return []
