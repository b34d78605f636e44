"""Recognizing sentences, or aligning known ones."""

import difflib
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from mmengine.dataset import Compose
from mmengine.registry import DefaultScope
from torch import Tensor, nn
from tqdm import tqdm

from mmslr.checkpoints import Checkpoint
from mmslr.compat.moved import moved_attribute
from mmslr.datasets.transforms.loading import openers_of
from mmslr.datasets.transforms.packing import packed_streams
from mmslr.decoding.alignment import Spike, decode_stream, force_align, widen
from mmslr.inference.network import Network
from mmslr.inference.recognizer import Recognizer, Request, Sentence
from mmslr.inference.recording import Recording
from mmslr.inference.streaming import stream_features, stream_logits
from mmslr.safety import InputError
from mmslr.safety.limits import MAX_ALIGNMENT_CELLS, MAX_CLIP_FRAMES, check_limit
from mmslr.structures import BLANK, Vocabulary
from mmslr.structures.data_sample import Frames, SignDataSample, count_frames
from mmslr.structures.text import normal_text
from mmslr.structures.timed_gloss import TimedGloss


class ContinuousRecognizer(Recognizer):
    """Timed glosses from a recording of any length. Its ``module`` has BatchNorm folded in."""

    reads_sentences = True

    # Version 0.1 loaded a model as its network, and `streaming` still takes it for one.
    layers = moved_attribute('network.layers')
    classify = moved_attribute('network.classify')
    decoder = moved_attribute('network.decoder')
    step_map = moved_attribute('network.step_map')
    edge_copies = moved_attribute('network.edge_copies')
    chunk = moved_attribute('network.chunk')
    whole = moved_attribute('network.whole')
    recipe = property(lambda self: self.checkpoint)
    preprocess = property(lambda self: Compose(self.pipeline.transforms[1:]))

    def __init__(
        self, checkpoint: Checkpoint, network: Network, module: nn.Module | None = None
    ) -> None:
        self.checkpoint = replace(checkpoint, state_dict={}, training_state={})
        self.network, self.module, self.spec = network, module, checkpoint.spec
        self.vocabulary = Vocabulary(self.spec.glosses)
        steps = checkpoint.test_pipeline
        try:
            with DefaultScope.overwrite_default_scope('mmaction'):
                self.pipeline = Compose(steps)
        except (TypeError, KeyError, AssertionError) as error:
            raise InputError(
                f'{checkpoint.path}: its test pipeline does not build ({error}). If the file is '
                'damaged, copy it again.'
            ) from error
        self.openers = openers_of(self.pipeline)
        if not self.openers or self.openers[0] is not self.pipeline.transforms[0]:
            raise InputError(f'{checkpoint.path}: the test pipeline must start with OpenSignClip.')
        if len(self.spec.streams) > 1 and {*self.spec.streams} != {*packed_streams(self.pipeline)}:
            raise InputError(
                f'{checkpoint.path} was trained on {" and ".join(self.spec.streams)}. Name those '
                'as the `streams` of PackSignInputs in the test pipeline.'
            )
        self.modality = self.openers[0].modality
        self.corpus_fps = checkpoint.corpus_fps

    def blocks(self, recording: Recording) -> Iterator[Frames]:
        """The frames that the network takes."""
        if self.network.whole:
            where = 'a model that cannot be chunked'
            check_limit(len(recording), MAX_CLIP_FRAMES, 'frames', where)
        return recording.blocks(self.pipeline, self.network.whole)

    @torch.inference_mode()
    def predict(self, recording: Recording, request: Request) -> SignDataSample:
        network, frames, sample = self.network, len(recording), SignDataSample()
        labels = None if request.glosses is None else _encode(self, request.glosses, frames)
        blocks: Iterable[Frames] = self.blocks(recording)
        if request.progress:
            blocks = _with_progress(blocks, recording)
        if network.predict and labels is None:
            [whole] = blocks = list(blocks)
            labels = self.vocabulary.encode(network.predict(whole))
        features: Iterable[Any] = stream_features(network, blocks, frames)
        if request.keep_features:
            features = list(features)
            logits: Iterable[Tensor] = list(stream_logits(network, features))
            self._keep(sample, recording, features, list(logits))
        else:
            logits = stream_logits(network, features)
        spikes = _find_spikes(network, map(_log_probabilities, logits), labels)
        spans = recording.seconds(widen(spikes, network.step_map, frames)).round(3).tolist()
        glosses = self.vocabulary.decode(spike.label for spike in spikes)
        sample.timed_glosses = tuple(
            TimedGloss(gloss, start, end, round(spike.confidence, 4))
            for gloss, (start, end), spike in zip(glosses, spans, spikes, strict=True)
        )
        return sample

    def _keep(
        self, sample: SignDataSample, recording: Recording, features: list, logits: list[Tensor]
    ) -> None:
        margin, stride = self.network.step_map.margin, self.network.step_map.stride
        if self.network.layers:
            real = torch.cat(features)[margin : margin + len(recording)]
            sample.frame_features = real.float().cpu().numpy()
        sample.frame_times = recording.times[:-1]
        sample.logits = torch.cat(logits).numpy()
        sample.step_times = recording.times[:-1:stride]
        sample.vocabulary = self.spec.glosses


def _find_spikes(
    network: Network, log_probs: Iterable[np.ndarray], labels: list[int] | None
) -> list[Spike]:
    if labels is None:
        return list(decode_stream(log_probs, network.decoder))
    # Of a long video's scores, only those of its own glosses are held.
    classes, columns = np.unique([BLANK, *labels], return_inverse=True)
    scores = np.concatenate([stretch[:, classes] for stretch in log_probs])
    spikes = force_align(scores, columns[1:].tolist())
    return [spike._replace(label=label) for spike, label in zip(spikes, labels, strict=True)]


def _encode(model: ContinuousRecognizer, sentence: Sentence, frames: int) -> list[int]:
    glosses = normal_text(sentence if isinstance(sentence, str) else ' '.join(sentence)).split()
    if not glosses:
        raise InputError('there are no glosses to align. Name them, or leave out --glosses.')
    steps = model.network.step_map.steps(frames)
    check_limit(steps * len(glosses), MAX_ALIGNMENT_CELLS, 'steps × glosses', 'one alignment')
    for gloss in glosses:
        if gloss not in model.vocabulary:
            known = {name.casefold(): name for name in model.spec.glosses}
            close = difflib.get_close_matches(gloss.casefold(), known, n=1)
            remedy = f'Did you mean "{known[close[0]]}"?' if close else 'Leave it out.'
            raise InputError(f'the model does not know the gloss "{gloss}". {remedy}')
    if (needed := model.network.step_map.frames_needed(glosses)) > frames:
        raise InputError(
            f"{len(glosses)} glosses need {needed} frames at the model's rate, and this has "
            f'{frames}. Check the glosses and the span.'
        )
    return model.vocabulary.encode(glosses)


def _with_progress(blocks: Iterable[Frames], recording: Recording) -> Iterator[Frames]:
    # A sentence is done before the bar would appear, and a log file gets few lines.
    interval = 0.2 if sys.stderr.isatty() else 30
    options = {'unit': 'frame', 'delay': 2, 'mininterval': interval, 'maxinterval': 30}
    with tqdm(desc=recording.clip.id, total=len(recording), **options) as bar:
        for block in blocks:
            yield block
            bar.update(count_frames(block))


def _log_probabilities(logits: Tensor) -> np.ndarray:
    if not logits.isfinite().all():
        raise InputError('the model gives non-finite logits. Check its weights and its input.')
    return logits.log_softmax(dim=1).numpy()
