"""What a stored config may ask for: harmless components, and no files, imports or pickles."""

import importlib.util
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

from mmslr.checkpoints.harmless import file_arguments, is_harmless, is_users_own
from mmslr.checkpoints.stored_config import IMPORTING_KEYS
from mmslr.compat.registries import REGISTRIES
from mmslr.compat.without_torch import torch_is_loaded
from mmslr.safety import InputError
from mmslr.safety.trust import TRUST_ADVICE, is_trusted

# Some components hand such an argument to a registry, which imports any name that it lacks.
_TYPE_ARGUMENTS = ('_type', 'norm', 'act', 'padding_mode')
# MMEngine reads a file by its suffix, and these can run code.
_UNSAFE_SUFFIXES = ('.pkl', '.pickle', '.yaml', '.yml')


def vet_config(part: Any, where: object, trusted: bool = False) -> None:
    """Refuse a part of a stored config, unless building it only computes."""
    known, trusted = _registered_components(), trusted or is_trusted()
    for key, value, owners in _entries(part, known):
        if key == 'type' and not (isinstance(value, str) and value in known):
            if not (trusted and '.' in str(value)):
                raise InputError(
                    f'{where}: its config names {value!r}, which is not a registered component. '
                    'If it is your own, name its module with --import MODULE.'
                )
        elif trusted or not value:
            continue
        elif not isinstance(value, Mapping) and _names_a_file(key, owners):
            _refuse(where, f'{key}={value!r}', 'would open another file')
        elif isinstance(value, str) and value in known:
            is_built = key == 'type' or key.endswith(_TYPE_ARGUMENTS)
            if is_built and not all(map(is_harmless, known[value])):
                _refuse(where, repr(value), 'is not known to leave files and programs alone')
        elif isinstance(value, str) and _could_run_code(key, value):
            _refuse(where, repr(value), 'could fetch or run code')


def _refuse(where: object, what: str, why: str) -> NoReturn:
    raise InputError(f'{where}: {what} in its config {why}, so it is refused. {TRUST_ADVICE}')


def _names_a_file(key: str, owners: list[Any]) -> bool:
    if any(map(is_users_own, owners)):
        return False
    # An ensemble's member can be written as a file, though a saved one never is.
    return key == 'checkpoint' or any(key in file_arguments(owner) for owner in owners)


def _could_run_code(key: str, value: str) -> bool:
    imports = key.endswith(_TYPE_ARGUMENTS) and _names_a_module(value)
    # As a value, a key's name would come back as a key from dict(pairs).
    is_key = value in ('type', *IMPORTING_KEYS) or value.endswith('_type')
    return imports or is_key or '://' in value or value.endswith(_UNSAFE_SUFFIXES)


def _entries(part: Any, known: Mapping[str, list[Any]]) -> Iterator[tuple[str, Any, list[Any]]]:
    """Every value, with the nearest key above it and the component that it is given to."""
    pending: list[tuple[str, Any, list[Any]]] = [('', part, [])]
    while pending:
        key, value, owners = pending.pop()
        yield key, value, owners
        if isinstance(value, Mapping):
            if 'type' in value:
                owners = known.get(str(value['type']), [])
            pending.extend((str(name), item, owners) for name, item in value.items())
        elif isinstance(value, list | tuple):
            pending.extend((key, item, owners) for item in value)


def _names_a_module(name: str) -> bool:
    package = name.partition('.')[0]
    try:
        return importlib.util.find_spec(package) is not None
    except ValueError:  # loaded without a spec, as __main__ is
        return bool(package)


def _registered_components() -> dict[str, list[Any]]:
    """By name, whatever any registry would build.

    It is read from the tables, because ``Registry.get`` imports whatever it is asked for.
    """
    if not torch_is_loaded():
        return {name: [kind] for table in REGISTRIES for name, kind in table.module_dict.items()}
    from mmaction import registry as mmaction_registry
    from mmengine.registry import Registry
    from torchvision import models

    known: dict[str, list[Any]] = defaultdict(list)
    # Its image classifiers only compute. Its detectors download their backbones.
    known.update({f'torchvision.{name}': [] for name in models.list_models(models)})
    for registry in vars(mmaction_registry).values():
        # FUNCTION is empty, and the module that should fill it does not exist.
        while isinstance(registry, Registry) and registry is not mmaction_registry.FUNCTION:
            registry.import_from_location()
            for name, component in registry.module_dict.items():
                known[name].append(component)
                known[f'{registry.scope}.{name}'].append(component)
            registry = registry.parent
    return dict(known)
