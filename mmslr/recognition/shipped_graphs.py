"""Running a checkpoint of the sign encoder without torch.

mmslr ships the ONNX graphs of the encoder and its classifiers, whose inputs are their weights. With
a checkpoint's weights filled in, such a graph is an exported model. ``tools/export_graphs.py``
writes the graphs.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mmslr.checkpoints import Checkpoint
from mmslr.recognition.onnx_files import cut_graph, model_message, open_session, set_metadata
from mmslr.recognition.onnx_models import (
    FRAMES_VERSION,
    INPUT,
    ISOLATED_VERSION,
    MEANS,
    TAGS,
    VECTORS,
    sign_metadata,
)
from mmslr.structures.frames import Frames, as_array

GRAPHS = Path(__file__).with_name('assets')
# Each backbone and head that have a graph. Older files of enrolled signs hold the last pair.
PAIRS = (
    ('LandmarkEncoder', 'PrototypeHead'),
    ('LandmarkEncoder', 'CosineHead'),
    ('SignEncoder', 'CosineHead'),
)
HEAD = 'cls_head.'
# By ONNX's number for each element type.
_DTYPES = {1: '<f4', 7: '<i8'}


def classifier_graph(checkpoint: Checkpoint) -> Any:
    """The whole model with its metadata, or ``None`` if no shipped graph fits it."""
    head = config_part(checkpoint, 'cls_head')
    model = _graph_for(checkpoint, head.get('type'))
    if model is None or not isinstance(head.get('scale'), int | float):
        return None
    weights = {**checkpoint.state_dict, f'{HEAD}scale': np.array(head['scale'])}
    if not _fill(model, weights, {**head, 'num_classes': len(checkpoint.spec.glosses)}):
        return None
    # Only a graph that reads frame by frame has these: its reach, and how far it looks ahead.
    facts = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    version = FRAMES_VERSION if facts and checkpoint.spec.fps else ISOLATED_VERSION
    set_metadata(model, sign_metadata(checkpoint, version, **facts))
    return model


def embedder(checkpoint: Checkpoint) -> Callable[[Sequence[Frames]], np.ndarray] | None:
    """From some clips to their B×D features, or ``None`` if no shipped graph fits the backbone."""
    if (session := _backbone_session(checkpoint, [MEANS])) is None:
        return None

    def embed(batch: Sequence[Frames]) -> np.ndarray:
        return np.concatenate([session.run(None, {INPUT: as_array(clip)})[0] for clip in batch])

    return embed


def frame_reader(checkpoint: Checkpoint) -> Callable[[np.ndarray], Sequence[np.ndarray]] | None:
    """As ``FrameNetwork.read``, or ``None`` unless the backbone is built like the shipped one."""
    if config_part(checkpoint, 'backbone').get('type') != 'LandmarkEncoder':
        return None
    if (session := _backbone_session(checkpoint, [VECTORS, TAGS])) is None:
        return None
    return lambda landmarks: session.run(None, {INPUT: landmarks})


def _backbone_session(checkpoint: Checkpoint, outputs: list[str]) -> Any:
    if (whole := _graph_for(checkpoint, 'CosineHead')) is None:
        return None
    inputs = [tensor.name for tensor in whole.graph.input if not tensor.name.startswith(HEAD)]
    model = cut_graph(whole, inputs, outputs)
    return open_session(model) if _fill(model, without_head(checkpoint.state_dict), {}) else None


def shipped_graph(name: str) -> Any:
    return model_message().FromString((GRAPHS / f'{name}.onnx').read_bytes())


def without_head(weights: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in weights.items() if not name.startswith(HEAD)}


def config_part(checkpoint: Checkpoint, name: str) -> Mapping[str, Any]:
    """A part of the model's config. It needs no vetting, since it is compared and never built."""
    model = checkpoint.config.get('model')
    part = model.get(name) if isinstance(model, dict) else None
    return part if isinstance(part, dict) else {}


def _graph_for(checkpoint: Checkpoint, head: object) -> Any:
    backbone = config_part(checkpoint, 'backbone').get('type')
    if (backbone, head) not in PAIRS or checkpoint.config['model'].get('type') != 'ISLRRecognizer':
        return None
    preprocessor = config_part(checkpoint, 'data_preprocessor').get('type', 'ClipPreprocessor')
    if config_part(checkpoint, 'temporal_model') or preprocessor != 'ClipPreprocessor':
        return None
    return shipped_graph(f'{backbone}_{head}')


def _fill(model: Any, weights: Mapping[str, np.ndarray], sizes: Mapping[str, Any]) -> bool:
    """Give the graph its ``weights``. False unless they are just the ones that it takes.

    An axis with a name, such as ``num_classes``, must have the length that ``sizes`` gives it.
    """
    graph = model.graph
    wanted = {tensor.name: tensor.type.tensor_type for tensor in graph.input[1:]}
    if wanted.keys() != weights.keys():
        return False
    for name, tensor in wanted.items():
        shape = tuple(sizes.get(axis.dim_param, axis.dim_value) for axis in tensor.shape.dim)
        if np.shape(weights[name]) != shape:
            return False
        numbers = np.asarray(weights[name], _DTYPES[tensor.elem_type]).tobytes()
        graph.initializer.add(name=name, data_type=tensor.elem_type, dims=shape, raw_data=numbers)
    del graph.input[1:]
    return True
