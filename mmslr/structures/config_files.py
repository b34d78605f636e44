"""Finding, listing and loading config files. Loading one runs its Python code."""

import difflib
import functools
import re
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from mmslr.safety import InputError
from mmslr.safety.notices import some

if TYPE_CHECKING:
    from mmengine.config import Config


def read_config(name: str | Path) -> 'Config':
    """Load a config by its path, its shipped name, or a name such as ``mmaction::PATH``."""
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


def find_config(name: str | Path) -> Path:
    """A config by its path, or a shipped one by a name such as ``small/continuous_video``.

    The folders may be left out of a name that is unique without them.
    """
    if Path(name).is_file():
        return Path(name)
    shipped = _shipped()
    key = Path(name).as_posix().removeprefix('configs/').removesuffix('.py')
    if key in shipped:
        return shipped[key]
    recipes = list(filter(_is_recipe, shipped))
    found = [full for full in recipes if full.endswith(f'/{key}')]
    if len(found) == 1:
        return shipped[found[0]]
    if found:
        raise InputError(
            f'{name}: {len(found)} configs have this name. Write one of {some(found, 8)}.'
        )
    compared = {full: full if '/' in key else Path(full).name for full in recipes}
    alike = difflib.get_close_matches(key, set(compared.values()), n=3)
    close = [full for short in alike for full in recipes if compared[full] == short][:3]
    guess = f'Did you mean {" or ".join(close)}? ' if close else ''
    raise InputError(f'{name}: no such config. {guess}`mmslr configs` lists the shipped ones.')


def list_configs() -> dict[str, str]:
    """Each shipped config's name, and the first sentence of its comment. None of them is run."""
    return {name: _summary(path) for name, path in _shipped().items() if _is_recipe(name)}


def shipped_configs() -> Path:
    """The checkout's ``configs`` folder, or the copy of it that a wheel carries."""
    package = Path(__file__).parents[1]
    in_checkout = (package.parent / 'setup.py').is_file() and (package.parent / 'configs').is_dir()
    return package.parent / 'configs' if in_checkout else package / '.mim' / 'configs'


@functools.cache
def allow_shipped_bases() -> None:
    """Make ``_base_ = 'mmslr::...'`` work in a user's config.

    MMEngine knows a fixed list of packages, wants a folder in the name, and takes the package for
    a registry scope, which mmslr is not. This can go when plugins can declare their configs.
    """
    from mmengine.config import Config, utils

    utils.MODULE2PACKAGE['mmslr'] = 'mmslr'
    find_base = Config._get_cfg_path

    def find_shipped_base(base: str, filename: str) -> tuple[str, str | None]:
        if base.startswith('mmslr::'):
            return str(shipped_configs() / base.removeprefix('mmslr::')), None
        return find_base(base, filename)

    Config._get_cfg_path = staticmethod(find_shipped_base)


def _shipped() -> dict[str, Path]:
    folder = shipped_configs()
    paths = {p.relative_to(folder).with_suffix('').as_posix(): p for p in folder.rglob('*.py')}
    return {name: paths[name] for name in sorted(paths, key=_listing_order)}


def _listing_order(name: str) -> tuple[bool, bool, list[str], str]:
    """Folder by folder: first those that most people want, and the many studies last."""
    *folders, stem = name.split('/')
    return folders != ['small'], folders[:1] == ['studies'], folders, stem


def _is_recipe(name: str) -> bool:
    return not any(part.startswith('_') for part in name.split('/'))


def _summary(path: Path) -> str:
    # An indented line of the comment is a command.
    lines = takewhile(re.compile(r'# \S').match, path.read_text('utf-8').splitlines())
    comment = ' '.join(line.removeprefix('# ') for line in lines)
    return re.split(r'(?<!et al)\. ', comment)[0].rstrip('.:')
