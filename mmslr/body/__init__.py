"""The shipped figure: its skeleton, shapes and skin."""

from mmslr.body.rig import MEDIAPIPE_FACE68, Points, Rig, load_rig

__all__ = ['MEDIAPIPE_FACE68', 'Points', 'Rig', 'load_rig']
