"""What a source's pictures give to a new view."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Look:
    """The V×3 RGB ``colours`` of the mesh, and the H×W×3 ``room`` without the signer.

    ``blur`` is a Gaussian's width in pixels of ``room``. ``seed`` is the same whenever the pictures
    are, and decides how this clip's views vary.
    """

    colours: np.ndarray
    room: np.ndarray
    blur: float
    seed: int
