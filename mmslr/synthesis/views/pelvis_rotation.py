"""Which views to make."""

import hashlib
import itertools
from collections.abc import Sequence

import numpy as np
from mmaction.registry import MODELS

from mmslr.pose.components import Component
from mmslr.rendering import view_rotation
from mmslr.safety import InputError
from mmslr.structures import FRONT, NAMED_VIEWS, View
from mmslr.structures.views import FRONT_RENDERED, RANDOM_VIEW_LIMITS

_MOST_RANDOM_VIEWS = 100


@MODELS.register_module()
class PelvisRotation(Component):
    """Equations 2 and 3.

    Args:
        views: Names such as ``R45``, ``U30`` or ``L20D10``. ``Front`` is the real video, and is
            never rendered.
        front_rendered: Add the frontal view that is rendered: a control, which tells the effect of
            the angle from that of rendering.
        random_views: How many more views each clip gets, at angles of its own within ±90° of yaw
            and ±30° of pitch.
        seed: Draws other random angles.
    """

    def __init__(
        self,
        views: Sequence[str] = NAMED_VIEWS,
        front_rendered: bool = False,
        random_views: int = 0,
        seed: int = 0,
    ) -> None:
        if not isinstance(random_views, int) or not 0 <= random_views <= _MOST_RANDOM_VIEWS:
            raise InputError(
                f'{random_views} is not a number of random views. Give 0 to {_MOST_RANDOM_VIEWS}.'
            )
        self._random_views, self._seed = random_views, seed
        names = [str(name) for name in views] if isinstance(views, list | tuple) else [str(views)]
        self.rotations: dict[str, np.ndarray] = {}
        for name in names + [FRONT_RENDERED] * front_rendered:
            if name.lower() == FRONT_RENDERED.lower():
                self.rotations[FRONT_RENDERED] = view_rotation(View())
            elif name.lower() != FRONT.lower() and (view := View.parse(name.upper())) != View():
                self.rotations[view.name] = view_rotation(view)
        if not self.rotations and not random_views:
            raise InputError(
                f'There is no view to make. Name one such as R45, or {FRONT_RENDERED}.'
            )

    def views_of(self, clip_id: str) -> list[str]:
        """The named views, then this clip's random ones. A larger number contains a smaller."""
        names = dict.fromkeys(self.rotations)
        for draw in itertools.count():
            if len(names) == len(self.rotations) + self._random_views:
                break
            # A hash gives the same angles with any library's random numbers.
            digest = hashlib.sha256(f'{self._seed}:{clip_id}:{draw}'.encode()).digest()
            turns = np.frombuffer(digest, '>u4')[:2] / 2**31 - 1
            view = View(*np.rint(turns * RANDOM_VIEW_LIMITS).tolist())
            if view != View():
                names[view.name] = None
        return list(names)

    def rotation(self, view: str) -> np.ndarray:
        """The 3×3 rotation of any of a clip's views."""
        return self.rotations[view] if view in self.rotations else view_rotation(View.parse(view))
