"""The video that new annotations are about, among those that an ELAN file links."""

import mimetypes
import os
from pathlib import Path
from xml.etree.ElementTree import Element

from mmslr.media.elan.documents import (
    Document,
    Link,
    Place,
    closest_links,
    linked_videos,
    shared_ending,
    video_path,
)
from mmslr.media.elan.editor import Editor
from mmslr.media.elan.tiers import link_of
from mmslr.safety import InputError
from mmslr.structures.framing import Box


class LinkedVideo:
    """Links ``video`` if the file does not, and keeps the other links right in a copy.

    Args:
        path: Where the file will be saved.
        original: The file that it is a copy of.

    Attributes:
        origin: How far into the video the annotations' time 0 lies, in milliseconds.
        is_another: The file linked videos, and none of this name.
    """

    def __init__(
        self, editor: Editor, video: Path | None, path: Path, original: Path | None
    ) -> None:
        self._editor, self._video, self._folder = editor, video and video.absolute(), path.parent
        if original and original.absolute().parent != self._folder.absolute():
            self._move_links(original.parent)
        self.origin = self._find_origin(original or path)
        self.is_another = bool(video and linked_videos(editor.root) and not self._own_links())
        if not self._own_links():
            self._add_link()

    def link_in(self, document: Document) -> Link | None:
        return link_of(document, Place(None, self._video.as_posix() if self._video else ''))

    def shows(self, document: Document, place: Place) -> bool:
        """Whether a place lies in this video. A box does not hold in a converted copy."""
        if not self._video:
            return not place.video
        path, link = self._video.as_posix(), link_of(document, place)
        if link and (links := self._own_links()) and link not in links:
            return False
        names = [place.video, *([video_path(link)] if link else [])]
        if not place.box:
            path, *names = (os.path.splitext(name)[0] for name in (path, *names))
        return any(shared_ending(name, path) for name in names)

    def place(self, box: Box | None) -> Place:
        """A box is in the pixels of this very file, so for one it gets a link of its own."""
        if not self._video:
            return Place(box, '')
        own, parts = self._own_links(), self._video.parts
        if box and not (len(own) == 1 and shared_ending(video_path(own[0]), self._video.name)):
            self._add_link()
        # Cameras often give their files one name, and then the folders tell them apart.
        links, own = linked_videos(self._editor.root), self._own_links()
        endings = ['/'.join(parts[-depth:]) for depth in range(1, len(parts))]
        return Place(box, next((e for e in endings if closest_links(links, e) == own), parts[-1]))

    def _own_links(self) -> list[Link]:
        links = linked_videos(self._editor.root)
        return closest_links(links, self._video.as_posix()) if self._video else []

    def _find_origin(self, where: Path) -> int:
        if not self._video:
            return 0
        links = self._own_links() or linked_videos(self._editor.root)
        origins = {str(link.origin) if link.has_origin else '?' for link in links}
        if len(origins) > 1 or '?' in origins:
            raise InputError(
                f'{where}: its videos have the offsets {", ".join(sorted(origins))}, and it is not '
                f'clear which is that of {self._video.name}. Link that video in ELAN.'
            )
        return int(origins.pop()) if origins else 0

    def _add_link(self) -> None:
        if not self._video or not self._video.is_file():
            return
        link = Element(
            'MEDIA_DESCRIPTOR',
            MEDIA_URL=self._video.as_uri(),
            RELATIVE_MEDIA_URL=self._relative_url(self._video),
            MIME_TYPE=mimetypes.guess_type(self._video.name)[0] or 'video/*',
        )
        if self.origin:
            link.set('TIME_ORIGIN', str(self.origin))
        header = self._editor.header
        header.insert(len(header.findall('MEDIA_DESCRIPTOR')), link)

    def _move_links(self, old_folder: Path) -> None:
        for link in self._editor.header:
            for key in ('RELATIVE_MEDIA_URL', 'RELATIVE_LINK_URL'):
                if (url := link.get(key, '').removeprefix('file:')).startswith('.'):
                    link.set(key, self._relative_url(old_folder / url))

    def _relative_url(self, target: Path) -> str:
        url = Path(os.path.relpath(target, self._folder)).as_posix()
        return url if url.startswith('../') else f'./{url}'
