"""Weights that another project saved, under the names of mmslr's parts."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from torch import Tensor

from mmslr.compat.loading import load_weights_file
from mmslr.safety import InputError

# Patterns and their replacements. Every one that matches applies, in order.
Renamings = tuple[tuple[str, Any], ...]


def read_foreign_state(path: str | Path) -> dict[str, Tensor]:
    """The model's tensors, without the optimizer's and whatever else the file holds."""
    content = load_weights_file(path)
    if 'mmslr' in content:
        raise InputError(f'{path} is an mmslr checkpoint already. Use it as it is.')
    state = content.get('model_state_dict', content.get('model', content))
    # DataParallel leaves its name in the keys of whichever part it wrapped.
    return {
        re.sub(r'\bmodule\.', '', str(key)): value
        for key, value in (state.items() if isinstance(state, Mapping) else ())
        if isinstance(value, Tensor)
    }


class ForeignWeights(ABC):
    """A peer's file, or its ``state`` if that has been read.

    Attributes:
        streams, layout: What the model reads, as in ``DataSpec``.
    """

    renamings: Renamings
    streams: tuple[str, ...] = ('video',)
    layout: str | None = None

    def __init__(self, path: str | Path, state: dict[str, Tensor] | None = None) -> None:
        self.path = path
        self.state = read_foreign_state(path) if state is None else state

    @property
    @abstractmethod
    def name(self) -> str:
        """The model's, as its paper spells it."""

    @property
    def config_name(self) -> str:
        """That of its shipped config, in the folder ``peers``."""
        return self.name.lower()

    @property
    @abstractmethod
    def num_classes(self) -> int:
        """The glosses and the blank."""

    @abstractmethod
    def model_options(self) -> dict[str, Any]:
        """The sizes that the weights show, as changes to the peer's shipped config."""

    @abstractmethod
    def _own_weights(self) -> dict[str, Tensor]:
        """One tensor for each of mmslr's, still under the peer's keys."""

    def translate(self, wanted: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """The weights under the names and shapes of ``wanted``, with none left over or missing."""
        translated = {}
        for key, value in self._own_weights().items():
            name = key
            for pattern, replacement in self.renamings:
                name = re.sub(pattern, replacement, name)
            if name not in wanted:
                raise self._not_a_peer(f'{self.name} has no part for its {key}')
            # The peers hold kernels with further axes of size one, and numbers as vectors.
            if value.squeeze().shape != wanted[name].squeeze().shape:
                raise self._not_a_peer(f'its {key} has the shape {tuple(value.shape)}')
            translated[name] = value.reshape(wanted[name].shape).to(wanted[name].dtype).contiguous()
        if missing := [name for name in wanted if name not in translated]:
            raise self._not_a_peer(f"it has nothing for {self.name}'s {missing[0]}")
        return translated

    def _require(self, keys: Iterable[str], axes: int = 2) -> None:
        for key in keys:
            if key not in self.state or self.state[key].ndim < axes:
                raise self._not_a_peer(f'it has no {key}')

    def _numbers(self, pattern: str) -> list[int]:
        return sorted({int(match[1]) for key in self.state if (match := re.match(pattern, key))})

    def _not_a_peer(self, reason: str) -> InputError:
        return InputError(
            f'{self.path}: not a checkpoint of VAC, SMKD, SEN, CorrNet, SignGraph or MSKA, as '
            f'{reason}. Only those can be converted.'
        )
