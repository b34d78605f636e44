"""Fitting the shipped rig to the landmarks of a whole clip."""

from mmslr.body.motion import RigState
from mmslr.pose.fitting.fit import fit_rig

__all__ = ['RigState', 'fit_rig']
