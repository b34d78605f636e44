"""Text in any script, as pixels."""

from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mmslr.compat.without_torch import warn
from mmslr.safety import InputError


class Lettering:
    """Draws with ``font`` or DejaVu Sans, and whatever they lack with an installed font."""

    def __init__(self, font: str | Path | None = None) -> None:
        if font and not _characters(str(font)):
            raise InputError(f'{font}: not a font. Name a .ttf, .otf or .ttc file.')
        self._font, self._has_warned = font, False

    @cached_property
    def _preferred(self) -> list[str]:
        # Matplotlib takes a moment to load, which is spared where nothing is drawn.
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
            warn(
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
