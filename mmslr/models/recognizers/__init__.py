from mmslr.models.recognizers.cslr import CSLRRecognizer
from mmslr.models.recognizers.ensembles import CSLREnsembleRecognizer, VSTEnsembleRecognizer
from mmslr.models.recognizers.isolated import ISLRRecognizer, VSTRecognizer
from mmslr.models.recognizers.two_stream import TwoStreamRecognizer

__all__ = [
    'CSLREnsembleRecognizer',
    'CSLRRecognizer',
    'ISLRRecognizer',
    'TwoStreamRecognizer',
    'VSTEnsembleRecognizer',
    'VSTRecognizer',
]
