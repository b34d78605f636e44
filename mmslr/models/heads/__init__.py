from mmslr.models.heads.cosine import CosineHead, PrototypeHead
from mmslr.models.heads.ctc import AveragedCTCHead, CTCHead, CTCOutputs

__all__ = ['AveragedCTCHead', 'CTCHead', 'CTCOutputs', 'CosineHead', 'PrototypeHead']
