"""Recognizing sentences, or aligning known ones, with one model or with several."""

import difflib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from mmslr.decoding.alignment import PieceSearch, Spike, decode_stream, force_align, widen
from mmslr.decoding.probabilities import log_softmax
from mmslr.media.footage import ASSUMED_FPS
from mmslr.recognition.networks import Network
from mmslr.recognition.pipeline import Pipeline
from mmslr.recognition.pooling import Reader, predict_together, weigh_readers
from mmslr.recognition.recognizer import Recognizer, Recording, Request, Result, Sentence, Source
from mmslr.recognition.rest import signing_spans
from mmslr.recognition.steps.loading import packed_streams
from mmslr.recognition.streaming import stream_features, stream_logits
from mmslr.safety import InputError
from mmslr.safety.errors import MAX_ALIGNMENT_CELLS, MAX_CLIP_FRAMES, check_limit
from mmslr.safety.notices import Progress
from mmslr.structures import BLANK, DataSpec, Vocabulary
from mmslr.structures.frames import Frames, as_array, count_frames, join_frames
from mmslr.structures.glosses import ScoredSentence, TimedGloss
from mmslr.structures.manifest import MEDIA_COLUMNS
from mmslr.structures.text import normal_text

# The log-probability of a gloss at rest. It is finite, since scores are subtracted.
_IMPOSSIBLE = -100.0
_BLANKS_AT_A_TIME = 128


class ContinuousRecognizer(Recognizer):
    """Timed glosses from a recording of any length. Its ``module`` has BatchNorm folded in."""

    reads_sentences = True

    def __init__(
        self, spec: DataSpec, corpus_fps: float | None, pipeline: Pipeline, network: Network
    ) -> None:
        self.spec, self.corpus_fps = spec, corpus_fps
        self.pipeline, self.openers, self.network = pipeline, pipeline.openers, network
        self.vocabulary = Vocabulary(spec.glosses)
        if len(spec.streams) > 1 and {*spec.streams} != {*packed_streams(pipeline)}:
            raise InputError(
                f'The model was trained on {" and ".join(spec.streams)}. Name those as the '
                '`streams` of PackSignInputs in the test pipeline.'
            )

    def blocks(self, recording: Recording, span: tuple[int, int] | None = None) -> Iterator[Frames]:
        """The network's input, in blocks. ``span`` is a first frame and a stop."""
        self._check_length(recording)
        blocks = recording.blocks(self.pipeline, self.network.whole, span)
        return (inputs.frames for inputs, _ in blocks)

    def _check_length(self, recording: Recording) -> None:
        if self.network.whole:
            check_limit(len(recording), MAX_CLIP_FRAMES, 'frames', 'a model that cannot be chunked')

    def posteriors(self, recording: Recording, progress: bool = False) -> np.ndarray:
        """The S×C log-probabilities of a whole recording."""
        return np.concatenate(list(self._read(recording, self._signing_spans(recording), progress)))

    def _signing_spans(self, recording: Recording) -> list[tuple[int, int]]:
        """The stretches between long rests. Finding them takes a pass over the recording.

        Training clips begin and end with their signing, so a model would invent glosses in rest.
        """
        self._check_length(recording)
        blocks = recording.blocks(self.pipeline)
        if not self.pipeline.sees_rest:
            # Only a blank video counts as rest here, and the first frame mostly rules that out.
            blocks = chain(recording.blocks(self.pipeline, span=(0, 1)), blocks)
            return [(0, len(recording))] * any(inputs.shows_signing for inputs, _ in blocks)
        signing = np.concatenate([inputs.signing_in(frames) for inputs, frames in blocks])
        return signing_spans(signing, self.spec.fps or ASSUMED_FPS, self.network.step_map.stride)

    def _read(
        self, recording: Recording, spans: Sequence[tuple[int, int]], progress: bool
    ) -> Iterator[np.ndarray]:
        """Consecutive S×C log-probabilities of the recording, which are blank outside the spans."""
        steps, done = self.network.step_map.steps, 0
        # With the delay, a single sentence shows no bar.
        delay = 2 if progress else math.inf
        with closing(Progress(recording.clip.id, len(recording), delay=delay)) as bar:
            for first, stop in spans:
                yield from self._blanks(steps(first) - done)
                blocks = self.blocks(recording, (first, stop))
                if progress:
                    blocks = _with_progress(blocks, bar, first)
                features = stream_features(self.network, blocks, stop - first)
                yield from map(log_probabilities, stream_logits(self.network, features))
                done = steps(stop)
        yield from self._blanks(steps(len(recording)) - done)

    def _blanks(self, steps: int) -> Iterator[np.ndarray]:
        for first in range(0, steps, _BLANKS_AT_A_TIME):
            shape = min(steps - first, _BLANKS_AT_A_TIME), self.vocabulary.num_classes
            log_probs = np.full(shape, _IMPOSSIBLE, np.float32)
            log_probs[:, BLANK] = 0
            yield log_probs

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
    ) -> tuple[Result, Recording]:
        if not request.other_cameras:
            return super()._run(source, cells, request)
        sources = (source, *request.other_cameras)
        cameras = [[Reader(self, self.open(camera, **cells))] for camera in sources]
        readers = weigh_readers(cameras, self.spec)
        return predict_together(readers, request), readers[0].recording

    def predict(self, recording: Recording, request: Request) -> Result:
        network, result, labels = self.network, Result(), None
        if request.glosses is not None:
            labels = _encode_sentence(self, request.glosses, len(recording))
        elif network.predict:
            if request.n_best:
                raise InputError('this model predicts in a way of its own. Leave out --n-best.')
            [whole] = self.blocks(recording)
            labels = self.vocabulary.encode(network.predict(whole))
        everything = [(0, len(recording))]
        spans = self._signing_spans(recording) if labels is None else everything
        log_probs: Iterable[np.ndarray] = self._read(recording, spans, request.progress)
        if request.keep_features:
            logits = self._keep_features(result, recording)
            if spans == everything:
                log_probs = map(log_probabilities, logits)
        search = PieceSearch(network.decoder, n_best=request.n_best)
        result.timed_glosses = self.time_spikes(find_spikes(search, log_probs, labels), recording)
        if request.n_best:
            result.n_best = ScoredSentence.spell(search.n_best, self.vocabulary)
        return result

    def _keep_features(self, result: Result, recording: Recording) -> list[np.ndarray]:
        """Add the features of every frame, rests included. Returns the logits, in stretches."""
        features = list(stream_features(self.network, self.blocks(recording), len(recording)))
        logits = list(stream_logits(self.network, features))
        margin, stride = self.network.step_map.margin, self.network.step_map.stride
        if self.network.layers:
            real = join_frames(*features)[margin : margin + len(recording)]
            result.frame_features = as_array(real)
        result.frame_times = recording.times[:-1]
        result.logits = np.concatenate(logits)
        result.step_times = recording.times[:-1:stride]
        result.vocabulary = self.spec.glosses
        return logits


