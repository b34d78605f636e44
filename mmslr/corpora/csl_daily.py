"""CSL-Daily: sentences of Chinese Sign Language."""

import re
from pathlib import Path

from mmslr.corpora.release import Release, existing_root, require_base, walk
from mmslr.safety import InputError
from mmslr.safety.notices import some
from mmslr.safety.pickles import read_pickle
from mmslr.structures import Clip
from mmslr.structures.manifest import split_name
from mmslr.structures.tables import read_table
from mmslr.structures.text import normal_text

_FPS = 30.0
_COUNTS = {'train': 18401, 'dev': 1077, 'test': 1176}
_CLIP = re.compile(r'(S\d+_(P\d+)_T\d+)(\.(mp4|avi|mkv|mov))?')
# Some versions list the first in the split file, and have a label for the second, another sentence.
_LISTED, _LABELLED = 'S000005_P0004_T00', 'S000007_P0003_T00'


def read_csl_daily(root: str | Path, encoding: str | None = None) -> Release:
    patterns = 'sentence_label/split_1.txt', 'split_1.txt'
    base = require_base(existing_root(root), 'CSL-Daily', *patterns)
    split_file = next(filter(Path.exists, (base / pattern for pattern in patterns)))
    rows = read_table(split_file, ('name', 'split'), encoding).rows()
    splits = {cells['name']: split_name(cells['split']) for _, cells in rows}
    glosses = _read_glosses(split_file.parent, encoding)

    release = Release('CSL-Daily', [], _COUNTS)
    if _LISTED in splits.keys() - glosses and _LABELLED in glosses.keys() - splits:
        splits[_LABELLED] = splits.pop(_LISTED)
        release.notes.append(
            f'{split_file.name} lists {_LISTED}, which has no label. {_LABELLED} takes its '
            'place, with its own frames and label.'
        )
    for names, lack in ((splits.keys() - glosses, 'label'), (glosses.keys() - splits, 'split')):
        if names:
            release.notes.append(f'Left out, with no {lack}: {some(sorted(names))}.')

    media = _find_media(base)
    for name in filter(glosses.__contains__, splits):
        video, match = media.get(name, base / 'sentence/frames_512x512' / name), _CLIP.match(name)
        release.clips.append(
            Clip(
                name,
                normal_text(glosses[name]),
                splits[name],
                video=video,
                fps=None if video.suffix else _FPS,
                signer=match[2] if match else '',
            )
        )
    return release


def _read_glosses(folder: Path, encoding: str | None) -> dict[str, str]:
    table, pickle = folder / 'video_map.txt', folder / 'csl2020ct_v2.pkl'
    if table.exists():
        rows = read_table(table, ('name', 'gloss'), encoding).rows()
        return {cells['name']: cells['gloss'] for _, cells in rows}
    if not pickle.exists():
        raise InputError(f'{folder}: the labels are missing. Add {table.name} or {pickle.name}.')
    labels = read_pickle(pickle)
    try:
        return {
            str(item['name']): ' '.join(
                gloss if isinstance(gloss, str) else labels['gloss_map'][gloss]
                for gloss in item['label_gloss']
            )
            for item in labels['info']
        }
    except (LookupError, TypeError) as error:
        raise InputError(
            f'{pickle}: not the labels of CSL-Daily ({error!r}). Download it again.'
        ) from error


def _find_media(base: Path) -> dict[str, Path]:
    """Copies differ in their folders' names. The released frames win over any other copy."""
    found = [
        (match[1], path)
        for path in walk(base, _CLIP.fullmatch)
        if (match := _CLIP.fullmatch(path.name))
    ]
    return dict(sorted(found, key=lambda entry: '512x512' in entry[1].parent.name))
