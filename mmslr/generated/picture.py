"""One moment from seven sides."""

from itertools import islice
from pathlib import Path

from PIL import Image, ImageDraw

from mmslr.generated.script import utterance
from mmslr.generated.spec import CorpusSpec
from mmslr.generated.studio import Studio
from mmslr.safety import atomic_path, replacing
from mmslr.structures import NAMED_VIEWS, View

_SIDE, _CAPTION = 224, 24


def write_views_picture(path: str | Path, spec: CorpusSpec) -> None:
    """A PNG of the middle of the corpus's first sign, in the paper's seven views."""
    first = utterance(spec, 'train', 0)
    studio, moment = Studio(first, _SIDE), int(first.boundaries[:2].mean())
    sheet = Image.new('RGB', (_SIDE * len(NAMED_VIEWS), _SIDE + _CAPTION), 'white')
    for column, name in enumerate(NAMED_VIEWS):
        picture = next(islice(studio.pictures(View.parse(name)), moment, None))
        sheet.paste(Image.fromarray(picture), (column * _SIDE, 0))
        middle = ((column + 0.5) * _SIDE, _SIDE + _CAPTION / 2)
        ImageDraw.Draw(sheet).text(
            middle, f'{name} (synthetic)', 'black', anchor='mm', font_size=15
        )
    with replacing(path), atomic_path(path) as partial:
        sheet.save(partial, 'PNG')
