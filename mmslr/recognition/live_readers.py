"""What a live stream does a few times a second: read its recent frames, and say what is settled."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mmslr.decoding.alignment import PieceSearch, Settler, Spike, widen
from mmslr.media import FrameSource, Keypoints, array_keypoints
from mmslr.recognition.continuous import find_spikes, log_probabilities
from mmslr.recognition.rest import LONG_REST, MARGIN
from mmslr.recognition.spotting import Spotter
from mmslr.recognition.streaming import stream_features, stream_logits
from mmslr.recognition.streams import Media
from mmslr.safety.errors import NobodyFound
from mmslr.structures import Clip, Layout, Timeline
from mmslr.structures.frames import Frames, count_frames, join_frames, take_frames
from mmslr.structures.framing import Box
from mmslr.structures.glosses import TimedGloss

# The glosses that are newly settled, and the guess at those after them.
Reading = tuple[list[TimedGloss], list[TimedGloss]]

# In seconds.
_WINDOW = 8.0  # what the sequence model reads
_WAIT = 0.4  # the least time before a gloss is settled
_KEYPOINT_CONTEXT = 3.0  # keypoints are normalised over this much
_KEYPOINT_DELAY = 0.5  # the fit may still correct the keypoints of frames as new as this


class RecentFrames:
    """The last seconds of a stream, each frame at its tick of the model's clock.

    Attributes:
        ticks: Ascending. One that is missing was skipped.
        pictures, points: H×W×3 and K×C, for each of the ticks, if the model reads them.
        window: The part of the pictures that is framed as the model's corpus was.
    """

    def __init__(self, model: Any, rate: float, layout: str) -> None:
        self._streams = [opener.stream for opener in model.openers]
        self.rate, self._layout = rate, layout
        self.ticks: list[int] = []
        self.pictures: list[np.ndarray] = []
        self.points: list[np.ndarray] = []
        self.window: Box | None = None

    def forget_before(self, tick: int) -> None:
        count = max(bisect_right(self.ticks, tick) - 1, 0)
        for held in (self.ticks, self.pictures, self.points):
            del held[:count]

    def streams_at(self, ticks: np.ndarray) -> dict[str, Media]:
        """Each stream at these ticks, as a recording that starts at 0.

        A tick that was skipped gets the nearest picture, and keypoints between its neighbours'.
        """
        places = np.interp(ticks, self.ticks, np.arange(len(self.ticks)))
        timeline = Timeline.regular(len(ticks), self.rate)
        opened: dict[str, Media] = {}
        for stream in self._streams:
            if stream.column == 'pose':
                points = array_keypoints(np.stack(self.points), self._layout, self.rate)
                seen = stream.receive(points)
                layout: Layout = seen.layout
                opened[stream.name] = Keypoints(seen.read(places, layout)[0], layout, timeline)
            else:
                nearest = [self.pictures[round(place)] for place in places]
                opened[stream.name] = _Pictures(nearest, timeline)
        return opened


class _Pictures(FrameSource):
    def __init__(self, pictures: Sequence[np.ndarray], timeline: Timeline) -> None:
        self._pictures, self.timeline = pictures, timeline

    def decode(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (self._pictures[index] for index in indices)


class GrowingLayer:
    """Runs a layer on a growing stream, recomputing only the ``reach`` frames that it must.

    Its input and its output are some final frames, each given once, and then provisional ones,
    which are given anew each time. A frame is final once all that it sees is.
    """

    def __init__(self, function: Callable[[Frames], Frames], reach: int) -> None:
        self._function, self._reach = function, reach
        # Final inputs: first those that are held only as context, and then those still needed.
        self._held: Frames | None = None
        self._context = 0

    def __call__(self, frames: Frames, final: int) -> tuple[Frames, int]:
        if self._held is not None:
            final += count_frames(self._held)
            frames = join_frames(self._held, frames)
        first, stop = self._context, max(final - self._reach, self._context)
        self._context = min(self._reach, stop)
        self._held = take_frames(frames, slice(stop - self._context, final))
        return take_frames(self._function(frames), slice(first, None)), stop - first


class SentenceReader:
    """Decodes continuous signing, from the newest window of frame features.

    Each frame's features are computed once.
    """

    def __init__(self, model: Any, recent: RecentFrames) -> None:
        self._model, self._recent = model, recent
        network, rate = model.network, recent.rate
        has_points = 'pose' in model.columns
        # One picture before the new ones shows whether anything moves.
        self._context = (
            round(_KEYPOINT_CONTEXT * rate) if has_points else int(model.pipeline.sees_rest)
        )
        self._delay = round(_KEYPOINT_DELAY * rate) if has_points else 0
        # What cannot be chunked gets the whole window each time.
        self._grows = not network.whole and all(layer.reach is not None for layer in network.layers)
        self._rest = replace(network, layers=[], edge_copies='features') if self._grows else network
        self._begin(recent.ticks[0])

    def _begin(self, tick: int) -> None:
        network, step_map = self._model.network, self._model.network.step_map
        layers = network.layers if self._grows else []
        self._layers = [GrowingLayer(layer.function, layer.reach) for layer in layers]
        wait = max(_WAIT * self._recent.rate, step_map.margin) / step_map.stride
        self._settler = Settler(wait, drift=math.ceil(wait))
        # Steps count from `_origin`. The pipeline goes on at `_next`.
        self._origin = self._next = tick
        self._settled_until = tick / self._recent.rate
        # The last tick that showed signing, if any has.
        self._signed_at: int | None = None
        # The features, their ticks, and how many of them are final.
        self._features: Frames | None = None
        self._ticks, self._final = np.zeros(0, int), 0

    def read(self, over: bool) -> Reading:
        stop = self._recent.ticks[-1] + 1
        try:
            self._extend(stop)
        except NobodyFound:
            reading = self._decode(self._ticks[-1] + 1, over=True) if len(self._ticks) else ([], [])
            self._begin(stop)
        else:
            # As in a file, a long rest ends the sentence.
            has_ended = stop - (self._signed_at or self._origin) > LONG_REST * self._recent.rate
            reading = self._decode(stop, over or has_ended)
            if has_ended:
                self._begin(stop)
        self._recent.forget_before(self._next - self._context)
        return reading

    def _extend(self, stop: int) -> None:
        """Bring the features up to the tick ``stop``."""
        model, recent = self._model, self._recent
        ticks = np.arange(max(self._next - self._context, recent.ticks[0]), stop)
        if 'video' in model.columns:
            # A skipped picture must cost nothing, or a slow model would fall ever further behind.
            ticks = np.intersect1d(ticks, recent.ticks)
        new = ticks[ticks >= self._next]
        if not len(new):
            return
        every_tick = np.arange(len(ticks))
        clip = Clip('live', window=recent.window)
        inputs = model.pipeline(clip, recent.streams_at(ticks), positions=every_tick)
        frames = take_frames(inputs.frames, slice(-len(new), None))
        signing = new[inputs.signing_in(len(ticks))[-len(new) :] | (not model.pipeline.sees_rest)]
        self._signed_at = int(signing[-1]) if len(signing) else self._signed_at
        self._ticks = np.concatenate([self._ticks[self._ticks < self._next], new])
        self._next = max(stop - self._delay, self._next)
        final = int((new < self._next).sum())
        for layer in self._layers:
            frames, final = layer(frames, final)
        if self._features is not None:
            frames = join_frames(take_frames(self._features, slice(self._final)), frames)
        self._features, self._final = frames, self._final + final

    def _decode(self, stop: int, over: bool) -> Reading:
        if self._features is None or self._signed_at is None:
            return [], []
        step_map, rate = self._model.network.step_map, self._recent.rate
        # Of a rest, the model reads only what it would read in a file.
        now, stop = stop, min(stop, self._signed_at + 1 + round(MARGIN * rate))
        frames = stop - self._origin
        first_step = max(math.floor((frames - _WINDOW * rate) / step_map.stride), 0)
        first = self._origin + first_step * step_map.stride
        old = min(max(int(np.searchsorted(self._ticks, first)) - 1, 0), self._final)
        self._features = take_frames(self._features, slice(old, None))
        self._ticks, self._final = self._ticks[old:], self._final - old

        # A frame's features also stand for those that were skipped after it.
        rows = np.maximum(np.searchsorted(self._ticks, np.arange(first, stop), 'right') - 1, 0)
        window = take_frames(self._features, rows)
        search = PieceSearch(self._rest.decoder, begins=first_step == 0, ends=over)
        spikes = [spike.moved(first_step) for spike in self._spikes(window, len(rows), search)]
        settled, guess = self._settler.update(spikes, (now - self._origin) / step_map.stride, over)
        glosses = self._timed([*settled, *guess], frames)
        if settled:
            self._settled_until = glosses[len(settled) - 1].end
        return glosses[: len(settled)], glosses[len(settled) :]

    def _spikes(self, window: Frames, frames: int, search: PieceSearch) -> list[Spike]:
        network = self._rest
        labels = self._model.vocabulary.encode(network.predict(window)) if network.predict else None
        logits = stream_logits(network, stream_features(network, [window], frames))
        return find_spikes(search, map(log_probabilities, logits), labels)

    def _timed(self, spikes: list[Spike], frames: int) -> list[TimedGloss]:
        spans = widen(spikes, self._model.network.step_map, frames) + self._origin
        names = self._model.vocabulary.decode(spike.label for spike in spikes)
        rate, end, glosses = self._recent.rate, self._settled_until, []
        for name, (first, stop), spike in zip(names, spans.tolist(), spikes, strict=True):
            # A settled gloss may have taken all of this one's span. It still gets a frame.
            start = max(first / rate, end)
            end = stop / rate if stop / rate > start else start + 1 / rate
            glosses.append(TimedGloss(name, start, end, spike.confidence))
        return glosses


class SignReader:
    """Spots an isolated model's signs in the recent frames, with the ``Spotter`` that files use."""

    def __init__(self, model: Any, recent: RecentFrames, sensitivity: float) -> None:
        self._recent = recent
        self._spotter = Spotter(model, recent.ticks[0] / recent.rate, sensitivity, live=True)

    def read(self, over: bool) -> Reading:
        recent, rate = self._recent, self._recent.rate
        recent.forget_before(math.floor(self._spotter.needed_from * rate))
        first, stop = recent.ticks[0], recent.ticks[-1] + 1
        opened = recent.streams_at(np.arange(first, stop))
        clip = Clip('live', fps=rate, window=recent.window)
        return self._spotter.read(clip, opened, stop / rate, over, first / rate)