class ContinuousEnsemble(Recognizer):
    """Each of its ``members`` reads a recording at its own rate, and their sentences are pooled."""

    reads_sentences = True

    def __init__(
        self,
        members: Sequence[ContinuousRecognizer],
        weights: Sequence[float],
        view_errors: Mapping[str, float],
    ) -> None:
        self.members, self.weights = members, weights
        self.spec = replace(members[0].spec, view_errors=view_errors)
        # An input with no rate of its own must last equally long for every member.
        self.corpus_fps = next((member.corpus_fps for member in members if member.corpus_fps), None)
        for member in members:
            member.corpus_fps = self.corpus_fps
        openers = {o.stream.name: o for member in members for o in member.openers}
        self.openers = sorted(openers.values(), key=lambda o: MEDIA_COLUMNS.index(o.modality))

    def forget_framing(self) -> None:
        for member in self.members:
            member.forget_framing()

    def check_live(self) -> None:
        raise InputError('An ensemble of continuous models reads files. Run one member live.')

    def predict(self, recording: Recording, request: Request) -> Result:
        return self._run(recording.clip, {}, request)[0]

    def _run(
        self, source: Source, cells: dict[str, Any], request: Request
    ) -> tuple[Result, Recording]:
        cameras = [self._readers(camera, cells) for camera in (source, *request.other_cameras)]
        readers = weigh_readers(cameras, self.spec)
        return predict_together(readers, request), readers[0].recording

    def _readers(self, source: Source, cells: dict[str, Any]) -> list[Reader]:
        """Finding keypoints costs more than reading them, so members that can share them do."""
        opened: dict[str, Recording] = {}
        readers = []
        for member, weight in zip(self.members, self.weights, strict=True):
            if (way := _way_of_opening(member)) not in opened:
                opened[way] = member.open(source, **cells)
            readers.append(Reader(member, opened[way], weight))
        return readers


def _way_of_opening(member: ContinuousRecognizer) -> str:
    streams = [(o.stream.name, o.stream.settings, o.frame_multiple) for o in member.openers]
    return repr((streams, member.spec.fps, member.spec.layout, member.spec.framing))


def find_spikes(
    search: PieceSearch, log_probs: Iterable[np.ndarray], labels: list[int] | None
) -> list[Spike]:
    """Decode stretches of S×C log-probabilities, or align the ``labels`` to them."""
    if labels is None:
        return list(decode_stream(log_probs, search))
    # To save memory on a long video, keep only the scores of the blank and of these labels.
    classes, columns = np.unique([BLANK, *labels], return_inverse=True)
    scores = np.concatenate([stretch[:, classes] for stretch in log_probs])
    spikes = force_align(scores, columns[1:].tolist())
    return [spike._replace(label=label) for spike, label in zip(spikes, labels, strict=True)]


def _encode_sentence(model: ContinuousRecognizer, sentence: Sentence, frames: int) -> list[int]:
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


def _with_progress(blocks: Iterable[Frames], progress: Progress, done: int) -> Iterator[Frames]:
    for block in blocks:
        yield block
        done += count_frames(block)
        progress.show(done)


def log_probabilities(logits: np.ndarray) -> np.ndarray:
    """The log-softmax of S×C logits, which must be finite."""
    if not np.isfinite(logits).all():
        raise InputError('the model gives non-finite logits. Check its weights and its input.')
    return log_softmax(logits)
