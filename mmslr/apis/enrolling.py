"""``enroll_signs``: a recognizer from a few examples of each sign, with no training."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmslr.checkpoints import read_checkpoint, write_checkpoint
from mmslr.decoding.calibration import META_KEY as CALIBRATION
from mmslr.decoding.calibration import Calibration, fit_calibration
from mmslr.inference.enrolling.encoder import Encoder
from mmslr.inference.enrolling.examples import META_KEY as EXAMPLES
from mmslr.inference.enrolling.examples import Example, distinct, read_examples, stored_examples
from mmslr.inference.enrolling.gallery import Gallery
from mmslr.inference.outputs import files_of
from mmslr.safety import InputError, check_outputs, replacing
from mmslr.structures import Clip, read_manifest
from mmslr.structures.text import normal_text

# For cosines, where the examples are too few to say better.
_USUAL, _LEEWAY = Calibration(temperature=0.07, none_logit=0.62), 0.1
_MOST_TO_CALIBRATE_ON = 1000


def enroll_signs(
    source: str | Path | Sequence[Clip] | None,
    out: str | Path,
    *,
    encoder: str | Path | None = None,
    add: bool = False,
    remove: Collection[str] = (),
    overwrite: bool = False,
    encoding: str | None = None,
    fps: float | None = None,
    layout: str = '',
    device: str | None = None,
) -> Gallery:
    """Write an isolated checkpoint that knows each sign by the mean of its examples.

    Args:
        source: A manifest, of which the training rows count; a folder with a subfolder for each
            sign; or some clips.
        encoder: An isolated checkpoint in place of the shipped encoder.
        add, remove: Start from the signs in ``out``, less the glosses to ``remove``.
        overwrite: Replace an ``out`` that holds other examples.
        encoding, fps, layout: For a manifest, frame folders and arrays that do not state their own.

    Returns:
        The signs, which can say how well they are told apart.
    """
    out, changes = Path(out), add or bool(remove)
    if changes and encoder:
        raise InputError(f'The signs in {out} keep their encoder. Leave out --encoder.')
    if source is None and not remove:
        raise InputError('Name a manifest or a folder of examples, or signs to --remove.')
    clips = _read_clips(source, encoding, fps, layout)
    check_outputs([out], [encoder, source if isinstance(source, str | Path) else None])
    check_outputs([out], files_of(clips))
    earlier = read_checkpoint(out) if changes else None
    kept = _without(read_examples(earlier), remove) if earlier else []
    if out.is_file() and not (changes or overwrite):
        _refuse_losing(out, clips)

    model = Encoder(earlier or encoder, device)
    vectors = model.vectors(clips) if clips else ()
    new = [Example(c.gloss, c.source, c.signer, v) for c, v in zip(clips, vectors, strict=True)]
    if not (examples := distinct([*kept, *new])):
        raise InputError(f'That would leave {out} with no sign. Delete the file instead.')
    gallery = Gallery(examples)
    fitted = _calibrate(gallery)
    scale = 1 / fitted.temperature
    checkpoint = model.with_signs(gallery.glosses, gallery.means, scale)
    calibration = Calibration(1.0, scale * fitted.none_logit)
    checkpoint.meta = {EXAMPLES: stored_examples(examples), CALIBRATION: calibration.stored()}
    with replacing(out):
        write_checkpoint(out, checkpoint)
    return gallery


def _read_clips(
    source: str | Path | Sequence[Clip] | None, encoding: str | None, fps: float | None, layout: str
) -> list[Clip]:
    if not isinstance(source, str | Path):
        clips = list(source or ())
    else:
        rows = read_manifest(source, encoding, fps).split('train')
        clips = [replace(clip, layout=clip.layout or layout) for clip in rows]
    if unlabelled := next((clip for clip in clips if not clip.gloss), None):
        raise InputError(f'{unlabelled.where} has no gloss to enroll. Label it, or leave it out.')
    return clips


def _without(examples: list[Example], glosses: Collection[str]) -> list[Example]:
    unwanted = set(map(normal_text, [glosses] if isinstance(glosses, str) else glosses))
    if unknown := sorted(unwanted - {example.gloss for example in examples}):
        raise InputError(f'No sign "{unknown[0]}" is enrolled. Check its spelling and capitals.')
    return [example for example in examples if example.gloss not in unwanted]


def _refuse_losing(out: Path, clips: Sequence[Clip]) -> None:
    """The videos of earlier examples may be gone, and training a model takes long."""
    stored, again = read_checkpoint(out), set(map(_identity, clips))
    if EXAMPLES not in stored.meta:
        raise InputError(f'{out} holds a trained model. Name another --out, or pass --overwrite.')
    if lost := [one for one in read_examples(stored) if _identity(one) not in again]:
        raise InputError(
            f'{out} holds {len(lost)} other examples, such as {lost[0].source}. Pass --add to keep '
            'them, or --overwrite.'
        )


def _identity(example: Clip | Example) -> tuple[str, str]:
    # A stored name may have its accents as the disk had them.
    return example.gloss, normal_text(example.source)


def _calibrate(gallery: Gallery) -> Calibration:
    """On each example as a stranger's, and as a sign that was not enrolled."""
    count = len(gallery.classes)
    rows = np.unique(np.linspace(0, count - 1, _MOST_TO_CALIBRATE_ON).astype(int))
    cosines = gallery.held_out(rows, gallery.own_cosines(by_signer=True))
    return fit_calibration(cosines, gallery.classes[rows], _USUAL, _LEEWAY)
