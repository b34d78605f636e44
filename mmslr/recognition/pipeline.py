"""A test pipeline: the steps from a recording's open streams to a network's input."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mmslr.components import COMPONENTS, build, find_class
from mmslr.recognition.rest import shows_signing
from mmslr.recognition.steps.loading import openers_of
from mmslr.recognition.steps.stock import stand_in_for
from mmslr.safety import InputError
from mmslr.structures import Clip, DataSpec
from mmslr.structures.frames import Frames


class Inputs(NamedTuple):
    """What a network takes. ``signing`` is false for each frame at rest, if a step can tell."""

    frames: Frames
    signing: np.ndarray | None

    @property
    def shows_signing(self) -> bool:
        return shows_signing(self.signing)

    def signing_in(self, frames: int) -> np.ndarray:
        """``signing`` for so many frames. None is at rest if a step has changed their number."""
        if self.signing is None or len(self.signing) != frames:
            return np.ones(frames, bool)
        return self.signing


class Pipeline:
    """A model's test pipeline, built from the configs of its ``steps``.

    ``where`` is the file that holds them, for messages. MMAction2 is loaded only for a step that
    mmslr has no NumPy version of.

    Attributes:
        openers: The step that opens each stream.
        sees_rest: False if it reads pictures, and has no level below which they are still.
    """

    def __init__(self, steps: Sequence[Mapping[str, Any]], spec: DataSpec, where: object) -> None:
        self._spec = spec
        try:
            self.transforms = _build_steps(steps)
        except (TypeError, KeyError, AssertionError) as error:
            raise InputError(
                f'{where}: its test pipeline does not build ({error}). If the file is damaged, '
                'copy it again.'
            ) from error
        self.sees_rest = all(getattr(step, 'still_below', True) for step in self.transforms)
        first = self.transforms[0] if self.transforms else None
        # An ensemble's one step holds the pipelines of its members.
        self.openers = getattr(first, 'openers', None) or openers_of(self)
        if not hasattr(first, 'openers') and self.openers[:1] != [first]:
            raise InputError(f'{where}: the test pipeline must start with OpenSignClip.')

    def __call__(self, clip: Clip, opened: Mapping[str, Any], **more: Any) -> Inputs:
        """``opened`` has the streams that are open already. ``more`` is for the first step."""
        facts = {'fps': self._spec.fps, 'model_layout': self._spec.layout}
        results = {'clip': clip, 'opened': opened, **facts, **more}
        for step in self.transforms:
            results = step(results)
        sample = results.get('data_samples', {})
        return Inputs(results['inputs'], sample.get('signing'))


def _build_steps(configs: Sequence[Mapping[str, Any]]) -> list[Any]:
    stand_ins = [stand_in_for(config) for config in configs]
    pairs = list(zip(configs, stand_ins, strict=True))
    is_light = all(step or find_class(c['type'], COMPONENTS['TRANSFORMS']) for c, step in pairs)
    steps = []
    for config, stand_in in pairs:
        # MMAction2's other steps may need keys that only its own versions of these add.
        if stand_in and (is_light or config['type'] == 'PackSignInputs'):
            steps.append(stand_in)
        else:
            steps.append(build(config, 'TRANSFORMS'))
    return steps
