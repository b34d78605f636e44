"""One result from several continuous models, from several cameras, or from both.

Each reader's probabilities are held in memory for the whole recording.
"""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from mmslr.decoding.pooling import Opinion, camera_weights, pool_recordings
from mmslr.media import FrameSource
from mmslr.media.footage import Footage
from mmslr.pose.framing import find_view
from mmslr.recognition.recognizer import Recording, Request, Result
from mmslr.recognition.streams import video_footage
from mmslr.safety import InputError
from mmslr.structures import Clip, DataSpec
from mmslr.structures.clips import angles_of
from mmslr.structures.glosses import ScoredSentence, TimedGloss

# Cameras that were started together may still be stopped a moment apart.
_SPARE_SECONDS, _SPARE_FRAMES = 1.0, 25


class Reader(NamedTuple):
    """A ``ContinuousRecognizer``, and one camera's recording, opened for that model."""

    model: Any
    recording: Recording
    weight: float = 1.0


def weigh_cameras(
    clips: Sequence[Clip], spec: DataSpec, frames: Sequence[FrameSource | None] = ()
) -> list[float]:
    """The weight of each camera of an utterance. ``frames`` stand in for the clips' videos.

    Bare files all count as ``Front``, so a view is believed only if no other camera has it.
    """
    if not spec.view_errors:
        return [1.0] * len(clips)
    named, views = [clip.view for clip in clips], []
    for clip, pictures in zip_longest(clips, frames):
        is_understood = clip.view in spec.view_errors or angles_of(clip.view)
        if is_understood and named.count(clip.view) == 1:
            views.append(clip.view)
        else:
            views.append(_fitted_view(clip, pictures))
    return camera_weights(views, spec.view_errors)


def _fitted_view(clip: Clip, pictures: FrameSource | None) -> str:
    """The name of the camera's angle, which is empty if no picture shows a body."""
    if clip.video:
        view = find_view(video_footage(clip))
    else:
        view = find_view(Footage.of(clip, pictures)) if pictures else None
    return view.name if view else ''


def weigh_readers(cameras: Sequence[Sequence[Reader]], spec: DataSpec) -> list[Reader]:
    """All the readers of each camera, with its weight multiplied into their own."""
    if len(cameras) == 1:
        return list(cameras[0])
    recordings = [readers[0].recording for readers in cameras]
    frames: list[Any] = [recording.opened.get('video') for recording in recordings]
    weights = weigh_cameras([recording.clip for recording in recordings], spec, frames)
    return [
        reader._replace(weight=reader.weight * weight)
        for readers, weight in zip(cameras, weights, strict=True)
        for reader in readers
    ]


def predict_together(readers: Sequence[Reader], request: Request) -> Result:
    """A gloss's times and confidence are the readers' weighted means, on the first one's clock."""
    if request.keep_features:
        raise InputError('An .npz holds the features of one model and one camera. Ask each alone.')
    _check_lengths([reader.recording for reader in readers])
    result = Result()
    if request.glosses is None:
        timings = _search(readers, request, result)
    else:
        timings = [model.predict(seen, request).timed_glosses for model, seen, _ in readers]
    weights = [reader.weight for reader in readers]
    mean_start = np.average([reader.recording.start for reader in readers], weights=weights)
    shift = np.array([1, 1, 0]) * (readers[0].recording.start - mean_start)
    glosses = []
    for same in zip(*timings, strict=True):
        figures = np.average([gloss[1:] for gloss in same], axis=0, weights=weights) + shift
        glosses.append(TimedGloss(same[0].gloss, *np.maximum(figures, 0).tolist()).rounded())
    result.timed_glosses = tuple(glosses)
    return result


def _search(
    readers: Sequence[Reader], request: Request, result: Result
) -> list[Sequence[TimedGloss]]:
    """The pooled sentence as each reader times it. ``result`` gains the n-best list."""
    opinions, step_times = [], []
    for model, recording, weight in readers:
        log_probs = model.posteriors(recording, request.progress)
        opinions.append(Opinion(log_probs, model.network.decoder, model.vocabulary, weight))
        frames = np.arange(len(log_probs)) * model.network.step_map.stride
        step_times.append(recording.seconds(frames) - recording.start)
    hypotheses, spikes = pool_recordings(opinions, step_times, request.n_best or 1)
    if request.n_best:
        result.n_best = ScoredSentence.spell(hypotheses, opinions[0].vocabulary)
    return [
        reader.model.time_spikes(found, reader.recording)
        for reader, found in zip(readers, spikes, strict=True)
    ]


def _check_lengths(recordings: Sequence[Recording]) -> None:
    lengths = {r.times[-1] - r.start: r for r in recordings}
    least, most = min(lengths), max(lengths)
    unit, spare = ('s', _SPARE_SECONDS) if recordings[0].in_seconds else ('frames', _SPARE_FRAMES)
    if most - least > spare:
        raise InputError(
            f'{lengths[most].clip.id} lasts {most:.1f} {unit}, and {lengths[least].clip.id} '
            f'{least:.1f}. Cameras must show the same span: cut them with --end, or with the start '
            'and end columns of a manifest.'
        )
