"""Recognizing one sign with an isolated checkpoint or an ensemble."""

import numpy as np
import torch
from mmengine.dataset import pseudo_collate
from mmengine.registry import DefaultScope

from mmslr.datasets.transforms import MemberInputs
from mmslr.inference.recognizer import Recognizer, Request
from mmslr.inference.recording import Recording
from mmslr.models.recognizers import VSTEnsembleRecognizer
from mmslr.safety import InputError
from mmslr.structures import DataSpec
from mmslr.structures.cells import MEDIA_COLUMNS
from mmslr.structures.data_sample import SignDataSample
from mmslr.structures.timed_gloss import TimedGloss

NOT_FOR_SIGNS = '--glosses and .npz need a continuous recognizer, and this is isolated.'


class IsolatedRecognizer(Recognizer):
    """The likeliest glosses of a clip, best first. A single model is an ``ensemble`` of one."""

    reads_sentences = False

    def __init__(self, ensemble: VSTEnsembleRecognizer, corpus_fps: float | None = None) -> None:
        self.ensemble = ensemble
        models, members = list(ensemble.members.values()), ensemble.entries.values()
        self.module = ensemble if len(models) > 1 else models[0]
        # Each member resamples to its own rate, so these only stand in for what an input lacks.
        self.corpus_fps = corpus_fps or next((m.fps for m in members if m.fps), None)
        layout = next((member.layout for member in members if member.layout), None)
        self.spec = DataSpec(ensemble.spec.glosses, layout=layout)
        with DefaultScope.overwrite_default_scope('mmaction'):
            self.inputs = MemberInputs(ensemble.pipeline[0]['members'])
        # Whatever the members' order, the input's first column decides the times.
        self.openers = sorted(self.inputs.openers, key=lambda o: MEDIA_COLUMNS.index(o.modality))

    @torch.inference_mode()
    def predict(self, recording: Recording, request: Request) -> SignDataSample:
        if request.glosses is not None or request.keep_features:
            raise InputError(NOT_FOR_SIGNS)
        packed = self.inputs({'clip': recording.clip, 'opened': recording.opened})
        (sample,) = self.ensemble.test_step(pseudo_collate([packed]))
        span = round(recording.start, 3), round(float(recording.times[-1]), 3)
        scores = sample.pred_score.numpy()
        sample.timed_glosses = tuple(
            TimedGloss(self.spec.glosses[index], *span, round(float(scores[index]), 4))
            for index in np.argsort(-scores, kind='stable')[: request.top_k]
        )
        return sample
