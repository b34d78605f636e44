"""The order of samples: a seed for each one's augmentation, and batches of equal cost."""

import heapq
import math
import random
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from mmaction.registry import DATA_SAMPLERS
from mmengine.dataset import DefaultSampler

from mmslr.datasets.timing import RescaleTime
from mmslr.recognition.steps.loading import OpenSignClip
from mmslr.safety import InputError

Batch = list[int]

# Ranks are matched among this many steps' batches. More would sort the epoch by length.
_STEPS_TO_MATCH = 16


class SeededIndex(int):
    """A sample's index, which carries its seed to whichever worker loads it."""

    seed: int

    def seed_generators(self) -> None:
        """Seed the global generators, since MMAction2's transforms draw from both."""
        random.seed(self.seed)
        np.random.seed(self.seed)


@DATA_SAMPLERS.register_module()
class SeededSampler(DefaultSampler):
    """MMEngine's sampler, with augmentation that depends only on seed, epoch and index.

    So a resumed run repeats an unbroken one, with any number of workers.

    Args:
        dataset, seed: The runner supplies both.
        shuffle: Draw a new order in each epoch.
        round_up: Repeat some samples, so that every rank has equally many.
    """

    def __iter__(self) -> Iterator[SeededIndex]:
        return map(self.draw, super().__iter__())

    def draw(self, index: int) -> SeededIndex:
        seeds = np.random.SeedSequence([self.seed, self.epoch, index])
        seeded = SeededIndex(index)
        seeded.seed = int(seeds.generate_state(1)[0])
        return seeded


@DATA_SAMPLERS.register_module()
class BalancedBatchSampler:
    """Deals each epoch's clips into batches by the lengths that ``RescaleTime`` will draw.

    The batches take about equally long, so that no rank waits for another. Every clip comes once
    an epoch, and every epoch and rank has the same number of batches.

    Args:
        sampler: The dataloader's ``SeededSampler``, which MMEngine supplies.
        batch_size: The most clips in a batch. MMEngine takes it from the dataloader's config.
        max_frames: The most frames in a batch. A clip that is longer goes alone. This changes the
            steps of an epoch, so check the learning rate.
    """

    def __init__(
        self, sampler: SeededSampler, batch_size: int, max_frames: int | None = None
    ) -> None:
        dataset: Any = sampler.dataset
        opener, *others = dataset.pipeline.transforms
        # The length must be a sample's first random draw, for this sampler to foresee it.
        in_order = not any(isinstance(step, RescaleTime) for step in others[1:])
        if not (
            isinstance(sampler, SeededSampler) and isinstance(opener, OpenSignClip) and in_order
        ):
            raise InputError(
                'BalancedBatchSampler needs a SeededSampler, and a pipeline that starts with '
                'OpenSignClip and then its RescaleTime, if it has one. Change the train_dataloader.'
            )
        if max_frames is not None and max_frames < 1:
            raise InputError(f"BalancedBatchSampler's max_frames is 1 or more, not {max_frames}.")
        self.sampler = sampler
        self.batch_size = batch_size
        self.max_frames = max_frames
        self._rescale = next((step for step in others if isinstance(step, RescaleTime)), None)
        self._clips = []
        for clip in dataset.clips:
            with dataset.naming(clip):
                frames = opener.open(clip).timeline.select(clip.start, clip.end, dataset.spec.fps)
            self._clips.append((len(frames), clip.glosses))

    def __len__(self) -> int:
        return len(self._worst_case_batches) // self.sampler.world_size

    def __iter__(self) -> Iterator[list[SeededIndex]]:
        for step in self.steps():
            yield [self.sampler.draw(index) for index in step[self.sampler.rank]]

    def lengths(self) -> np.ndarray:
        """Each clip's frames in this epoch."""
        if self._rescale is None:
            return np.array([frames for frames, _ in self._clips])
        generator, lengths = np.random.RandomState(), []
        for index, (frames, glosses) in enumerate(self._clips):
            generator.seed(self.sampler.draw(index).seed)
            factor = generator.uniform(*self._rescale.scale_range)
            lengths.append(self._rescale.scaled_length(frames, glosses, factor))
        return np.array(lengths)

    def steps(self) -> list[list[Batch]]:
        """This epoch's steps, each with a batch for every rank. All ranks work out the same."""
        ranks, lengths = self.sampler.world_size, self.lengths()
        epoch = self.sampler.epoch if self.sampler.shuffle else 0
        generator = np.random.default_rng([self.sampler.seed, epoch])
        order = generator.permutation(len(lengths))
        batches = (
            self._deal(lengths, order, len(self._worst_case_batches)) or self._worst_case_batches
        )
        batches = [batches[index] for index in generator.permutation(len(batches))]
        steps = []
        for group in _in_groups(batches, _STEPS_TO_MATCH * ranks):
            steps += _in_groups(sorted(group, key=lambda batch: lengths[batch].sum()), ranks)
        return [steps[index] for index in generator.permutation(len(steps))]

    @cached_property
    def _worst_case_batches(self) -> list[Batch]:
        """Few batches that keep to the limits even if every clip is drawn at its longest."""
        longest = [frames for frames, _ in self._clips]
        if rescale := self._rescale:
            factor = max(rescale.scale_range)
            longest = [rescale.scaled_length(*clip, factor) for clip in self._clips]
        lengths, ranks = np.array(longest), self.sampler.world_size
        needed = len(lengths) / self.batch_size
        if self.max_frames:
            needed = max(needed, lengths.clip(max=self.max_frames).sum() / self.max_frames)
        order = np.arange(len(lengths))
        while not (batches := self._deal(lengths, order, math.ceil(needed / ranks) * ranks)):
            needed *= 1.02
        return batches

    def _deal(self, lengths: np.ndarray, order: np.ndarray, count: int) -> list[Batch] | None:
        """Longest first, each clip to the lightest of ``count`` batches. ``None`` if one overflows.

        Equal lengths go in ``order``. With fewer clips than batches, some come twice.
        """
        order = np.resize(order, max(count, len(order)))
        batches: list[Batch] = [[] for _ in range(count)]
        with_room = [(0, number) for number in range(count)]
        for index in order[np.argsort(-lengths[order], kind='stable')].tolist():
            frames, number = heapq.heappop(with_room)
            frames += int(lengths[index])
            if batches[number] and frames > (self.max_frames or math.inf):
                return None
            batches[number].append(index)
            if len(batches[number]) < self.batch_size:
                heapq.heappush(with_room, (frames, number))
        return batches


def _in_groups(batches: list[Batch], size: int) -> list[list[Batch]]:
    return [batches[first : first + size] for first in range(0, len(batches), size)]
