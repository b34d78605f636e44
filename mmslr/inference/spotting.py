"""Every occurrence of an isolated model's signs in a long recording."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mmslr.datasets.transforms.keypoints import NobodyFound
from mmslr.decoding.probabilities import expit
from mmslr.decoding.spotting import Span, Spotter
from mmslr.inference.recording import Recording
from mmslr.structures import Clip
from mmslr.structures.timed_gloss import TimedGloss

# A video's keypoints are found this many seconds at a time, which bounds the memory.
STRETCH = 60.0
# A calibration takes a clip for a known sign half of the time. Of the many windows, few are one.
_LOG_ODDS_OF_NONE = 1.5
_ROUNDING = 2e-3


def spot_signs(
    model: Any, clip: Clip, open_span: Callable[[float | None, float], Recording]
) -> tuple[list[TimedGloss], Recording]:
    """The signs in order, and the last stretch of the recording. ``model`` is calibrated."""
    last = math.inf if clip.end is None else clip.end
    wanted = min((clip.start or 0) + STRETCH, last)
    recording = open_span(clip.start, wanted)
    spotter = Spotter(
        lambda spans: judge_spans(model, recording.clip, recording.opened, spans), recording.start
    )
    found = []
    # A stretch that is shorter than was asked for is the recording's last.
    while wanted < last and recording.times[-1] > wanted - _ROUNDING:
        found += spotter.advance(wanted)
        wanted = min(wanted + STRETCH, last)
        recording = open_span(spotter.needed_from, wanted)
    found += spotter.finish(float(recording.times[-1]))
    return [sign.rounded() for sign in found], recording


def judge_spans(
    model: Any, clip: Clip, opened: Mapping[str, Any], spans: Sequence[Span]
) -> Iterator[TimedGloss]:
    """The sign in each span of a clip's ``opened`` streams that holds one."""
    windows = {}
    for start, end in spans:
        window = replace(clip, start=start, end=end)
        with suppress(NobodyFound):
            windows[start, end] = model.inputs({'clip': window, 'opened': opened})
    if not windows:
        return
    logits = model.logits(list(windows.values())).astype(np.float64)
    scores, _ = model.calibration.probabilities(logits)
    known = expit(-model.calibration.log_odds_of_none(logits) - _LOG_ODDS_OF_NONE)
    for span, row, chance in zip(windows, scores, known, strict=True):
        if chance > 0.5:
            yield TimedGloss(model.spec.glosses[row.argmax()], *span, float(chance * row.max()))
