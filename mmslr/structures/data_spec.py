"""What a model takes over from its training data."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class DataSpec:
    """Read from the training split, stored in each checkpoint, and never typed by anyone.

    ``fps`` is the rate that every clip is resampled to; with ``None``, frames stay as they are.
    ``layout`` is that of the keypoints, for a model that reads them. ``streams`` names what
    the model is given, and is empty in files that did not record it.
    """

    glosses: tuple[str, ...]
    fps: float | None = None
    layout: str | None = None
    # A run that began before they were recorded is still the same run, with the same fingerprint.
    streams: tuple[str, ...] = field(default=(), compare=False, repr=False)
