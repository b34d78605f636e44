"""The files in which a test run keeps what it recognized."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmslr.safety import InputError, replacing, write_text
from mmslr.scoring.nist import format_ctm, format_stm
from mmslr.scoring.protocols import PROTOCOLS, Protocol, get_protocol
from mmslr.scoring.transcript import Transcript
from mmslr.structures.text import read_text

_FORMAT = 'mmslr-predictions'
_VERSION = 1


def write_predictions(
    folder: str | Path, transcripts: Sequence[Transcript], protocol: str | Protocol
) -> None:
    """Write ``predictions.json``, and ``predictions.ctm`` with ``references.stm`` for sclite."""
    folder, protocol = Path(folder), get_protocol(protocol)
    rows = [
        {
            'id': t.id,
            'reference': t.reference,
            'hypothesis': t.hypothesis,
            'view': t.view,
            'source': t.source,
            'signer': t.signer,
            'extra': dict(t.extra),
        }
        for t in transcripts
    ]
    content = dict(format=_FORMAT, version=_VERSION, protocol=protocol.name, transcripts=rows)
    texts = {
        folder / 'predictions.json': json.dumps(content, ensure_ascii=False) + '\n',
        folder / 'predictions.ctm': format_ctm(transcripts, protocol),
        folder / 'references.stm': format_stm(transcripts),
    }
    for path, text in texts.items():
        with replacing(path):
            write_text(path, text)


def read_predictions(path: str | Path) -> tuple[list[Transcript], Protocol]:
    """Read ``predictions.json``, or the work directory that holds it."""
    path = Path(path)
    if path.is_dir():
        path /= 'predictions.json'
    remedy = 'Run `mmslr test`, and name its --work-dir.'
    if not path.is_file():
        raise InputError(f'{path}: no such file of predictions. {remedy}')
    text = read_text(path)
    try:
        content = json.loads(text)
        if content['format'] != _FORMAT:
            raise ValueError(content['format'])
        if content['version'] == _VERSION:
            return list(map(_transcript, content['transcripts'])), PROTOCOLS[content['protocol']]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f'{path}: not the predictions of a continuous model. {remedy}') from error
    raise InputError(
        f'{path}: the file is of version {content["version"]}, and this mmslr reads version '
        f'{_VERSION}. Upgrade mmslr.'
    )


def _transcript(row: dict[str, Any]) -> Transcript:
    return Transcript(
        reference=tuple(' '.join(row['reference']).split()),
        hypothesis=tuple(' '.join(row['hypothesis']).split()),
        extra={key: str(value) for key, value in row['extra'].items()},
        **{key: str(row[key]) for key in ('id', 'view', 'source', 'signer')},
    )
