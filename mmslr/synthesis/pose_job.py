"""The keypoints of one recording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmslr.body.landmarks import POINTS, Landmarks
from mmslr.media import write_keypoints
from mmslr.media.footage import Footage
from mmslr.pose.components import Component, decisive_settings
from mmslr.pose.keypoints import BODY_LAYOUT, FIT_VERSION, PIXEL_LAYOUT, body_points, pixel_points
from mmslr.structures import Clip
from mmslr.synthesis.jobs import Job, Receipt, Result, picture_settings
from mmslr.synthesis.pipeline import Pipeline

_FILE = 'pose.npy'


def pose_components(pipeline: Pipeline, three_d: bool) -> dict[str, Component]:
    return pipeline.motion_components if three_d else {'estimator': pipeline.estimator}


@dataclass(frozen=True)
class PoseJob(Job):
    """``spans`` are the clips that share a recording and a box, of which ``clip`` is the first.

    They share one array with the recording's timing, so that a row's start and end hold for both.
    """

    spans: Sequence[Clip]
    three_d: bool

    @property
    def layout(self) -> str:
        return BODY_LAYOUT if self.three_d else PIXEL_LAYOUT

    @property
    def receipt(self) -> Receipt:
        clip = self.clip
        assert clip.video is not None
        times = [(span.start, span.end) for span in self.spans]
        components = pose_components(self.pipeline, self.three_d)
        settings = [decisive_settings(components), times, *picture_settings(clip)]
        if self.three_d:
            settings.append(FIT_VERSION)
        others = [path for span in self.spans for path in self.pipeline.recover.inputs(span)]
        return Receipt(self.folder / 'pose.json', [clip.video, *others * self.three_d], settings)

    def wanted_files(self, result: Result) -> list[str]:
        return [_FILE]

    def remark(self, result: Result) -> str:
        return result.get('error') or ('no signer is found' if None in result['boxes'] else '')

    def work(self, earlier: Result | None) -> Result:
        whole, boxes = Footage.of(replace(self.clip, start=None, end=None)), []
        shape = (len(whole), POINTS, 4 if self.three_d else 3)
        # Outside the spans it is zero, which is no confidence.
        points = np.zeros(shape, np.float32)
        for span in self.spans:
            footage, landmarks, values = self._measure(span)
            points[footage.indices] = values
            boxes.append(_signing_box(footage, landmarks))
        with self.replacing([_FILE]):
            write_keypoints(self.folder / _FILE, points, self.layout, whole.timeline)
        return {'fps': whole.timeline.fps, 'boxes': boxes}

    def rows(self, result: Result) -> list[Clip]:
        if 'error' in result:
            return []
        return [
            replace(
                span,
                pose=self.folder / _FILE,
                layout=self.layout,
                fps=result['fps'],
                box=span.box or (tuple(box) if box else None),
            )
            for span, box in zip(self.spans, result['boxes'], strict=True)
        ]

    def _measure(self, span: Clip) -> tuple[Footage, Landmarks, np.ndarray]:
        if not self.three_d:
            footage = Footage.of(span)
            landmarks = self.pipeline.estimator.estimate(footage)
            return footage, landmarks, pixel_points(footage, landmarks)
        with self.pipeline.recovering(span) as (footage, landmarks, motion):
            return footage, landmarks, body_points(motion, landmarks)


def _signing_box(footage: Footage, landmarks: Landmarks) -> list[int] | None:
    """The signer's box, in the pixels of the file's whole picture."""
    if (box := landmarks.signing_box(footage.size)) is None:
        return None
    corners = footage.in_file(np.array([box[:2], np.add(box[:2], box[2:])]))
    low, high = np.floor(corners[0]).astype(int), np.ceil(corners[1]).astype(int)
    return [*low.tolist(), *(high - low).tolist()]
