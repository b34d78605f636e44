"""One result from several continuous models, from several cameras, or from both."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mmslr.decoding.pooling import Opinion, pool_recordings
from mmslr.recognition.recognizer import Recording, Request, Result
from mmslr.safety import InputError
from mmslr.structures.glosses import ScoredSentence, TimedGloss

# Cameras that were started together may still be stopped a moment apart.
_SPARE_SECONDS, _SPARE_FRAMES = 1.0, 25


class Reader(NamedTuple):
    """A ``ContinuousRecognizer``, and one camera's recording, opened for that model."""

    model: Any
    recording: Recording
    weight: float = 1.0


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
