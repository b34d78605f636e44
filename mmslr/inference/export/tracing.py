"""From a ``Network`` in torch to a graph for any clip length."""

import io
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from mmaction.models import Recognizer3D
from torch import Tensor, nn

from mmslr.datasets.transforms.loading import file_stream
from mmslr.inference.continuous import ContinuousRecognizer
from mmslr.inference.isolated import IsolatedRecognizer
from mmslr.inference.onnx_graphs import open_session
from mmslr.inference.onnx_isolated import MEANS, TAGS, VECTORS
from mmslr.inference.onnx_network import (
    FEATURES,
    INPUT,
    LOGITS,
    PADDED_FEATURES,
    PADDED_INPUT,
    layer_borders,
    name_tensors,
)
from mmslr.inference.torch_network import length_of
from mmslr.models.packing import edge_padded_indices
from mmslr.safety import InputError, require_extra
from mmslr.structures.data_sample import Frames, PackedClips, count_frames, join_frames, take_frames


class _WholeClip(nn.Module):
    """The logits and features of one clip, then each tensor at which the graph will be cut."""

    def __init__(self, model: ContinuousRecognizer) -> None:
        super().__init__()
        # The exporter finds the weights through this.
        self.model = model.module
        self.network = model.network

    def forward(self, frames: Frames) -> dict[str, Tensor]:
        network = self.network
        if not network.layers:
            return {LOGITS: network.classify(frames)}
        rows = edge_padded_indices(length_of(frames), network.step_map)[0][0]
        found: dict[str, Any] = {}
        x = frames
        if network.edge_copies == 'frames':
            x = found[PADDED_INPUT] = take_frames(frames, rows)
        borders = layer_borders(len(network.layers), network.edge_copies)
        for layer, border in zip(network.layers, borders[1:], strict=True):
            x = found[border] = layer.function(x)
        if FEATURES in found:
            found[PADDED_FEATURES] = take_frames(x, rows)
        else:
            real = torch.arange(count_frames(frames)) + network.step_map.margin
            found[FEATURES] = take_frames(x, real)
        tensors = {LOGITS: network.classify(found[PADDED_FEATURES]), FEATURES: found[FEATURES]}
        for border, x in found.items():
            tensors |= name_tensors(border, x)
        return tensors


class _OneSign(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, frames: Frames) -> dict[str, Tensor]:
        frames = self.model.data_preprocessor({'inputs': [frames]})['inputs'].frames
        return {LOGITS: self.model(PackedClips(frames, length_of(frames)))}


class _FrameByFrame(_OneSign):
    def forward(self, frames: Frames) -> dict[str, Tensor]:
        vectors, tags = self.model.backbone.describe(frames[None])
        means = vectors.mean(dim=1)
        return {
            LOGITS: self.model.cls_head(means),
            VECTORS: vectors[0],
            TAGS: tags[0],
            MEANS: means,
        }


