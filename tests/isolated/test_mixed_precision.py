import pytest
import torch
from mmaction.models import I3DHead
from mmaction.structures import ActionDataSample

from mmslr.engine.optimizers import CpuAmpOptimWrapper
from mmslr.models.heads import CosineHead


@pytest.mark.parametrize(('kind', 'shape'), [(CosineHead, (2, 8)), (I3DHead, (2, 8, 1, 2, 2))])
def test_a_head_has_the_same_loss_in_bfloat16(kind, shape):
    torch.manual_seed(0)
    head, features = kind(num_classes=3, in_channels=8).eval(), torch.randn(shape)
    samples = [ActionDataSample().set_gt_label(label) for label in (0, 2)]
    with CpuAmpOptimWrapper(torch.optim.SGD(head.parameters())).optim_context(head):
        mixed = head.loss(features, samples)['loss_cls']
    exact = head.loss(features, samples)['loss_cls']
    assert mixed != exact and mixed.item() == pytest.approx(exact.item(), abs=0.1)
