"""The settings of a generated corpus. Each is also a flag of ``mmslr generate``, with dashes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from mmslr.generated.lexicon import MAX_SIGNS
from mmslr.safety import InputError
from mmslr.safety.errors import MAX_MANIFEST_ROWS, check_limit
from mmslr.structures import FRONT, NAMED_VIEWS, View

SPLITS = ('train', 'dev', 'test')
_MAX_VIEWS = 360


def _check_number(name: str, value: Any, low: float, high: float, whole: bool = False) -> None:
    if not (isinstance(value, int if whole else (int, float)) and low <= value <= high):
        number = 'a whole number' if whole else 'a number'
        raise InputError(f'{name} is {value!r}. Give {number} from {low:,} to {high:,}.')


def _check_switches(spec: Any) -> None:
    for field in fields(spec):
        value = getattr(spec, field.name)
        if field.type is bool and not isinstance(value, bool):
            raise InputError(f'{field.name} is {value!r}. Give True or False.')


@dataclass(frozen=True)
class SplitSpec:
    """The settings of one split. Changing them changes no sentence or signer of another.

    Attributes:
        sentences: How many it has. Each has a frontal clip.
        signers: How many people sign them in turn. All are right-handed, and none is in two splits.
        side_share: The share of the sentences that have side views too.
        side_views: Any angles, such as ``L20D10``. Its flags are ``--train-views`` and so on.
        random_views: In their place, each sentence has as many views at angles of its own, within
            ±90° of yaw and ±30° of pitch.
        green_screen: A green wall in place of each signer's room.
        distance: Scales the cameras' distance of 1.8 m. The lens stays, so a nearer camera cuts
            off more. The range of the depth videos moves with it.
    """

    sentences: int
    signers: int
    side_share: float = 1.0
    side_views: tuple[str, ...] = NAMED_VIEWS[1:]
    random_views: bool = False
    green_screen: bool = False
    distance: float = 1.0

    def __post_init__(self) -> None:
        _check_number('sentences', self.sentences, 0, MAX_MANIFEST_ROWS, whole=True)
        _check_number('signers', self.signers, 1, MAX_MANIFEST_ROWS, whole=True)
        _check_number('side_share', self.side_share, 0, 1)
        _check_number('distance', self.distance, 0.5, 4)
        _check_switches(self)
        if isinstance(self.side_views, str):
            raise InputError(f"side_views must be a list, such as ['{self.side_views}'].")
        names = dict.fromkeys(View.parse(name).name for name in self.side_views)
        object.__setattr__(self, 'side_views', tuple(name for name in names if name != FRONT))
        check_limit(len(self.side_views), _MAX_VIEWS, 'views', 'side_views')

    @property
    def with_side_views(self) -> int:
        return math.ceil(round(self.side_share * self.sentences, 6))


@dataclass(frozen=True)
class CorpusSpec:
    """The settings of a corpus. The same ones give the same files, with any number of workers.

    Attributes:
        train, dev, test: Each split's own settings.
        seed: Decides the signs, the sentences and the signers.
        signs: The size of the vocabulary, up to 200.
        paired_share: The share of the signs that are in minimal pairs, which differ in one
            feature. The others are chosen to be unlike each other.
        sentence_length: The fewest and the most signs of a sentence.
        isolated: One sign a clip.
        size: The side of a picture, in pixels.
        fps: The frame rate.
        sign_seconds: The mean time of a sign.
        depth: Also write depth videos.
        keypoints: Also write the exact keypoints.
        zipf: Signs are used in proportion to 1 / rank ** ``zipf``, which gives a long tail. With
            four training sentences for each sign, training still has them all.
        grammar: Each sign has three usual successors, which follow it this share of the time.
    """

    train: SplitSpec = SplitSpec(sentences=400, signers=100, side_share=0.2)
    dev: SplitSpec = SplitSpec(sentences=24, signers=12)
    test: SplitSpec = SplitSpec(sentences=60, signers=30)
    seed: int = 0
    signs: int = 20
    paired_share: float = 0.7
    sentence_length: tuple[int, int] = (3, 5)
    isolated: bool = False
    size: int = 64
    fps: float = 12.0
    sign_seconds: float = 0.75
    depth: bool = False
    keypoints: bool = False
    zipf: float = 0.0
    grammar: float = 0.0

    def __post_init__(self) -> None:
        _check_number('seed', self.seed, 0, 2**32 - 1, whole=True)
        _check_number('signs', self.signs, 2, MAX_SIGNS, whole=True)
        _check_number('paired_share', self.paired_share, 0, 1)
        _check_number('zipf', self.zipf, 0, 3)
        _check_number('grammar', self.grammar, 0, 1)
        _check_number('size', self.size, 16, 1024, whole=True)
        _check_number('fps', self.fps, 1, 120)
        _check_number('sign_seconds', self.sign_seconds, 0.1, 3)
        _check_switches(self)
        if not isinstance(self.sentence_length, tuple | list) or len(self.sentence_length) != 2:
            raise InputError('sentence_length must be the fewest and most signs, such as (3, 5).')
        fewest, most = self.sentence_length
        _check_number('the least sentence_length', fewest, 1, 30, whole=True)
        _check_number('the greatest sentence_length', most, fewest, 30, whole=True)
        object.__setattr__(self, 'sentence_length', (fewest, most))
        if self.fps * self.sign_seconds < 4:
            raise InputError(
                f'A sign of {self.sign_seconds:g} s at {self.fps:g} frames/s has fewer than 4 '
                'frames, too few to show its movement. Raise fps or sign_seconds.'
            )
        splits = self.splits.values()
        clips = sum(s.sentences + s.with_side_views * len(s.side_views) for s in splits)
        if not clips:
            raise InputError('The corpus has no sentences. Give some to train, dev or test.')
        check_limit(clips, MAX_MANIFEST_ROWS, 'clips', 'the generated corpus')

    @property
    def splits(self) -> dict[str, SplitSpec]:
        return {name: getattr(self, name) for name in SPLITS}

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> 'CorpusSpec':
        """The defaults with some changes, such as ``dict(size=96, train=dict(sentences=50))``."""
        for name in SPLITS:
            if not isinstance(value := settings.get(name, {}), Mapping):
                raise InputError(f'{name} is {value!r}. Write it as {name}=dict(sentences=50).')
        splits = {
            name: _changed(split, settings.get(name, {})) for name, split in cls().splits.items()
        }
        return _changed(cls(), {**settings, **splits})


def _changed(spec: Any, changes: Mapping[str, Any]) -> Any:
    known = [field.name for field in fields(spec)]
    for name in changes:
        if name not in known:
            raise InputError(
                f'A generated corpus has no setting "{name}" there. Use {", ".join(known)}.'
            )
    return replace(spec, **changes)
