"""The held-out dev split of a run: chosen once, kept in its config, and found again in a test.

Only a run that validates on a missing dev split holds one out. Its datasets get the marks
(fingerprints) of those clips as ``held_out``, and so each of its checkpoints has them.
"""

from collections.abc import Mapping
from typing import Any

from mmaction.registry import DATASETS
from mmengine.config import Config

from mmslr.checkpoints import Checkpoint
from mmslr.checkpoints.building import component_class
from mmslr.corpora.checking import training_fault
from mmslr.engine.wrapped_datasets import manifest_configs
from mmslr.safety import InputError
from mmslr.safety.notices import counted, tell
from mmslr.structures import Manifest, read_manifest
from mmslr.structures.held_out import choose_dev, lacks_dev, marked, marks_of
from mmslr.structures.manifest import split_name

VALIDATION_KEYS = ('val_cfg', 'val_dataloader', 'val_evaluator')


def corpus_datasets(cfg: Config | Mapping[str, Any], loader: str) -> list[Any]:
    """The configs of a dataloader's datasets that name a corpus."""
    dataset = (cfg.get(loader) or {}).get('dataset') or {}
    return [part for part in manifest_configs(dataset) if part.get('manifest')]


def read_corpus(dataset: Mapping[str, Any]) -> Manifest:
    return read_manifest(dataset['manifest'], dataset.get('encoding'), dataset.get('default_fps'))


def is_isolated(dataset: Mapping[str, Any]) -> bool:
    return getattr(component_class(dataset, DATASETS), 'isolated', False)


def _dev_datasets(cfg: Config) -> list[Any]:
    datasets = corpus_datasets(cfg, 'val_dataloader')
    return [dataset for dataset in datasets if split_name(dataset.get('split', '')) == 'dev']


def _recorded_marks(cfg: Config | Mapping[str, Any]) -> list[str]:
    datasets = corpus_datasets(cfg, 'val_dataloader')
    return sorted({mark for dataset in datasets for mark in dataset.get('held_out') or ()})


def refuse_unfit_corpus(cfg: Config) -> None:
    for dataset in _dev_datasets(cfg):
        manifest = read_corpus(dataset)
        if fault := training_fault(manifest):
            raise InputError(f'{manifest.path}: {fault.message}')


def hold_out_dev(cfg: Config, resumed: Checkpoint | None = None) -> bool:
    """Set ``held_out`` where it is needed. False if nothing is left to validate on.

    Clips that the config or the ``resumed`` run has held out before stay the dev split.
    """
    recorded = _recorded_marks(resumed.config if resumed else cfg)
    training = corpus_datasets(cfg, 'train_dataloader')
    for dataset in (*training, *corpus_datasets(cfg, 'val_dataloader')):
        dataset.pop('held_out', None)
    for dataset in _dev_datasets(cfg):
        manifest = read_corpus(dataset)
        if not lacks_dev(manifest):
            continue
        dev = marked(manifest.clips, recorded)
        # A resumed run has trained on all the other clips, so it cannot choose new ones.
        if not dev and not resumed:
            dev = choose_dev(manifest.clips, is_isolated(dataset))
        if not dev:
            return False
        for reader in (dataset, *training):
            if str(reader['manifest']) == str(dataset['manifest']):
                reader['held_out'] = marks_of(dev)
    return True


def split_to_score(
    manifest: Manifest, split: str, is_named: bool, trained_with: Mapping[str, Any] | None
) -> tuple[str, list[str]]:
    """The split to score, which differs if the corpus lacks ``split``, and its held-out marks.

    Args:
        is_named: The user asked for this split, and it is not just a default.
        trained_with: The config of the model, or ``None`` for an ensemble, whose members are
            taken to have held out the usual clips.
    """
    splits = {clip.split for clip in manifest.clips}
    takes_any = splits == {'train'} and not is_named
    wanted = split_name(split)
    if wanted in splits or not lacks_dev(manifest) or not (wanted == 'dev' or takes_any):
        return split, []
    if dev := marked(manifest.clips, _recorded_marks(trained_with or {})):
        tell(f'Using the {counted(len(dev), "clip")} that training held out of {manifest.path}.')
        return 'dev', marks_of(dev)
    if takes_any:
        tell(
            f'{manifest.path} has no splits, so all its {counted(len(manifest.clips), "clip")} are '
            'used. Any that the model has learned from will flatter it.'
        )
        return 'train', []
    if trained_with is None:
        tell(f'{manifest.path} has no dev split. Using the clips that training holds out of it.')
        return 'dev', []
    raise InputError(
        f'{manifest.path} has no dev split, and this model held none of its clips out in '
        'training. Give it one, or name another --split, such as train.'
    )
