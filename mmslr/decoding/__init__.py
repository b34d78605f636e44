"""CTC search and its language model, alignment, sign spotting, calibration and score fusion."""

from mmslr.decoding.probabilities import ctc_log_probabilities
from mmslr.decoding.search import Hypothesis, beam_search, greedy_search

__all__ = ['Hypothesis', 'beam_search', 'ctc_log_probabilities', 'greedy_search']
