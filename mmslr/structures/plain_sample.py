"""A ``SignDataSample`` for a program that has not loaded torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np


class PlainSample:
    """It has the fields that are no tensors. Asked for more, it loads torch and becomes the other.

    Attributes:
        scores: The array that ``pred_score`` is made of.
    """

    scores: np.ndarray | None = None

    def __init__(self) -> None:
        self._metainfo: dict[str, Any] = {}
        self._label: int | None = None

    def __contains__(self, name: str) -> bool:
        held_back = {'pred_score': self.scores, 'pred_label': self._label}
        return name in vars(self) or held_back.get(name) is not None

    def __repr__(self) -> str:
        return f'PlainSample({self._fields()})'

    def get(self, name: str, default: Any = None) -> Any:
        return getattr(self, name) if name in self else default

    def set_metainfo(self, metainfo: Mapping[str, Any]) -> None:
        self._metainfo.update(metainfo)
        vars(self).update(metainfo)

    def set_pred_score(self, scores: np.ndarray) -> 'PlainSample':
        self.scores = scores.astype(np.float32)
        return self

    def set_pred_label(self, label: int) -> 'PlainSample':
        self._label = label
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith('_'):
            raise AttributeError(name)
        from mmslr.structures.torch_sample import SignDataSample

        data = {key: value for key, value in self._fields().items() if key not in self._metainfo}
        sample = SignDataSample(metainfo=self._metainfo, **data)
        if self.scores is not None:
            sample.set_pred_score(self.scores)
        if self._label is not None:
            sample.set_pred_label(self._label)
        self.__dict__ = dict(vars(sample))
        self.__class__ = SignDataSample  # type: ignore[assignment]
        return getattr(self, name)

    def _fields(self) -> dict[str, Any]:
        own = ('scores', '_metainfo', '_label')
        return {key: value for key, value in vars(self).items() if key not in own}
