"""The keypoints and vocabularies that MSKA's authors released for PHOENIX and CSL-Daily."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmslr.corpora.release import Release, existing_root, require_base
from mmslr.safety import InputError
from mmslr.safety.errors import MAX_CLIP_FRAMES, check_limit
from mmslr.safety.outputs import file_name
from mmslr.safety.pickles import read_pickle, read_tensor_pickle
from mmslr.structures import Clip, Timeline
from mmslr.structures.layouts import WHOLEBODY_JOINTS
from mmslr.structures.text import normal_text

_LAYOUT = 'wholebody133:xyc'
_SPLITS = ('train', 'dev', 'test')
_PHOENIX2014T_CLASSES = 1094
_UMLAUTS = str.maketrans({'Ä': 'AE', 'Ö': 'OE', 'Ü': 'UE'})


def _spell_as_phoenix2014t(glosses: str) -> str:
    """MSKA's vocabulary has umlauts and one case, and the official labels do not."""
    capitals = glosses.upper().translate(_UMLAUTS)
    return re.sub(r'(?<!\S)(NEG|NEGALP|POSS)-', lambda prefix: prefix[0].lower(), capitals)


class _Corpus(NamedTuple):
    fps: float
    spell: Callable[[str], str] = str.upper


# By the names of their files.
_CORPORA = {
    'phoenix-2014': _Corpus(25.0),
    'phoenix-2014t': _Corpus(25.0, _spell_as_phoenix2014t),
    'csl-daily': _Corpus(30.0),
}


def read_mska(root: str | Path, encoding: str | None = None, *, folder: Path) -> Release:
    """One corpus's ``.train``, ``.dev`` and ``.test``. Each clip's points go into ``folder``."""
    base = require_base(existing_root(root), "MSKA's keypoints", *(f'*.{s}' for s in _SPLITS))
    files = [path for split in _SPLITS for path in sorted(base.glob(f'[!.]*.{split}'))]
    names = {path.stem.lower() for path in files}
    if len(names) > 1 or not names <= _CORPORA.keys():
        raise InputError(
            f'{base} has {", ".join(path.name for path in files)}. Keep the files of one corpus '
            'there, under their own names: phoenix-2014, Phoenix-2014T or CSL-Daily.'
        )
    release, corpus = Release(files[0].stem, []), _CORPORA[names.pop()]
    for path in files:
        samples = read_tensor_pickle(path)
        if not isinstance(samples, dict):
            raise InputError(f"{path}: not MSKA's keypoints, a dict of clips. Download it again.")
        release.clips.extend(_unpack(path, *item, corpus, folder) for item in samples.items())
    return release


def _unpack(path: Path, key: object, sample: Any, corpus: _Corpus, folder: Path) -> Clip:
    from mmslr.media.keypoint_files import write_keypoints  # Loads the video libraries.

    split, where = path.suffix[1:], f'{path}, clip "{key}"'
    try:
        points = np.asarray(sample['keypoint'])[: int(sample['num_frames'])]
        gloss = corpus.spell(normal_text(sample['gloss']))
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f'{where}: it needs a keypoint, a num_frames and a gloss ({error!r}). Download the '
            'file again.'
        ) from error
    if (
        points.shape[1:] != (WHOLEBODY_JOINTS, 3)
        or points.dtype.kind not in 'fi'
        or not points.size
    ):
        raise InputError(
            f'{where}: its keypoints are {points.shape} of {points.dtype}, and not frames × '
            f'{WHOLEBODY_JOINTS} × 3 numbers. Download the file again.'
        )
    check_limit(len(points), MAX_CLIP_FRAMES, 'frames', where)
    name = str(key).removeprefix(f'{split}/')
    file = folder / split / f'{file_name(name)}.npy'
    write_keypoints(file, points, _LAYOUT, Timeline.regular(len(points), corpus.fps))
    extra = {'translation': normal_text(str(sample['text']))} if sample.get('text') else {}
    signer = str(sample.get('signer') or '')
    return Clip(
        name, gloss, split, pose=file, layout=_LAYOUT, fps=corpus.fps, signer=signer, extra=extra
    )


def read_gloss_ids(path: str | Path) -> tuple[str, ...]:
    """The glosses of a ``gloss2ids.pkl`` in the order of their classes, spelt as in the labels."""
    ids = read_pickle(path)
    try:
        spell = _spell_as_phoenix2014t if len(ids) == _PHOENIX2014T_CLASSES else str.upper
        by_index = {int(index): spell(normal_text(gloss)) for gloss, index in ids.items()}
        # The first is silence, which is CTC's blank.
        return tuple(by_index[index] for index in range(len(ids)))[1:]
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f'{path}: not a dict of gloss → index with the indices 0 to N. Use the gloss2ids.pkl '
            "from MSKA's data folder."
        ) from error
