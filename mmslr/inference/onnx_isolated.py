"""An exported model of isolated signs, on ONNX Runtime."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from mmslr.checkpoints import Checkpoint
from mmslr.checkpoints.stored_config import config_from_json, config_to_json
from mmslr.decoding.calibration import META_KEY, Calibration
from mmslr.inference.isolated import Batch, IsolatedRecognizer
from mmslr.structures import DataSpec
from mmslr.structures.data_sample import SignDataSample

# Earlier versions of mmslr refuse this one by its number. They read only sentences.
FORMAT_VERSION = 3
_MEMBER = 'model'


def describe_classifier(checkpoint: Checkpoint) -> dict[str, str]:
    """The file's metadata. Each value is JSON."""
    facts = {
        'mmslr_format_version': FORMAT_VERSION,
        'vocabulary': checkpoint.spec.glosses,
        'fps': checkpoint.spec.fps,
        'corpus_fps': checkpoint.corpus_fps,
        'layout': checkpoint.spec.layout,
        META_KEY: checkpoint.meta.get(META_KEY),
    }
    metadata = {key: json.dumps(value, ensure_ascii=False) for key, value in facts.items()}
    return {**metadata, 'preprocessing': config_to_json({'pipeline': checkpoint.test_pipeline})}


class OnnxClassifier(IsolatedRecognizer):
    """``session`` takes the frames of one clip, and gives its 1×C logits."""

    def __init__(self, session: Any, metadata: Mapping[str, str], path: Path) -> None:
        facts = {key: json.loads(value) for key, value in metadata.items()}
        self._session, self.module, self.corpus_fps = session, None, facts['corpus_fps']
        self.spec = DataSpec(tuple(facts['vocabulary']), layout=facts['layout'])
        self.calibration = Calibration.read(facts[META_KEY], path)
        config = {'test_dataloader': {'dataset': config_from_json(metadata['preprocessing'])}}
        pipeline = Checkpoint({}, config, self.spec, path=path).test_pipeline
        self._feed(
            {_MEMBER: {'pipeline': pipeline, 'fps': facts['fps'], 'layout': facts['layout']}}
        )

    def logits(self, batch: Batch) -> np.ndarray:
        (name,) = (tensor.name for tensor in self._session.get_inputs())
        feeds = ({name: packed['inputs'][_MEMBER].numpy()} for packed in batch)
        return np.concatenate([self._session.run(None, feed)[0] for feed in feeds])

    def classify(self, packed: dict[str, Any]) -> SignDataSample:
        if self.calibration:
            return super().classify(packed)
        scores = softmax(self.logits([packed])[0])
        return packed['data_samples'].set_pred_score(scores).set_pred_label(int(scores.argmax()))
