"""Fitting a trained model to its corpus: "none of these", the level of rest, and the framing."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from mmslr.checkpoints import Checkpoint
from mmslr.decoding.calibration import (
    LEAST_KNOWN_CLIPS,
    META_KEY,
    UNKNOWN,
    Calibration,
    fit_calibration,
)
from mmslr.engine.torch_backend import Device, torch_recognizer
from mmslr.recognition.framing import corpus_framing
from mmslr.recognition.isolated import IsolatedRecognizer
from mmslr.recognition.pipeline import Pipeline
from mmslr.recognition.rest import picture_changes
from mmslr.recognition.steps.loading import AddDepthChannel, DecodeSignClip
from mmslr.recognition.streams import PictureStream
from mmslr.safety import InputError
from mmslr.structures import Clip

# Enough to fit two numbers, and to find a corpus's stillest signing. Other ranks wait meanwhile.
_CLIPS_TO_CALIBRATE_ON, _CLIPS_TO_WATCH = 300, 50
# The threshold of rest, as shares of the greatest change in the median clip and in the stillest. A
# real person at rest changes the pictures by 2 to 10 levels, and a signer by 100 or more.
_SHARE_OF_THE_USUAL, _SHARE_OF_THE_STILLEST = 1 / 8, 1 / 2


def logits_and_classes(
    model: IsolatedRecognizer, clips: Sequence[Clip]
) -> tuple[np.ndarray, np.ndarray]:
    """N×C logits, and each clip's class or ``UNKNOWN``."""
    assert model.network.logits
    for opener in model.openers:
        opener.stream.expect_own_files(model.spec.layout)
        opener.stream.prepare(clips)
    rows = []
    for clip in clips:
        try:
            recording = model.open(clip)
            frames = model.pipeline(recording.clip, recording.opened).frames
        except InputError as error:
            raise InputError(f'{clip.where}: {error}') from error
        rows.append(model.network.logits([frames])[0])
    places = {gloss: index for index, gloss in enumerate(model.spec.glosses)}
    return np.stack(rows), np.array([places.get(clip.gloss, UNKNOWN) for clip in clips])


def fit_to_logits(logits: np.ndarray, classes: np.ndarray) -> Calibration:
    best_two = np.sort(logits, axis=1)[:, -2:]
    guess = Calibration(1.0, float(np.median(best_two[np.isfinite(best_two)])))
    return fit_calibration(logits, classes, guess, float(logits[np.isfinite(logits)].std()) + 1e-3)


def with_calibration(
    best: Checkpoint, training: Sequence[Clip], dev: Sequence[Clip], device: Device
) -> Checkpoint:
    """An isolated model, calibrated on some dev clips.

    Where those are too few, training clips help. The model is too sure of their own signs, so they
    stand only for signs that it lacks.
    """
    model: Any = torch_recognizer(best, device)
    if len(best.spec.glosses) < 2 or not hasattr(model.module, 'cls_head'):
        return best
    dev = _some_of(dev, _CLIPS_TO_CALIBRATE_ON)
    learned = _some_of(training, _CLIPS_TO_WATCH) if len(dev) < LEAST_KNOWN_CLIPS else []
    logits, classes = logits_and_classes(model, [*dev, *learned])
    logits[np.arange(len(dev), len(logits)), classes[len(dev) :]] = -np.inf
    return replace(best, meta={**best.meta, META_KEY: fit_to_logits(logits, classes).stored()})


def with_stillness(best: Checkpoint, training: Sequence[Clip]) -> Checkpoint:
    """Set ``still_below`` in the test pipeline. It is 0 for a corpus of held poses."""
    config = copy.deepcopy(best.config)
    steps = Pipeline(best.test_pipeline, best.spec, best.path).transforms
    decoders = [place for place, step in enumerate(steps) if isinstance(step, DecodeSignClip)]
    if len(decoders) != 1 or type(steps[decoders[0]]) is not DecodeSignClip:
        return best
    changes = []
    for clip in _some_of(training, _CLIPS_TO_WATCH):
        results: dict[str, Any] = {
            'clip': clip,
            'fps': best.spec.fps,
            'model_layout': best.spec.layout,
        }
        for step in steps[: decoders[0] + 1]:
            results = step(results)
        changes.append(picture_changes(results['imgs']).max())
    level = min(_SHARE_OF_THE_USUAL * np.median(changes), _SHARE_OF_THE_STILLEST * min(changes))
    decoding = config['test_dataloader']['dataset']['pipeline'][decoders[0]]
    decoding.setdefault('still_below', round(float(level), 1))
    return replace(best, config=config)


def with_framing(best: Checkpoint, training: Sequence[Clip]) -> Checkpoint:
    """Record how the corpus frames its signers, if the model reads its videos' pictures.

    Depth that is joined to the colour would still tell the camera's distance, so it gets none.
    """
    openers = Pipeline(best.test_pipeline, best.spec, best.path).openers
    reads_video = any(type(o.stream) is PictureStream and o.modality == 'video' for o in openers)
    if not reads_video or any(isinstance(opener, AddDepthChannel) for opener in openers):
        return best
    framing = corpus_framing(_from_each_view(training, _CLIPS_TO_WATCH))
    return replace(best, spec=replace(best.spec, framing=framing))


def _from_each_view(clips: Sequence[Clip], count: int) -> list[Clip]:
    """The views take turns, since a signer stands elsewhere in each, and some are rare."""
    by_view = defaultdict(list)
    for clip in _some_of(clips, len(clips)):
        by_view[clip.view].append(clip)
    return [clip for turn in zip_longest(*by_view.values()) for clip in turn if clip][:count]


def _some_of(clips: Sequence[Clip], count: int) -> list[Clip]:
    return [clips[index] for index in np.random.default_rng(0).permutation(len(clips))[:count]]
