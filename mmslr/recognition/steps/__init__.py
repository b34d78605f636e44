"""The steps of a test pipeline. Each takes a dict of results, and returns it with more in it."""

from abc import ABC, abstractmethod
from typing import Any


class Step(ABC):
    """The same as MMCV's ``BaseTransform``, which cannot be imported without torch."""

    def __call__(self, results: dict[str, Any]) -> Any:
        return self.transform(results)

    @abstractmethod
    def transform(self, results: dict[str, Any]) -> Any: ...
