"""What a corpus reader returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mmslr.structures import Clip


@dataclass(frozen=True)
class Release:
    """Every labelled clip, on disk or not. ``notes`` are what its user should know."""

    name: str
    clips: list[Clip]
    official_counts: Mapping[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    isolated: bool = False
