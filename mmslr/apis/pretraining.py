"""``pretrain_encoder``."""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import torch
from mmengine.config import Config

import mmslr.plugin  # noqa: F401
from mmslr.checkpoints import Checkpoint, build_model, read_checkpoint, write_checkpoint
from mmslr.engine.locking import only_one
from mmslr.engine.memory_hook import keep_freed_memory, release_freed_memory
from mmslr.engine.pretraining import Pretraining
from mmslr.inference.loading import find_device
from mmslr.pose.keypoints import BODY_LAYOUT
from mmslr.safety import InputError, check_outputs, replacing
from mmslr.safety.progress import Progress
from mmslr.structures import DataSpec
from mmslr.structures.sign_landmarks import RATE

_SAVE_EVERY = 200  # steps
_KEPT = ('model', 'test_dataloader', 'test_evaluator', 'test_cfg', 'enrolling')


def pretrain_encoder(cfg: Config, amp: bool = False, device: str | None = None) -> Path:
    """Train the config's model on generated signs, and return the path of ``encoder.pth``.

    An interrupted run in the same ``work_dir`` goes on. ``amp`` computes in bfloat16.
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
    config = {key: cfg.to_dict()[key] for key in _KEPT if key in cfg} | {
        'pretraining': asdict(plan)
    }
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

    with only_one('training', folder):
        if latest.is_file():
            saved = read_checkpoint(latest)
            if any(saved.config.get(key) != config[key] for key in ('model', 'pretraining')):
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
