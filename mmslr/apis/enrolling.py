"""``enroll_signs``: a recognizer from a few examples of each sign, with no training."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from mmslr.apis.recognition import load_recognizer, write_onnx
from mmslr.checkpoints import Checkpoint, shipped_encoder, write_checkpoint
from mmslr.checkpoints.format import read_array_checkpoint
from mmslr.compat.mmaction import load_plugin
from mmslr.recognition.encoder import Encoder
from mmslr.recognition.gallery import META_KEY as EXAMPLES
from mmslr.recognition.gallery import Example, Gallery, distinct, read_examples, stored_examples
from mmslr.recognition.shipped_graphs import embedder
from mmslr.safety import InputError, check_outputs, replacing
from mmslr.safety.notices import counted, some, tell
from mmslr.structures import Clip, read_manifest
from mmslr.structures.manifest import files_of
from mmslr.structures.text import normal_text

_CLIPS_TO_NAME = 20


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
    """Write an isolated checkpoint that knows each sign by its examples.

    An example with no raised hand is refused by name, on standard error, and the others are kept.

    Args:
        source: A manifest, of which the training rows count; a folder with a subfolder for each
            sign; or some clips.
        out: A ``.pth`` file, or an ``.onnx`` file to share, which keeps no examples to add to.
        encoder: An isolated checkpoint in place of the shipped encoder. With ``add``, it also reads
            the earlier examples again, from their keypoints.
        add, remove: Start from the signs in ``out``, less the glosses to ``remove``.
        overwrite: Replace an ``out`` that holds other examples.
        encoding, fps, layout: For a manifest, frame folders and arrays that do not state their own.

    Returns:
        The enrolled signs, as a ``Gallery`` that can report which of them are confused.
    """
    out = Path(out)
    keeps_earlier = add or bool(remove)
    if source is None and not (remove or (add and encoder)):
        raise InputError('Name a manifest or a folder of examples, or signs to --remove.')
    as_onnx = out.suffix.lower() == '.onnx'
    if as_onnx and keeps_earlier:
        raise InputError(
            f'{out}: an ONNX file keeps no examples to add to or remove. Change the .pth file that '
            'has them, and run `mmslr export` on that.'
        )
    clips = _read_clips(source, encoding, fps, layout)
    check_outputs([out], [encoder, source if isinstance(source, str | Path) else None])
    check_outputs([out], files_of(clips))
    earlier = read_array_checkpoint(out) if keeps_earlier else None
    kept = _without(read_examples(earlier), remove) if earlier else []
    if out.is_file() and not (keeps_earlier or overwrite):
        refuse_losing = _refuse_losing_signs if as_onnx else _refuse_losing_examples
        refuse_losing(out, clips)

    model = load_encoder(encoder or earlier, device)
    if encoder:
        kept = [model.read_again(example) for example in kept]
    if not (examples := distinct([*kept, *_read_new(model, clips)])):
        raise InputError(f'That would leave {out} with no sign. Delete the file instead.')
    gallery = Gallery(examples)
    checkpoint = model.with_signs(gallery)
    if as_onnx:
        write_onnx(out, checkpoint)
    else:
        checkpoint.meta[EXAMPLES] = stored_examples(examples)
        with replacing(out):
            write_checkpoint(out, checkpoint)
    return gallery


def load_encoder(
    source: str | Path | Checkpoint | None = None, device: str | None = None
) -> Encoder:
    """An ``ISLRRecognizer``'s checkpoint without its classifier, by default the shipped one."""
    if not isinstance(source, Checkpoint):
        is_shipped = source in (None, 'mmslr://sign_encoder')
        source = read_array_checkpoint(shipped_encoder() if is_shipped else str(source))
    if device in (None, 'cpu') and (network := embedder(source)):
        return Encoder(source, network)
    load_plugin()
    from mmslr.engine.torch_backend import torch_embedder

    return Encoder(source, torch_embedder(source, device))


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


def _read_new(model: Encoder, clips: Sequence[Clip]) -> list[Example]:
    found = model.examples(clips) if clips else []
    examples = [example for example in found if example]
    refused = [clip for clip, example in zip(clips, found, strict=True) if not example]
    if refused:
        names = some((clip.id for clip in refused), _CLIPS_TO_NAME)
        message = (
            f'No raised hand was seen in {counted(len(refused), "example")}, not enrolled: '
            f'{names}. Keep the hands in view, and record again.'
        )
        if not examples:
            raise InputError(message)
        tell(message)
    return examples


def _without(examples: list[Example], glosses: Collection[str]) -> list[Example]:
    unwanted = set(map(normal_text, [glosses] if isinstance(glosses, str) else glosses))
    if unknown := sorted(unwanted - {example.gloss for example in examples}):
        raise InputError(f'No sign "{unknown[0]}" is enrolled. Check its spelling and capitals.')
    return [example for example in examples if example.gloss not in unwanted]


def _refuse_losing_signs(out: Path, clips: Sequence[Clip]) -> None:
    """An ONNX file keeps no examples, so only its glosses can be compared."""
    if lost := sorted(set(load_recognizer(out).spec.glosses) - {clip.gloss for clip in clips}):
        raise InputError(
            f'{out} knows other signs: {some(lost)}. Name another --out, or pass --overwrite.'
        )


def _refuse_losing_examples(out: Path, clips: Sequence[Clip]) -> None:
    """The videos of earlier examples may be gone, and training a model takes long."""
    stored, given = read_array_checkpoint(out), set(map(_identity, clips))
    if EXAMPLES not in stored.meta:
        raise InputError(f'{out} holds a trained model. Name another --out, or pass --overwrite.')
    if lost := [one for one in read_examples(stored) if _identity(one) not in given]:
        raise InputError(
            f'{out} holds {len(lost)} other examples, such as {lost[0].source}. Pass --add to keep '
            'them, or --overwrite.'
        )


def _identity(example: Clip | Example) -> tuple[str, str]:
    # A stored file name may be in another Unicode form, depending on the file system.
    return example.gloss, normal_text(example.source)
