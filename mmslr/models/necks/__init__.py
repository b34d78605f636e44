from mmslr.models.necks.peers import CorrelationNeck, SignGraphNeck
from mmslr.models.necks.staged import StagedNecks
from mmslr.models.necks.tme import TMENeck

__all__ = ['CorrelationNeck', 'SignGraphNeck', 'StagedNecks', 'TMENeck']
