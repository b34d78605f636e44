"""Finding and reading a config file, which is a program."""

import difflib
from pathlib import Path
from typing import TYPE_CHECKING

from mmslr.compat.config_bases import allow_shipped_bases, shipped_configs
from mmslr.safety import InputError

if TYPE_CHECKING:
    from mmengine.config import Config


def find_config(name: str | Path) -> Path:
    """A config by its path, or a shipped one by a name such as ``small/continuous_video``."""
    if Path(name).is_file():
        return Path(name)
    folder = shipped_configs()
    shipped = {
        path.relative_to(folder).with_suffix('').as_posix(): path for path in folder.rglob('*.py')
    }
    key = Path(name).as_posix().removeprefix('configs/').removesuffix('.py')
    if key in shipped:
        return shipped[key]
    close = difflib.get_close_matches(key, shipped, n=3)
    remedy = (
        f'Did you mean {" or ".join(close)}?' if close else f'The shipped ones are in {folder}.'
    )
    raise InputError(f'{name}: no such config. {remedy}')


def read_config(name: str | Path) -> 'Config':
    """Run a config: a file, a shipped one, or one named as a base is, ``mmaction::PATH``."""
    from mmengine.config import Config

    allow_shipped_bases()
    path = name if '::' in str(name) else find_config(name)
    try:
        if '::' in str(name):
            return Config.fromstring(f'_base_ = {str(name)!r}', '.py')
        return Config.fromfile(path)
    # A config is a program, and can raise anything.
    except Exception as error:
        raise InputError(f'{path}: the config does not load: {error}') from error
