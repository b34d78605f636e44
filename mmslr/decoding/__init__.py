"""CTC search, its language model, alignment and score fusion."""

from mmslr.decoding.probabilities import ctc_log_probabilities
from mmslr.decoding.search import Hypothesis, beam_search, greedy_search

__all__ = ['Hypothesis', 'beam_search', 'ctc_log_probabilities', 'greedy_search']
