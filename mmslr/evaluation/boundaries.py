"""How well two annotations of a recording agree on where its signs begin and end."""

from collections.abc import Sequence

TOLERANCE = 0.1  # the most seconds between two boundaries that match
# In binary, 1.1 - 1.0 is a little more than 0.1.
_ROUNDING = 1e-9


def matched_boundaries(reference: Sequence[float], hypothesis: Sequence[float]) -> int:
    """The size of the largest one-to-one matching of two lists of seconds, in any order."""
    # On a line, it is never worse to pair the earliest two that can be paired.
    times, free, matched = sorted(hypothesis), 0, 0
    reach = TOLERANCE + _ROUNDING
    for time in sorted(reference):
        while free < len(times) and times[free] < time - reach:
            free += 1
        if free < len(times) and times[free] <= time + reach:
            free, matched = free + 1, matched + 1
    return matched
