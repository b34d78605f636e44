from types import SimpleNamespace

import pytest
import torch

from mmslr.engine import JoinClipsHook
from mmslr.structures import StepMap
from mmslr.structures.data_sample import SignDataSample


def joined(sentences, frames=8, probability=1.0, taught=(), iteration=0):
    """Each clip's frames hold its number, in two streams."""
    samples = [SignDataSample(metainfo={'id': text}) for text in sentences]
    for sample in samples:
        sample.gt_glosses = tuple(sample.id)
        sample.gt_label = torch.tensor([ord(letter) for letter in sample.id])
        if sample.id in taught:
            sample.teacher_logits = torch.zeros(2, 3)
    clips = [torch.full((frames,), number) for number in range(len(samples))]
    batch = {'inputs': {'video': clips, 'pose': [-clip for clip in clips]}, 'data_samples': samples}
    model = SimpleNamespace(temporal_conv=SimpleNamespace(step_map=StepMap(stride=4)))
    runner = SimpleNamespace(recognizer=model, seed=0, rank=0, iter=iteration)
    JoinClipsHook(probability).before_train_iter(runner, 0, batch)
    return batch['inputs'], batch['data_samples']


def test_frames_and_glosses_are_joined_in_one_order():
    inputs, [sample] = joined(['AB', 'C', 'D'])
    assert sample.gt_glosses == tuple('ABCD') and sample.gt_label.tolist() == [65, 66, 67, 68]
    assert inputs['video'][0].tolist() == [0] * 8 + [1] * 8 + [2] * 8
    assert inputs['pose'][0].tolist() == [0] * 8 + [-1] * 8 + [-2] * 8


def test_clips_stay_apart_if_a_repeat_would_not_fit_or_one_has_a_teacher():
    assert [sample.id for sample in joined(['AB', 'BC'])[1]] == ['AB', 'BC']
    assert [sample.id for sample in joined(['A', 'B', 'C'], taught='C')[1]] == ['A + B', 'C']


def test_the_probability_is_that_of_a_join():
    counts = [len(joined(['A', 'B'], probability=0.3, iteration=n)[1]) for n in range(400)]
    assert counts.count(1) / 400 == pytest.approx(0.3, abs=0.07)
