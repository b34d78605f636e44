"""Trained recognizers as the members of one model. ``decoding`` has the arithmetic."""

from mmslr.models.recognizers.ensemble.building import build_ensemble
from mmslr.models.recognizers.ensemble.continuous import CSLREnsembleRecognizer
from mmslr.models.recognizers.ensemble.members import is_ensemble
from mmslr.models.recognizers.ensemble.recognizer import VSTEnsembleRecognizer

__all__ = ['CSLREnsembleRecognizer', 'VSTEnsembleRecognizer', 'build_ensemble', 'is_ensemble']
