"""A gloss with its place in a recording."""

from typing import NamedTuple


class TimedGloss(NamedTuple):
    """``start`` and ``end`` are seconds from the recording's start; ``confidence`` is 0 to 1."""

    gloss: str
    start: float
    end: float
    confidence: float

    @property
    def milliseconds(self) -> tuple[int, int]:
        return round(1000 * self.start), round(1000 * self.end)

    def rounded(self) -> 'TimedGloss':
        """As results give it."""
        start, end = round(self.start, 3), round(self.end, 3)
        return TimedGloss(self.gloss, start, end, round(self.confidence, 4))
