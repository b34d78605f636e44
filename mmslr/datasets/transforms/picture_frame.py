"""Keypoints as places in a corpus's picture, which is how MSKA reads them."""

from typing import Any

import numpy as np

from mmslr.compat.registries import TRANSFORMS, Transform
from mmslr.datasets.transforms.normalization import mean_length
from mmslr.safety import InputError
from mmslr.structures.joints import FACE, LEFT_HAND, RIGHT_HAND, WRISTS
from mmslr.structures.skeletons import ELBOWS, SHOULDERS

_NOSE = 0
# Wide enough for every signer of a corpus: in shares of the picture, and as a factor on the size.
_USUAL_SHIFT, _USUAL_SCALE = 0.25, 2.5
# From the side the shoulders overlap, and this much of an upper arm stands in for their width.
_ARM_SHARE = 0.75


@TRANSFORMS.register_module()
class ToPictureFrame(Transform):
    """Scales pixels of the corpus's picture to −1…1, with y upwards.

    A signer who stands about where the corpus's do, at about their size, stays there. Any other
    is first moved and scaled to that place. A missing point, which MSKA's estimator never
    leaves, goes to the wrist if it is of a hand and to the nose if it is of the face.

    Needs ``visible``, ``layout`` and ``clip``. Changes ``keypoint``.

    Args:
        size: The width and the height of the corpus's pictures. The defaults are PHOENIX's.
        pixel_aspect: The width of their pixels over the height.
        shoulders: The x and the y of their middle, and their width, as shares of the picture.
    """

    def __init__(
        self,
        size: tuple[int, int] = (210, 260),
        pixel_aspect: float = 260 / 300,
        shoulders: tuple[float, float, float] = (0.5, 0.44, 0.41),
    ) -> None:
        self.size = np.array(size, np.float32)
        self.pixel_aspect = pixel_aspect
        self.centre, self.width = self.size * shoulders[:2], size[0] * shoulders[2]

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if results['layout'].family != 'wholebody':
            raise InputError(
                f'ToPictureFrame needs a whole body, and these keypoints are {results["layout"]}. '
                'Use NormalizeKeypoints, as small/mska does.'
            )
        places, visible = results['keypoint'][..., :2], results['visible']
        self._move_into_picture(places, visible, results['clip'].pixel_aspect or 1)
        places[..., 1] = self.size[1] - places[..., 1]
        places[:] = (places / self.size - 0.5) / 0.5
        places[~visible] = 0
        (left_wrist, _), (right_wrist, _) = WRISTS
        for part, anchor in ((LEFT_HAND, left_wrist), (RIGHT_HAND, right_wrist), (FACE, _NOSE)):
            places[:, part] = np.where(visible[:, part, None], places[:, part], places[:, [anchor]])
        return results

    def _move_into_picture(self, places: np.ndarray, visible: np.ndarray, aspect: float) -> None:
        width = max(
            mean_length(places, visible, SHOULDERS[:1], SHOULDERS[1:]),
            mean_length(places, visible, SHOULDERS, ELBOWS) * _ARM_SHARE,
        )
        if not width:
            return
        centre = places[:, SHOULDERS][visible[:, SHOULDERS]].mean(axis=0)
        scale = self.width / width
        is_in_place = (np.abs(centre - self.centre) <= _USUAL_SHIFT * self.size).all()
        if not (is_in_place and 1 / _USUAL_SCALE <= scale <= _USUAL_SCALE):
            places[:] = (places - centre) * scale * (1, self.pixel_aspect / aspect) + self.centre
