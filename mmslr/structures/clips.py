"""One row of a manifest, the camera positions that it can name, and grouping rows by utterance."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from pathlib import Path

from mmslr.safety import InputError
from mmslr.structures.framing import Box

FRONT = 'Front'
# The avatar rendered from the front. It is a control, and does not count as a side view.
FRONT_RENDERED = 'FrontRendered'
FRONTAL_VIEWS = (FRONT, FRONT_RENDERED)
# The result of several cameras together, which is neither frontal nor from the side.
POOLED = 'Pooled'
NAMED_VIEWS = (FRONT, 'R90', 'L60', 'R45', 'L30', 'D30', 'U30')
RANDOM_VIEW_LIMITS = (90, 30)  # of yaw and of pitch, to either side

_VIEW_NAME = re.compile(r'(?:([RL])(\d+(?:\.\d+)?))?(?:([UD])(\d+(?:\.\d+)?))?')


@dataclass(frozen=True, slots=True)
class Clip:
    """A recording, or a span of one, with its label. The fields are the manifest's columns."""

    id: str
    gloss: str = ''
    split: str = 'train'
    view: str = FRONT
    source: str = ''
    video: Path | None = None
    depth: Path | None = None
    pose: Path | None = None
    layout: str = ''
    fps: float | None = None
    signer: str = ''
    start: float | None = None
    end: float | None = None
    box: Box | None = None
    extra: Mapping[str, str] = field(default_factory=dict)
    row: int | None = field(default=None, compare=False)
    # A pixel's width over its height, where the video's pixels are not square.
    pixel_aspect: float | None = None
    # The fitted motion that `mmslr synthesize` kept.
    motion_file: Path | None = None
    # Not a column. The part of its box that shows the signer as a model's corpus did.
    window: Box | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not self.source:
            object.__setattr__(self, 'source', self.id)

    @property
    def glosses(self) -> tuple[str, ...]:
        """The label as a sentence. For an isolated sign, ``gloss`` is the label."""
        return tuple(self.gloss.split())

    @property
    def in_corpus(self) -> bool:
        """Whether it comes from a manifest or a folder of signs, rather than from a bare path."""
        return bool(self.row or self.gloss)

    @property
    def where(self) -> str:
        """How a message names this clip."""
        return f'clip "{self.id}"' + (f' (row {self.row})' if self.row else '')


@dataclass(frozen=True)
class View:
    """Where the camera stands, in degrees: toward the signer's own right, and above."""

    yaw: float = 0.0
    pitch: float = 0.0

    @classmethod
    def parse(cls, name: str) -> 'View':
        """Read a name such as ``Front``, ``R45``, ``U30`` or ``L20D10``."""
        if name == FRONT:
            return cls()
        match = _VIEW_NAME.fullmatch(name)
        if not name or not match or float(match[2] or 0) > 180 or float(match[4] or 0) > 90:
            raise InputError(
                f'"{name}" is not a view. Write Front, or R or L with a yaw up to 180 and U or D '
                'with a pitch up to 90, such as R45, U30 or L20D10.'
            )
        yaw, pitch = float(match[2] or 0), float(match[4] or 0)
        return cls(-yaw if match[1] == 'L' else yaw, -pitch if match[3] == 'D' else pitch)

    @property
    def name(self) -> str:
        yaw = f'{"R" if self.yaw > 0 else "L"}{abs(self.yaw):g}' if self.yaw else ''
        pitch = f'{"U" if self.pitch > 0 else "D"}{abs(self.pitch):g}' if self.pitch else ''
        return yaw + pitch or FRONT


def angles_of(view: str) -> tuple[float, float] | None:
    """The yaw and the pitch of a view, or ``None`` if its name does not give them."""
    with suppress(InputError):
        return astuple(View.parse(view))
    return None


def group_cameras(clips: Sequence[Clip], views: Sequence[str] | None = None) -> list[list[int]]:
    """The indices of the clips of each ``source``, in the order of ``views`` if it is given."""
    found = list(dict.fromkeys(clip.view for clip in clips))
    if absent := [view for view in views or () if view not in found]:
        raise InputError(f'No clip has the view "{absent[0]}". Check the view column.')
    groups: dict[str, list[int]] = {}
    for index, clip in enumerate(clips):
        group = groups.setdefault(clip.source, [])
        group.append(index)
        if (first := clips[group[0]]).glosses != clip.glosses:
            raise InputError(
                f'{first.where} and {clip.where} have one source, and other glosses. Give each '
                'utterance a source of its own.'
            )
    if len(groups) == len(clips):
        raise InputError(
            'No utterance has several cameras to pool. Give its rows the same source and each its '
            'own view, or leave out --cameras.'
        )
    if views:
        for group in groups.values():
            group.sort(key=lambda index: views.index(clips[index].view))
    return list(groups.values())
