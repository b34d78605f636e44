"""Keypoints for MMAction2's own skeleton pipelines."""

from typing import Any

import numpy as np
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform

from mmslr.media import open_frames


@TRANSFORMS.register_module()
class ToActionKeypoints(BaseTransform):
    """Follows ``LoadKeypoints``, and gives the keys of a sample of MMAction2's ``PoseDataset``.

    Needs ``clip``, ``keypoint``, ``visible`` and ``layout``. Leaves no keys but ``keypoint``
    (1×T×K×2), ``keypoint_score``, ``total_frames``, ``start_index``, ``modality`` and
    ``img_shape``, which is that of the clip's video if it has one.

    Args:
        joints: How many to keep. The first 17 of COCO-WholeBody are COCO's.
    """

    def __init__(self, joints: int = 17) -> None:
        self.joints = joints

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        points, visible = (results[key][None, :, : self.joints] for key in ('keypoint', 'visible'))
        scores = points[..., -1] if results['layout'].has_confidence else visible
        sample = {
            'keypoint': points[..., :2],
            'keypoint_score': scores.astype(np.float32),
            'total_frames': points.shape[1],
            'start_index': 0,
            'modality': 'Pose',
            # Without a picture, the smallest one that holds the points.
            'img_shape': tuple(int(side) + 1 for side in points.max(axis=(0, 1, 2))[1::-1]),
        }
        if video := results['clip'].video:
            sample['img_shape'] = open_frames(video).read([0]).shape[1:3]
        return sample
