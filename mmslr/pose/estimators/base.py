"""What every landmark estimator offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from mmslr.body.landmarks import Landmarks
from mmslr.media import ArrayFrames
from mmslr.media.footage import Footage
from mmslr.pose.components import Component

# From the next H×W×3 RGB picture and its time in seconds to the landmarks of that one frame.
Follower = Callable[[np.ndarray, float], Landmarks]


class PoseEstimator(Component, ABC):
    """The evidence of the fit, the skeleton of a refiner and the output of `mmslr pose`."""

    @abstractmethod
    def estimate(self, footage: Footage) -> Landmarks:
        """Follow the main signer through every frame."""

    def follow(self) -> Follower:
        """What finds the signer in a live stream. By default it reads each picture on its own."""
        return lambda picture, _: self.estimate(Footage(ArrayFrames(picture[None])))
