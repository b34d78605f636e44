"""A corpus's folder remembers its spec, so that two corpora never mix."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mmslr.generated.spec import CorpusSpec
from mmslr.safety import InputError, write_json

# Raise this whenever the same spec would give other clips than before.
_GENERATOR_VERSION = 1


def claim_folder(folder: Path, spec: CorpusSpec) -> None:
    """Take a new or empty folder for ``spec``, or check that the folder is already its own."""
    path = folder / 'corpus.json'
    record = {'synthetic': True, 'generator_version': _GENERATOR_VERSION, **asdict(spec)}
    remedy = 'Choose another folder, or delete this one.'
    if not path.is_file():
        if any(folder.glob('[!.]*')):
            raise InputError(
                f'{folder}: this holds other files, and no generated corpus. Name a new folder.'
            )
        write_json(path, record)
        return
    try:
        found = _flat(json.loads(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise InputError(f'{path}: not readable ({error}). {remedy}') from error
    # A corpus from before these settings was made with their defaults.
    found = {f'{split}.distance': 1.0 for split in spec.splits} | found
    found = {'zipf': 0.0, 'grammar': 0.0} | found
    wanted = _flat(json.loads(json.dumps(record)))
    changes = [
        f'{name} is {found.get(name)} there, not {value}'
        for name, value in wanted.items()
        if found.get(name) != value
    ]
    if changes:
        listed = '; '.join(changes[:5])
        raise InputError(f'{folder}: this corpus has other settings ({listed}). {remedy}')


def _flat(value: Any, name: str = '') -> dict[str, Any]:
    if not isinstance(value, dict):
        return {name.lstrip('.'): value}
    return {k: v for key, part in value.items() for k, v in _flat(part, f'{name}.{key}').items()}
