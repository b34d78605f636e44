"""What every landmark estimator offers."""

from abc import ABC, abstractmethod

from mmslr.body.landmarks import Landmarks
from mmslr.media.footage import Footage
from mmslr.pose.components import Component


class PoseEstimator(Component, ABC):
    """The evidence of the fit, the skeleton of a refiner and the output of `mmslr pose`."""

    @abstractmethod
    def estimate(self, footage: Footage) -> Landmarks:
        """Follow the main signer through every frame."""
