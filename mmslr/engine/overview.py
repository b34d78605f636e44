"""What a training says before its first step: the corpus, and the plan."""

from collections.abc import Mapping, Sequence
from typing import Any

from mmengine.config import Config
from mmengine.device import get_device

from mmslr.engine.dev_split import corpus_datasets, is_isolated, read_corpus
from mmslr.safety.notices import counted
from mmslr.structures import Clip
from mmslr.structures.cells import split_name
from mmslr.structures.held_out import describe_dev, marked, with_dev


def describe_corpus(cfg: Config) -> list[str]:
    """A line for each manifest. No media is opened, so they come before any long wait."""
    lines = []
    for dataset in corpus_datasets(cfg, 'train_dataloader'):
        if clips := _clips(dataset)[0]:
            lines.append(f'Corpus: {dataset["manifest"]}. Training on {_contents(clips, dataset)}.')
    for dataset in corpus_datasets(cfg, 'val_dataloader'):
        clips, others = _clips(dataset)
        if clips and dataset.get('held_out'):
            lines.append(f'It has no dev split, so one is held out: {describe_dev(others, clips)}.')
        elif clips:
            lines.append(f'Scoring on {counted(len(clips), "clip")} of the split {clips[0].split}.')
    return lines


def _clips(dataset: Mapping[str, Any]) -> tuple[list[Clip], Sequence[Clip]]:
    """Those that a dataset will have, and all of its manifest."""
    manifest = read_corpus(dataset)
    if marks := dataset.get('held_out'):
        manifest = with_dev(manifest, marked(manifest.clips, marks))
    split, views = split_name(dataset.get('split', 'train')), dataset.get('views')
    views = [views] if isinstance(views, str) else views
    clips = [c for c in manifest.clips if c.split == split and (not views or c.view in views)]
    if isinstance(first := dataset.get('indices'), int):
        clips = clips[:first] if first >= 0 else clips[first:]
    elif first is not None:
        clips = [clips[index] for index in first if index < len(clips)]
    return clips, manifest.clips


def _contents(clips: Sequence[Clip], dataset: Mapping[str, Any]) -> str:
    if is_isolated(dataset):
        labels = counted(len({clip.gloss for clip in clips}), 'sign')
    else:
        labels = counted(len({gloss for clip in clips for gloss in clip.glosses}), 'gloss')
    text = f'{counted(len(clips), "clip")} of {labels}'
    if signers := {clip.signer for clip in clips} - {''}:
        text += f', by {counted(len(signers), "signer")}'
    if len(views := {clip.view for clip in clips}) > 1:
        text += f', in {len(views)} views'
    return text


def describe_plan(cfg: Config, teacher: Config | None, processes: int) -> str:
    length = _length(cfg)
    if teacher:
        length = f'{_length(teacher)} for a teacher and {length} for its student'
    batch = cfg.train_dataloader.get('batch_size', 1) * processes
    device = 'the CPU' if get_device() == 'cpu' else counted(processes, 'GPU')
    if get_device() == 'cpu' and processes > 1:
        device += f', in {processes} processes'
    return f'Plan: {length}, in batches of {batch}, on {device}. Results go to {cfg.work_dir}.'


def _length(cfg: Config) -> str:
    if 'max_iters' in cfg.train_cfg:
        return counted(cfg.train_cfg.max_iters, 'step')
    return counted(cfg.train_cfg.max_epochs, 'epoch')
