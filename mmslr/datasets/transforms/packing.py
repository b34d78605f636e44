"""The last step of a pipeline."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from mmslr.compat.registries import TRANSFORMS, Pipeline, Transform
from mmslr.datasets.transforms.loading import openers_of
from mmslr.safety import InputError
from mmslr.structures.data_sample import Frames, new_sample, tensor_if_torch_is_loaded


@TRANSFORMS.register_module()
class PackSignInputs(Transform):
    """Ends a pipeline with what a recognizer takes.

    Needs ``clip``, ``positions``, and ``imgs`` or ``keypoint``. Takes ``glosses``, ``label`` and
    ``flip``. Leaves only ``inputs``, T×H×W×3 uint8 or T×K×C float32, and ``data_samples``.

    Args:
        streams: The names of those that the model reads, where the pipeline opens several. With
            more than one, ``inputs`` is a dict.
    """

    streams: tuple[str, ...] = ()

    def __init__(self, streams: Sequence[str] | str = ()) -> None:
        self.streams = (streams,) if isinstance(streams, str) else tuple(streams)

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        sample = describe_sample(results)
        sample.set_metainfo({'positions': results['positions'], 'flip': results.get('flip', False)})
        return {'inputs': self._inputs(results), 'data_samples': sample}

    def _inputs(self, results: dict[str, Any]) -> Frames:
        keys = results.get('streams', {})
        if not self.streams:
            if len(keys) > 1:
                warnings.warn(
                    f'The pipeline opens {" and ".join(keys)}, and the model gets only one. Name '
                    f'what it reads, as in PackSignInputs(streams={tuple(keys)}).',
                    stacklevel=1,
                )
            return _as_tensor(results, 'imgs' if 'imgs' in results else 'keypoint')
        if lacking := [name for name in self.streams if keys.get(name) not in results]:
            raise InputError(f'The pipeline packs the stream "{lacking[0]}", and does not load it.')
        inputs = {name: _as_tensor(results, keys[name]) for name in self.streams}
        return inputs if len(inputs) > 1 else inputs[self.streams[0]]


def packed_streams(pipeline: Pipeline) -> tuple[str, ...]:
    """The names of the streams that a pipeline gives to its model."""
    opened = tuple(opener.stream.name for opener in openers_of(pipeline))
    packers = [step for step in pipeline.transforms if isinstance(step, PackSignInputs)]
    return next((packer.streams for packer in packers if packer.streams), opened[:1])


def _as_tensor(results: dict[str, Any], key: str) -> Frames:
    if key.endswith('imgs'):
        return tensor_if_torch_is_loaded(np.stack(results[key]))
    return tensor_if_torch_is_loaded(np.ascontiguousarray(results[key], np.float32))


def describe_sample(results: dict[str, Any]) -> Any:
    """A data sample with the clip's columns and labels."""
    clip = results['clip']
    columns = {name: getattr(clip, name) for name in ('id', 'view', 'source', 'signer')}
    sample = new_sample()
    sample.set_metainfo({**columns, 'extra': dict(clip.extra)})
    if 'glosses' in results:
        sample.gt_glosses = tuple(results['glosses'])
    if 'shows_a_hand' in results:
        sample.set_metainfo({'shows_a_hand': results['shows_a_hand']})
    if 'label' in results:
        sample.gt_label = tensor_if_torch_is_loaded(np.array(results['label'], np.int64).ravel())
    return sample
