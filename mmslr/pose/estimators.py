"""Estimators find the signer's landmarks in pictures. The default one runs MediaPipe's networks."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from mmslr.body.landmarks import Landmarks
from mmslr.media import ArrayFrames
from mmslr.media.footage import Footage
from mmslr.pose.components import Component
from mmslr.pose.model_files import mediapipe_files, model_folder
from mmslr.pose.networks import Networks
from mmslr.pose.tracker import LiveTracker, track_signer

# From the next H×W×3 RGB picture and its time in seconds to the landmarks of that one frame.
Follower = Callable[[np.ndarray, float], Landmarks]


class PoseEstimator(Component, ABC):
    """Finds landmarks for the fit, for a refiner's skeleton and for ``mmslr pose``."""

    @abstractmethod
    def estimate(self, footage: Footage) -> Landmarks:
        """Follow the main signer through every frame."""

    def skim(self, footage: Footage) -> Landmarks:
        """As ``estimate``, in 12 frames a second, where only the body and the hands are needed."""
        return self.estimate(footage)

    def follow(self) -> Follower:
        """A tracker for a live stream. By default it reads each picture on its own."""
        return lambda picture, _: self.estimate(Footage(ArrayFrames(picture[None])))


class LiteRTEstimator(PoseEstimator):
    """MediaPipe's body, hand and face networks, on one CPU core.

    Args:
        models: A folder that holds the networks, or is to cache them.
        face: Read the face in every frame. Otherwise it is read three times a second, which is
            enough to fit the head, and too little to follow the mouth. In a recipe, ``None``
            means only if the model has ``face_parts``.
    """

    def __init__(self, models: str | Path | None = None, face: bool | None = True) -> None:
        self._folder, self.face = model_folder(models), bool(face)

    def fetch_model_files(self) -> list[Path]:
        return list(mediapipe_files(self._folder).values())

    @cached_property
    def _networks(self) -> Networks:
        return Networks(mediapipe_files(self._folder))

    def estimate(self, footage: Footage) -> Landmarks:
        return track_signer(self._networks, footage, self.face)

    def skim(self, footage: Footage) -> Landmarks:
        return track_signer(self._networks, footage, face=False, skim=True)

    def follow(self) -> Follower:
        # Each stream has networks of its own, since one cannot run in two threads.
        return LiveTracker(Networks(mediapipe_files(self._folder)), self.face)
