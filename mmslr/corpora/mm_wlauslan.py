"""MM-WLAuslan: isolated signs of Australian Sign Language, from four cameras with depth."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from mmslr.corpora.release import (
    Release,
    existing_root,
    find_base,
    keep_downloaded,
    read_json,
    walk,
)
from mmslr.safety import InputError
from mmslr.safety.notices import some
from mmslr.structures import FRONT, Clip
from mmslr.structures.text import normal_text, read_ids

_CAMERAS = {'kf': 'Kinect_F', 'kl': 'Kinect_L', 'kr': 'Kinect_R', 'rf': 'RealSense_F'}
# The cameras of train and dev, and those of test.
_PROTOCOLS = {
    'cross-view': (('kf',), ('kl', 'kr')),
    'front': (('kf',), ('kf',)),
    'all': (tuple(_CAMERAS), tuple(_CAMERAS)),
}
_SPLITS = {'Train': 'train', 'Valid': 'dev'}
_SUBSET = re.compile(r'(train)|(val|valid|validation)|test[-_ ]?(stu|itw|syn|ted)', re.IGNORECASE)
_TEST_ID = re.compile(r'(\d+)_(kf|kl|kr|rf)')
_VIDEO = re.compile(rf'{_TEST_ID.pattern}(_[a-z]+)?\.(mp4|avi|mkv|mov)')
# The subset of a test video that lies in no subset's folder and has no label.
_CHALLENGE = 'challenge'


def read_mm_wlauslan(
    root: str | Path,
    encoding: str | None = None,
    protocol: str = 'cross-view',
    test_list: Path | None = None,
) -> Release:
    """``test_list`` holds the challenge's ``<id>_<camera>`` lines, which become the test split."""
    if protocol not in _PROTOCOLS:
        raise InputError(f'"{protocol}" is not a protocol. Choose {", ".join(_PROTOCOLS)}.')
    root = existing_root(root)
    tree = _Tree(find_base(root, 'Annotation*/Label*/*.json') or root, encoding)
    seen, unseen = _PROTOCOLS[protocol]
    rows = [
        (name, camera)
        for name, subset in tree.subsets.items()
        for camera in (seen if subset in _SPLITS else unseen)
        if name in tree.glosses or (subset not in _SPLITS and tree.has(name, camera))
    ]
    if test_list:
        rows = [row for row in rows if tree.subsets[row[0]] in _SPLITS]
        rows += _read_test_list(test_list, encoding)
    if not rows:
        raise InputError(
            f'{root}: MM-WLAuslan is not here, as it holds no Train.json and no test video. '
            'Unzip the release with its labels, and name its folder.'
        )

    counts = {'train': 38580 * len(seen), 'dev': 6430 * len(seen), 'test': 25720 * len(unseen)}
    clips = [tree.clip(name, camera) for name, camera in rows]
    release = Release(f'MM-WLAuslan ({protocol})', clips, counts, isolated=True)
    if unlabelled := sum(not clip.gloss for clip in clips):
        release.notes.append(f'{unlabelled} test clips have no label: they can only be predicted.')
    if lost := [n for n, s in tree.subsets.items() if s in _SPLITS and n not in tree.glosses]:
        release.notes.append(f'Left out of train and dev, with no label: {some(lost)}.')
    if tree.zipped:
        release.notes.append(f'Still to unzip, each where it lies: {some(tree.zipped)}.')
    return keep_downloaded(release, {column for _, _, column in tree.videos})


class _Tree:
    """The labels and videos, found by their names, since unzipped folders nest in many ways."""

    def __init__(self, base: Path, encoding: str | None) -> None:
        self.base = base
        self.glosses: dict[str, str] = {}
        self.subsets: dict[str, str] = {}
        self.videos: dict[tuple[str, str, str], Path] = {}
        self.zipped: list[str] = []
        unlabelled: dict[str, str] = {}
        folder_subset = cache(self._folder_subset)
        for path in walk(base):
            if (video := _VIDEO.fullmatch(path.name)) and (column := _column(path, video[3] or '')):
                self.videos[video[1], video[2], column] = path
                unlabelled[video[1]] = folder_subset(path.parent)
            elif path.suffix.lower() == '.json' and (subset := _subset(path.stem)):
                self._read_labels(path, subset, encoding)
            elif path.name in ('rgb.zip', 'depth.zip') and not path.with_suffix('').exists():
                self.zipped.append(str(path.relative_to(base)))
        self.subsets |= {name: s for name, s in unlabelled.items() if name not in self.glosses}

    def has(self, name: str, camera: str) -> bool:
        return any((name, camera, column) in self.videos for column in ('video', 'depth'))

    def clip(self, name: str, camera: str) -> Clip:
        subset = self.subsets.get(name, _CHALLENGE)
        clip = Clip(
            f'{name}_{camera}',
            self.glosses.get(name, ''),
            _SPLITS.get(subset, 'test'),
            view=FRONT if camera == 'kf' else _CAMERAS[camera],
            source=name,
            extra={'subset': subset},
        )
        folder = subset if subset in _SPLITS else f'Test-{subset}'
        video, depth = (
            self.videos.get((name, camera, column))
            or self.base / f'{folder}/{_CAMERAS[camera]}/{kind}/{clip.id}_{kind}.mp4'
            for column, kind in (('video', 'rgb'), ('depth', 'depth'))
        )
        return replace(clip, video=video, depth=depth)

    def _folder_subset(self, folder: Path) -> str:
        names = (self.base.name, *folder.relative_to(self.base).parts)
        return next(filter(None, map(_subset, reversed(names))), _CHALLENGE)

    def _read_labels(self, path: Path, subset: str, encoding: str | None) -> None:
        labels = read_json(path, encoding)
        if not isinstance(labels, dict) or not all(isinstance(g, str) for g in labels.values()):
            raise InputError(f'{path}: it does not map ids to glosses. Download it again.')
        for name, gloss in labels.items():
            if self.subsets.setdefault(name, subset) != subset:
                raise InputError(
                    f'{path}: the id "{name}" is in {self.subsets[name]} too. Download the labels '
                    'again.'
                )
            self.glosses[name] = normal_text(gloss)


def _column(video: Path, ending: str) -> str | None:
    """None for what users keep beside the release, such as 08133_kf_skeleton.mp4."""
    # The depth files' own names are unverified, so their folder counts too.
    if ending == '_depth' or video.parent.name.lower() == 'depth':
        return 'depth'
    return 'video' if ending in ('', '_rgb') else None


def _subset(name: str) -> str | None:
    match = _SUBSET.fullmatch(name)
    return match and ('Train' if match[1] else 'Valid' if match[2] else match[3].upper())


class _TestIds:
    """Any well-formed id is known, since its video may still be missing."""

    def __contains__(self, name: object) -> bool:
        return bool(_TEST_ID.fullmatch(str(name)))


def _read_test_list(path: Path, encoding: str | None) -> Iterator[tuple[str, str]]:
    for test_id in read_ids(path, _TestIds(), 'a test clip, such as 01234_kl', encoding):
        name, camera = test_id.split('_')
        yield name, camera
