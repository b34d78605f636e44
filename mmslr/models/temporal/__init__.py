from mmslr.models.temporal.conv import TemporalConv
from mmslr.models.temporal.local import NoSequenceModel
from mmslr.models.temporal.lstm import BiLSTM
from mmslr.models.temporal.mska import MSKABranches, MSKAEncoder

__all__ = ['BiLSTM', 'MSKABranches', 'MSKAEncoder', 'NoSequenceModel', 'TemporalConv']
