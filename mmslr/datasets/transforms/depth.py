"""Colour and depth in one picture."""

from typing import Any

import numpy as np

from mmslr.compat.registries import TRANSFORMS
from mmslr.datasets.transforms.loading import OpenSignClip

_SHARED = {'clip', 'fps', 'positions', 'opened'}


@TRANSFORMS.register_module()
class AddDepthChannel(OpenSignClip):
    """Depth at the same moments as a fourth channel, to be cropped and flipped with the colour.

    Needs ``clip``, ``fps``, ``positions``, and ``imgs`` and ``img_shape`` from ``DecodeSignClip``.
    Changes ``imgs``.

    Args:
        reader: ``pyav`` or ``decord``, as in ``OpenSignClip``.
    """

    def __init__(self, reader: str = 'pyav') -> None:
        super().__init__('depth', reader)

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        opened = super().transform({key: results[key] for key in results.keys() & _SHARED})
        height, width = results['img_shape']
        depths = opened['media'].read(opened['frame_inds'], results['clip'].box, (width, height))
        results['imgs'] = list(np.concatenate([results['imgs'], depths[..., :1]], axis=3))
        return results
