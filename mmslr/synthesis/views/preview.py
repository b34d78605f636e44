"""A contact sheet: a column for the source and each view, and a row for each of a few moments."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from mmslr.media.footage import Footage
from mmslr.safety import atomic_path

_MOMENTS, _TILE, _HEADER = 8, 256, 28


def write_preview(path: Path, columns: Mapping[str, Footage]) -> None:
    moments = next(iter(columns.values())).spread(_MOMENTS)
    sheet = Image.new('RGB', (_TILE * len(columns), _HEADER + _TILE * len(moments)), 'white')
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    for column, (name, footage) in enumerate(columns.items()):
        left = column * _TILE
        draw.text((left + _TILE / 2, _HEADER / 2), name, 'black', font, anchor='mm')
        for row, picture in enumerate(footage.frames(moments)):
            tile = ImageOps.pad(Image.fromarray(np.ascontiguousarray(picture)), (_TILE, _TILE))
            sheet.paste(tile, (left, _HEADER + row * _TILE))
    for row, frame in enumerate(moments):
        corner = (4, _HEADER + row * _TILE + 2)
        draw.text(corner, str(frame), 'white', font, stroke_width=2, stroke_fill='black')
    with atomic_path(path) as partial:
        sheet.save(partial)