class _OneView(nn.Module):
    """One crop of one of the clips that a ``Recognizer3D`` is tested on, C×T×H×W."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, view: Tensor) -> dict[str, Tensor]:
        batch = self.model.data_preprocessor({'inputs': [view[None]], 'data_samples': None})
        features, options = Recognizer3D.extract_feat(self.model, batch['inputs'], test_mode=True)
        return {LOGITS: self.model.cls_head(features, **options)}


@torch.no_grad()
def trace_model(model: ContinuousRecognizer) -> Any:
    """The ONNX model, checked against torch at a length other than the one it was traced at."""
    stride = model.network.step_map.stride
    examples = [_example(model, frames) for frames in (stride + 1, 3 * stride + 2)]
    named_axes = {FEATURES: {0: 'T'}, LOGITS: {0: 'S'}}
    exported = _trace(_WholeClip(model).eval(), examples, named_axes, model.checkpoint.path)
    # A user of the file wants two outputs. The cuts need only their names and types.
    exported.graph.value_info.extend(exported.graph.output[2:])
    del exported.graph.output[2:]
    return exported


@torch.no_grad()
def trace_classifier(model: IsolatedRecognizer, path: object) -> Any:
    """The same for an ``ISLRRecognizer`` of one stream."""
    stream = file_stream(model.columns[0])
    examples = [_inputs_of(model, stream.example(frames, model.spec.layout)) for frames in (5, 14)]
    if not model.frame_network:
        return _trace(_OneSign(model.module).eval(), examples, {LOGITS: {}}, path)
    named_axes = {LOGITS: {0: 'N'}, MEANS: {0: 'N'}, VECTORS: {0: 'T'}, TAGS: {0: 'T'}}
    return _trace(_FrameByFrame(model.module).eval(), examples, named_axes, path)


@torch.no_grad()
def trace_view_classifier(model: IsolatedRecognizer, path: object) -> Any:
    """The same for a ``Recognizer3D``, whose views all have one shape."""
    noise = file_stream(model.columns[0]).example(14, None)
    square, upright = (_inputs_of(model, film)[0] for film in (noise[:5], noise[:, :, :192]))
    if square.shape != upright.shape:
        raise InputError(
            f'{path}: its test pipeline gives each video a shape of its own, and an exported 3D '
            'network takes one. Sample a fixed number of frames, and crop them.'
        )
    module = _OneView(model.module).eval()
    # Folding would store each window's position bias, which outweighs the weights.
    return _trace(module, [square, upright], {INPUT: {}, LOGITS: {}}, path, fold_constants=False)


def _inputs_of(model: IsolatedRecognizer, array: np.ndarray) -> Frames:
    recording = model.open(array, fps=model.corpus_fps)
    packed = model.inputs({'clip': recording.clip, 'opened': recording.opened})
    (inputs,) = packed['inputs'].values()
    return inputs


def _trace(
    module: nn.Module,
    examples: list[Frames],
    named_axes: Mapping[str, Mapping[int, str]],
    path: object,
    fold_constants: bool = True,
) -> Any:
    onnx, buffer, (traced, other) = require_extra('onnx', 'onnx'), io.BytesIO(), examples
    inputs, expected = name_tensors(INPUT, other), module(other)
    axes = {
        **{name: {0: f'{name}_length'} for name in expected},
        **{name: {0: 'T'} for name in inputs},
        **named_axes,
    }
    try:
        with warnings.catch_warnings():
            # They are about tracing as such, and the check below is the better judge.
            warnings.simplefilter('ignore')
            # The newer exporter fixes the time axis at max_pool1d and at the LSTM.
            torch.onnx.export(
                module,
                # The empty dict keeps several streams from being taken for keyword arguments.
                (traced, {}),
                buffer,  # type: ignore[arg-type]
                input_names=list(inputs),
                output_names=list(expected),
                dynamic_axes=axes,
                opset_version=17,
                do_constant_folding=fold_constants,
                dynamo=False,
            )
        exported = onnx.load_from_string(buffer.getvalue())
        feed = {tensor.name: inputs[tensor.name].numpy() for tensor in exported.graph.input}
        [logits] = open_session(exported).run([LOGITS], feed)
        np.testing.assert_allclose(logits, expected[LOGITS].numpy(), rtol=1e-2, atol=1e-2)
    # The exporter and ONNX Runtime each raise errors of their own.
    except Exception as error:
        raise InputError(
            f'{path}: a part of this model does not export for every length '
            f'({str(error).strip().splitlines()[0][:300]}). In a part of your own, use x.shape[0] '
            'for len(x), and keep lengths in tensors.'
        ) from error
    return exported


def _example(model: ContinuousRecognizer, frames: int) -> Frames:
    """Noise through the test pipeline, which decides the size of the graph's input."""
    noise = {name: file_stream(name).example(frames, model.spec.layout) for name in model.columns}
    recording = model.open(noise.pop(model.columns[0]), fps=model.spec.fps, **noise)
    return join_frames(*model.blocks(recording))
