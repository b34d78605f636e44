"""Fitting the shipped rig to the landmarks of a whole clip."""

from mmslr.pose.fitting.fit import fit_rig
from mmslr.pose.fitting.solver import RigState

__all__ = ['RigState', 'fit_rig']
