"""A model's probabilities for a split, with the ids and glosses that they belong to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tokenize import TokenError

import numpy as np

from mmslr.safety import InputError, atomic_path, replacing
from mmslr.safety.checksums import ARCHIVE_ERRORS, open_archive

_FORMAT_VERSION = 1
_GROUP = 'group_'


@dataclass(frozen=True, eq=False)
class Scores:
    """N×C ``probabilities`` for N ``ids`` and C ``glosses``.

    ``references`` are the true glosses, empty where unlabelled. ``groups`` holds the columns of the
    manifest that accuracy is grouped by.
    """

    ids: Sequence[str]
    glosses: Sequence[str]
    probabilities: np.ndarray
    references: Sequence[str]
    groups: Mapping[str, Sequence[str]]
    split: str
    modality: str

    @property
    def predictions(self) -> list[str]:
        return [self.glosses[index] for index in self.probabilities.argmax(axis=1)]

    def arranged(self, ids: Sequence[str], glosses: Sequence[str]) -> 'Scores':
        """The same scores, with the rows and columns in another order."""
        rows, columns = _places(self.ids, ids), _places(self.glosses, glosses)
        return replace(
            self,
            ids=ids,
            glosses=glosses,
            probabilities=self.probabilities[np.ix_(rows, columns)],
            references=[self.references[row] for row in rows],
            groups={name: [cells[row] for row in rows] for name, cells in self.groups.items()},
        )


def _places(names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    place = {name: index for index, name in enumerate(names)}
    return [place[name] for name in wanted]


def write_scores(path: str | Path, scores: Scores) -> None:
    texts = {
        **{key: getattr(scores, key) for key in ('ids', 'glosses', 'references')},
        **{'split': scores.split, 'modality': scores.modality},
        **{_GROUP + name: cells for name, cells in scores.groups.items()},
    }
    arrays: dict = {key: np.array(value, str) for key, value in texts.items()}
    with replacing(path), atomic_path(path) as partial, partial.open('wb') as file:
        np.savez(file, format_version=_FORMAT_VERSION, probabilities=scores.probabilities, **arrays)


def read_scores(path: str | Path) -> Scores:
    if not Path(path).is_file():
        raise InputError(f'{path}: no such score file. A test writes scores.npz in its work-dir.')
    try:
        arrays = dict(_read_arrays(path))
        version = int(arrays['format_version'])
        columns = {k: v.astype(str).tolist() for k, v in arrays.items() if v.ndim == 1}
        scores = Scores(
            columns['ids'],
            columns['glosses'],
            arrays['probabilities'].astype(np.float32, copy=False),
            columns['references'],
            {k.removeprefix(_GROUP): v for k, v in columns.items() if k.startswith(_GROUP)},
            str(arrays['split']),
            str(arrays['modality']),
        )
    except (*ARCHIVE_ERRORS, KeyError, TypeError, SyntaxError, MemoryError, TokenError) as error:
        raise InputError(
            f'{path}: not a score file, or a damaged or cut-off one. Use the scores.npz that a '
            'test writes; the pickle of --dump has no glosses to match by.'
        ) from error
    if version > _FORMAT_VERSION:
        raise InputError(f'{path}: its format version is {version}. Upgrade mmslr.')
    if fault := _fault(scores):
        raise InputError(f'{path}: {fault}. Run the test again to write it anew.')
    return scores


def _read_arrays(path: str | Path) -> Iterator[tuple[str, np.ndarray]]:
    with open_archive(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
                # With a damaged shape, NumPy stops before the end and so before the checksum.
                if member.read(1):
                    raise ValueError(f'{name} is longer than its shape')
            yield name.removesuffix('.npy'), array


def _fault(scores: Scores) -> str | None:
    rows, table = len(scores.ids), scores.probabilities
    lengths = {len(cells) for cells in (scores.references, *scores.groups.values())}
    if table.shape != (rows, len(scores.glosses)) or lengths != {rows} or not table.size:
        return f'its arrays do not fit {rows} ids and {len(scores.glosses)} glosses'
    for kind, names in (('an id', scores.ids), ('a gloss', scores.glosses)):
        if len(set(names)) < len(names):
            return f'it lists {kind} twice'
    valid = (table.min(axis=1) >= 0) & (np.abs(table.sum(axis=1) - 1) < 0.05)
    if not valid.all():
        return f'the scores of "{scores.ids[valid.argmin()]}" are not probabilities'
    return None


def match_scores(files: Mapping[str, Scores]) -> dict[str, Scores]:
    """Bring score files, by name, into one order of ids and glosses, or say how they differ."""
    (first_name, first), *_ = files.items()
    ids, glosses = sorted(first.ids), sorted(first.glosses)
    matched: dict[str, Scores] = {}
    for name, scores in files.items():
        for kind, ours, theirs, remedy in (
            ('gloss', glosses, scores.glosses, 'Train every member on the same glosses'),
            ('id', ids, scores.ids, 'Test every member on the same split and views'),
        ):
            if odd := sorted(set(ours) ^ set(theirs)):
                has, lacks = (first_name, name) if odd[0] in ours else (name, first_name)
                raise InputError(
                    f'{has} has the {kind} "{odd[0]}", and {lacks} does not ({len(odd)} are in '
                    f'only one of them). {remedy}.'
                )
        matched[name] = scores.arranged(ids, glosses)
        pairs = zip(ids, matched[first_name].references, matched[name].references, strict=True)
        if clash := next((pair for pair in pairs if pair[1] != pair[2]), None):
            raise InputError(
                f'The clip "{clash[0]}" is labelled "{clash[1]}" in {first_name}, but "{clash[2]}" '
                f'in {name}. Test every member on the same manifest.'
            )
        if scores.split != first.split:
            raise InputError(
                f'{first_name} is of the split "{first.split}", and {name} of "{scores.split}". '
                'Test every member on the same split.'
            )
    return matched
