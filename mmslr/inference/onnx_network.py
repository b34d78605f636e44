"""An exported file as a ``Network``, on ONNX Runtime."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mmslr.checkpoints import Checkpoint
from mmslr.checkpoints.stored_config import config_from_json, config_to_json
from mmslr.decoding.decoders import DEFAULT_DECODER, build_decoder
from mmslr.inference.continuous import ContinuousRecognizer
from mmslr.inference.light_steps import import_components
from mmslr.inference.network import Network, least_chunk
from mmslr.inference.onnx_files import read_model
from mmslr.inference.onnx_graphs import choose_device, cut_graph, open_session
from mmslr.inference.onnx_isolated import FORMAT_VERSION as ISOLATED_VERSION
from mmslr.inference.onnx_isolated import FRAMES_VERSION, VIEWS_VERSION, OnnxClassifier
from mmslr.inference.recognizer import Recognizer
from mmslr.safety import InputError
from mmslr.structures import BLANK, DataSpec, StepMap
from mmslr.structures.data_sample import Frames, as_array, tensor_if_torch_is_loaded
from mmslr.structures.frame_layer import FrameLayer

FORMAT_VERSION = 2
INPUT, LOGITS, FEATURES = 'frames', 'logits', 'features'
PADDED_INPUT, PADDED_FEATURES = 'padded_frames', 'padded_features'
_ADDED_IN_VERSION_2 = {'streams': '[]', 'whole': 'false'}


def layer_borders(layers: int, edge_copies: str | None) -> list[str]:
    """The graph's tensors before, between and after the layers, where it is cut for chunks."""
    inner = [f'after_layer{number}' for number in range(1, layers)]
    if edge_copies == 'frames':
        return [PADDED_INPUT, *inner, PADDED_FEATURES]
    return [INPUT, *inner, FEATURES] if layers else [INPUT]


def name_tensors(border: str, frames: Frames) -> dict[str, Any]:
    """A border's tensors under their names in the graph: ``frames``, or ``frames:video`` etc."""
    if not isinstance(frames, Mapping):
        return {border: frames}
    return {f'{border}:{stream}': tensor for stream, tensor in frames.items()}


def describe_model(model: ContinuousRecognizer) -> dict[str, str]:
    """The file's metadata. Each value is JSON."""
    network, checkpoint = model.network, model.checkpoint
    facts = {
        'mmslr_format_version': FORMAT_VERSION,
        'vocabulary': model.spec.glosses,
        'blank': BLANK,
        'fps': model.spec.fps,
        'corpus_fps': model.corpus_fps,
        'layout': model.spec.layout,
        'streams': model.spec.streams,
        'whole': network.whole,
        'steps': asdict(network.step_map),
        'edge_copies': network.edge_copies,
        'layers': [{'name': layer.name, 'reach': layer.reach} for layer in network.layers],
        'decoder': (checkpoint.config['model'].get('head') or {}).get('decoder'),
    }
    metadata = {key: json.dumps(value, ensure_ascii=False) for key, value in facts.items()}
    return {**metadata, 'preprocessing': config_to_json({'pipeline': checkpoint.test_pipeline})}


def open_onnx(path: Path, device_type: str | None = None) -> Recognizer:
    model = read_model(path)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    version = metadata.get('mmslr_format_version')
    is_isolated = version in (str(ISOLATED_VERSION), str(VIEWS_VERSION), str(FRAMES_VERSION))
    if not is_isolated and version not in ('1', str(FORMAT_VERSION)):
        raise InputError(f'{path}: not a file of this mmslr. Write one with `mmslr export`.')
    device_type = choose_device(device_type)
    try:
        if is_isolated:
            return OnnxClassifier(model, metadata, path, device_type)
        return ContinuousRecognizer(*_assemble(model, metadata, path, device_type))
    except InputError:
        raise
    # ONNX Runtime's errors share no base class but this.
    except Exception as error:
        raise InputError(f'{path}: the file is damaged ({error!r}). Export it again.') from error


def _assemble(
    model: Any, metadata: Mapping[str, str], path: Path, device_type: str
) -> tuple[Checkpoint, Network]:
    """What the file says of its data and pipeline, as a checkpoint with no weights; its graph."""

    def fact(key: str) -> Any:
        return json.loads({**_ADDED_IN_VERSION_2, **metadata}[key])

    spec = DataSpec(tuple(fact('vocabulary')), fact('fps'), fact('layout'), tuple(fact('streams')))
    config = {
        **config_from_json(json.dumps({'decoder': fact('decoder') or DEFAULT_DECODER})),
        'test_dataloader': {'dataset': config_from_json(metadata['preprocessing'])},
        'frame_interval': fact('corpus_fps') / spec.fps if spec.fps else 1,
    }
    import_components(config)
    checkpoint = Checkpoint({}, config, spec, path=path)
    between = partial(_between, model, device_type)
    borders = layer_borders(len(fact('layers')), fact('edge_copies'))
    return checkpoint, Network(
        layers=[
            FrameLayer(layer['name'], between(*borders[number : number + 2]), layer['reach'])
            for number, layer in enumerate(fact('layers'))
        ],
        classify=between(PADDED_FEATURES if fact('layers') else INPUT, LOGITS),
        decoder=build_decoder(checkpoint.part('decoder')),
        step_map=StepMap(**fact('steps')),
        edge_copies=fact('edge_copies'),
        chunk=least_chunk(device_type),
        whole=fact('whole'),
    )


def _between(model: Any, device_type: str, first: str, last: str) -> Callable[[Frames], Any]:
    """The part of the graph from one border to another."""
    graph = model.graph
    names = sorted({tensor.name for tensor in (*graph.input, *graph.value_info, *graph.output)})
    inputs = [name for name in names if name.partition(':')[0] == first]
    outputs = [name for name in names if name.partition(':')[0] == last]
    session = open_session(cut_graph(model, inputs, outputs), device_type)

    def run(frames: Frames) -> Frames:
        given = name_tensors(first, frames)
        arrays = session.run(outputs, {name: as_array(given[name]) for name in inputs})
        if not isinstance(given[inputs[0]], np.ndarray):
            arrays = map(tensor_if_torch_is_loaded, arrays)
        streams = (name.partition(':')[2] for name in outputs)
        found = dict(zip(streams, arrays, strict=True))
        return found.get('', found)

    return run
