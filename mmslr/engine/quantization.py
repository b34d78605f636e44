"""Static int8 for a graph's 2D convolutions."""

import logging
import math
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx

from mmslr.recognition.continuous import ContinuousRecognizer
from mmslr.recognition.onnx_models import INPUT, name_tensors
from mmslr.safety import InputError
from mmslr.safety.notices import tracked
from mmslr.structures import Clip
from mmslr.structures.frames import as_array, count_frames, take_frames

_CLIPS, _FRAMES_PER_CLIP = 32, 8
_BETWEEN_CONVOLUTIONS = ('Add', 'Relu', 'MaxPool')


def quantize(model: Any, recognizer: ContinuousRecognizer, clips: Sequence[Clip]) -> Any:
    """Quantize the backbone, with the ranges that some of ``clips`` produce in it."""
    from onnxruntime import quantization as tools

    _rectify_before_pooling(model.graph)
    _separate_equal_weights(model.graph)
    nodes = _backbone_nodes(model.graph)
    if not nodes:
        raise InputError('int8 is for 2D convolutions, and this model has none. Leave out --int8.')
    inputs = _calibration_inputs(recognizer, clips)
    # The quantizer gives its advice through the root logger.
    logging.disable(logging.WARNING)
    try:
        with tempfile.TemporaryDirectory() as folder:
            plain, quantized = Path(folder, 'plain.onnx'), Path(folder, 'int8.onnx')
            onnx.save(model, plain)
            tools.quantize_static(
                plain,
                quantized,
                SimpleNamespace(get_next=lambda: next(inputs, None)),
                op_types_to_quantize=['Conv', *_BETWEEN_CONVOLUTIONS],
                nodes_to_quantize=nodes,
                per_channel=True,
                # With 8-bit weights, the sums overflow on CPUs that lack VNNI.
                reduce_range=True,
                activation_type=tools.QuantType.QUInt8,
                weight_type=tools.QuantType.QInt8,
            )
            return onnx.load(quantized)
    finally:
        logging.disable(logging.NOTSET)


def _rectify_before_pooling(graph: Any) -> None:
    """Swap MaxPool and ReLU, so that the convolution before spends no int8 levels on negatives."""
    producers = {node.output[0]: node for node in graph.node}
    readers = Counter(name for node in graph.node for name in node.input)
    for node in graph.node:
        before = producers.get(node.input[0]) if node.op_type == 'Relu' else None
        if before is not None and before.op_type == 'MaxPool' and readers[node.input[0]] == 1:
            before.op_type, node.op_type = 'Relu', 'MaxPool'
            node.attribute.extend(before.attribute)
            del before.attribute[:]


def _separate_equal_weights(graph: Any) -> None:
    """The exporter stores equal tensors once, and a convolution that shares one stays float."""
    stored = {weights.name: weights for weights in graph.initializer}
    for node in [n for n in graph.node if n.op_type == 'Identity' and n.input[0] in stored]:
        own = graph.initializer.add()
        own.CopyFrom(stored[node.input[0]])
        own.name = node.output[0]
        graph.node.remove(node)


def _backbone_nodes(graph: Any) -> list[str]:
    """The 2D convolutions and what joins them. TME's scores and the sequence model stay float."""
    names, tensors = [], set[str]()
    for node in graph.node:
        kernel = next((item.ints for item in node.attribute if item.name == 'kernel_shape'), ())
        joins = node.op_type in _BETWEEN_CONVOLUTIONS and tensors.issuperset(node.input)
        if joins or (node.op_type == 'Conv' and len(kernel) == 2):
            names.append(node.name)
            tensors.update(node.output)
    return names


def _calibration_inputs(
    recognizer: ContinuousRecognizer, clips: Sequence[Clip]
) -> Iterator[dict[str, np.ndarray]]:
    chosen = clips[:: math.ceil(len(clips) / _CLIPS)]
    # With few clips, each gives more frames.
    frames = _FRAMES_PER_CLIP * _CLIPS // len(chosen)
    for clip in tracked(chosen, 'Calibrating', len(chosen)):
        block = next(recognizer.blocks(recognizer.open(clip)))
        spread = np.arange(0, count_frames(block), math.ceil(count_frames(block) / frames))
        for batch in np.array_split(spread, math.ceil(len(spread) / _FRAMES_PER_CLIP)):
            tensors = name_tensors(INPUT, take_frames(block, batch))
            yield {name: as_array(tensor) for name, tensor in tensors.items()}
