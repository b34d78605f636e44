"""Enrolled signs: making a recognizer from a few examples of each, and practising against it."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmslr.annotation.corrections import META_KEY as CORRECTIONS
from mmslr.annotation.corrections import Corrections, learn_from, still_standing
from mmslr.apis.recognition import load_recognizer, write_onnx
from mmslr.checkpoints import Checkpoint, shipped_encoder, write_checkpoint
from mmslr.checkpoints.format import read_array_checkpoint
from mmslr.compat.mmaction import load_plugin
from mmslr.corpora.elan_annotated import Annotated, read_annotated
from mmslr.corpora.release import walk
from mmslr.media.elan.documents import read_document
from mmslr.recognition.encoder import Encoder
from mmslr.recognition.gallery import META_KEY as EXAMPLES
from mmslr.recognition.gallery import (
    Example,
    Gallery,
    distinct,
    missing_from,
    read_examples,
    stored_examples,
)
from mmslr.recognition.recognizer import Source
from mmslr.recognition.shipped_graphs import embedder
from mmslr.recognition.signs import EnrolledSigns, Verdict
from mmslr.safety import InputError, replacing
from mmslr.safety.notices import counted, some, tell
from mmslr.safety.outputs import can_write_file, locked, refuse_overwrites
from mmslr.structures import Clip, read_manifest
from mmslr.structures.framing import Box
from mmslr.structures.manifest import files_of
from mmslr.structures.text import normal_text

_CLIPS_TO_NAME = 20


def enroll_signs(
    source: str | Path | Sequence[Clip] | Sequence[str | Path] | None,
    out: str | Path,
    *,
    tiers: Sequence[str] = (),
    box: Box | None = None,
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
    Several programs may change one file at once: each change applies to the file as it is by then.

    Args:
        source: A manifest, of which the training rows count; a folder with a subfolder for each
            sign; some clips; or, with ``tiers``, ELAN files and folders of them.
        out: A ``.pth`` file, or an ``.onnx`` file to share, which keeps no examples to add to.
        tiers: The ELAN tiers of which each annotation is an example. Their boundaries are learned
            too, and a suggestion that was deleted from them counts against its gloss.
        box: Whom those tiers annotate, if several people sign at once and the tiers do not say.
        encoder: An isolated checkpoint in place of the shipped encoder. With ``add``, it also reads
            the earlier examples again, from their keypoints.
        add, remove: Start from the signs in ``out``, less the glosses to ``remove``.
        overwrite: Replace an ``out`` that holds other examples, and keep that as ``NAME.bak``.
        encoding, fps, layout: For a manifest, frame folders and arrays that do not state their own.

    Returns:
        The enrolled signs, as a ``Gallery`` that can report which of them are confused.
    """
    out = Path(out)
    unwanted = set(map(normal_text, [remove] if isinstance(remove, str) else remove))
    keeps_earlier = add or bool(remove)
    if source is None and not (tiers or remove or (add and encoder)):
        raise InputError('Name a manifest or a folder of examples, or signs to --remove.')
    as_onnx = out.suffix.lower() == '.onnx'
    if as_onnx and keeps_earlier:
        raise InputError(
            f'{out}: an ONNX file keeps no examples to add to or remove. Change the .pth file that '
            'has them, and run `mmslr export` on that.'
        )
    files, annotated = _read_annotated(source, tiers, box)
    clips = [] if annotated else _read_clips(source, encoding, fps, layout)
    recordings = [*clips, *(one.recording for one in annotated)]
    refuse_overwrites([out], [encoder, *files, *files_of(recordings)])
    if not can_write_file(out):
        raise InputError(f'Cannot write a file at {out}. Choose another place.')
    starts_anew = overwrite and not keeps_earlier
    if as_onnx and out.exists() and not starts_anew:
        raise InputError(
            f'{out} may hold other examples, and an ONNX file does not tell. Name another --out, '
            'or pass --overwrite.'
        )

    def read_earlier() -> Checkpoint | None:
        return read_signs(out) if keeps_earlier or (out.exists() and not starts_anew) else None

    # The slow work comes before the lock, so that a server can take signs meanwhile.
    earlier = read_earlier()
    if earlier and unwanted:
        _refuse_unknown(read_examples(earlier), unwanted)
    model = load_encoder(encoder or earlier, device)
    if keeps_earlier and Corrections.read(earlier) and earlier and not model.is_encoder_of(earlier):
        raise InputError(
            f'{out} has learned from ELAN files through its own encoder. To change that, enroll '
            'those files again, with --overwrite in place of --add.'
        )
    if annotated:
        model.check_reads_frames()
        known = read_examples(earlier) if earlier and keeps_earlier else []
        new, learned = learn_from(annotated, model, known)
    else:
        new, learned = _read_new(model, clips), Corrections()
    if as_onnx:
        gallery = Gallery(distinct(new), learned.rejected)
        write_onnx(out, model.with_signs(gallery))
        return gallery

    # Through a link, it is the linked file that gains the signs.
    file = out.resolve()
    with locked(file):
        kept: list[Example] = []
        if earlier := read_earlier():
            if not (encoder or model.is_encoder_of(earlier)):
                raise InputError(f'{out} was given another encoder meanwhile. Run this again.')
            if keeps_earlier:
                kept = _without(read_examples(earlier), unwanted)
                if annotated:
                    kept = still_standing(kept, new, learned.rejected)
                learned += Corrections.read(earlier).without(unwanted, new)
            else:
                _refuse_losing(out, read_examples(earlier), new)
        if encoder:
            kept = [model.read_again(example) for example in kept]
        with replacing(file, mark=False) if starts_anew else nullcontext():
            return write_signs(file, model, [*kept, *new], learned)


