"""Fitting the shipped rig to the landmarks of a whole clip."""

from mmslr.pose.fitting.fit import fit_rig

__all__ = ['fit_rig']
