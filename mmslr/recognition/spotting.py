"""Every occurrence of an isolated model's signs, in a long recording or a live stream."""

import copy
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mmslr.decoding.spotting import LONGEST, NO_MATCHES, Matches, Span, SpanDecoder, SpanFilter
from mmslr.recognition.pipeline import Inputs
from mmslr.recognition.recognizer import Recording, Request, Result
from mmslr.recognition.steps.landmarks import has_raised_hand
from mmslr.safety import InputError
from mmslr.safety.errors import NobodyFound
from mmslr.safety.workers import check_stop, report_position
from mmslr.structures import Clip, Timeline
from mmslr.structures.frames import as_array
from mmslr.structures.glosses import TimedGloss
from mmslr.structures.sign_landmarks import JOINTS, RATE

# A video's keypoints are found this many seconds at a time, which bounds the memory.
STRETCH = 60.0
_ROUNDING = 2e-3  # seconds by which a time may miss its frame

# From a first frame and a stop to what the model's pipeline makes of them, or None for nobody.
_InputsOf = Callable[[int, int], Inputs | None]
# A frame's tags, as log-probabilities, and the spans that end with it.
_Evidence = Iterator[tuple[np.ndarray, Matches]]


def spot_signs(
    model: Any,
    clip: Clip,
    timeline: Timeline,
    open_span: Callable[[float | None, float], Recording],
    request: Request,
) -> tuple[Result, Recording]:
    """The signs in order, and the last stretch that was opened. ``model`` is calibrated.

    ``timeline`` is that of the whole recording, in seconds.
    """
    start, end = timeline.span(clip.start, clip.end)
    spotter, found = Spotter(model, start, request.sensitivity), []
    # Refuses a length that is past the limits, before any work.
    timeline.select(start, end, spotter.rate)
    stops = [*np.arange(start + STRETCH, end - _ROUNDING, STRETCH).tolist(), end]
    # Where frames were dropped, a stretch reaches to the next one that there is.
    following = np.searchsorted(timeline.times, stops).clip(max=len(timeline) - 1)
    reaches = np.maximum(stops, timeline.times[following] + 2 * _ROUNDING).tolist()
    if request.progress and len(stops) > 1:
        starts = [clip.start, *map(spotter.needed_after, stops[:-1])]
        spans = [replace(clip, start=a, end=b) for a, b in zip(starts, reaches, strict=True)]
        for opener in model.openers:
            opener.stream.expect_own_files(model.spec.layout)
            opener.stream.prepare_spans(spans)
    recording, opened_until = None, start
    for stop, reach in zip(stops, reaches, strict=True):
        check_stop()
        # Keypoints are found for one stretch at a time, and so is a picture model's window.
        if recording is None or opened_until < stop or model.spec.framing:
            recording = open_span(spotter.needed_from if recording else clip.start, reach)
            opened_until = min(media.timeline.duration for media in recording.opened.values())
        now = min(stop, recording.media.timeline.duration)
        found += spotter.read(recording.clip, recording.opened, now, over=stop == end)[0]
    if not (request.spot or spotter.has_seen_anyone):
        raise NobodyFound('nobody was found in this recording. Give it a box, or leave it out.')
    assert recording
    result = Result(tuple(sign.rounded() for sign in found))
    if not (found or spotter.has_seen_signing):
        result.reason = no_signing(model) if spotter.has_seen_anyone else 'nobody was found'
    return result, recording


def no_signing(model: Any) -> str:
    """The ``reason`` of a result, for a recording that is all rest."""
    return 'no raised hand was seen' if 'pose' in model.columns else 'nothing in the picture moves'


class Spotter:
    """Gives a recording to a ``SpanDecoder`` as it comes. It holds no frames.

    Args:
        model: A calibrated ``IsolatedRecognizer``.
        start: When the recording starts, in seconds.
        sensitivity: The highest chance of "none of these" at which a span gets its gloss.
        live: A model that reads whole clips judges only the newest, so as not to fall behind.
    """

    def __init__(self, model: Any, start: float, sensitivity: float, live: bool = False) -> None:
        self._model, self._start = model, start
        self._matcher = _ByFrames(model) if model.network.frames else _ByWindows(model, live)
        self.rate = self._matcher.rate
        self.has_seen_anyone = self.has_seen_signing = False
        self._decoder, self._next = SpanDecoder(), 0
        self._filter = SpanFilter(sensitivity, self._matcher.support, self._matcher.repeat_gap)

    @property
    def needed_from(self) -> float:
        """Frames before this time may be dropped."""
        return self._seconds(max(self._next - self._matcher.context, 0))

    def needed_after(self, now: float) -> float:
        """What ``needed_from`` will be, once it has read until ``now``."""
        judged = self._frames_until(now) - self._matcher.lag
        return self._seconds(max(judged - self._matcher.context, 0))

    def read(
        self, clip: Clip, opened: Mapping[str, Any], now: float, over: bool, origin: float = 0.0
    ) -> tuple[list[TimedGloss], list[TimedGloss]]:
        """The signs that are newly settled by ``now``, and the guess at those after them.

        The ``opened`` streams reach from ``needed_from`` to ``now``. Their own clock starts at
        ``origin``.
        """

        def inputs(first: int, stop: int) -> Inputs | None:
            start, end = max(self._seconds(first) - origin, 0), self._seconds(stop) - origin
            try:
                span = replace(clip, start=start, end=end)
                found = self._model.pipeline(span, opened)
            except NobodyFound:
                return None
            self.has_seen_anyone = True
            self.has_seen_signing |= found.shows_signing
            report_position(self._seconds(stop))
            return found

        if over:
            frames = max(math.ceil((now - self._start - _ROUNDING) * self.rate), 1)
        else:
            frames = self._frames_until(now)
        final = []
        for tags, matches in self._matcher.read(inputs, self._next, frames, over):
            final += self._decoder.add(tags, matches)
            self._next += 1
        guess = self._decoder.guess()
        if over:
            final, guess = final + guess, []
        settled = self._filter.add(final)
        tentative = copy.deepcopy(self._filter).add(guess)
        return self._glosses(settled, now), self._glosses(tentative, now)

    def _glosses(self, spans: list[Span], now: float) -> list[TimedGloss]:
        glosses = []
        for span in spans:
            gloss = self._model.spec.glosses[span.label]
            start, end = self._seconds(span.first), min(self._seconds(span.stop), now)
            glosses.append(TimedGloss(gloss, start, end, span.confidence))
        return glosses

    def _frames_until(self, now: float) -> int:
        return math.floor((now - self._start + _ROUNDING) * self.rate)

    def _seconds(self, frame: int) -> float:
        return self._start + frame / self.rate


