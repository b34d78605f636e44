"""What every refiner offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mmslr.body.motion import RecoveredClip
from mmslr.media.footage import Footage
from mmslr.pose.components import Component


class Refiner(Component, ABC):
    @abstractmethod
    def refine(self, rendered: Footage, take: RecoveredClip, scratch: Path) -> Iterator[np.ndarray]:
        """Yield a picture of the same size for each frame of ``rendered``. ``scratch`` is empty."""
