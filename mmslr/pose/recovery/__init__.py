"""From a clip to a moving 3D body (CanonSLR, section 3.1)."""

from mmslr.pose.recovery.base import BodyRecovery
from mmslr.pose.recovery.rig_fit import RigFit
from mmslr.pose.recovery.smplerx import SMPLerX, SMPLerXFolder

__all__ = ['BodyRecovery', 'RigFit', 'SMPLerX', 'SMPLerXFolder']
