"""Saving a search's hits in the format that a file's name asks for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mmslr.annotation.hit_page import write_hit_page
from mmslr.annotation.search import Hit, Query
from mmslr.annotation.tracks import Track
from mmslr.media.elan.writing import SignerTiers
from mmslr.recognition.outputs import NAME, Outputs, path_for, suffix_of
from mmslr.safety import InputError, replacing, write_json
from mmslr.safety.outputs import can_write_file
from mmslr.structures import Clip
from mmslr.structures.glosses import Proposal
from mmslr.structures.tables import write_table

_FOR_ALL_HITS = ('.html', '.json', '.csv')


def hit_records(hits: Sequence[Hit]) -> list[dict[str, Any]]:
    """Hits as JSON records. Only one of several signers has a ``box``."""
    return [{key: cell for key, cell in hit._asdict().items() if cell is not None} for hit in hits]


def hit_cells(hit: Hit) -> list[str]:
    """A hit as a table's row. Its box is written as a manifest has it."""
    return [*map(str, hit[:-1]), ' '.join(map(str, hit.box or ()))]


class HitFiles(Outputs):
    """Files for the hits in some recordings, checked before any of those is read.

    An ELAN file is one recording's, and ``{name}`` stands for that. Any other holds all the hits.
    """

    def _check(self, pattern: str, clips: Sequence[Clip]) -> None:
        if suffix_of(pattern) == '.eaf':
            super()._check(pattern, clips)
        elif suffix_of(pattern) not in _FOR_ALL_HITS:
            raise InputError(f'{pattern}: end the name in one of .eaf, {", ".join(_FOR_ALL_HITS)}.')
        elif NAME in pattern:
            raise InputError(f'{pattern} holds the hits of all recordings. Leave out {NAME}.')
        elif not can_write_file(Path(pattern)):
            raise InputError(f'Cannot write a file at {pattern}. Choose another place.')

    def save(self, query: Query, hits: Sequence[Hit], tracks: Sequence[Track]) -> Iterator[Path]:
        """Write each file, and yield it. ``tracks`` are those that were searched."""
        for path in map(Path, self._having('.json')):
            with replacing(path):
                write_json(path, hit_records(hits))
            yield path
        for path in map(Path, self._having('.csv')):
            with replacing(path):
                write_table(path, Hit._fields, map(hit_cells, hits))
            yield path
        for pattern in self._having('.eaf'):
            yield from self._write_tiers(pattern, hits, tracks)
        for path in map(Path, self._having('.html')):
            write_hit_page(path, query, hits, tracks)
            yield path

    def _write_tiers(
        self, pattern: str, hits: Sequence[Hit], tracks: Sequence[Track]
    ) -> Iterator[Path]:
        spans, people = defaultdict(list), defaultdict(list)
        for rank, hit in enumerate(hits, 1):
            text = f'#{rank} {hit.score:.2f}'
            spans[hit.video, hit.box].append(Proposal(hit.start, hit.end, text))
        for track in tracks:
            people[track.clip.id].append(track.clip)
        for video, clips in people.items():
            signers = [SignerTiers(clip.box, sorted(spans[video, clip.box])) for clip in clips]
            path = path_for(pattern, clips[0])
            # Most of a corpus has no hits and needs no file, but an earlier search's must not stay.
            if any(signer.signs for signer in signers) or NAME not in pattern or path.exists():
                elan = self._elan_file(path, clips[0])
                elan.add_signers(signers)
                elan.save()
                yield path
