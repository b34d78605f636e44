"""An ONNX graph with mmslr's metadata as a recognizer. docs/formats.md describes the format."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mmslr.checkpoints import Checkpoint
from mmslr.checkpoints.stored_config import config_from_json, config_to_json
from mmslr.decoding.calibration import META_KEY as CALIBRATION
from mmslr.decoding.calibration import Calibration
from mmslr.decoding.fusion import as_probabilities
from mmslr.decoding.probabilities import softmax
from mmslr.recognition.isolated import IsolatedRecognizer
from mmslr.recognition.networks import Classifier, FrameNetwork, Network, least_chunk
from mmslr.recognition.onnx_files import choose_device, cut_graph, open_session
from mmslr.recognition.pipeline import Pipeline
from mmslr.recognition.recognizer import Recognizer
from mmslr.safety import InputError
from mmslr.structures import BLANK, DataSpec, StepMap
from mmslr.structures.frames import FrameLayer, Frames, as_array

# The format's versions. Version 1 is a continuous model with one stream.
SENTENCES_VERSION = 2  # a continuous model
ISOLATED_VERSION = 3  # an isolated model that takes one clip
VIEWS_VERSION = 4  # one that takes one view of a clip at a time
FRAMES_VERSION = 5  # one that also gives each frame's vector and tags
APP_VERSION = 6  # one that takes MediaPipe's landmarks, for an app

# The names of the graph's tensors.
INPUT, LOGITS, FEATURES = 'frames', 'logits', 'features'
PADDED_INPUT, PADDED_FEATURES = 'padded_frames', 'padded_features'
# The graph from MEANS, the mean of a span's VECTORS, to LOGITS scores that span.
VECTORS, TAGS, MEANS = 'vectors', 'tags', 'means'

_VERSION_KEY = 'mmslr_format_version'


def onnx_recognizer(model: Any, path: Path | None, device: object = None) -> Recognizer:
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    if metadata.get(_VERSION_KEY) == str(APP_VERSION):
        raise InputError(
            f'{path}: `export --landmarks` wrote this file for an app, which runs it with ONNX '
            'Runtime alone. Give mmslr the checkpoint, or an export without --landmarks.'
        )
    if metadata.get(_VERSION_KEY) not in [str(n) for n in range(1, FRAMES_VERSION + 1)]:
        raise InputError(f'{path}: not a file of this mmslr. Write one with `mmslr export`.')
    device_type = choose_device(device)
    try:
        return _assemble(model, _read_facts(metadata), path, device_type)
    except InputError:
        raise
    # ONNX Runtime's errors share no base class but this.
    except Exception as error:
        raise InputError(f'{path}: the file is damaged ({error!r}). Export it again.') from error


def sentence_metadata(checkpoint: Checkpoint, network: Network) -> dict[str, str]:
    return _metadata(
        checkpoint,
        SENTENCES_VERSION,
        blank=BLANK,
        streams=checkpoint.spec.streams,
        whole=network.whole,
        steps=asdict(network.step_map),
        edge_copies=network.edge_copies,
        layers=[{'name': layer.name, 'reach': layer.reach} for layer in network.layers],
        decoder=(checkpoint.config['model'].get('head') or {}).get('decoder'),
    )


def sign_metadata(checkpoint: Checkpoint, version: int, **facts: Any) -> dict[str, str]:
    return _metadata(checkpoint, version, calibration=checkpoint.meta.get(CALIBRATION), **facts)


def app_metadata(checkpoint: Checkpoint) -> dict[str, str]:
    spec = checkpoint.spec
    return _as_json({_VERSION_KEY: APP_VERSION, 'glosses': spec.glosses, 'fps': spec.fps})


def _metadata(checkpoint: Checkpoint, version: int, **more: Any) -> dict[str, str]:
    facts = {
        _VERSION_KEY: version,
        'vocabulary': checkpoint.spec.glosses,
        'fps': checkpoint.spec.fps,
        'corpus_fps': checkpoint.corpus_fps,
        'layout': checkpoint.spec.layout,
        **checkpoint.spec.findings(),
        **more,
    }
    preprocessing = config_to_json({'pipeline': checkpoint.test_pipeline})
    return {**_as_json(facts), 'preprocessing': preprocessing}


def _as_json(facts: Mapping[str, Any]) -> dict[str, str]:
    return {key: json.dumps(value, ensure_ascii=False) for key, value in facts.items()}


def _read_facts(metadata: Mapping[str, str]) -> dict[str, Any]:
    # Only a model of sentences states these, and not in version 1.
    facts: dict[str, Any] = {'streams': [], 'whole': False}
    for key, value in metadata.items():
        # Other programs add entries of their own, which need not be JSON.
        with suppress(ValueError):
            facts[key] = config_from_json(f'{{"value": {value}}}')['value']
    return facts


def _assemble(model: Any, facts: dict[str, Any], path: Path | None, device_type: str) -> Recognizer:
    glosses, streams = tuple(facts['vocabulary']), tuple(facts['streams'])
    spec = DataSpec(glosses, facts['fps'], facts['layout'], streams).with_findings(facts)
    # The pipeline and the decoder are vetted as those of a checkpoint are.
    stored = Checkpoint({}, facts, spec, path=path)
    pipeline = Pipeline(stored.part('preprocessing', 'pipeline'), spec, path)
    if facts[_VERSION_KEY] > SENTENCES_VERSION:
        classifier = _classifier(model, facts, device_type)
        calibration = Calibration.read(facts[CALIBRATION], path)
        return IsolatedRecognizer(spec, facts['corpus_fps'], pipeline, classifier, calibration)

    # An isolated model starts sooner without these imports.
    from mmslr.decoding.search import build_decoder
    from mmslr.recognition.continuous import ContinuousRecognizer

    decoder = build_decoder(stored.part('decoder'))
    network = _network(model, facts, decoder, device_type)
    return ContinuousRecognizer(spec, facts['corpus_fps'], pipeline, network)


def _classifier(model: Any, facts: Mapping[str, Any], device_type: str) -> Classifier:
    """The graph takes one clip, or one view of it, and gives its 1×C logits."""
    session, average_clips = open_session(model, device_type), facts.get('average_clips')

    def logits_by_view(frames: Frames) -> np.ndarray:
        views = as_array(frames) if average_clips else as_array(frames)[None]
        # A short video gives identical clips, and a square one identical crops.
        contents = [view.tobytes() for view in views]
        distinct = dict(zip(contents, views, strict=True))
        found = {key: session.run([LOGITS], {INPUT: view})[0] for key, view in distinct.items()}
        return np.concatenate([found[key] for key in contents])

    def scores(frames: Frames) -> np.ndarray:
        by_view = logits_by_view(frames)
        averaged = by_view.mean(axis=0) if average_clips == 'score' else by_view
        return as_probabilities(softmax(averaged))

    def logits(batch: Sequence[Frames]) -> np.ndarray:
        return np.stack([logits_by_view(frames).mean(axis=0) for frames in batch])

    if facts[_VERSION_KEY] != FRAMES_VERSION:
        return Classifier(scores, logits)
    head = open_session(cut_graph(model, [MEANS], [LOGITS]), device_type)
    by_frames = FrameNetwork(
        read=lambda landmarks: session.run([VECTORS, TAGS], {INPUT: landmarks}),
        classify=lambda means: head.run(None, {MEANS: means})[0],
        rate=facts['fps'],
        reach=facts['reach'],
        ahead=facts['ahead'],
    )
    return Classifier(scores, logits, by_frames)


def _network(model: Any, facts: Mapping[str, Any], decoder: Any, device_type: str) -> Network:
    between = partial(_between, model, device_type)
    borders = layer_borders(len(facts['layers']), facts['edge_copies'])
    return Network(
        layers=[
            FrameLayer(layer['name'], between(*borders[number : number + 2]), layer['reach'])
            for number, layer in enumerate(facts['layers'])
        ],
        classify=between(PADDED_FEATURES if facts['layers'] else INPUT, LOGITS),
        decoder=decoder,
        step_map=StepMap(**facts['steps']),
        edge_copies=facts['edge_copies'],
        chunk=least_chunk(device_type),
        whole=facts['whole'],
    )


def layer_borders(layers: int, edge_copies: str | None) -> list[str]:
    """The graph's tensors before, between and after the layers, where it is cut for chunks."""
    inner = [f'after_layer{number}' for number in range(1, layers)]
    if edge_copies == 'frames':
        return [PADDED_INPUT, *inner, PADDED_FEATURES]
    return [INPUT, *inner, FEATURES] if layers else [INPUT]


def name_tensors(border: str, frames: Frames) -> dict[str, Any]:
    """The tensors at one of the ``layer_borders``, by name: ``frames``, or ``frames:video`` etc."""
    if not isinstance(frames, Mapping):
        return {border: frames}
    return {f'{border}:{stream}': tensor for stream, tensor in frames.items()}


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
        streams = (name.partition(':')[2] for name in outputs)
        found = dict(zip(streams, arrays, strict=True))
        return found.get('', found)

    return run
