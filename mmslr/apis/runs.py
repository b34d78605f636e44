"""Training, pretraining and testing."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from mmaction.registry import RUNNERS
from mmengine.config import Config

import mmslr.plugin  # noqa: F401
from mmslr.apis.configs import STORED_SELECTION, load_config
from mmslr.apis.ensembles import evaluate_in_turn
from mmslr.checkpoints import Checkpoint, build_model, read_checkpoint, write_checkpoint
from mmslr.checkpoints.private_paths import hide_folder, without_folders
from mmslr.engine.base_runner import explaining_failures, lock_work_dir
from mmslr.engine.dev_split import corpus_datasets, read_corpus, refuse_unfit_corpus, split_to_score
from mmslr.engine.hooks import keep_freed_memory, release_freed_memory
from mmslr.engine.pretraining import Pretraining
from mmslr.engine.recipes import DATALOADERS, dataset_configs
from mmslr.engine.stock_parts import saves_best, without_training_hooks
from mmslr.engine.torch_backend import find_device
from mmslr.models.recognizers.members import is_ensemble
from mmslr.pose.keypoints import BODY_LAYOUT
from mmslr.safety import InputError, check_outputs, replacing
from mmslr.safety.notices import Progress, tell
from mmslr.structures import DataSpec
from mmslr.structures.held_out import lacks_dev
from mmslr.structures.manifest import reading_once
from mmslr.structures.sign_landmarks import RATE

_SAVE_EVERY = 200  # steps of pretraining
_ENCODER_CONFIG_KEYS = ('model', 'test_dataloader', 'test_evaluator', 'test_cfg', 'enrolling')


@reading_once()
def train_model(config: str | Path | Config, data: str | Path | None = None) -> Path | None:
    """Train a config, its teacher first if it has one, and return the path of ``best.pth``.

    ``data`` is a manifest or a folder of signs; if it has no dev split, one is held out. A config
    with no checkpoint hook saves none, and gives ``None``.
    """
    cfg = load_config(config)
    if not cfg.get('train_dataloader'):
        raise InputError('This config has nothing to train: it has no train_dataloader.')
    use_corpus(cfg, data)
    refuse_unfit_corpus(cfg)
    with explaining_failures():
        _build_runner(cfg).train()
    return Path(cfg.work_dir, 'best.pth') if saves_best(cfg) else None


@reading_once()
def evaluate_model(
    config: str | Path | Config,
    checkpoint: str | Path | None = None,
    data: str | Path | None = None,
    split: str | None = None,
    cameras: Sequence[str] | bool = False,
) -> dict[str, Any]:
    """Test a checkpoint and return its metrics. They and the predictions go into ``work_dir``.

    ``cameras`` pools these views of each utterance into one sentence, or with ``True`` all of them.
    """
    cfg = load_config(config)
    use_corpus(cfg, data)
    _choose_clips(cfg, split)
    if cameras:
        _pool_cameras(cfg, None if cameras is True else cameras)
    if checkpoint is None and not is_ensemble(cfg.get('model')):
        raise InputError('Name the CHECKPOINT to test, such as WORK_DIR/best.pth.')
    find_missing_split(cfg, checkpoint, is_named=bool(split))
    cfg.load_from, cfg.resume = checkpoint and str(checkpoint), False
    # The checkpoint has the vocabulary, so the training data need not be there.
    training = ('train_dataloader', 'train_cfg', 'optim_wrapper', 'param_scheduler')
    for key in (*training, 'val_dataloader', 'val_cfg', 'val_evaluator'):
        cfg[key] = None
    cfg.custom_hooks = without_training_hooks(cfg.get('custom_hooks'))
    with explaining_failures():
        if cfg.get('one_at_a_time') and is_ensemble(cfg.model):
            return evaluate_in_turn(cfg, _build_runner)
        return _build_runner(cfg).test()


def pretrain_encoder(cfg: Config, amp: bool = False, device: str | None = None) -> Path:
    """Train the config's model on generated signs, and return the path of ``encoder.pth``.

    An interrupted run in the same ``work_dir`` is resumed. ``amp`` computes in bfloat16.
    """
    try:
        plan = Pretraining(**cfg.pretraining)
    except (AttributeError, TypeError) as error:
        raise InputError(
            f'The config needs a `pretraining` as in sign_encoder.py: {error}'
        ) from error
    folder = Path(cfg.work_dir)
    folder.mkdir(parents=True, exist_ok=True)
    latest, out = folder / 'latest.pth', folder / 'encoder.pth'
    check_outputs([latest, out])
    config = {key: cfg.to_dict()[key] for key in _ENCODER_CONFIG_KEYS if key in cfg}
    config['pretraining'] = asdict(plan)
    spec = DataSpec((), RATE, BODY_LAYOUT, ('pose',))

    keep_freed_memory()
    torch.manual_seed(plan.seed)
    model = build_model(cfg.model, DataSpec(('unused',))).to(find_device(device))
    optimizer, done = plan.optimizer(model), 0

    def save(path: Path, step: int, **training_state: object) -> None:
        weights = {k: v for k, v in model.state_dict().items() if not k.startswith('cls_head.')}
        with replacing(path):
            write_checkpoint(
                path, Checkpoint(weights, config, spec, {'step': step}, training_state)
            )

    with lock_work_dir('training', folder):
        if latest.is_file():
            saved = read_checkpoint(latest)
            wanted = without_folders(config)
            if any(saved.config.get(key) != wanted[key] for key in ('model', 'pretraining')):
                raise InputError(f'{folder} holds a run with other settings. Name another folder.')
            model.load_state_dict(saved.state_dict, strict=False)
            optimizer.load_state_dict(saved.training_state['optimizer'])
            done = saved.meta['step']
        losses = plan.train(model, optimizer, done, amp)
        with closing(Progress('Pretraining', plan.steps, done)) as progress:
            for step, loss in enumerate(losses, done + 1):
                progress.show(step, f'loss {loss:.2f}')
                if step % _SAVE_EVERY == 0 or step == plan.steps:
                    save(latest, step, optimizer=optimizer.state_dict())
        save(out, plan.steps)
    release_freed_memory()
    return out


def use_corpus(
    cfg: Config,
    manifest: str | Path | None = None,
    encoding: str | None = None,
    fps: float | None = None,
) -> None:
    """Do to every dataset of a config what ``--data``, ``--encoding`` and ``--fps`` do."""
    if manifest and cfg.pop(STORED_SELECTION, None):
        _report_stored_reading(cfg, manifest, {'encoding': encoding, 'default_fps': fps})
    for name in DATALOADERS:
        datasets = dataset_configs(cfg, name)
        if manifest:
            for dataset in _datasets_for_data_flag(datasets, name):
                dataset.manifest = str(manifest)
        for dataset in datasets:
            if encoding:
                dataset.encoding = encoding
            if fps:
                dataset.default_fps = fps


def _report_stored_reading(cfg: Config, manifest: str | Path, stated: dict[str, Any]) -> None:
    """Warn that a checkpoint's encoding or default rate is being applied to another corpus."""
    for dataset in dataset_configs(cfg, 'test_dataloader'):
        for key, flag in (('encoding', '--encoding'), ('default_fps', '--fps')):
            if dataset.get(key) and not stated[key] and dataset.get('manifest') != str(manifest):
                tell(
                    f"Reading {manifest} with {flag} {dataset[key]}, as the checkpoint's own "
                    f'corpus was. Pass {flag} if this one differs.'
                )


