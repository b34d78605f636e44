"""Calibrating an isolated model's confidence and its "none of these", on held-out clips."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mmslr.apis.recognition import load_recognizer
from mmslr.checkpoints import read_checkpoint, write_checkpoint
from mmslr.decoding.calibration import LEAST_KNOWN_CLIPS, META_KEY
from mmslr.engine.calibrating import fit_to_logits, logits_and_classes
from mmslr.engine.dev_split import split_to_score
from mmslr.models.recognizers.members import is_ensemble
from mmslr.recognition.isolated import IsolatedRecognizer
from mmslr.safety import InputError, check_outputs, replacing
from mmslr.structures import Clip, Manifest, read_manifest
from mmslr.structures.held_out import choose_dev, marked
from mmslr.structures.manifest import files_of


def calibrate_model(
    checkpoint: str | Path,
    data: str | Path | Manifest,
    out: str | Path,
    split: str = 'dev',
    device: str | None = None,
) -> dict[str, float]:
    """Write a copy of the checkpoint, calibrated on clips that it was not trained on.

    A row with no gloss, or with one that the model lacks, is an example of "none of these". With
    no dev split, the clips are those that training held out, or else all of them.

    Returns:
        Two percentages of the clips of known signs: those that the model now ``accepted``, and
        those that it ``rejected`` when their own gloss was removed from the vocabulary.
    """
    manifest = data if isinstance(data, Manifest) else read_manifest(data)
    check_outputs([out], [checkpoint, manifest.path, *files_of(manifest.clips)])
    stored = read_checkpoint(checkpoint)
    split, marks = split_to_score(manifest, split, split != 'dev', stored.config)
    clips = marked(manifest.clips, marks) if marks else manifest.split(split)
    model = load_recognizer(stored, device)
    if not isinstance(model, IsolatedRecognizer) or model.network.logits is None:
        raise InputError(f'{checkpoint}: only a single model of isolated signs is calibrated.')
    known = np.flatnonzero([clip.gloss in model.spec.glosses for clip in clips])
    if len(known) < LEAST_KNOWN_CLIPS or len(model.spec.glosses) < 2:
        raise InputError(
            f'{manifest.path}: calibrating needs 2 signs and {LEAST_KNOWN_CLIPS} clips of them, '
            f'and the split "{split}" has {len(known)} such clips. Add some.'
        )
    try:
        logits, classes = logits_and_classes(model, clips)
    except InputError as error:
        raise InputError(f'{manifest.path}, {error}') from error
    calibration = fit_to_logits(logits, classes)
    meta = {**stored.meta, META_KEY: calibration.stored()}
    with replacing(out):
        write_checkpoint(out, replace(stored, meta=meta, training_state={}))

    accepted = calibration.log_odds_of_none(logits[known]) <= 0
    logits[known, classes[known]] = -np.inf
    rejected = calibration.log_odds_of_none(logits[known]) > 0
    return {'accepted': 100 * float(accepted.mean()), 'rejected': 100 * float(rejected.mean())}


def held_out_clips(manifest: Manifest, model: str | Path, isolated: bool) -> list[Clip]:
    """The clips that training held out of a corpus with no dev split.

    An ensemble or an ONNX file does not record them, so the default choice is assumed.
    """
    config = read_checkpoint(model).config if Path(model).suffix == '.pth' else None
    trained_with = None if config is None or is_ensemble(config.get('model')) else config
    _, marks = split_to_score(manifest, 'dev', True, trained_with)
    clips = marked(manifest.clips, marks) if marks else choose_dev(manifest.clips, isolated)
    return clips or manifest.split('dev')
