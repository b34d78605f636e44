"""How a corpus frames its signers, and the part of another video that is framed in the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

Box = tuple[int, int, int, int]

# A corpus's range leaves out this share of its clips at each end, where an estimator may be wrong.
_OUTLYING = 0.05
# What is added to the range for the estimator's noise: to a place, and as a factor on a size.
_SPARE_SHIFT, _SPARE_SCALE = 0.02, 1.03
# How much further out a signer may seem, and the camera still be taken to aim at them.
_SPARE_AIM = 0.04


class SignerPlace(NamedTuple):
    """Where a signer is in a picture, in shares of its width and its height.

    Attributes:
        x, y: The middle of the signing space, level with the shoulders.
        width: Of the shoulders, as if they faced the camera.
        height: From the shoulders to the ears. It tells how a picture was stretched.
    """

    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Framing:
    """The ``usual`` place of a corpus's signers, and the range from ``low`` to ``high``.

    ``aspect`` is the width of its pictures over their height, with square pixels.
    """

    usual: SignerPlace
    low: SignerPlace
    high: SignerPlace
    aspect: float

    @classmethod
    def of(cls, places: Sequence[SignerPlace], aspects: Sequence[float]) -> 'Framing':
        """From the place and the aspect of each of some clips."""
        low, usual, high = np.quantile(places, [_OUTLYING, 0.5, 1 - _OUTLYING], axis=0)
        low = np.r_[low[:2] - _SPARE_SHIFT, low[2:] / _SPARE_SCALE]
        high = np.r_[high[:2] + _SPARE_SHIFT, high[2:] * _SPARE_SCALE]
        usual, low, high = (SignerPlace(*place.round(4).tolist()) for place in (usual, low, high))
        return cls(usual, low, high, round(float(np.median(aspects)), 4))

    def stored(self) -> dict[str, Any]:
        places = {'usual': self.usual, 'low': self.low, 'high': self.high}
        return {**{name: list(place) for name, place in places.items()}, 'aspect': self.aspect}

    @classmethod
    def read(cls, stored: Mapping[str, Any] | None) -> 'Framing | None':
        """Raises a ``KeyError``, a ``TypeError`` or a ``ValueError`` if it is damaged."""
        if stored is None:
            return None
        usual, low, high = (SignerPlace(*map(float, stored[k])) for k in ('usual', 'low', 'high'))
        aspect = float(stored['aspect'])
        if not (0.01 < usual.width < 10 and 0.1 < aspect < 10 and np.abs(usual).max() < 10):
            raise ValueError('no corpus has this framing')
        return cls(usual, low, high, aspect)

    def holds(self, place: SignerPlace) -> bool:
        """Whether the corpus has signers at this place and size."""
        return bool(np.all(np.less_equal(self.low, place) & np.less_equal(place, self.high)))

    def window(
        self, place: SignerPlace, size: tuple[int, int], pixel_aspect: float = 1.0
    ) -> Box | None:
        """The box of a picture of this ``size`` that shows its signer as the corpus would.

        It may reach past the picture's edges. It is ``None`` if the whole picture will do.
        """
        if self.holds(place):
            return None
        width = size[0] * place.width / self.usual.width
        extent = np.array([width, width * pixel_aspect / self.aspect])
        signer = np.multiply(place[:2], size)
        # The estimator cannot tell that a camera looks up or down, so a plausible aim is kept.
        corner = (size - extent) / 2
        aimed = (signer - corner) / extent
        if np.abs(aimed - aimed.clip(self.low[:2], self.high[:2])).max() > _SPARE_AIM:
            corner = signer - extent * self.usual[:2]
        return round(corner[0]), round(corner[1]), max(round(width), 1), max(round(extent[1]), 1)
