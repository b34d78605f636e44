"""Adding a gloss n-gram to a trained continuous model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import mmslr.plugin  # noqa: F401
from mmslr.checkpoints import Checkpoint, read_checkpoint, restore_model, write_checkpoint
from mmslr.decoding.language_model import (
    LanguageModelOptions,
    count_ngram,
    read_sentences,
    sentences_of,
)
from mmslr.engine.dev_split import split_to_score
from mmslr.engine.language_models import (
    Trial,
    check_labelled,
    fit_language_model,
    forget_fitted,
    run_trial,
    takes_language_model,
    with_language_model,
)
from mmslr.engine.recipes import build_dataset
from mmslr.engine.torch_backend import find_device
from mmslr.engine.wrapped_datasets import manifest_configs
from mmslr.models.recognizers.cslr import is_continuous
from mmslr.models.recognizers.members import is_ensemble
from mmslr.safety import InputError, check_outputs, replacing
from mmslr.structures import Vocabulary, read_manifest
from mmslr.structures.held_out import marked, with_dev
from mmslr.structures.manifest import files_of


def add_language_model(
    checkpoint: str | Path,
    out: str | Path,
    data: str | Path | None = None,
    *,
    text: str | Path | None = None,
    order: int = 3,
    weight: float | None = None,
    bonus: float | None = None,
    split: str = 'dev',
    encoding: str | None = None,
    fps: float | None = None,
    device: str | None = None,
) -> dict[str, float]:
    """Write a copy of a checkpoint with a new language model, in place of any that it has.

    Args:
        data: A manifest. Its training split is counted, and ``split`` tunes.
        text: A file with one sentence a line, to count instead.
        weight, bonus: Each that is ``None`` is tuned. With no ``data``, the bonus is then 0.
        encoding: The encoding of the manifest and of the text, if it is not UTF-8.
        fps: The rate of frame folders and arrays that have none in the manifest.

    Returns:
        Its ``order``, ``weight`` and ``bonus``. With ``data``, also the split's ``perplexity``,
        ``wer`` and ``wer_without``.
    """
    options = LanguageModelOptions(order, weight=weight, bonus=bonus)
    if data is None and (text is None or weight is None):
        raise InputError('Pass --data MANIFEST to count and tune, or both --text and --weight.')
    manifest = None if data is None else read_manifest(data, encoding, fps)
    check_outputs([out], [checkpoint, data, text, *files_of(manifest.clips if manifest else ())])
    stored = _read_continuous(checkpoint)
    held_out: list[str] = []
    if manifest:
        split, held_out = split_to_score(manifest, split, True, stored.config)
        manifest = with_dev(manifest, marked(manifest.clips, held_out))
    if manifest and text is None:
        sentences = sentences_of(manifest.split('train'))
    else:
        sentences = read_sentences(str(text), encoding)
    ngram = count_ngram(sentences, Vocabulary(stored.spec.glosses), order, text or data)
    trial = None
    if data is not None:
        trial = _try_split(stored, data, split, encoding, fps, device, held_out)
    model, figures = fit_language_model(ngram, options, trial)
    with replacing(out):
        write_checkpoint(out, replace(with_language_model(stored, model), training_state={}))
    return figures


def _read_continuous(path: str | Path) -> Checkpoint:
    if Path(path).suffix.lower() == '.onnx':
        raise InputError(f'{path}: name the checkpoint that it came from, and export that again.')
    checkpoint = read_checkpoint(path)
    if is_ensemble(checkpoint.part('model')):
        raise InputError(f'{path}: give its members their language models, and join them again.')
    if not is_continuous(checkpoint.part('model')):
        raise InputError(f'{path}: only a model that reads sentences takes a language model.')
    if not takes_language_model(checkpoint.config['model']):
        raise InputError(f'{path}: only a BeamSearchDecoder takes a language model.')
    forget_fitted(checkpoint.config['model'])
    return checkpoint


def _try_split(
    checkpoint: Checkpoint,
    data: str | Path,
    split: str,
    encoding: str | None,
    fps: float | None,
    device: str | None,
    held_out: Sequence[str],
) -> Trial:
    """Run a checkpoint on a split, and keep the log-probabilities that its decoder would get."""
    stored = manifest_configs(checkpoint.part('test_dataloader', 'dataset'))[0]
    config = {key: value for key, value in stored.items() if key not in ('views', 'indices')}
    config |= {'manifest': data, 'split': split, 'encoding': encoding, 'default_fps': fps}
    if held_out:
        config['held_out'] = held_out
    # As in training, the clips that tune it are read as they are.
    dataset = build_dataset(config, replace(checkpoint.spec, framing=None))
    check_labelled(dataset)
    recognizer = restore_model(checkpoint).to(find_device(device))
    return run_trial(recognizer, dataset, checkpoint.config.get('test_evaluator'))
