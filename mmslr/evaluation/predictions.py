"""The files in which a test run keeps what it recognized."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmslr.evaluation.nist import format_ctm, format_stm
from mmslr.evaluation.wer import PROTOCOLS, Protocol, Transcript, get_protocol
from mmslr.safety import InputError, replacing, write_text
from mmslr.safety.checksums import text_digest
from mmslr.structures.text import read_text

_FORMAT = 'mmslr-predictions'
_VERSION = 1
# The last entry holds the length and the SHA-256 of the text before it.
_CHECK = ', "check": '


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
        folder / 'predictions.json': _with_check(json.dumps(content, ensure_ascii=False)),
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
        if int(content['version']) == _VERSION:
            _verify(path, text, content.get('check'))
            return list(map(_transcript, content['transcripts'])), PROTOCOLS[content['protocol']]
    except InputError:
        raise
    except (
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise InputError(
            f'{path}: not the predictions of a continuous model, or damaged ones. {remedy}'
        ) from error
    raise InputError(
        f'{path}: the file is of version {content["version"]}, and this mmslr reads version '
        f'{_VERSION}. Upgrade mmslr.'
    )


def _with_check(text: str) -> str:
    body = text.removesuffix('}')
    return f'{body}{_CHECK}{json.dumps(_check(body))}}}\n'


def _check(body: str) -> list[Any]:
    return [len(body.encode()), text_digest(body)]


def _verify(path: Path, text: str, written: list[Any] | None) -> None:
    """Refuse a wrong checksum at the right length, which is damage. An edit changes the length."""
    length, checksum = _check(text.rpartition(_CHECK)[0])
    # Older files have a number as their checksum, which is not tested.
    if written and length == written[0] and isinstance(written[1], str) and checksum != written[1]:
        raise InputError(
            f'{path}: the file is damaged. Run `mmslr test` again, or, if you edited it, delete '
            'its entry "check".'
        )


def _glosses(sentence: str | list[str]) -> tuple[str, ...]:
    return tuple((sentence if isinstance(sentence, str) else ' '.join(sentence)).split())


def _transcript(row: dict[str, Any]) -> Transcript:
    return Transcript(
        reference=_glosses(row['reference']),
        hypothesis=_glosses(row['hypothesis']),
        extra={key: str(value) for key, value in row['extra'].items()},
        **{key: str(row[key]) for key in ('id', 'view', 'source', 'signer')},
    )
