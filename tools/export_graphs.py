#!/usr/bin/env python
"""Write the graphs with which enrolled signs run without torch. Run it when their models change."""

import io
import json
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from app_steps import AverageSpans, NameSigns, ReadLandmarks
from mmslr.checkpoints import build_model
from mmslr.decoding.spotting import LONGEST
from mmslr.engine.export import FrameByFrame, OneSign, trace
from mmslr.engine.torch_backend import length_of
from mmslr.recognition.onnx_files import set_metadata
from mmslr.recognition.onnx_models import LOGITS, MEANS, TAGS, VECTORS
from mmslr.recognition.shipped_graphs import GRAPHS, PAIRS
from mmslr.structures import DataSpec
from mmslr.structures.data_sample import PackedClips

# The shape of one frame of each backbone's input.
_FRAMES = {'LandmarkEncoder': (49, 4), 'SignEncoder': (2, 94)}
# The axes of a head's weights that its config decides, at the lengths that they are traced with.
_SIZES = {'num_classes': 5, 'examples': 7, 'most': 3}
# The same for the inputs of an app's steps.
_APP_SIZES = {'given': 9, 'T': 9, 'T+1': 10, 'D': 6, 'C': 5}


class _WithMeans(OneSign):
    """Enrolling needs the clip's feature too."""

    def forward(self, frames: Tensor) -> dict[str, Tensor]:
        means = self.model.extract_feat(PackedClips(frames, length_of(frames)))
        return {LOGITS: self.model.cls_head(means), MEANS: means}


@torch.no_grad()
def graph_without_weights(backbone: str, head: str) -> Any:
    model = _random_model(backbone, head)
    axes: dict[str, Any] = {LOGITS: {0: 'N', 1: 'C'}, MEANS: {0: 'N'}}
    module: nn.Module = _WithMeans(model)
    facts = {}
    if backbone == 'LandmarkEncoder':
        axes |= {VECTORS: {0: 'T'}, TAGS: {0: 'T'}}
        module = FrameByFrame(model)
        facts = {'reach': model.backbone.reach, 'ahead': model.backbone.ahead}
    examples = [torch.rand(frames, *_FRAMES[backbone]) for frames in (5, 14)]
    # Folding would transpose the weights, and lose their names.
    exported = trace(module.eval(), examples, axes, backbone, fold_constants=False)
    _make_weights_inputs(exported.graph)
    set_metadata(exported, {key: json.dumps(value) for key, value in facts.items()})
    return exported


def _random_model(backbone: str, head: str) -> Any:
    sizes = _SIZES if head == 'PrototypeHead' else {'num_classes': _SIZES['num_classes']}
    parts = {'backbone': {'type': backbone}, 'cls_head': {'type': head, 'scale': 1.0, **sizes}}
    torch.manual_seed(0)
    model: Any = build_model({'type': 'ISLRRecognizer', **parts}, DataSpec(()))
    # As a weight, the scale becomes an input too.
    del model.cls_head.scale
    model.cls_head.register_buffer('scale', torch.tensor(1.0))
    # The exporter would store equal weights only once.
    for weight in model.state_dict().values():
        if weight.is_floating_point():
            nn.init.normal_(weight, std=0.05)
    return model


def _make_weights_inputs(graph: Any) -> None:
    """Turn the graph's weights into inputs, named as in a checkpoint."""
    axis_names = {length: name for name, length in _SIZES.items()}
    for weight in graph.initializer:
        name, shape = weight.name.removeprefix('model.'), list(weight.dims)
        if name.startswith('cls_head.'):
            shape = [axis_names.get(length, length) for length in shape]
        graph.input.append(onnx.helper.make_tensor_value_info(name, weight.data_type, shape))
    del graph.initializer[:]
    for node in graph.node:
        node.input[:] = [name.removeprefix('model.') for name in node.input]


def app_step(module: nn.Module, **shapes: tuple[int | str, ...]) -> Any:
    """A step of an app's file. ``shapes`` are its inputs', where a named axis has any length."""
    inputs, axes = [], {}
    for name, shape in shapes.items():
        axes[name] = {axis: size for axis, size in enumerate(shape) if isinstance(size, str)}
        lengths = [_APP_SIZES[size] if isinstance(size, str) else size for size in shape]
        inputs.append(torch.rand(lengths))
    outputs, buffer = list(module(*inputs)), io.BytesIO()
    torch.onnx.export(
        module,
        tuple(inputs),
        buffer,  # type: ignore[arg-type]
        input_names=list(shapes),
        output_names=outputs,
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )
    exported = onnx.load_from_string(buffer.getvalue())
    _make_names_unique(exported.graph, type(module).__name__, {'', *shapes, *outputs})
    return exported


def _make_names_unique(graph: Any, prefix: str, kept: set[str]) -> None:
    """Prefix each tensor's name, except the ``kept`` ones by which it joins other graphs."""

    def rename(name: str) -> str:
        return name if name in kept else f'{prefix}{name}'

    for tensor in (*graph.input, *graph.output, *graph.value_info):
        tensor.name = rename(tensor.name)
    for node in graph.node:
        node.ClearField('name')
        node.input[:], node.output[:] = map(rename, [*node.input]), map(rename, [*node.output])
        for attribute in node.attribute:
            _make_names_unique(attribute.g, prefix, kept)


def app_steps() -> dict[str, Any]:
    landmarks = ('given', 75, 3)
    return {
        'ReadLandmarks': app_step(ReadLandmarks(), landmarks=landmarks),
        'AverageSpans': app_step(AverageSpans(), vectors=('T', 'D')),
        'NameSigns': app_step(
            NameSigns(),
            landmarks=landmarks,
            raised=('T',),
            tags=('T', 3),
            span_logits=('T+1', LONGEST, 'C'),
            temperature=(),
            none_logit=(),
        ),
    }


if __name__ == '__main__':
    for pair in PAIRS:
        onnx.save(graph_without_weights(*pair), GRAPHS / f'{"_".join(pair)}.onnx')
    for name, step in app_steps().items():
        onnx.save(step, GRAPHS / f'{name}.onnx')
