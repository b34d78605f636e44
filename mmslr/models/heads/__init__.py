from mmslr.models.heads.averaged import AveragedCTCHead
from mmslr.models.heads.cosine import CosineHead
from mmslr.models.heads.ctc import CTCHead, CTCOutputs
from mmslr.models.heads.decoders import BeamSearchDecoder, GreedyDecoder
from mmslr.models.heads.prototypes import PrototypeHead

__all__ = [
    'AveragedCTCHead',
    'BeamSearchDecoder',
    'CTCHead',
    'CTCOutputs',
    'CosineHead',
    'GreedyDecoder',
    'PrototypeHead',
]