class _ByFrames:
    """For a network that gives each frame a vector and its tags. Every span is tried."""

    # A span's vector also takes in the next frame, which still sees the sign's end.
    _AFTER = 1
    _SHORTEST = 3
    # A hand may be lost for this many frames within a sign. After that, the signer is at rest.
    _LOST_FRAMES = 3
    _REST_TAGS = np.log([0.8, 0.02, 0.18])
    # A hold that outlasts the longest span is still one sign.
    repeat_gap = 0
    support = 1.5
    # The best of many spans matches better by chance than one whole clip does.
    _LOG_ODDS_PENALTY = 0.9

    def __init__(self, model: Any) -> None:
        self._model, self._network = model, model.network.frames
        self.rate = self._network.rate
        self.context = self._network.reach + LONGEST
        self.lag = self._network.ahead + self._AFTER

    def read(self, inputs: _InputsOf, done: int, frames: int, over: bool) -> _Evidence:
        ready = frames if over else frames - self.lag
        if ready <= done:
            return
        first = max(done - self.context, 0)
        landmarks = self._landmarks(inputs(first, frames), frames - first)
        vectors, tags = self._network.read(landmarks)
        sums = np.pad(vectors.cumsum(axis=0, dtype=float), ((1, 0), (0, 0)))
        raised = np.pad(has_raised_hand(landmarks).cumsum(), (1, 0))
        for stop in range(done - first + 1, ready - first + 1):
            lengths = np.arange(self._SHORTEST, min(stop, LONGEST) + 1)
            lengths = lengths[raised[stop] > raised[stop - lengths]]
            matches = NO_MATCHES
            if len(lengths):
                starts, end = stop - lengths, min(stop + self._AFTER, len(vectors))
                means = (sums[end] - sums[starts]) / (end - starts)[:, None]
                logits = self._network.classify(means.astype(np.float32))
                matches = _match(self._model, lengths, logits, self._LOG_ODDS_PENALTY)
            is_at_rest = raised[stop] == raised[max(stop - 1 - self._LOST_FRAMES, 0)]
            yield self._REST_TAGS if is_at_rest else tags[stop - 1], matches

    @staticmethod
    def _landmarks(inputs: Inputs | None, frames: int) -> np.ndarray:
        if inputs is None:
            return np.zeros((frames, len(JOINTS), 4), np.float32)
        if len(inputs.frames) < frames:
            raise InputError('To spot signs, the test pipeline must keep every frame.')
        return as_array(inputs.frames)[:frames]


class _ByWindows:
    """For a model that reads only whole clips. It has no tags, and a few spans are tried."""

    # From a sign within a sentence to one that is shown slowly, with the hands' rise and fall.
    # Shorter windows find signs in the transitions of any signing.
    _LENGTHS = (9, 12, 18, 24)
    _HOP = 2
    # With these constant tags, starting a span pays only if the span matches a sign.
    _TAGS = np.log([0.42, 0.16, 0.42])
    # A calibration expects half of all clips to be known signs. Far fewer windows are.
    _LOG_ODDS_PENALTY = 1.5
    # The halves of a sign with a repeated movement each look like the whole.
    repeat_gap = 12
    # With no tags, unknown signs leave no spans, so neighbours would only ever vote in favour.
    support = 0.0
    rate, context, lag = RATE, max(_LENGTHS), 0

    def __init__(self, model: Any, live: bool) -> None:
        self._model, self._live = model, live

    def read(self, inputs: _InputsOf, done: int, frames: int, over: bool) -> _Evidence:
        for stop in range(done + 1, frames + 1):
            is_last = stop == frames
            is_due = is_last if self._live else stop % self._HOP == 0 or (is_last and over)
            lengths = [length for length in self._LENGTHS if length <= stop]
            if is_last and over and not lengths:
                lengths = [stop]
            yield self._TAGS, self._match_windows(inputs, stop, lengths) if is_due else NO_MATCHES

    def _match_windows(self, inputs: _InputsOf, stop: int, lengths: list[int]) -> Matches:
        windows = {}
        for length in lengths:
            window = inputs(stop - length, stop)
            if window and window.shows_signing:
                windows[length] = window.frames
        if not windows:
            return NO_MATCHES
        logits = self._model.network.logits(list(windows.values()))
        return _match(self._model, np.array(list(windows)), logits, self._LOG_ODDS_PENALTY)


def _match(model: Any, lengths: np.ndarray, logits: np.ndarray, penalty: float) -> Matches:
    logits = logits.astype(np.float64)
    scores, _ = model.calibration.probabilities(logits)
    log_odds = -model.calibration.log_odds_of_none(logits) - penalty
    return Matches(lengths, scores.argmax(axis=1), log_odds, scores.max(axis=1))
