"""The order of samples, and the seed of each one's augmentation."""

import random
from collections.abc import Iterator

import numpy as np
from mmaction.registry import DATA_SAMPLERS
from mmengine.dataset import DefaultSampler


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
