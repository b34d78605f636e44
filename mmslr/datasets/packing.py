"""The end of a training or test pipeline: tensors, and a data sample."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform
from mmengine.dataset import Compose

from mmslr.media import FrameSource
from mmslr.recognition.rest import shows_signing
from mmslr.recognition.steps import loading
from mmslr.recognition.steps.loading import DecodeSignClip, openers_of
from mmslr.safety import InputError
from mmslr.structures.data_sample import SignDataSample, as_tensors


@TRANSFORMS.register_module()
class PackSignInputs(loading.PackSignInputs):
    """Ends a pipeline with what a recognizer takes.

    Needs ``clip``, ``positions``, and ``imgs`` or ``keypoint``. Takes ``glosses``, ``label`` and
    ``flip``. Leaves only ``inputs``, T×H×W×3 uint8 or T×K×C float32, and ``data_samples``.

    Args:
        streams: The names of those that the model reads, where the pipeline opens several. With
            more than one, ``inputs`` is a dict.
    """

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        sample = _describe_sample(results)
        sample.set_metainfo({'positions': results['positions'], 'flip': results.get('flip', False)})
        sample.set_metainfo({'signing': self._signing(results)})
        return {'inputs': as_tensors(self._inputs(results)), 'data_samples': sample}


@TRANSFORMS.register_module()
class MemberInputs(BaseTransform):
    """Runs each member's own pipeline. ``VSTEnsembleRecognizer`` writes this step's config.

    Each video is decoded once, and members with the same pipeline share its result.

    Needs ``clip``. Takes ``opened``, the media that are open already, by stream.
    Leaves only ``inputs``, by member, and ``data_samples``.

    Args:
        members: By name, each one's ``pipeline``, ``fps`` and ``layout``, and whether it is
            ``reframed`` by the clip's ``window``.
    """

    def __init__(self, members: Mapping[str, Mapping[str, Any]]) -> None:
        configs = list(members.values())
        self._index_of = {name: configs.index(config) for name, config in members.items()}
        self._pipelines = {
            index: _SplitPipeline(**configs[index]) for index in self._index_of.values()
        }
        openers = [opener for pipeline in self._pipelines.values() for opener in pipeline.openers]
        self.every_opener = openers
        self.openers = list({opener.stream.name: opener for opener in openers}.values())

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        clip, packed = results['clip'], {}
        opened = dict(results.get('opened', {}))
        opened |= {o.stream.name: o.open(clip) for o in self.openers if o.stream.name not in opened}
        for opener in self.openers:
            name = opener.stream.name
            media, begun = opened[name], {}
            for index, pipeline in self._pipelines.items():
                first = pipeline.openers[0]
                if first.stream.name == name:
                    # Members that name different estimators each get their own keypoints.
                    is_shared = first.stream.settings == opener.stream.settings
                    own = media if is_shared else first.open(clip)
                    seen = clip if pipeline.reframed else replace(clip, window=None)
                    start = {'clip': seen, 'media': own, 'opened': opened}
                    begun[index] = pipeline.choose({**start, **pipeline.facts})
            if begun and isinstance(media, FrameSource):
                wanted = np.concatenate([state['frame_inds'] for state in begun.values()])
                decoded = _DecodedFrames(media, np.unique(wanted).tolist())
                begun = {index: {**state, 'media': decoded} for index, state in begun.items()}
            for index, state in begun.items():
                packed[index] = self._pipelines[index].finish(state)
        sample = _describe_sample(results)
        flags = [one.get('data_samples', {}).get('signing') for one in packed.values()]
        sample.set_metainfo({'signing': np.array([any(map(shows_signing, flags))])})
        return {
            'inputs': {name: packed[index]['inputs'] for name, index in self._index_of.items()},
            'data_samples': sample,
        }


class _SplitPipeline:
    """A pipeline cut before decoding: ``choose`` picks the frames, and ``finish`` does the rest."""

    def __init__(
        self, pipeline: Sequence[Any], fps: float | None, layout: str | None, reframed: bool = False
    ) -> None:
        whole = Compose(list(pipeline))
        steps, self.openers = whole.transforms, openers_of(whole)
        if not self.openers or self.openers[0] is not steps[0]:
            raise InputError("A member's test pipeline must start with OpenSignClip.")
        decoders = [index for index, step in enumerate(steps) if isinstance(step, DecodeSignClip)]
        middle = decoders[0] if decoders and self.openers[0].stream.key == 'imgs' else 1
        self.choose, self.finish = Compose(steps[:middle]), Compose(steps[middle:])
        self.facts, self.reframed = {'fps': fps, 'model_layout': layout}, reframed


class _DecodedFrames(FrameSource):
    def __init__(self, source: FrameSource, indices: Sequence[int]) -> None:
        self.timeline = source.timeline
        self._pictures = dict(zip(indices, source.decode(indices), strict=True))

    def decode(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (self._pictures[index] for index in indices)


def _describe_sample(results: dict[str, Any]) -> Any:
    """A data sample with the clip's columns and labels."""
    clip = results['clip']
    columns = {name: getattr(clip, name) for name in ('id', 'view', 'source', 'signer')}
    sample = SignDataSample()
    sample.set_metainfo({**columns, 'extra': dict(clip.extra)})
    if 'glosses' in results:
        sample.gt_glosses = tuple(results['glosses'])
    if 'label' in results:
        sample.gt_label = torch.from_numpy(np.array(results['label'], np.int64).ravel())
    return sample
