"""Recognizing sentences, or aligning known ones."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mmslr.checkpoints import Checkpoint
from mmslr.compat.moved import moved_attribute
from mmslr.compat.registries import compose, mmaction_scope
from mmslr.compat.without_torch import no_gradients
from mmslr.datasets.transforms.loading import openers_of
from mmslr.datasets.transforms.packing import packed_streams
from mmslr.decoding.alignment import Spike, decode_stream, force_align, widen
from mmslr.decoding.passages import PieceSearch
from mmslr.decoding.probabilities import log_softmax
from mmslr.inference.network import Network
from mmslr.inference.pooling import Reader, predict_together
from mmslr.inference.recognizer import Recognizer, Request, Sentence, Source
from mmslr.inference.recording import Recording
from mmslr.inference.streaming import stream_features, stream_logits
from mmslr.safety import InputError
from mmslr.safety.limits import MAX_ALIGNMENT_CELLS, MAX_CLIP_FRAMES, check_limit
from mmslr.safety.progress import Progress
from mmslr.structures import BLANK, Vocabulary
from mmslr.structures.data_sample import Frames, as_array, count_frames, join_frames, new_sample
from mmslr.structures.scored_sentence import ScoredSentence
from mmslr.structures.text import normal_text
from mmslr.structures.timed_gloss import TimedGloss

if TYPE_CHECKING:
    from torch import nn

    from mmslr.structures.data_sample import SignDataSample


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
    preprocess = property(lambda self: compose(self.pipeline.transforms[1:]))

    def __init__(
        self, checkpoint: Checkpoint, network: Network, module: 'nn.Module | None' = None
    ) -> None:
        self.checkpoint = replace(checkpoint, state_dict={}, training_state={})
        self.network, self.module, self.spec = network, module, checkpoint.spec
        self.vocabulary = Vocabulary(self.spec.glosses)
        steps = checkpoint.test_pipeline
        try:
            with mmaction_scope():
                self.pipeline = compose(steps)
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

    def predict(self, recording: Recording, request: Request) -> 'SignDataSample':
        with no_gradients():
            return self._predict(recording, request)

    def posteriors(self, recording: Recording, progress: bool = False) -> np.ndarray:
        """The S×C log-probabilities of a whole recording."""
        blocks = self.blocks(recording)
        if progress:
            blocks = _with_progress(blocks, recording)
        with no_gradients():
            features = stream_features(self.network, blocks, len(recording))
            stretches = stream_logits(self.network, features)
            return np.concatenate([log_probabilities(logits) for logits in stretches])

    def time_spikes(self, spikes: Sequence[Spike], recording: Recording) -> tuple[TimedGloss, ...]:
        frames = widen(spikes, self.network.step_map, len(recording))
        spans = recording.seconds(frames).round(3).tolist()
        glosses = self.vocabulary.decode(spike.label for spike in spikes)
        return tuple(
            TimedGloss(gloss, start, end, round(spike.confidence, 4))
            for gloss, (start, end), spike in zip(glosses, spans, spikes, strict=True)
        )

    def _run(
        self, source: Source, cells: dict[str, Any], request: Request
    ) -> tuple['SignDataSample', Recording]:
        if not request.other_cameras:
            return super()._run(source, cells, request)
        cameras = (source, *request.other_cameras)
        readers = [Reader(self, self.open(camera, **cells)) for camera in cameras]
        return predict_together(readers, request), readers[0].recording

    def _predict(self, recording: Recording, request: Request) -> 'SignDataSample':
        network, frames, sample = self.network, len(recording), new_sample()
        labels = None if request.glosses is None else _encode(self, request.glosses, frames)
        blocks: Iterable[Frames] = self.blocks(recording)
        if request.progress:
            blocks = _with_progress(blocks, recording)
        if network.predict and labels is None:
            if request.n_best:
                raise InputError('this model predicts in a way of its own. Leave out --n-best.')
            [whole] = blocks = list(blocks)
            labels = self.vocabulary.encode(network.predict(whole))
        features: Iterable[Any] = stream_features(network, blocks, frames)
        if request.keep_features:
            features = list(features)
            logits: Iterable[Frames] = list(stream_logits(network, features))
            self._keep(sample, recording, features, list(logits))
        else:
            logits = stream_logits(network, features)
        search = PieceSearch(network.decoder, n_best=request.n_best)
        spikes = find_spikes(search, map(log_probabilities, logits), labels)
        sample.timed_glosses = self.time_spikes(spikes, recording)
        if request.n_best:
            sample.n_best = ScoredSentence.spell(search.n_best, self.vocabulary)
        return sample

    def _keep(
        self, sample: 'SignDataSample', recording: Recording, features: list, logits: list
    ) -> None:
        margin, stride = self.network.step_map.margin, self.network.step_map.stride
        if self.network.layers:
            real = join_frames(*features)[margin : margin + len(recording)]
            sample.frame_features = as_array(real)
        sample.frame_times = recording.times[:-1]
        sample.logits = as_array(join_frames(*logits))
        sample.step_times = recording.times[:-1:stride]
        sample.vocabulary = self.spec.glosses


def find_spikes(
    search: PieceSearch, log_probs: Iterable[np.ndarray], labels: list[int] | None
) -> list[Spike]:
    """Decode stretches of S×C log-probabilities, or align the ``labels`` to them."""
    if labels is None:
        return list(decode_stream(log_probs, search))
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
    done = 0
    # A sentence is done before the bar would appear.
    with closing(Progress(recording.clip.id, len(recording), delay=2)) as progress:
        for block in blocks:
            yield block
            done += count_frames(block)
            progress.show(done)


def log_probabilities(logits: Frames) -> np.ndarray:
    """Of S×C logits, which are refused unless finite."""
    logits = as_array(logits)
    if not np.isfinite(logits).all():
        raise InputError('the model gives non-finite logits. Check its weights and its input.')
    return log_softmax(logits)
