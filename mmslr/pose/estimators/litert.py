"""The open estimator: the networks of MediaPipe, run by LiteRT."""

from functools import cached_property
from pathlib import Path

from mmslr.body.landmarks import Landmarks
from mmslr.compat.registries import MODELS
from mmslr.media.footage import Footage
from mmslr.pose.estimators.base import Follower, PoseEstimator
from mmslr.pose.estimators.networks import Networks
from mmslr.pose.estimators.tracker import LiveTracker, track_signer
from mmslr.pose.model_files import mediapipe_files, model_folder


@MODELS.register_module()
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

    def follow(self) -> Follower:
        # Each stream has networks of its own, since one cannot run in two threads.
        return LiveTracker(Networks(mediapipe_files(self._folder)), self.face)
