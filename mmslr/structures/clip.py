"""One row of a manifest."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mmslr.structures.views import FRONT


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
    box: tuple[int, int, int, int] | None = None
    extra: Mapping[str, str] = field(default_factory=dict)
    row: int | None = field(default=None, compare=False)
    # A pixel's width over its height, where the video's pixels are not square.
    pixel_aspect: float | None = None
    # The fitted motion that `mmslr synthesize` kept.
    motion_file: Path | None = None

    def __post_init__(self) -> None:
        if not self.source:
            object.__setattr__(self, 'source', self.id)

    @property
    def glosses(self) -> tuple[str, ...]:
        """The label as a sentence. For an isolated sign, ``gloss`` is the label."""
        return tuple(self.gloss.split())

    @property
    def in_corpus(self) -> bool:
        """Whether a manifest or a folder of signs named it, and not just its path."""
        return bool(self.row or self.gloss)

    @property
    def where(self) -> str:
        """How a message names this clip."""
        return f'clip "{self.id}"' + (f' (row {self.row})' if self.row else '')
