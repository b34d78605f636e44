"""What a source's pictures give to a new view."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class FaceCrop(NamedTuple):
    """A small JPEG of a part of the source. ``corners`` are its left, top, right and bottom."""

    jpeg: bytes
    corners: np.ndarray


@dataclass(frozen=True, eq=False)
class Look:
    """The V×3 RGB ``colours`` of the mesh, and the H×W×3 ``room`` without the signer.

    ``blur`` is a Gaussian's width in pixels of ``room``. ``seed`` is the same whenever the pictures
    are, and decides how this clip's views vary. ``faces`` has the face of each frame that shows it.
    """

    colours: np.ndarray
    room: np.ndarray
    blur: float
    seed: int
    faces: Sequence[FaceCrop | None]
