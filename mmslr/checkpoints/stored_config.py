"""A config as JSON: data that is never executed."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmslr.safety import InputError

# MMAction2's transforms tell tuples from lists, and JSON does not.
_TUPLE = '__tuple__'
# These would import a module, switch to another package's registries, or run a member's config.
IMPORTING_KEYS = ('custom_imports', '_scope_', 'config')


def config_to_json(config: Mapping[str, Any]) -> str:
    return json.dumps(_plain(config), ensure_ascii=False)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items() if key not in IMPORTING_KEYS}
    if isinstance(value, tuple):
        return {_TUPLE: [_plain(item) for item in value]}
    if isinstance(value, list | range):
        return [_plain(item) for item in value]
    if isinstance(value, type):
        return value.__name__
    if isinstance(value, Path):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    raise InputError(
        f'The config holds {value!r}, which a checkpoint cannot store. Use numbers, text, lists, '
        'dicts and the names of registered components.'
    )


def config_from_json(text: str) -> dict[str, Any]:
    def restore(entries: dict[str, Any]) -> Any:
        if entries.keys() == {_TUPLE}:
            return tuple(entries[_TUPLE])
        return {key: value for key, value in entries.items() if key not in IMPORTING_KEYS}

    return dict(json.loads(text, object_hook=restore))


def without_pretrained(config: Any) -> Any:
    """A copy of a config that starts from nothing, for when trained weights will follow."""
    if isinstance(config, list | tuple):
        return type(config)(without_pretrained(item) for item in config)
    if not isinstance(config, Mapping):
        return config
    # MMAction2's 3D backbones try to inflate 2D weights even when none are named.
    blanks = {'pretrained': None, 'pretrained2d': False, 'weights': None}
    if not str(config.get('type')).startswith('torchvision.'):
        del blanks['weights']
    return {
        key: blanks[key] if key in blanks else without_pretrained(value)
        for key, value in config.items()
        if key != 'init_cfg'
    }
