"""CTC search and its language model, alignment, sign spotting, calibration and score fusion."""

from mmslr.decoding.search import Hypothesis

__all__ = ['Hypothesis']
