"""Which linked video is which view, and where it lies now."""

import glob
import os
import unicodedata
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote

from mmslr.corpora.elan.document import Document, Link
from mmslr.safety import InputError
from mmslr.safety.notices import some
from mmslr.structures.cells import absolute_path


def matches(name: str, pattern: str) -> bool:
    """As a shell pattern in any letter case, or as it stands: a name may hold brackets."""
    name, pattern = _folded(name), _folded(pattern)
    return name == pattern or fnmatchcase(name, pattern)


def choose_link(document: Document, view: str, pattern: str, signer: str) -> Link | None:
    """The pattern is for the end of the video's path: its name, with any folders before it."""
    pattern = pattern.replace('\\', '/').replace('{signer}', glob.escape(signer))
    depth = pattern.count('/') + 1
    found = [
        link
        for link in document.videos
        if any(
            matches('/'.join(spelling.split('/')[-depth:]), pattern)
            for spelling in _spellings(link)
        )
    ]
    if len(found) > 1:
        raise InputError(
            f'{document.path}: --view {view}={pattern} matches {some(map(video_name, found))}. '
            'Make it match one, with {signer} in it if each signer has a camera.'
        )
    return found[0] if found else None


def video_name(link: Link) -> str:
    return unquote(link.url).replace('\\', '/').rpartition('/')[2]


class VideoFinder:
    """ELAN stores the paths of the computer that annotated, and files move after that."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._by_name: dict[str, list[Path]] = {}
        for path in files:
            self._by_name.setdefault(_folded(path.name), []).append(path)

    def locate(self, document: Document, link: Link) -> Path:
        folder, spellings = document.path.parent, _spellings(link)
        for spelling in spellings:
            if os.path.isfile(folder / spelling):
                # Without "..", two links to one file compare equal.
                return absolute_path(folder / spelling)
        namesakes = self._by_name.get(_folded(video_name(link)), [])
        # Cameras often give their files one name, so the folders around the file decide.
        scores = [
            (folder in path.parents, _shared_ending(path, spellings[-1])) for path in namesakes
        ]
        top = max(scores, default=None)
        best = [path for path, score in zip(namesakes, scores, strict=True) if score == top]
        if len(best) > 1:
            raise InputError(
                f'{document.path}: its video could be {best[0]} or {best[1]}. Link the right one '
                'in ELAN, or put it beside the ELAN file.'
            )
        return best[0] if best else folder / video_name(link)


def _spellings(link: Link) -> list[str]:
    """ELAN's URLs are sometimes percent-encoded and sometimes not."""
    urls = (url.removeprefix('file:').replace('\\', '/') for url in (link.relative_url, link.url))
    paths = ('/' + url.lstrip('/') if url.startswith('/') else url for url in urls if url)
    return [spelling for path in paths for spelling in (path, unquote(path))] or ['']


def _shared_ending(path: Path, spelling: str) -> int:
    endings = [_folded(text).split('/')[::-1] for text in (path.as_posix(), spelling)]
    return len(os.path.commonprefix(endings))


def _folded(text: str) -> str:
    return unicodedata.normalize('NFC', text).lower()
