"""One HTML page that plays a query and its hits. It holds its own excerpts, and has no script."""

import base64
import html
import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from string import Template

import cv2
import numpy as np

from mmslr.annotation.search import Hit, Query, hit_in
from mmslr.annotation.segments import frames_of
from mmslr.annotation.tracks import Track
from mmslr.media import open_frames, write_video
from mmslr.media.footage import Footage
from mmslr.media.overlay import bones_of
from mmslr.recognition.steps.landmarks import as_keypoints
from mmslr.safety import replacing, write_text
from mmslr.safety.notices import counted, tracked
from mmslr.structures.sign_landmarks import RATE

_TEMPLATE = Path(__file__).with_name('templates') / 'hits.html'
# A sign in talk lasts half a second, which is too short to watch alone.
_MARGIN = 0.3  # seconds
_SIDE, _MOST_FPS, _CRF = 400, 30, 26
_FIGURE = """\
<figure>
<video controls autoplay loop muted playsinline src="data:video/mp4;base64,{video}"></video>
<figcaption>{heading}<bdi>{name}</bdi><br>{place}</figcaption>
</figure>"""


def write_hit_page(path: Path, query: Query, hits: Sequence[Hit], tracks: Iterable[Track]) -> None:
    """Write the page. Keypoint files are drawn as bones.

    Args:
        hits: Best first.
        tracks: Those that were searched.
    """
    track_of = {(track.clip.id, track.clip.box): track for track in tracks}
    own = hit_in(query.track, query.first, query.stop, 1.0)
    names = _short_names({hit.video for hit in (own, *hits)})
    figures = []
    for rank, hit in enumerate(tracked(hits, 'Cutting excerpts', len(hits)), 1):
        heading = f'<b>{rank}.</b> score {hit.score:.2f}<br>'
        figures.append(_figure(hit, track_of[hit.video, hit.box], heading, names[hit.video]))
    page = Template(_TEMPLATE.read_text('utf-8')).substitute(
        name=html.escape(names[own.video]),
        query=_figure(own, query.track, '', names[own.video]),
        margin=_MARGIN,
        count=counted(len(hits), 'hit'),
        hits='\n'.join(figures),
    )
    with replacing(path):
        write_text(path, page)


def _short_names(videos: Iterable[str]) -> dict[str, str]:
    """A page is passed on, so it names a file's folder only where two files have one name."""
    paths = {video: Path(os.path.abspath(video)) for video in videos}
    uses = Counter(path.name for path in set(paths.values()))
    return {
        video: path.name if uses[path.name] == 1 else f'{path.parent.name}/{path.name}'
        for video, path in paths.items()
    }


def _figure(hit: Hit, track: Track, heading: str, name: str) -> str:
    place = f'{_clock(hit.start)} to {_clock(hit.end)}'
    if hit.box:
        place += ', box {} {} {} {}'.format(*hit.box)
    video = _excerpt(track, max(hit.start - _MARGIN, 0), hit.end + _MARGIN)
    encoded = base64.b64encode(video).decode()
    return _FIGURE.format(video=encoded, heading=heading, name=html.escape(name), place=place)


def _clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(100 * seconds), 6000)
    return f'{minutes // 60}:{minutes % 60:02}:{hundredths / 100:05.2f}'


def _excerpt(track: Track, start: float, end: float) -> bytes:
    """A span as H.264 in an MP4, which every browser plays."""
    pictures, fps = (_filmed if track.clip.video else _drawn)(track, start, end)
    with tempfile.TemporaryDirectory() as folder:
        write_video(path := Path(folder, 'excerpt.mp4'), map(_small, pictures), fps, _CRF)
        return path.read_bytes()


def _filmed(track: Track, start: float, end: float) -> tuple[Iterator[np.ndarray], float]:
    source = open_frames(track.clip.id, fps=track.clip.fps)
    fps = min(source.timeline.fps or RATE, _MOST_FPS)
    return Footage(source, source.timeline.select(start, end, fps), track.clip.box).frames(), fps


def _drawn(track: Track, start: float, end: float) -> tuple[Iterator[np.ndarray], float]:
    keypoints = as_keypoints(track.landmarks(*frames_of(start, end)))
    points, layout = keypoints.points, keypoints.layout
    return bones_of(points, points[..., -1] > 0, layout, _SIDE), RATE


def _small(picture: np.ndarray) -> np.ndarray:
    """Shrink a picture to even sides, which browsers need."""
    height, width = picture.shape[:2]
    scale = min(_SIDE / max(height, width), 1)
    size = [2 * max(round(side * scale / 2), 1) for side in (width, height)]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