def check_sign(
    signs: str | Path,
    gloss: str,
    attempt: Source,
    *,
    sensitivity: float = 0.5,
    device: str | None = None,
    **cells: Any,
) -> Verdict:
    """Whether an attempt at a sign matches it, and if not, which feature differs most.

    Args:
        signs: A ``.pth`` file of enrolled signs.
        gloss: The sign that was attempted. Its capitals do not matter.
        attempt: A video or keypoints that show the sign once, as a recognizer takes them.
        sensitivity, cells: As in a call of a recognizer.

    Returns:
        A ``Verdict``: ``matched``; ``differs_most``, which is ``handshape``, ``place`` or
        ``movement``; each feature's ``differences``; and any sign that it was ``recognized_as``.
    """
    return open_signs(read_signs(Path(signs)), device).check(gloss, attempt, sensitivity, **cells)


def write_signs(
    file: Path, encoder: Encoder, examples: Sequence[Example], corrections: Corrections
) -> Gallery:
    """Replace the file. The caller holds its lock, from before it read the earlier examples."""
    examples = distinct(examples)
    gallery = Gallery(examples, corrections.rejected)
    checkpoint = encoder.with_signs(gallery)
    checkpoint.meta[EXAMPLES] = stored_examples(examples)
    if corrections:
        checkpoint.meta[CORRECTIONS] = corrections.stored()
    write_checkpoint(file, checkpoint)
    return gallery


def open_signs(stored: Checkpoint | None, device: str | None = None) -> EnrolledSigns:
    """With no checkpoint, there are no examples yet, and the encoder is the shipped one."""
    examples = read_examples(stored) if stored else []
    model: Any = load_recognizer(stored, device) if stored and examples else None
    return EnrolledSigns(examples, load_encoder(stored, device), model)


def read_signs(path: Path) -> Checkpoint:
    """A file of enrolled signs."""
    if path.suffix.lower() == '.onnx':
        raise InputError(
            f'{path}: an ONNX file keeps no examples. Name the .pth file of the signs.'
        )
    stored = read_array_checkpoint(path)
    if EXAMPLES not in stored.meta:
        raise InputError(
            f'{path} holds a trained model, and no examples. Name another file for the signs. To '
            'use this one as their encoder, name it with --encoder.'
        )
    return stored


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


def _read_annotated(
    source: Any, tiers: Sequence[str], box: Box | None
) -> tuple[list[Path], list[Annotated]]:
    """The files and folders that a source names, and their signers if they are ELAN files."""
    named = [source] if isinstance(source, str | Path) else source or ()
    paths = [Path(path) for path in named if not isinstance(path, Clip)]
    if not (tiers or any(path.suffix.lower() == '.eaf' for path in paths)):
        if box or (paths and not isinstance(source, str | Path)):
            raise InputError('Several sources, and a --box, are for ELAN files. Name their --tier.')
        for folder in filter(Path.is_dir, paths):
            _refuse_annotated_videos(folder)
        return paths, []
    if not paths:
        raise InputError('--tier names tiers of ELAN files. Name those files before it.')
    annotated = read_annotated(paths, [tiers] if isinstance(tiers, str) else tiers)
    if box and len({one.recording.signer for one in annotated}) > 1:
        raise InputError("A --box is one signer's, and these tiers are of several. Narrow --tier.")
    if box:
        annotated = [one._replace(recording=replace(one.recording, box=box)) for one in annotated]
    return paths, annotated


def _refuse_annotated_videos(folder: Path) -> None:
    """A video of which a tier has several glosses would be enrolled as one long sign."""
    for file in (file for file in walk(folder) if file.suffix.lower() == '.eaf'):
        tiers = []
        # A damaged file tells nothing.
        with suppress(InputError):
            tiers = [tier for tier in read_document(file).tiers if tier.holds_glosses]
        if any(len({sign.text for sign in tier.annotations}) > 1 for tier in tiers):
            raise InputError(
                f'{file} annotates its video. To enroll the annotations, name the gloss tiers with '
                '--tier. To enroll each video as one sign, move the ELAN files out. Its tiers are: '
                f'{some((tier.name for tier in tiers), 40)}.'
            )


def _read_clips(source: Any, encoding: str | None, fps: float | None, layout: str) -> list[Clip]:
    if not isinstance(source, str | Path):
        clips = list(source or ())
    else:
        manifest = read_manifest(source, encoding, fps)
        rows = manifest.split('train')
        if others := Counter(clip.split for clip in manifest.clips if clip.split != 'train'):
            tell(
                f'{source}: its {counted(len(rows), "training clip")} are enrolled. The '
                f'{others.total():,} of {" and ".join(others)} are left out, to test on.'
            )
        clips = [replace(clip, layout=clip.layout or layout) for clip in rows]
    if source is not None and not clips:
        raise InputError('There are no examples to enroll. Give some clips.')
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


def _refuse_unknown(examples: list[Example], unwanted: set[str]) -> None:
    if unknown := sorted(unwanted - {example.gloss for example in examples}):
        raise InputError(f'No sign "{unknown[0]}" is enrolled. Check its spelling and capitals.')


def _without(examples: list[Example], unwanted: set[str]) -> list[Example]:
    _refuse_unknown(examples, unwanted)
    return [example for example in examples if example.gloss not in unwanted]


def _refuse_losing(out: Path, earlier: Sequence[Example], new: Sequence[Example]) -> None:
    """The videos of earlier examples may be gone. Names tell nothing: two signers' are the same."""
    if lost := missing_from(new, earlier):
        raise InputError(
            f'{out} holds {counted(len(lost), "other example")}, such as an earlier '
            f'{lost[0].source}. Pass --add to keep them, or --overwrite.'
        )
