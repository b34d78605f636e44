"""Cutting an ONNX graph, and running it on ONNX Runtime."""

import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from mmslr.compat.without_torch import torch_is_loaded
from mmslr.safety import InputError, require_extra
from mmslr.safety.shards import own_cores


def cut_graph(model: Any, inputs: Sequence[str], outputs: Sequence[str]) -> Any:
    """The model that computes some tensors from others, as ``onnx.utils.Extractor`` gives it."""
    graph, needed, nodes = model.graph, set(outputs), []
    for node in reversed(graph.node):
        if any(name and name in needed and name not in inputs for name in node.output):
            nodes.append(node)
            needed.update(_tensors_read(node))
    described = {info.name: info for info in (*graph.value_info, *graph.input, *graph.output)}
    part = type(model)(ir_version=model.ir_version, opset_import=model.opset_import)
    part.graph.name = graph.name
    part.graph.node.extend(reversed(nodes))
    part.graph.input.extend(described[name] for name in inputs)
    part.graph.output.extend(described[name] for name in outputs)
    part.graph.initializer.extend(tensor for tensor in graph.initializer if tensor.name in needed)
    return part


def _tensors_read(node: Any) -> Iterator[str]:
    """The branches of an ``If`` read tensors too."""
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _tensors_read(inner)


def choose_device(device_type: str | None) -> str:
    """Only onnxruntime-gpu loads torch for this, and then finds CUDA's libraries through it."""
    has_cuda = 'CUDAExecutionProvider' in _runtime().get_available_providers()
    if device_type is None and has_cuda:
        import torch

        return 'cuda' if torch.cuda.is_available() else 'cpu'
    if device_type not in (None, 'cpu') and not (device_type == 'cuda' and has_cuda):
        raise InputError(
            f'ONNX Runtime has no {device_type} here. Install onnxruntime-gpu, or use --device cpu.'
        )
    return device_type or 'cpu'


def open_session(model: Any, device_type: str = 'cpu') -> Any:
    options = _runtime().SessionOptions()
    options.intra_op_num_threads = _threads()
    options.log_severity_level = 3
    # The layers' sessions take turns, and an idle one must not hold a core.
    options.add_session_config_entry('session.intra_op.allow_spinning', '0')
    providers = ['CUDAExecutionProvider'] * (device_type == 'cuda') + ['CPUExecutionProvider']
    return _runtime().InferenceSession(model.SerializeToString(), options, providers)


def _threads() -> int:
    if torch_is_loaded():
        return sys.modules['torch'].get_num_threads()
    wanted = os.environ.get('OMP_NUM_THREADS', '')
    return int(wanted) if wanted.isdecimal() else own_cores()


def _runtime() -> Any:
    return require_extra('onnxruntime', 'onnx')
