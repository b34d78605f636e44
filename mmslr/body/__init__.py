"""The shipped body rig, and the cameras, landmarks and motions that go with it."""

from mmslr.body.rig import MEDIAPIPE_FACE68, Points, Rig, load_rig

__all__ = ['MEDIAPIPE_FACE68', 'Points', 'Rig', 'load_rig']
