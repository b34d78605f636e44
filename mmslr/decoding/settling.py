"""Which glosses of a sentence that is still being signed will not change."""

from collections.abc import Sequence
from functools import partial

from mmslr.decoding.alignment import Spike


class Settler:
    """Takes one reading of the recent steps after another, and gives each gloss once.

    A gloss is settled when two readings in a row agree on it, and ``wait`` steps have followed it.
    A spike may move by ``drift`` steps from one reading to the next, and is still the same.
    """

    def __init__(self, wait: float, drift: int) -> None:
        self._wait, self._drift = wait, drift
        self._last: Spike | None = None
        self._guess: list[Spike] = []

    def update(
        self, spikes: Sequence[Spike], now: float, over: bool = False
    ) -> tuple[list[Spike], list[Spike]]:
        """The spikes that are newly settled at step ``now``, and those that follow them."""
        new = self._after_settled(spikes)
        agreed = 0
        for spike, before in zip(new, self._guess, strict=False):
            if spike.label != before.label or spike.stop + self._wait > now:
                break
            agreed += 1
        count = len(new) if over else agreed
        settled, self._guess = new[:count], new[count:]
        if settled:
            self._last = settled[-1]
        return settled, self._guess

    def _after_settled(self, spikes: Sequence[Spike]) -> list[Spike]:
        if (last := self._last) is None:
            return list(spikes)
        same = [s for s in spikes if s.label == last.label and _gap(s, last) <= self._drift]
        if same:
            last = self._last = min(same, key=partial(_gap, last))
        return [spike for spike in spikes if spike.first >= last.stop]


def _gap(one: Spike, other: Spike) -> int:
    """The steps between two spikes, negative if they overlap."""
    return max(one.first, other.first) - min(one.stop, other.stop)
