import math
from itertools import groupby, product

import pytest
import torch

from mmslr.models.heads import CTCOutputs
from mmslr.models.losses import SSDLoss
from tests.models.builders import labelled, packed, random_clips, recognizer


def softmax(logits, temperature=1.0):
    powers = [math.exp(logit / temperature) for logit in logits]
    return [power / sum(powers) for power in powers]


def literal_ssd(teacher, student, temperature):
    """Equation 19 for one side clip, from lists of steps."""
    total = 0.0
    for step, logits in enumerate(student):
        place = (step + 0.5) * len(teacher) / len(student) - 0.5
        place = min(max(place, 0), len(teacher) - 1)
        before, after, share = teacher[math.floor(place)], teacher[math.ceil(place)], place % 1
        aligned = [a + share * (b - a) for a, b in zip(before, after, strict=True)]
        for p, q in zip(softmax(aligned, temperature), softmax(logits, temperature), strict=True):
            total += p * math.log(p / q)
    return temperature**2 * total / len(student)


def literal_ctc(logits, label):
    """Equation 10, over every path."""
    steps = [softmax(step) for step in logits]
    paths = product(range(len(steps[0])), repeat=len(steps))
    return -math.log(
        sum(
            math.prod(step[k] for step, k in zip(steps, path, strict=True))
            for path in paths
            if [k for k, _ in groupby(path) if k] == label
        )
    )


def random_outputs(lengths):
    logits = 5 * torch.stack(random_clips([len(lengths)] * 2, (max(lengths), 4)))
    return CTCOutputs(*logits.requires_grad_(), torch.tensor(lengths))


@pytest.mark.parametrize('teacher_steps', [1, 3, 5, 8])
def test_ssd_is_equation_19_with_frontal_clips_counting_as_zero(teacher_steps):
    outputs, samples = random_outputs([5, 6, 2]), labelled([1], [1], [1])
    expected = 0.0
    for index, teacher in zip((0, 2), random_clips([teacher_steps] * 2, (4,)), strict=True):
        samples[index].teacher_logits = 7 * teacher
        student = outputs.logits[index, : outputs.lengths[index]]
        expected += literal_ssd((7 * teacher).tolist(), student.tolist(), 8.0)
    actual = SSDLoss(weight=40.0, temperature=8.0)(outputs, samples)['loss_ssd']
    assert actual.item() == pytest.approx(40 * expected / 3, abs=1e-10)


def test_ssd_can_teach_the_1d_cnn_too():
    outputs, samples = random_outputs([5, 3]), labelled([1], [1])
    (samples[1].teacher_logits,) = random_clips([4], (4,))
    terms = SSDLoss(6.0, 2.0, teach_conv=True)(outputs, samples)
    for name, logits in (('loss_conv_ssd', outputs.conv_logits), ('loss_ssd', outputs.logits)):
        expected = literal_ssd(samples[1].teacher_logits.tolist(), logits[1, :3].tolist(), 2.0)
        assert terms[name].item() == pytest.approx(6 * expected / 2, abs=1e-10)
    assert list(SSDLoss()(outputs, samples)) == ['loss_ssd']


def test_ssd_is_zero_for_a_frontal_batch():
    assert SSDLoss()(random_outputs([3, 4]), labelled([1], [2]))['loss_ssd'] == 0


def test_both_ctc_losses_sum_over_every_path_and_average_over_clips():
    outputs, labels = random_outputs([5, 3]), [[2, 2, 1], [3]]
    terms = recognizer().head.loss(outputs, labelled(*labels))
    for name, logits in (('loss_conv_ctc', outputs.conv_logits), ('loss_ctc', outputs.logits)):
        clips = zip(logits, outputs.lengths, labels, strict=True)
        expected = sum(literal_ctc(clip[:steps].tolist(), label) for clip, steps, label in clips)
        assert terms[name].item() == pytest.approx(expected / 2, abs=1e-10)


def test_a_clip_too_short_for_its_glosses_is_not_hidden():
    terms = recognizer().head.loss(random_outputs([2, 3]), labelled([1, 1], [2]))
    assert terms['loss_ctc'] == math.inf


def test_ctc_and_kl_stay_float32_in_mixed_precision():
    model, samples = recognizer().float(), labelled([1], [2])
    model.head.losses.append(SSDLoss())
    samples[0].teacher_logits = torch.randn(2, 4).bfloat16()
    with torch.autocast('cpu', torch.bfloat16):
        terms = model.loss(packed([clip.float() for clip in random_clips([8, 5])]), samples)
    assert [term.dtype for term in terms.values()] == [torch.float32] * 3
