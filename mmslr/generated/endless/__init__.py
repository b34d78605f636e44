"""Signs without end, as an estimator's keypoints, a batch at a time.

B is signs or clips, and T frames. Lengths are in metres and angles in radians. Until a sign is
filmed, its hands are the strong and the weak one, each with axes of its own from between the
shoulders: x toward its own side, y down and z back. So equal numbers give mirror images.
"""

import numpy as np

from mmslr.generated.endless.filming import Filmed, film
from mmslr.generated.endless.performing import perform
from mmslr.generated.endless.signs import draw_signs

__all__ = ['Filmed', 'draw_clips']


def draw_clips(random: np.random.Generator, signs: int, takes: int = 2, idle: int = 0) -> Filmed:
    """New signs, each ``takes`` times by different signers, and ``idle`` clips with no sign.

    Clip ``take * signs + n`` shows sign ``n``. The idle clips come last.
    """
    shown = np.concatenate([np.tile(np.arange(signs), takes), random.integers(signs, size=idle)])
    is_idle = np.arange(len(shown)) >= signs * takes
    return film(random, perform(random, draw_signs(random, signs).take(shown), is_idle))
