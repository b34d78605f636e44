"""A torch model as a ``Network`` or a ``FrameNetwork``. Only its own methods do any arithmetic."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmslr.inference.network import FrameNetwork, Network, least_chunk
from mmslr.models.backbones import LandmarkEncoder
from mmslr.models.heads import CTCHead
from mmslr.models.preprocessing import ClipPreprocessor
from mmslr.models.recognizers.cslr import CSLRRecognizer
from mmslr.models.recognizers.islr import ISLRRecognizer
from mmslr.structures.data_sample import (
    Frames,
    PackedClips,
    SignDataSample,
    as_array,
    count_frames,
    map_streams,
)
from mmslr.structures.frame_layer import FrameLayer


def torch_network(model: CSLRRecognizer) -> Network:
    """In chunks, unless a subclass overrides a method that takes whole clips."""
    network = Network(
        layers=[],
        classify=lambda frames: model(_prepare(model, frames)).logits[0],
        decoder=_HeadDecoder(model.head),
        step_map=model.temporal_conv.step_map,
        edge_copies=None,
        chunk=least_chunk(model.data_preprocessor.device.type),
        whole=True,
    )
    own_head = _overrides(model.head, CTCHead, 'predict')
    if own_head or _overrides(model, CSLRRecognizer, 'test_step', 'forward', 'predict'):
        network.predict = partial(_predict, model)
        return network
    own_preprocessor = _overrides(model.data_preprocessor, ClipPreprocessor, 'forward')
    if own_preprocessor or _overrides(model, CSLRRecognizer, 'extract_feat'):
        return network
    network.whole = _overrides(model, CSLRRecognizer, 'encode_frames')
    encode = FrameLayer(type(model).__name__, lambda *x: model.encode_frames(PackedClips(*x)), None)
    network.layers = _layers(model, [encode] if network.whole else model.frame_layers())
    network.classify, network.edge_copies = partial(_classify, model), model.edge_copies
    return network


def frame_network(model: Any, glosses: Sequence[str], rate: float | None) -> FrameNetwork | None:
    """``None`` for an isolated model that reads only whole clips."""
    if type(model) is not ISLRRecognizer or model.temporal_model or not rate:
        return None
    if not isinstance(encoder := model.backbone, LandmarkEncoder):
        return None
    # A recognizer gives its glosses sorted.
    columns = sorted(range(len(glosses)), key=glosses.__getitem__)

    @torch.inference_mode()
    def read(landmarks: np.ndarray) -> list[np.ndarray]:
        return [as_array(part[0]) for part in encoder.describe(_on(model, landmarks)[None])]

    @torch.inference_mode()
    def classify(means: np.ndarray) -> np.ndarray:
        return as_array(model.cls_head(_on(model, means)))[:, columns]

    return FrameNetwork(read, classify, rate, encoder.reach, encoder.ahead)


class _HeadDecoder:
    """Whichever decoder a head has now, since a user may give a loaded model another."""

    def __init__(self, head: Any) -> None:
        self._head = head

    def __call__(self, log_probs: np.ndarray) -> list[int]:
        return self._head.decoder(log_probs)

    def __getattr__(self, name: str) -> Any:
        if name not in ('n_best', 'language_model'):
            raise AttributeError(name)
        return getattr(self._head.decoder, name)


def length_of(clip: Frames) -> Tensor:
    """The ``lengths`` of a batch of one. Unlike ``len``, it stays variable in an exported graph."""
    return torch.ones(count_frames(clip), dtype=torch.long).sum(dim=0, keepdim=True)


def _overrides(part: object, base: type, *methods: str) -> bool:
    return any(getattr(type(part), name) is not getattr(base, name) for name in methods)


def _layers(model: CSLRRecognizer, parts: Sequence[Any]) -> list[FrameLayer]:
    """Each part that looks at neighbouring frames stands alone, so that only it repeats work."""
    groups = [[parts[0]]]
    for part in parts[1:]:
        if part.reach == 0 and (groups[-1][0].reach == 0 or part is parts[-1]):
            groups[-1].append(part)
        else:
            groups.append([part])

    def run(group: list[FrameLayer], x: Any) -> Frames:
        x, lengths = _prepare(model, x) if group is groups[0] else (_on(model, x), length_of(x))
        for part in group:
            x = part.function(x, lengths)
        return x

    return [FrameLayer(group[0].name, partial(run, group), group[0].reach) for group in groups]


def _on(model: Any, frames: Frames) -> Frames:
    """Arrays as tensors on the model's device."""

    def convert(x: Any) -> Any:
        is_array = isinstance(x, np.ndarray)
        return torch.tensor(x, device=model.data_preprocessor.device) if is_array else x

    return map_streams(convert, frames)


def _prepare(model: CSLRRecognizer, frames: Frames) -> PackedClips:
    frames = model.data_preprocessor({'inputs': [_on(model, frames)]})['inputs'].frames
    return PackedClips(frames, length_of(frames))


def _classify(model: CSLRRecognizer, features: Any) -> Tensor:
    features = _on(model, features)
    return model.head(*model.encode_steps(features[None], length_of(features))).logits[0]


def _predict(model: CSLRRecognizer, frames: Frames) -> Sequence[str]:
    batch = {'inputs': [_on(model, frames)], 'data_samples': [SignDataSample()]}
    return model.test_step(batch)[0].pred_glosses
