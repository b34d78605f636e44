"""Drawing for people to watch: a recording with its glosses, text in any script, and bones."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mmslr.media import FrameSource, Keypoints, open_frames, read_keypoints, write_video
from mmslr.media.footage import ASSUMED_FPS
from mmslr.safety import InputError, replacing
from mmslr.safety.notices import tell
from mmslr.structures import Clip, Layout
from mmslr.structures.glosses import TimedGloss
from mmslr.structures.layouts import FACE_PARTS, WRIST, WRISTS, Part, find_skeleton, has_skeleton

# The colours of bones, in RGB. Blue and orange stay apart under common colour blindness.
LEFT_HAND, RIGHT_HAND, _BODY = (86, 180, 233), (230, 159, 0), (235, 235, 235)
_BACKGROUND = 40
# A normalised hand's unit is two palms. These scale it to the unit of a layout with a body, and
# to the unit of a layout of hands alone.
_HAND_ON_BODY, _HAND_ALONE = 1 / 5, 1 / 3
_WHOLE_BODY = Layout('wholebody', 133, 'xyc')

# Narrower pictures are enlarged, or their text could not be read.
_LEAST_WIDTH = 384


class Lettering:
    """Draws text with ``font`` or DejaVu Sans, and characters they lack with an installed font.

    Pillow joins and reorders Arabic and Indic letters only where ``libfribidi`` is installed.
    """

    def __init__(self, font: str | Path | None = None) -> None:
        if font and not _characters(str(font)):
            raise InputError(f'{font}: not a font. Name a .ttf, .otf or .ttc file.')
        self._font, self._has_warned = font, False

    @cached_property
    def _preferred(self) -> list[str]:
        # Matplotlib is slow to import, and is not needed unless text is drawn.
        from matplotlib.font_manager import findfont

        return [*map(str, filter(None, [self._font])), findfont('DejaVu Sans')]

    @cached_property
    def _installed(self) -> list[str]:
        """Plain sans-serif faces first."""
        from matplotlib.font_manager import findSystemFonts

        def rank(path: str) -> tuple[bool, bool, str]:
            name = Path(path).stem.lower()
            is_styled = any(style in name for style in ('bold', 'italic', 'oblique', 'light'))
            return is_styled, 'sans' not in name, name

        return sorted(findSystemFonts(), key=rank)

    def draw(self, text: str, height: int) -> np.ndarray:
        """One line as ``height``×W ink, from 0 to 255."""
        runs = [(run, ImageFont.truetype(path, 0.62 * height)) for run, path in self._runs(text)]
        edges = np.cumsum([2, *(font.getlength(run) for run, font in runs)])
        line = Image.new('L', (int(edges[-1]) + 3, height))
        for (run, font), left in zip(runs, edges, strict=False):
            ImageDraw.Draw(line).text((left, 0.72 * height), run, 255, font, anchor='ls')
        return np.asarray(line)

    def _runs(self, text: str) -> Iterator[tuple[str, str]]:
        """The longest stretches that one font can draw, so that letters join as they should."""
        while text:
            path = max(self._preferred, key=lambda font: _drawable(text, font))
            if _drawable(text, path) < len(text):
                path = max([path, *self._installed], key=lambda font: _drawable(text, font))
            count = _drawable(text, path)
            yield (text[:count], path) if count else (self._code(text[0]), self._preferred[-1])
            text = text[max(count, 1) :]

    def _code(self, character: str) -> str:
        if not self._has_warned:
            self._has_warned = True
            tell(
                f'No installed font has "{character}", so its code is drawn. Install one (on '
                'Debian, fonts-noto-core and fonts-noto-cjk), or name one with --font.'
            )
        return f'[U+{ord(character):04X}]'


@cache
def _characters(path: str) -> frozenset[int]:
    from matplotlib.ft2font import FT2Font

    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):
        return frozenset()
    return frozenset(font.get_charmap() if font.scalable else ())


def _drawable(text: str, font: str) -> int:
    known = _characters(font)
    return next((i for i, character in enumerate(text) if ord(character) not in known), len(text))


class Overlay:
    """A clip's span at an even rate, with its glosses in a band below, where they hide no hand.

    The ``keypoints`` that a model read are drawn over the video in which they were found. Any
    others get a picture of their own, beside the video if there is one.
    """

    def __init__(
        self,
        clip: Clip,
        lettering: Lettering,
        media: FrameSource | Keypoints | None = None,
        keypoints: Keypoints | None = None,
    ) -> None:
        self._media = media or _open(clip)
        self._keypoints = self._media if isinstance(self._media, Keypoints) else keypoints
        self._lettering = lettering
        timeline = self._media.timeline
        self.fps = timeline.fps or ASSUMED_FPS
        self._indices = timeline.select(clip.start, clip.end, timeline.fps)
        start, _ = timeline.span(clip.start, clip.end)
        self._times = start + np.arange(len(self._indices)) / (timeline.fps or 1)

    def frames(self, lines_at: Callable[[float], tuple[str, ...]]) -> Iterator[np.ndarray]:
        """Each RGB picture above the lines of text for its time, always the same number."""
        band = lru_cache(maxsize=1)(self._band)
        size = None
        for time, picture in zip(self._times, self._pictures(), strict=True):
            size = size or _even_size(picture)
            yield np.concatenate([cv2.resize(picture, size), band(lines_at(time), size[0])])

    def write(self, path: Path, glosses: Sequence[TimedGloss]) -> None:
        starts = [gloss.start for gloss in glosses]

        def current(time: float) -> tuple[str, ...]:
            middle = time + 0.5 / (self._media.timeline.fps or 1)
            index = bisect_right(starts, middle) - 1
            return (glosses[index].gloss if index >= 0 and middle <= glosses[index].end else '',)

        with replacing(path):
            write_video(path, self.frames(current), self.fps)

    def _pictures(self) -> Iterable[np.ndarray]:
        keypoints = self._keypoints
        if isinstance(self._media, Keypoints):
            return _bones_alone(self._media, self._indices, _LEAST_WIDTH)
        pictures = self._media.stream(self._indices)
        if keypoints is None:
            return pictures
        times = keypoints.timeline.times
        frames = np.rint(np.interp(self._times, times, np.arange(len(times)))).astype(int)
        if keypoints.pixels is not None:
            return map(bones_over, pictures, keypoints.pixels[frames])
        return map(_beside, pictures, _bones_alone(keypoints, frames, _LEAST_WIDTH))

    def _band(self, lines: tuple[str, ...], width: int) -> np.ndarray:
        height = width // 20 * 2
        band = np.zeros((len(lines), height, width), np.uint8)
        for row, text in zip(band, lines, strict=True):
            ink = self._lettering.draw(text, height)
            if ink.shape[1] > width:
                fitting = (width, max(height * width // ink.shape[1], 1))
                ink = cv2.resize(ink, fitting, interpolation=cv2.INTER_AREA)
            top, left = (height - ink.shape[0]) // 2, (width - ink.shape[1]) // 2
            row[top : top + ink.shape[0], left : left + ink.shape[1]] = ink
        return cv2.cvtColor(band.reshape(-1, width), cv2.COLOR_GRAY2RGB)


def _open(clip: Clip) -> FrameSource | Keypoints:
    pictures = [path for path in (clip.video, clip.depth) if path and path.exists()]
    if pictures or not clip.pose:
        return open_frames([*pictures, clip.video][0] or clip.id, fps=clip.fps)
    return read_keypoints(clip.pose, clip.layout, clip.fps)


def _even_size(picture: np.ndarray) -> tuple[int, int]:
    """Common players need even sides."""
    height, width = picture.shape[:2]
    scale = max(_LEAST_WIDTH / max(width, height // 2), 1)
    return max(round(width * scale / 2), 10) * 2, max(round(height * scale / 2), 1) * 2


def _beside(picture: np.ndarray, square: np.ndarray) -> np.ndarray:
    side = len(picture)
    return np.hstack([picture, cv2.resize(square, (side, side), interpolation=cv2.INTER_AREA)])


# Keypoints drawn as bones, with each hand in a colour of its own.


def bones_over(picture: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """A copy of the picture, with a whole body's 133×3 pixels and confidences drawn on it."""
    picture = picture.copy()
    _draw(picture, pixels[:, :2], pixels[:, 2] > 0, _WHOLE_BODY)
    return picture


