"""The record of what mmslr suggested in an ELAN file, and which tier each part of it is about.

It is JSON in a property of the header, which ELAN keeps. It holds times and no ids, and lists
every tier of the file, so that a renamed one can be told from those that were there before.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from mmslr.media.elan.documents import SUGGESTIONS, Annotation, Document, Tier, read_property
from mmslr.safety import InputError
from mmslr.structures.text import normal_text

RECORD = 'mmslr-suggested'
_VERSION = 1


class Suggested(NamedTuple):
    """What mmslr wrote on a span, whose times are in milliseconds."""

    start: int
    end: int
    gloss: str
    suggestions: tuple[str, ...]


class History(NamedTuple):
    """One tier's part: what was suggested last, and what the person had deleted before that."""

    spans: Sequence[Suggested] = ()
    rejected: Sequence[Annotation] = ()


def record_text(root: Element, histories: Mapping[Element, History]) -> str:
    tiers = []
    for tier in root.findall('TIER'):
        name, kind = _identity(tier)
        spans, rejected = histories.get(tier, History())
        spans = [span for span in spans if span.gloss or span.suggestions]
        tiers.append({'name': name, 'type': kind, 'spans': spans, 'rejected': rejected})
    return json.dumps(
        {'version': _VERSION, 'tiers': tiers}, ensure_ascii=False, separators=(',', ':')
    )


def read_record(document: Document) -> dict[Element, History]:
    """The history of each tier that has one, by the tier's XML."""
    stored = _stored_histories(document)
    claims = []
    for identity, history in stored.items():
        for tier in document.tiers if any(history) else ():
            is_another = _identity(tier.xml) in stored.keys() - {identity}
            if not is_another and (strength := _claim(document, tier, identity, history)):
                claims.append((strength, identity, tier))
    histories: dict[Element, History] = {}
    for _, identity, tier in sorted(claims, key=lambda claim: claim[0], reverse=True):
        if identity in stored and tier.xml not in histories:
            histories[tier.xml] = stored.pop(identity)
    return histories


def suggestions_tier(document: Document, tier: Tier) -> Tier | None:
    return next((t for t in document.tiers if t.role == SUGGESTIONS and t.depends_on(tier)), None)


def _claim(
    document: Document, tier: Tier, identity: tuple[str, str], history: History
) -> tuple[float, ...]:
    """A sort key for how well a tier, perhaps renamed, matches a history. Empty for no match."""
    then, now = (
        {time for span in spans for time in (span.start, span.end)}
        for spans in (history.spans, tier.annotations)
    )
    kept = len(then & now)
    # With hardly a boundary left, the tier was emptied or shifted, and the times mean nothing.
    if not tier.holds_glosses or kept < len(then) // 20:
        return ()
    same_name, same_type = (a == b for a, b in zip(_identity(tier.xml), identity, strict=True))
    is_marked = same_type and bool(tier.is_by_mmslr or suggestions_tier(document, tier))
    if same_name or is_marked or 2 * kept >= len(then) > 0:
        return same_name and same_type, same_type, kept, is_marked, same_name
    return ()


def _identity(tier: Element) -> tuple[str, str]:
    return tier.get('TIER_ID', ''), tier.get('LINGUISTIC_TYPE_REF', '')


def _stored_histories(document: Document) -> dict[tuple[str, str], History]:
    if (text := read_property(document.xml, RECORD)) is None:
        return {}
    try:
        record = json.loads(text)
        if _checked(record['version'], int) > _VERSION:
            raise InputError(
                f'{document.path}: a later version of mmslr wrote its record of suggestions. '
                'Upgrade mmslr.'
            )
        return {
            (_checked(tier['name'], str), _checked(tier['type'], str)): _history(tier)
            for tier in record['tiers']
        }
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(
            f'{document.path}: its record of suggestions is damaged. Use an earlier copy, or '
            f'delete the PROPERTY named {RECORD} in a text editor, which forgets only which '
            'suggestions were deleted.'
        ) from error


def _history(stored: dict[str, Any]) -> History:
    spans = [
        Suggested(*_span(start, end, gloss), tuple(map(normal_text, _checked(suggestions, list))))
        for start, end, gloss, suggestions in stored['spans']
    ]
    return History(spans, [_span(*cells) for cells in stored['rejected']])


def _span(start: Any, end: Any, text: Any) -> Annotation:
    if not -1e15 < _checked(start, int) < _checked(end, int) < 1e15:
        raise ValueError('no annotation has these times')
    return Annotation(start, end, normal_text(text))


def _checked(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f'not {kind.__name__}')
    return value
