"""Training on sentences that follow one another, as they do in a long video or a live stream."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from mmaction.registry import HOOKS
from mmengine.hooks import Hook

from mmslr.engine.base_runner import PortableRunner
from mmslr.safety import InputError
from mmslr.structures.data_sample import SignDataSample, count_frames, join_frames


@HOOKS.register_module()
class JoinClipsHook(Hook):
    """Joins neighbours in a batch into one clip, with the glosses of both.

    A model that has seen only whole sentences by one signer expects each to begin and end with its
    input. The frames are packed, so joining adds no work. A clip with a teacher stays alone.

    Args:
        probability: That a clip is joined to the one before it.
    """

    # After SSDHook has said which clips have a teacher.
    priority = 'LOW'

    def __init__(self, probability: float = 0.5) -> None:
        if not 0 <= probability <= 1:
            raise InputError(f'The probability of JoinClipsHook is from 0 to 1, not {probability}.')
        self.probability = probability

    def before_train_iter(
        self, runner: PortableRunner, batch_idx: int, data_batch: Any = None
    ) -> None:
        step_map = runner.recognizer.temporal_conv.step_map
        random = np.random.default_rng([runner.seed, runner.rank, runner.iter])
        inputs, samples = data_batch['inputs'], data_batch['data_samples']
        streams = list(inputs.values()) if isinstance(inputs, Mapping) else [inputs]
        for later in reversed(range(1, len(samples))):
            pair = slice(later - 1, later + 1)
            first, second = samples[pair]
            has_teacher = 'teacher_logits' in first or 'teacher_logits' in second
            needed = step_map.frames_needed(first.gt_glosses + second.gt_glosses)
            fits = sum(map(count_frames, streams[0][pair])) >= needed
            if random.random() < self.probability and fits and not has_teacher:
                samples[pair] = [_joined(first, second)]
                for clips in streams:
                    clips[pair] = [join_frames(*clips[pair])]


def _joined(first: SignDataSample, second: SignDataSample) -> SignDataSample:
    sample = SignDataSample(metainfo={'id': f'{first.id} + {second.id}'})
    sample.gt_glosses = first.gt_glosses + second.gt_glosses
    sample.gt_label = torch.cat([first.gt_label, second.gt_label])
    return sample
