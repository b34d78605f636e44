"""Finding and reading configs, the shipped ones included."""

import copy
import importlib
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmslr.safety import InputError
from mmslr.structures.config_files import read_config, shipped_configs

if TYPE_CHECKING:
    from mmengine.config import Config

# The config key for the `views` and `indices` that a checkpoint was tested on, such as a teacher's
# one view. They do not apply to another corpus, so the datasets get them only when the test starts.
STORED_SELECTION = 'stored_selection'


def load_config(
    config: 'str | Path | Config', options: Mapping[str, Any] | None = None
) -> 'Config':
    """Read a config from a file, a shipped name or a checkpoint. The result is safe to change.

    ``options`` are changes, as in ``--cfg-options``. ``work_dir`` defaults to ``work_dirs/NAME``.
    """
    from mmengine.config import Config

    if isinstance(config, Config):
        cfg = copy.deepcopy(config)
    elif Path(config).suffix == '.pth':
        cfg = Config(_testing_config(Path(config)))
    elif Path(config).suffix.lower() == '.onnx':
        raise InputError(f'{config} only recognizes. Name the .pth file that it came from.')
    else:
        cfg = read_config(config)
    try:
        # Merging takes `_delete_` out of what it is given.
        cfg.merge_from_dict(copy.deepcopy(dict(options or {})))
    except (KeyError, TypeError) as error:
        raise InputError(f'The config options do not apply: {error}') from error
    if not cfg.get('work_dir'):
        name = cfg.filename if isinstance(config, Config) else config
        cfg.work_dir = str(Path('work_dirs', Path(name or 'run').stem))
    return cfg


def _testing_config(path: Path) -> dict[str, Any]:
    """A checkpoint's model and test data, with the default hooks, loggers and paths."""
    from mmengine.config import Config

    import mmslr.plugin  # noqa: F401
    from mmslr.checkpoints import read_checkpoint
    from mmslr.checkpoints.private_paths import find_corpus
    from mmslr.engine.wrapped_datasets import manifest_configs

    checkpoint = read_checkpoint(path)
    config = Config.fromfile(shipped_configs() / '_base_' / 'runtime.py').to_dict()
    for key in ('model', 'test_dataloader', 'test_evaluator', 'test_cfg'):
        config[key] = checkpoint.part(key)
    config['reframe_test'] = bool(checkpoint.config.get('reframe_test'))
    config[STORED_SELECTION] = []
    for dataset in manifest_configs(config['test_dataloader']['dataset']):
        chosen = {key: dataset.pop(key) for key in ('views', 'indices') if key in dataset}
        stored = dataset.get('manifest')
        dataset['manifest'] = find_corpus(stored)
        config[STORED_SELECTION].append({'manifest': dataset['manifest'] or stored, **chosen})
    return config


def import_modules(names: Iterable[str]) -> None:
    """Import a user's own components, from the environment or the current folder."""
    for name in names:
        # MMAction2 does not import without it.
        import mmslr.plugin  # noqa: F401

        if '' not in sys.path:
            sys.path.append('')
        try:
            importlib.import_module(name)
        except ModuleNotFoundError as error:
            raise InputError(
                f'--import {name}: {error}. Give a module name without .py, and put its folder '
                'on PYTHONPATH.'
            ) from error
