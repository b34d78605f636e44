"""Estimators, fits and renderers as the components of a config, and the programs that some run."""

import inspect
import json
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from mmslr.components import COMPONENTS, classes_in, find_class
from mmslr.safety import InputError
from mmslr.safety.workers import own_gpu

# These settings only say where things are, or which files to write. They change no result.
_IGNORED_SETTINGS = {'models', 'device', 'repo', 'python', 'root', 'checkpoints', 'depth'}
# Older output folders do not record these settings, and were made with these values.
_IMPLIED_SETTINGS = [('face', True)]

_LOG_LINES = 15
# A child that saw these would wait for ranks of its own.
_RANK_VARIABLES = ('RANK', 'LOCAL_RANK', 'WORLD_SIZE', 'LOCAL_WORLD_SIZE')


class Component:
    """A registry component of the pipeline. Building one runs nothing: its networks load on use."""

    # Its type and all its settings, with the defaults filled in.
    settings: dict[str, Any]

    def fetch_model_files(self) -> list[Path]:
        """Make sure that every file which this component needs is on this machine."""
        return []

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Pickle only the settings. A worker builds the component once, and reuses its networks."""
        if 'settings' not in vars(self):
            return super().__reduce_ex__(protocol)
        return _shared_component, (type(self), json.dumps(self.settings, default=str))


@lru_cache(maxsize=4)
def _shared_component(kind: type[Component], settings: str) -> Component:
    arguments = json.loads(settings)
    return _construct(kind, arguments.pop('type'), arguments)


ComponentT = TypeVar('ComponentT', bound=Component)


def build_component(config: Mapping[str, Any] | str | None, kind: type[ComponentT]) -> ComponentT:
    """One of mmslr's components of this ``kind``, or one that the user has registered."""
    settings = dict(config) if isinstance(config, Mapping) else {'type': config}
    name = str(settings.pop('type', None))
    found = find_class(name, COMPONENTS['MODELS']) or _registered().get(name)
    if not _is_of(found, kind):
        known = {own.__name__: own for own in classes_in(COMPONENTS['MODELS'])} | _registered()
        names = sorted(name for name, component in known.items() if _is_of(component, kind))
        raise InputError(
            f'The config names "{name}" as a {kind.__name__}. Write dict(type=...) with one of '
            f'{", ".join(names)}, or register yours through custom_imports.'
        )
    return _construct(found, name, settings)


def _registered() -> dict[str, Any]:
    """The classes registered so far. ``MODELS.get`` would import all of MMAction2's networks."""
    with suppress(ModuleNotFoundError):
        from mmaction.registry import MODELS

        return MODELS.module_dict
    return {}


def _is_of(component: Any, kind: type) -> bool:
    return inspect.isclass(component) and issubclass(component, kind)


def _construct(kind: Any, name: str, settings: Mapping[str, Any]) -> Any:
    signature = inspect.signature(kind)
    try:
        bound = signature.bind(**settings)
    except TypeError as error:
        raise InputError(
            f'{name} in the config: {error}. Its settings are '
            f'{", ".join(signature.parameters) or "none"}.'
        ) from error
    bound.apply_defaults()
    component = kind(**settings)
    component.settings = {'type': name, **bound.arguments}
    return component


def decisive_settings(components: Mapping[str, Component]) -> dict[str, Any]:
    """The settings that decide what these components give, as JSON would hold them."""

    def essential(settings: dict[str, Any]) -> dict[str, Any]:
        kept = {key: value for key, value in settings.items() if key not in _IGNORED_SETTINGS}
        return {key: value for key, value in kept.items() if (key, value) not in _IMPLIED_SETTINGS}

    text = json.dumps(
        {key: component.settings for key, component in components.items()}, default=str
    )
    return json.loads(text, object_hook=essential)


class ChildProgram:
    """A program with its own environment: ``python`` runs ``script`` of the checkout ``repo``."""

    def __init__(self, name: str, repo: str, script: str, python: str) -> None:
        self._name, self._python = name, os.path.expanduser(python)
        self.repo = Path(repo).expanduser().absolute()
        self._script = self.repo / script

    def check(self) -> None:
        if not self._script.is_file():
            raise InputError(
                f'{self._script}: no such program. Clone {self._name}, and set `repo` in its '
                'component of the config to that folder.'
            )
        if not shutil.which(self._python):
            raise InputError(
                f'{self._python}: no such interpreter. Set `python` in the {self._name} part of '
                "the config to the one in that program's environment."
            )

    def run(self, arguments: Sequence[object], log: Path) -> None:
        self.check()
        python = os.path.abspath(shutil.which(self._python) or '')
        environment = {k: v for k, v in os.environ.items() if k not in _RANK_VARIABLES}
        if (gpu := own_gpu()) is not None:
            visible = environment.get('CUDA_VISIBLE_DEVICES')
            environment['CUDA_VISIBLE_DEVICES'] = visible.split(',')[gpu] if visible else str(gpu)
        with log.open('wb') as output:
            status = subprocess.run(
                [python, self._script.name, *map(str, arguments)],
                cwd=self._script.parent,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            ).returncode
        if status:
            tail = log.read_text('utf-8', 'replace').strip().splitlines()[-_LOG_LINES:]
            raise InputError(
                f'{self._name} ended with status {status}. Fix its environment and run this '
                'again; finished clips are kept. The end of its log:\n  ' + '\n  '.join(tail)
            )
