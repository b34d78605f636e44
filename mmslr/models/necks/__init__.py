from mmslr.models.necks.correlation import CorrelationNeck
from mmslr.models.necks.sign_graph import SignGraphNeck
from mmslr.models.necks.staged import StagedNecks
from mmslr.models.necks.tme import TMENeck

__all__ = ['CorrelationNeck', 'SignGraphNeck', 'StagedNecks', 'TMENeck']