def bones_of(
    points: np.ndarray, visible: np.ndarray, layout: Layout, side: int
) -> Iterator[np.ndarray]:
    """Square pictures that hold the whole movement of T×K×C ``points``, with T×K ``visible``.

    Points with no known bones are drawn as dots.
    """
    drawn = [joint for part, _ in _coloured_parts(layout) for joint in part.joints]
    shown = points[:, drawn, :2][visible[:, drawn]]
    low, high = (shown.min(axis=0), shown.max(axis=0)) if len(shown) else np.zeros((2, 2))
    places = (points[..., :2] - (low + high) / 2) / max(float((high - low).max()), 1e-9)
    for frame, seen in zip((places * 0.9 + 0.5) * side, visible, strict=True):
        picture = np.full((side, side, 3), _BACKGROUND, np.uint8)
        _draw(picture, frame, seen, layout)
        yield picture


def attach_hands(points: np.ndarray, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """Put each hand of ``NormalizeKeypoints`` back on its wrist. Returns points and visibility."""
    points, skeleton = points.copy(), find_skeleton(layout)
    visible = np.count_nonzero(points, axis=2) > 0
    for hand, (arm_end, _) in zip(skeleton.joints_of('hand'), WRISTS, strict=False):
        # A hand's wrist is its origin, so zero there does not mean missing.
        visible[:, hand[WRIST]] |= visible[:, hand].any(axis=1)
        if skeleton.joints_of('body'):
            points[:, hand] = points[:, [arm_end]] + _HAND_ON_BODY * points[:, hand]
        else:
            points[:, hand[1:]] = points[:, [hand[WRIST]]] + _HAND_ALONE * points[:, hand[1:]]
    return points, visible


def _bones_alone(keypoints: Keypoints, frames: np.ndarray, side: int) -> Iterator[np.ndarray]:
    layout = keypoints.model_layout
    return bones_of(*keypoints.read(frames, layout), layout, side)


def _coloured_parts(layout: Layout) -> list[tuple[Part, tuple[int, int, int]]]:
    parts = list(find_skeleton(layout).parts)
    if layout.family == 'wholebody' and has_skeleton(layout):
        parts = [*FACE_PARTS.values(), *parts]
    hands = iter((LEFT_HAND, RIGHT_HAND))
    return [(part, next(hands) if part.kind == 'hand' else _BODY) for part in parts]


def _draw(picture: np.ndarray, places: np.ndarray, visible: np.ndarray, layout: Layout) -> None:
    width = max(round(min(picture.shape[:2]) / 200), 1)
    spots = np.rint(places.clip(-1e5, 1e5)).astype(int).tolist()
    for part, colour in _coloured_parts(layout):
        if part.kind == 'points':
            for joint in np.flatnonzero(visible):
                cv2.circle(picture, spots[joint], width + 1, colour, -1, cv2.LINE_AA)
            continue
        thickness = 1 if part.kind in FACE_PARTS else width
        for start, end in np.take(part.joints, part.bones):
            if visible[start] and visible[end]:
                cv2.line(picture, spots[start], spots[end], colour, thickness, cv2.LINE_AA)