def _datasets_for_data_flag(datasets: list[Any], loader: str) -> list[Any]:
    """Where a wrapper joins several corpora, ``--data`` goes to the datasets that name none."""
    if len({dataset.get('manifest') for dataset in datasets}) <= 1:
        return datasets
    unnamed = [dataset for dataset in datasets if not dataset.get('manifest')]
    if not unnamed:
        raise InputError(
            f'The {loader} joins several manifests, and --data names one. Leave out --data, or '
            'set manifest=None in the dataset that it is meant for.'
        )
    return unnamed


def _choose_clips(cfg: Config, split: str | None) -> None:
    datasets = dataset_configs(cfg, 'test_dataloader')
    for dataset, stored in zip(datasets, cfg.pop(STORED_SELECTION, ()), strict=False):
        if hide_folder(stored['manifest']) == hide_folder(dataset.get('manifest')):
            dataset.update({**stored, **dataset})
    for dataset in datasets if split else ():
        dataset.split = split


def _pool_cameras(cfg: Config, views: Sequence[str] | None) -> None:
    cfg.test_cfg = {**cfg.test_cfg, 'type': 'CameraTestLoop'}
    for dataset in dataset_configs(cfg, 'test_dataloader'):
        dataset.views = views


def find_missing_split(cfg: Config, checkpoint: str | Path | None, is_named: bool) -> None:
    """Where a test corpus lacks the split to score, set the clips that stand in for it."""
    for dataset in corpus_datasets(cfg, 'test_dataloader'):
        if lacks_dev(manifest := read_corpus(dataset)):
            stored = None if is_ensemble(cfg.model) else read_checkpoint(str(checkpoint)).config
            split = dataset.get('split', 'train')
            dataset.split, marks = split_to_score(manifest, split, is_named, stored)
            if marks:
                dataset.held_out = marks


def _build_runner(cfg: Config) -> Any:
    try:
        Path(cfg.work_dir).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f'Cannot create {cfg.work_dir}: {error.strerror}. Choose another --work-dir.'
        ) from error
    return RUNNERS.build(cfg)
