"""Reading continuous signing as it comes."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from mmslr.datasets.transforms.keypoints import NobodyFound
from mmslr.decoding.alignment import Spike, widen
from mmslr.decoding.passages import PieceSearch
from mmslr.decoding.settling import Settler
from mmslr.inference.continuous import find_spikes, log_probabilities
from mmslr.inference.live.features import GrowingLayer
from mmslr.inference.live.recent import RecentFrames
from mmslr.inference.streaming import stream_features, stream_logits
from mmslr.structures import Clip
from mmslr.structures.data_sample import Frames, join_frames, take_frames
from mmslr.structures.timed_gloss import TimedGloss

Reading = tuple[list[TimedGloss], list[TimedGloss]]

# In seconds. The sequence model reads this much, and a gloss waits at least so long to be settled.
WINDOW, WAIT = 8.0, 0.4
# Keypoints are normalised over the first of these, and the fit still mends those within the second.
_KEYPOINT_CONTEXT, _KEYPOINT_DOUBT = 3.0, 0.5


class SentenceReader:
    """Decodes a window of frame features that ends now. Each frame's features are made once."""

    def __init__(self, model: Any, recent: RecentFrames) -> None:
        self._model, self._recent = model, recent
        network, rate = model.network, recent.rate
        has_points = 'pose' in model.columns
        self._context = round(_KEYPOINT_CONTEXT * rate) if has_points else 0
        self._doubt = round(_KEYPOINT_DOUBT * rate) if has_points else 0
        # What cannot be chunked gets the whole window each time.
        self._grows = not network.whole and all(layer.reach is not None for layer in network.layers)
        self._rest = replace(network, layers=[], edge_copies='features') if self._grows else network
        self._begin(recent.ticks[0])

    def _begin(self, tick: int) -> None:
        network, step_map = self._model.network, self._model.network.step_map
        layers = network.layers if self._grows else []
        self._layers = [GrowingLayer(layer.function, layer.reach) for layer in layers]
        wait = max(WAIT * self._recent.rate, step_map.margin) / step_map.stride
        self._settler = Settler(wait, drift=math.ceil(wait))
        # Steps count from `_origin`. The pipeline goes on at `_next`.
        self._origin = self._next = tick
        self._settled_until = tick / self._recent.rate
        # The features and their ticks, of which so many are final.
        self._features: Frames | None = None
        self._ticks, self._final = np.zeros(0, int), 0

    def read(self, over: bool) -> Reading:
        """The glosses that are newly settled, and the guess at those after them."""
        stop = self._recent.ticks[-1] + 1
        try:
            self._extend(stop)
        except NobodyFound:
            reading = self._decode(self._ticks[-1] + 1, over=True) if len(self._ticks) else ([], [])
            self._begin(stop)
        else:
            reading = self._decode(stop, over)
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
        facts = {'clip': Clip('live'), 'fps': recent.rate, 'model_layout': model.spec.layout}
        every_tick = {'opened': recent.open(ticks), 'positions': np.arange(len(ticks))}
        inputs = model.pipeline({**facts, **every_tick})['inputs']
        frames = take_frames(inputs, slice(-len(new), None))
        self._ticks = np.concatenate([self._ticks[self._ticks < self._next], new])
        self._next = max(stop - self._doubt, self._next)
        final = int((new < self._next).sum())
        for layer in self._layers:
            frames, final = layer(frames, final)
        if self._features is not None:
            frames = join_frames(take_frames(self._features, slice(self._final)), frames)
        self._features, self._final = frames, self._final + final

    def _decode(self, stop: int, over: bool) -> Reading:
        if self._features is None:
            return [], []
        step_map, rate = self._model.network.step_map, self._recent.rate
        frames = stop - self._origin
        first_step = max(math.floor((frames - WINDOW * rate) / step_map.stride), 0)
        first = self._origin + first_step * step_map.stride
        old = min(max(int(np.searchsorted(self._ticks, first)) - 1, 0), self._final)
        self._features = take_frames(self._features, slice(old, None))
        self._ticks, self._final = self._ticks[old:], self._final - old

        # A frame's features also stand for those that were skipped after it.
        rows = np.maximum(np.searchsorted(self._ticks, np.arange(first, stop), 'right') - 1, 0)
        window = take_frames(self._features, rows)
        search = PieceSearch(self._rest.decoder, begins=first_step == 0, ends=over)
        spikes = [spike.moved(first_step) for spike in self._spikes(window, len(rows), search)]
        settled, guess = self._settler.update(spikes, frames / step_map.stride, over)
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
        spans = np.maximum(spans / self._recent.rate, self._settled_until).tolist()
        names = self._model.vocabulary.decode(spike.label for spike in spikes)
        return [
            TimedGloss(name, start, end, spike.confidence)
            for name, (start, end), spike in zip(names, spans, spikes, strict=True)
        ]
