"""An exported model of isolated signs, on ONNX Runtime."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mmslr.checkpoints import Checkpoint
from mmslr.checkpoints.stored_config import config_from_json, config_to_json
from mmslr.decoding.calibration import META_KEY, Calibration
from mmslr.decoding.fusion import as_probabilities
from mmslr.decoding.probabilities import softmax
from mmslr.inference.isolated import Batch, IsolatedRecognizer
from mmslr.inference.light_steps import import_components
from mmslr.inference.network import FrameNetwork
from mmslr.inference.onnx_graphs import cut_graph, open_session
from mmslr.structures import DataSpec
from mmslr.structures.data_sample import as_array

if TYPE_CHECKING:
    from mmslr.structures.data_sample import SignDataSample

# Earlier versions of mmslr refuse this one by its number. They read only sentences.
FORMAT_VERSION = 3
# The same, but for a graph that takes one of a video's several views at a time.
VIEWS_VERSION = 4
# A graph that also gives each frame's vector and tags, and is cut where it has a span's mean.
FRAMES_VERSION = 5
VECTORS, TAGS, MEANS = 'vectors', 'tags', 'means'
_MEMBER = 'model'


def describe_classifier(
    checkpoint: Checkpoint, average_clips: str | None = None, network: FrameNetwork | None = None
) -> dict[str, str]:
    """The file's metadata. Each value is JSON.

    A model of several views has MMAction2's ``average_clips``: ``prob`` or ``score``.
    """
    facts = {
        'mmslr_format_version': FORMAT_VERSION,
        'vocabulary': checkpoint.spec.glosses,
        'fps': checkpoint.spec.fps,
        'corpus_fps': checkpoint.corpus_fps,
        'layout': checkpoint.spec.layout,
        META_KEY: checkpoint.meta.get(META_KEY),
    }
    if average_clips:
        facts |= {'mmslr_format_version': VIEWS_VERSION, 'average_clips': average_clips}
    if network:
        facts |= {'mmslr_format_version': FRAMES_VERSION}
        facts |= {'reach': network.reach, 'ahead': network.ahead}
    metadata = {key: json.dumps(value, ensure_ascii=False) for key, value in facts.items()}
    return {**metadata, 'preprocessing': config_to_json({'pipeline': checkpoint.test_pipeline})}


class OnnxClassifier(IsolatedRecognizer):
    """The graph takes one clip, or one view of it, and gives its 1×C logits."""

    def __init__(
        self, model: Any, metadata: Mapping[str, str], path: Path, device_type: str
    ) -> None:
        facts = {key: json.loads(value) for key, value in metadata.items()}
        session = open_session(model, device_type)
        if facts['mmslr_format_version'] == FRAMES_VERSION:
            head = open_session(cut_graph(model, [MEANS], ['logits']), device_type)
            self.frame_network = FrameNetwork(
                read=lambda landmarks: session.run([VECTORS, TAGS], {'frames': landmarks}),
                classify=lambda means: head.run(None, {MEANS: means})[0],
                rate=facts['fps'],
                reach=facts['reach'],
                ahead=facts['ahead'],
            )
        self._session, self.module, self.corpus_fps = session, None, facts['corpus_fps']
        self.spec = DataSpec(tuple(facts['vocabulary']), layout=facts['layout'])
        self._average_clips = facts.get('average_clips')
        self.calibration = Calibration.read(facts[META_KEY], path)
        config = {'test_dataloader': {'dataset': config_from_json(metadata['preprocessing'])}}
        import_components(config)
        pipeline = Checkpoint({}, config, self.spec, path=path).test_pipeline
        self._feed(
            {_MEMBER: {'pipeline': pipeline, 'fps': facts['fps'], 'layout': facts['layout']}}
        )

    def logits(self, batch: Batch) -> np.ndarray:
        return np.stack([self._logits_by_view(packed).mean(axis=0) for packed in batch])

    def _logits_by_view(self, packed: dict[str, Any]) -> np.ndarray:
        (name,) = (tensor.name for tensor in self._session.get_inputs())
        inputs = as_array(packed['inputs'][_MEMBER])
        views = inputs if self._average_clips else inputs[None]
        # A short video gives identical clips, and a square one identical crops.
        contents = [view.tobytes() for view in views]
        distinct = dict(zip(contents, views, strict=True))
        logits = {key: self._session.run(None, {name: view})[0] for key, view in distinct.items()}
        return np.concatenate([logits[key] for key in contents])

    def classify(self, packed: dict[str, Any]) -> 'SignDataSample':
        if self.calibration:
            return super().classify(packed)
        logits = self._logits_by_view(packed)
        if self._average_clips == 'score':
            logits = logits.mean(axis=0)
        scores = as_probabilities(softmax(logits))
        return packed['data_samples'].set_pred_score(scores).set_pred_label(int(scores.argmax()))
