"""Glosses as a model knows them: its classes, its steps in time, and what it recognizes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from mmslr.safety import InputError
from mmslr.structures.framing import Framing

BLANK = 0

# One length, or an array or tensor of them.
Count = TypeVar('Count', bound=Any)


class Vocabulary:
    """An ordered set of glosses. With ``blank``, class 0 is CTC's blank and glosses start at 1."""

    def __init__(self, glosses: Iterable[str], blank: bool = True) -> None:
        self.glosses = tuple(glosses)
        self._first = int(blank)
        self._classes = {gloss: index for index, gloss in enumerate(self.glosses, self._first)}
        if len(self._classes) != len(self.glosses):
            twice = next(
                g for i, g in enumerate(self.glosses, self._first) if self._classes[g] != i
            )
            raise InputError(f'The vocabulary lists "{twice}" twice. Keep one.')

    def __contains__(self, gloss: str) -> bool:
        return gloss in self._classes

    @property
    def num_classes(self) -> int:
        return len(self.glosses) + self._first

    def encode(self, glosses: Iterable[str]) -> list[int]:
        try:
            return [self._classes[gloss] for gloss in glosses]
        except KeyError as error:
            raise InputError(f'The gloss "{error.args[0]}" is not in the vocabulary.') from None

    def decode(self, classes: Iterable[int]) -> list[str]:
        """The glosses of these classes, without any blanks."""
        return [self.glosses[index - self._first] for index in classes if index >= self._first]


@dataclass(frozen=True)
class StepMap:
    """How frames and CTC steps correspond.

    One step covers ``stride`` frames, and sees ``margin`` more on each side.
    """

    stride: int = 4
    margin: int = 6

    def steps(self, frames: Count) -> Count:
        return (frames + self.stride - 1) // self.stride

    def padded_frames(self, frames: Count) -> Count:
        """A clip's length with the copies of its first and last frame."""
        return self.steps(frames) * self.stride + 2 * self.margin

    def frames_needed(self, glosses: Sequence[object]) -> int:
        """The shortest clip that CTC can align: a step per gloss, and a blank within a repeat."""
        steps = len(glosses) + sum(first == second for first, second in pairwise(glosses))
        return max(steps - 1, 0) * self.stride + 1


@dataclass(frozen=True)
class DataSpec:
    """What a model takes from its training split. Each checkpoint stores it.

    ``fps`` is the rate that every clip is resampled to; with ``None``, frames stay as they are.
    ``layout`` is that of the keypoints, for a model that reads them. ``streams`` names what
    the model is given, and is empty in files that did not record it. ``framing`` is how the corpus
    showed its signers, for a model that reads pictures. ``view_errors`` is each view's dev WER.
    """

    glosses: tuple[str, ...]
    fps: float | None = None
    layout: str | None = None
    # Left out of comparisons and the fingerprint, so that a run stored without them can be resumed.
    streams: tuple[str, ...] = field(default=(), compare=False, repr=False)
    framing: Framing | None = field(default=None, compare=False, repr=False)
    view_errors: Mapping[str, float] = field(default_factory=dict, compare=False, repr=False)

    def findings(self) -> dict[str, Any]:
        """``framing`` and ``view_errors`` as plain data, for a file."""
        framing = self.framing and self.framing.stored()
        return {'framing': framing, 'view_errors': dict(self.view_errors)}

    def with_findings(self, stored: Mapping[str, Any]) -> 'DataSpec':
        """With those of its ``findings`` that a file has."""
        errors = {view: float(wer) for view, wer in dict(stored.get('view_errors', {})).items()}
        return replace(self, framing=Framing.read(stored.get('framing')), view_errors=errors)


class TimedGloss(NamedTuple):
    """A gloss with its place in a recording.

    ``start`` and ``end`` are seconds from the recording's start; ``confidence`` is 0 to 1.
    """

    gloss: str
    start: float
    end: float
    confidence: float

    @property
    def milliseconds(self) -> tuple[int, int]:
        return round(1000 * self.start), round(1000 * self.end)

    def rounded(self) -> 'TimedGloss':
        """Rounded to the precision that results are written with."""
        start, end = round(self.start, 3), round(self.end, 3)
        return TimedGloss(self.gloss, start, end, round(self.confidence, 4))


class Proposal(NamedTuple):
    """A span for a person to check, in seconds from the recording's start.

    ``gloss`` is empty unless the model is sure. ``suggestions`` are its likeliest, best first.
    """

    start: float
    end: float
    gloss: str = ''
    suggestions: tuple[str, ...] = ()


class ScoredSentence(NamedTuple):
    """An entry of an n-best list.

    ``score`` is the natural logarithm of its probability, plus what a language model adds.
    """

    glosses: tuple[str, ...]
    score: float

    @classmethod
    def spell(
        cls, hypotheses: Iterable[tuple[list[int], float]], vocabulary: Vocabulary
    ) -> tuple['ScoredSentence', ...]:
        return tuple(
            cls(tuple(vocabulary.decode(classes)), round(score, 4)) for classes, score in hypotheses
        )
