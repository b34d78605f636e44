"""Which views to make."""

from collections.abc import Sequence

import numpy as np
from mmaction.registry import MODELS

from mmslr.pose.components import Component
from mmslr.rendering import view_rotation
from mmslr.safety import InputError
from mmslr.structures import FRONT, NAMED_VIEWS, View
from mmslr.structures.views import FRONT_RENDERED


@MODELS.register_module()
class PelvisRotation(Component):
    """Equations 2 and 3, for each of ``views``: names such as ``R45``, ``U30`` or ``L20D10``.

    ``Front`` is the real video, and is never rendered. ``front_rendered`` adds the control that
    is, so that the effect of the angle can be told from that of rendering.
    """

    def __init__(self, views: Sequence[str] = NAMED_VIEWS, front_rendered: bool = False) -> None:
        names = [str(name) for name in views] if isinstance(views, list | tuple) else [str(views)]
        self.rotations: dict[str, np.ndarray] = {}
        for name in names + [FRONT_RENDERED] * front_rendered:
            if name.lower() == FRONT_RENDERED.lower():
                self.rotations[FRONT_RENDERED] = view_rotation(View())
            elif name.lower() != FRONT.lower() and (view := View.parse(name.upper())) != View():
                self.rotations[view.name] = view_rotation(view)
        if not self.rotations:
            raise InputError(
                f'There is no view to make. Name one such as R45, or {FRONT_RENDERED}.'
            )
