"""One live client's frames as the messages that answer them. All of it is CPU work."""

from dataclasses import replace
from typing import Any

import numpy as np

from mmslr.inference.live import Update
from mmslr.serving.inbox import Frame
from mmslr.serving.limits import Limits
from mmslr.serving.served import Served
from mmslr.structures import Layout
from mmslr.structures.joints import WHOLEBODY_JOINTS
from mmslr.structures.skeletons import SHOULDERS, find_skeleton

Message = dict[str, Any]

_PARTS = dict(
    zip(
        ('body', 'left_hand', 'right_hand'),
        find_skeleton(Layout('wholebody', WHOLEBODY_JOINTS, 'xyc')).parts,
        strict=True,
    )
)
_BONES = {name: np.take(part.joints, part.bones).tolist() for name, part in _PARTS.items()}
_WATCHED = {
    'signer': SHOULDERS,
    'left_hand': list(_PARTS['left_hand'].joints),
    'right_hand': list(_PARTS['right_hand'].joints),
}
# A point that is guessed to lie beyond the picture's edge has a confidence of 0.25 at most.
_SEEN, _SHARE_SEEN = 0.3, 0.7


class Captioner:
    """Follows the served model: a sign that is taught meanwhile is known from the next frame."""

    def __init__(self, served: Served, limits: Limits, skeleton: bool, **options: float) -> None:
        self._served, self._limits = served, limits
        self._options, self._skeleton = options, skeleton and served.follows_body
        self._last = Update()

    def start(self) -> list[Message]:
        self._model = self._served.model
        self._stream = self._served.stream(self._model, skeleton=self._skeleton, **self._options)
        ready = {'type': 'ready', 'rate': self._stream.rate}
        return [ready | {'bones': _BONES} if self._skeleton else ready]

    def see(self, frame: Frame) -> list[Message]:
        """The last of the messages is the frame's one ``update``."""
        messages, earlier = [], Update()
        if self._model is not self._served.model:
            earlier = self._stream.finish()
            messages = self.start()
        if self._stream.wants(frame.time):
            self._last = self._stream.push(frame.decode(self._limits.frame_side), frame.time)
        else:
            self._last = replace(self._last, settled=(), skipped=0)
        update = {
            'type': 'update',
            'time': frame.time,
            'settled': [gloss._asdict() for gloss in (*earlier.settled, *self._last.settled)],
            'tentative': [gloss._asdict() for gloss in self._last.tentative],
            'skipped': int(self._last.skipped),
        }
        return [*messages, update | _describe_body(self._last.points) if self._skeleton else update]

    def finish(self) -> list[Message]:
        settled = self._stream.finish().settled
        return [{'type': 'finished', 'settled': [gloss._asdict() for gloss in settled]}]


def _describe_body(points: np.ndarray | None) -> Message:
    if points is None:
        points = np.zeros((WHOLEBODY_JOINTS, 3))
    # JSON has no NaN.
    points = np.nan_to_num(points.astype(float))
    seen = points[:, 2] > _SEEN
    in_view = {name: bool(seen[joints].mean() > _SHARE_SEEN) for name, joints in _WATCHED.items()}
    return {'points': points.round(2).tolist(), 'in_view': in_view}
