"""Finding signs in a recording that may still be going on. Times are in seconds."""

from collections.abc import Callable, Iterable, Sequence

from mmslr.structures.timed_gloss import TimedGloss

Span = tuple[float, float]

# From a sign within a sentence to one that is shown slowly, with the hands' rise and fall.
# Shorter windows find signs in the transitions of any signing.
WINDOWS = (0.75, 1.0, 1.5, 2.0)
HOP = 1 / 6
# The halves of a sign with a repeated movement each look like the whole.
_REPEAT_GAP = 1.0
_ROUNDING = 1e-6


class Spotter:
    """Slides windows of several lengths along, and keeps the surest of those that overlap.

    It holds no frames. Tell it how far the recording has come, and it asks ``judge`` about the
    windows that have ended since. How often it is told does not change what it finds.

    Args:
        judge: From some spans to the signs that they hold, each with its span. It leaves out those
            that hold none.
        start: When the recording starts.
        windows: Their lengths.
        hop: The time between the ends of one set of windows and of the next.
    """

    def __init__(
        self,
        judge: Callable[[Sequence[Span]], Iterable[TimedGloss]],
        start: float = 0.0,
        windows: Sequence[float] = WINDOWS,
        hop: float = HOP,
    ) -> None:
        self._judge, self._start, self._windows, self._hop = judge, start, windows, hop
        self._hops = 0
        self._pending: list[TimedGloss] = []

    @property
    def needed_from(self) -> float:
        """No window still to come starts before this, so earlier frames may be dropped."""
        return max(self._start, self._end_of(self._hops) - max(self._windows))

    def advance(self, now: float) -> list[TimedGloss]:
        """The signs that are settled once the recording has reached ``now``, in order."""
        found = []
        while (end := self._end_of(self._hops + 1)) <= now + _ROUNDING:
            self._hops += 1
            self._pending += self._judge(self._spans(end))
            found += self._settle(self.needed_from - _REPEAT_GAP)
        return found

    def finish(self, end: float) -> list[TimedGloss]:
        """The remaining signs of a recording that is over at ``end``."""
        found = self.advance(end)
        if end > self._end_of(self._hops) + _ROUNDING or end - self._start < min(self._windows):
            self._pending += self._judge(self._spans(end) or [(self._start, end)])
        return found + self._settle(end)

    def _end_of(self, hops: int) -> float:
        return self._start + hops * self._hop

    def _spans(self, end: float) -> list[Span]:
        starts = (end - length for length in self._windows)
        return [(max(s, self._start), end) for s in starts if s >= self._start - _ROUNDING]

    def _settle(self, until: float) -> list[TimedGloss]:
        """The winners that end by ``until``. They and those that they beat are pending no more."""
        settled = [sign for sign in _winners(self._pending) if sign.end <= until]
        self._pending = [s for s in self._pending if not any(_are_rivals(s, w) for w in settled)]
        return settled


class LiveSpotter:
    """A ``Spotter`` that settles a sign once ``patience`` has passed with no surer rival.

    It judges only the windows that end when it is asked, so a slow ``judge`` never falls behind.
    """

    def __init__(
        self,
        judge: Callable[[Sequence[Span]], Iterable[TimedGloss]],
        start: float = 0.0,
        patience: float = 0.5,
    ) -> None:
        self._judge, self._start, self._patience = judge, start, patience
        self._pending: list[TimedGloss] = []
        self._last: TimedGloss | None = None

    def advance(self, now: float, over: bool = False) -> tuple[list[TimedGloss], list[TimedGloss]]:
        """The signs that are settled by ``now``, and the guess at those that follow them."""
        spans = [(now - length, now) for length in WINDOWS if now - length >= self._start]
        self._pending += self._judge(spans or [(self._start, now)] * over)
        self._drop_beaten()
        winners = _winners(self._pending)
        settled = [s for s in winners if over or s.end <= now - self._patience + _ROUNDING]
        if settled:
            self._last = settled[-1]
            self._drop_beaten()
        return settled, winners[len(settled) :]

    def _drop_beaten(self) -> None:
        if last := self._last:
            self._pending = [
                sign
                for sign in self._pending
                if sign.end > last.end and not _are_rivals(sign, last)
            ]


def _winners(signs: Iterable[TimedGloss]) -> list[TimedGloss]:
    """In order, those that no surer winner rivals."""
    winners: list[TimedGloss] = []
    for sign in sorted(signs, key=lambda sign: -sign.confidence):
        if not any(_are_rivals(sign, winner) for winner in winners):
            winners.append(sign)
    return sorted(winners, key=lambda sign: sign.start)


def _are_rivals(one: TimedGloss, other: TimedGloss) -> bool:
    gap = max(one.start, other.start) - min(one.end, other.end)
    return gap < (_REPEAT_GAP if one.gloss == other.gloss else -_ROUNDING)
