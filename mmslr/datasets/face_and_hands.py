"""Where the face and the hands are in a clip's pictures, for C2SLR's spatial attention to learn."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmaction.registry import TRANSFORMS

from mmslr.datasets.packing import PackSignInputs
from mmslr.media.footage import Footage
from mmslr.recognition.steps.loading import OpenSignClip
from mmslr.recognition.streams import EstimatedKeypoints
from mmslr.safety import InputError
from mmslr.safety.errors import NobodyFound
from mmslr.safety.notices import tell_once
from mmslr.structures import Clip

# Of COCO-WholeBody: the nose and the wrists.
_JOINTS = [0, 9, 10]


class _VideoKeypoints(EstimatedKeypoints):
    """Always those of the video, since a ``pose`` file need not be in its pixels."""

    def source_column(self, clip: Clip) -> str:
        return 'video'

    def prepare(self, clips: Sequence[Clip]) -> None:
        try:
            super().prepare(clips)
        except NobodyFound:
            tell_once('Nobody was found in some clips, so those train on their glosses alone.')


@TRANSFORMS.register_module()
class FindFaceAndHands(OpenSignClip):
    """Finds the nose and the wrists in the decoded pictures. Each video's are cached.

    Put it straight after ``DecodeSignClip``. MMAction2's crops, resizes and flips then move the
    points with the pictures, and other transforms do not. A row's ``pose`` file is not read.

    Needs ``clip``, ``fps``, ``positions`` and ``img_shape``. Takes ``window``.
    Adds 1×T×3×2 ``keypoint`` in pixels, and 1×T×3 ``keypoint_score``, which is 0 for a point that
    was not found.

    Args:
        estimator, rate: As in ``EstimatedKeypoints``.
    """

    def __init__(self, estimator: dict[str, Any] | None = None, rate: float | None = None) -> None:
        super().__init__('pose')
        self.stream = _VideoKeypoints(estimator, rate=rate)

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        opened = super().transform({key: results[key] for key in ('clip', 'fps', 'positions')})
        points = opened['media'].points[opened['frame_inds']][None, :, _JOINTS]
        # The points are in the file's whole picture, of which the decoded ones show a part.
        footage = Footage.of(results['clip'])
        left, top, *size = results.get('window') or (0, 0, *footage.stored_size)
        shares = (points[..., :2] - footage.origin - (left, top)) / size
        results['keypoint'] = (shares * results['img_shape'][::-1]).astype(np.float32)
        results['keypoint_score'] = points[..., 2]
        return results


@TRANSFORMS.register_module()
class PackWithFaceAndHands(PackSignInputs):
    """``PackSignInputs`` that also keeps the points of ``FindFaceAndHands``, for a loss to read.

    Needs ``keypoint``, ``keypoint_score`` and ``img_shape`` too. Leaves ``inputs`` and
    ``data_samples``, whose ``face_and_hands`` is T×3×3. That is each point's x and y as shares of
    the picture, and a 1 if it was found.
    """

    def __init__(self) -> None:
        super().__init__()

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if 'keypoint_score' not in results:
            raise InputError('PackWithFaceAndHands needs FindFaceAndHands earlier in its pipeline.')
        shares = results.pop('keypoint')[0] / results['img_shape'][::-1]
        points = np.dstack([shares, results['keypoint_score'][0] > 0])
        packed = super().transform(results)
        packed['data_samples'].face_and_hands = torch.from_numpy(points).float()
        return packed
