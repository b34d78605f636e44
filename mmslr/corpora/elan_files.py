"""Finding a lab's ELAN files, the linked video of each view, and that video's file."""

import glob
import os
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from mmslr.corpora.release import walk
from mmslr.media.elan.documents import Document, Link, folded, matches, shared_ending, video_name
from mmslr.safety import InputError
from mmslr.safety.notices import some
from mmslr.structures.manifest import absolute_path
from mmslr.structures.text import normal_text


def find_eaf_files(root: Path) -> dict[Path, str]:
    """This file, or those in and below this folder, each with the name of its recording."""
    if not os.path.exists(root):
        raise InputError(f'{root}: no such file or folder. Check the path.')
    if not root.is_dir():
        return {root: normal_text(root.stem)}
    if not (paths := [path for path in walk(root) if path.suffix.lower() == '.eaf']):
        raise InputError(f'{root}: there is no .eaf file in or below it. Name their folder.')
    return {p: normal_text('-'.join(p.relative_to(root).with_suffix('').parts)) for p in paths}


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


class VideoFinder:
    """Finds a linked video by its path, or else by its name, since files move after annotation.

    Args:
        root: The folder to look in and below, or a file in it.
    """

    def __init__(self, root: Path) -> None:
        self._folder = root if root.is_dir() else root.parent

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        by_name: dict[str, list[Path]] = {}
        for path in walk(self._folder):
            by_name.setdefault(folded(path.name), []).append(path)
        return by_name

    def locate(self, document: Document, link: Link) -> Path:
        folder, spellings = document.path.parent, _spellings(link)
        for spelling in spellings:
            if os.path.isfile(folder / spelling):
                # Without "..", two links to one file compare equal.
                return absolute_path(folder / spelling)
        namesakes = self._by_name.get(folded(video_name(link)), [])
        # Cameras often give their files one name, so the folders around the file decide.
        scores = [
            (folder in path.parents, shared_ending(path.as_posix(), spellings[-1]))
            for path in namesakes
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
