"""One part of a network that a long recording passes in chunks."""

from collections.abc import Callable
from typing import Any, NamedTuple


class FrameLayer(NamedTuple):
    """``function`` maps N packed frames and B lengths to N frames.

    ``reach`` is how many frames it sees to each side, or ``None`` if it does not say.
    """

    name: str
    function: Callable[..., Any]
    reach: int | None
