"""Whole-body landmarks from pictures."""

from mmslr.pose.estimators.base import PoseEstimator
from mmslr.pose.estimators.litert import LiteRTEstimator
from mmslr.pose.estimators.mmpose import MMPoseEstimator

__all__ = ['LiteRTEstimator', 'MMPoseEstimator', 'PoseEstimator']
