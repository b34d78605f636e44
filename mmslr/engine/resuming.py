"""Where a run resumes, which settings have changed, and which changes must be refused."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mmengine.config import Config

from mmslr.checkpoints import Checkpoint
from mmslr.checkpoints.private_paths import hide_folder
from mmslr.checkpoints.stored_config import config_from_json, config_to_json
from mmslr.safety import InputError

# The keys that determine the learning rate of each step.
SCHEDULE_KEYS = ('optim_wrapper', 'param_scheduler', 'train_cfg', 'auto_scale_lr')

# Settings that say where a run is and what it shows, what follows it, or that the runner sets.
_IGNORED = (
    r'(work_dir|resume|launcher|record_framing|reframe_test|default_hooks\.progress\b.*'
    r'|.*\.held_out)$'
)
# Training adds these to best.pth.
_FITTED = r'model\.head\.decoder\.language_model\.fitted\.|test_dataloader\..*\.still_below$'
# Settings that take effect only before the first step.
_START = (
    r'(load_from$|model\.(.*\.)?(pretrained|pretrained2d|init_cfg)\b|model\.neck(\.\d+)?\.alpha$'
    r'|custom_hooks\.(init_student|teacher_options)\b)'
)
# The optimizer's saved state does not depend on these of its options.
_FREE_OPTIONS = 'lr|weight_decay|betas|eps|momentum|nesterov|fused|foreach'
_OPTIMIZER = rf'optim_wrapper\.optimizer\.(?!({_FREE_OPTIONS})\b)'
# If these settings change, a new dev score does not compare with that of best.pth.
_SCORING = (
    r'(val_evaluator|val_dataloader\.dataset\.(split|views|indices)'
    r'|default_hooks\.checkpoint\.(save_best|rule))\b'
)


def resume_file(cfg: Config) -> str | None:
    """The checkpoint that ``resume`` names. It is ``None`` for ``'latest'``.

    With ``resume=True``, as in MMEngine, that is ``load_from``. With a path or ``'latest'``,
    ``load_from`` stays the weights that the run started from.
    """
    resume = cfg.get('resume')
    if isinstance(resume, str | Path) and resume not in ('', 'latest', 'auto'):
        return str(resume)
    return cfg.get('load_from') if resume is True else None


def starting_weights(cfg: Config) -> str | None:
    return None if cfg.get('resume') is True else cfg.get('load_from')


class Change(NamedTuple):
    name: str
    old: Any
    new: Any

    def __str__(self) -> str:
        return f'{self.name} from {self.old!r} to {self.new!r}'


def changed_settings(stored: Mapping[str, Any], cfg: Config) -> list[Change]:
    """Each setting that differs, named as in ``--cfg-options``."""
    old, new = _flatten(stored), _flatten(config_from_json(config_to_json(cfg.to_dict())))
    changes = (Change(name, old.get(name), new.get(name)) for name in {**old, **new})
    settings = (c for c in changes if not re.match(f'{_IGNORED}|{_FITTED}', c.name))
    return [change for change in settings if hide_folder(change.old) != hide_folder(change.new)]


def _flatten(value: Any, name: str = '') -> dict[str, Any]:
    if isinstance(value, list | tuple) and any(isinstance(item, Mapping) for item in value):
        value = dict(enumerate(value))
    if not isinstance(value, Mapping):
        # A command line cannot tell a list from a tuple.
        plain = json.loads(json.dumps(value))
        return {name: None if plain == [] else plain}
    flat: dict[str, Any] = {}
    for key, item in value.items():
        # The teacher's settings keep their names when another hook is put before theirs.
        if key in ('init_student', 'teacher_options'):
            flat |= _flatten(item, f'custom_hooks.{key}')
        else:
            flat |= _flatten(item, f'{name}.{key}' if name else str(key))
    return flat


def matching(changes: Iterable[Change], pattern: str) -> list[Change]:
    return [change for change in changes if re.match(pattern, change.name)]


def taking_effect(changes: Iterable[Change]) -> list[Change]:
    return [change for change in changes if not re.match(_START, change.name)]


def listing(changes: Iterable[Change]) -> str:
    return '; '.join(map(str, changes))


def keep_seed(cfg: Config, checkpoint: Checkpoint) -> None:
    """Give a resumed config the seed that its run was given, which need not be stated again."""
    stated, used = (cfg.get('randomness') or {}).get('seed'), checkpoint.meta.get('seed')
    if stated not in (None, used):
        _refuse(checkpoint, [Change('randomness.seed', used, stated)], 'set its start')
    first_stated = (checkpoint.config.get('randomness') or {}).get('seed')
    seed = None if first_stated is None else used
    cfg.randomness = {**(cfg.get('randomness') or {}), 'seed': seed}


def refuse_lost_changes(
    checkpoint: Checkpoint, cfg: Config, keeps_best: bool, same_start: bool
) -> None:
    """Stop at a changed setting that would be recorded and yet have no effect.

    Args:
        keeps_best: The run goes on in its own folder, with its ``best.pth``.
        same_start: The starting weights are known to be the same, whatever their path now is.
    """
    changes = changed_settings(checkpoint.config, cfg)
    # The start need not be stated again, and an option that was left out was off.
    stated = [change for change in matching(changes, _START) if change.new is not None]
    start = [change for change in stated if change.old or change.new]
    if same_start or not starting_weights(cfg):
        start = [change for change in start if change.name != 'load_from']
    _refuse(checkpoint, start, 'set its start')
    _refuse(checkpoint, matching(changes, _OPTIMIZER), "shaped its optimizer's state")

    unit = 'max_iters' if 'max_iters' in cfg.train_cfg else 'max_epochs'
    if unit not in checkpoint.config['train_cfg']:
        _refuse(checkpoint, matching(changes, r'train_cfg\.max_'), 'counted its progress')
    done = checkpoint.meta['iter' if unit == 'max_iters' else 'epoch']
    if cfg.train_cfg[unit] < done:
        raise InputError(
            f'train_cfg.{unit} is {cfg.train_cfg[unit]}, and {checkpoint.path} has trained for '
            f'{done} already. Raise it, or resume from an earlier checkpoint.'
        )

    is_validated = cfg.get('val_cfg') and checkpoint.meta['history']
    if keeps_best and is_validated and (scoring := matching(changes, _SCORING)):
        raise InputError(
            f'The config changed {listing(scoring)}, so new dev scores would not compare with '
            f'that of best.pth. Set it back, or pass --resume {checkpoint.path} with another '
            '--work-dir.'
        )


def _refuse(checkpoint: Checkpoint, changes: list[Change], what_they_did: str) -> None:
    if changes:
        raise InputError(
            f'{checkpoint.path} cannot be resumed with a change to what {what_they_did}: '
            f'{listing(changes)}. Set it back, or start from its weights with --cfg-options '
            'load_from=FILE.'
        )
