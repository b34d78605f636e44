from mmslr.models.recognizers.cslr import CSLRRecognizer
from mmslr.models.recognizers.ensemble import CSLREnsembleRecognizer, VSTEnsembleRecognizer
from mmslr.models.recognizers.islr import ISLRRecognizer
from mmslr.models.recognizers.two_stream import TwoStreamRecognizer
from mmslr.models.recognizers.vst import VSTRecognizer

__all__ = [
    'CSLREnsembleRecognizer',
    'CSLRRecognizer',
    'ISLRRecognizer',
    'TwoStreamRecognizer',
    'VSTEnsembleRecognizer',
    'VSTRecognizer',
]
