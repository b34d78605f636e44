"""Who signs what, and from where it is filmed.

Each decision draws from a random stream of its own. So changing the views, or the size of one
split, changes nothing else.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mmslr.generated.lexicon import Entry, Grammar, invent_grammar, invent_lexicon
from mmslr.generated.motion import perform, time_signs
from mmslr.generated.signers import Signer
from mmslr.generated.spec import CorpusSpec
from mmslr.structures import FRONT, View
from mmslr.structures.clips import RANDOM_VIEW_LIMITS

_REPEAT_PROBABILITY = 0.08


@dataclass(frozen=True, eq=False)
class Utterance:
    """A sentence as one signer signs it.

    Sign i fills the frames ``boundaries[i : i + 2]``. Two signs meet midway through their
    transition.
    """

    id: str
    split: str
    entries: tuple[Entry, ...]
    signer: Signer
    boundaries: np.ndarray
    views: tuple[str, ...]
    seed: int

    def angles(self) -> np.ndarray:
        """The true motion: T×J×3 angles of the rig, on a body of ``signer.shape``."""
        signs = [entry.sign for entry in self.entries]
        return perform(signs, self.signer, self.boundaries, _stream(self.seed, self.id, 'motion'))


def corpus_lexicon(spec: CorpusSpec) -> tuple[Entry, ...]:
    return _lexicon(spec.seed, spec.signs, spec.paired_share)


def write_script(spec: CorpusSpec) -> list[Utterance]:
    return [
        utterance(spec, name, index)
        for name, split in spec.splits.items()
        for index in range(split.sentences)
    ]


def utterance(spec: CorpusSpec, split: str, index: int) -> Utterance:
    """One sentence of the corpus, without making the others."""
    settings, name = spec.splits[split], f'synthetic_{split}_{index:05d}'
    signer_name = f'{split}_signer_{index % settings.signers:03d}'
    signer = Signer.draw(signer_name, settings.green_screen, _stream(spec.seed, signer_name))
    lexicon, rng = corpus_lexicon(spec), _stream(spec.seed, name, 'sentence')

    signs = [_opening(spec, split, index, rng)]
    length = 1 if spec.isolated else rng.integers(*spec.sentence_length, endpoint=True)
    while len(signs) < length:
        repeat = signs[-2:] != [signs[-1]] * 2 and rng.random() < _REPEAT_PROBABILITY
        signs.append(signs[-1] if repeat else _another_sign(spec, signs[-1], rng))
    boundaries = time_signs(len(signs), signer, spec.fps * spec.sign_seconds, rng)

    views = settings.side_views if index < settings.with_side_views else ()
    if settings.random_views:
        views = _random_views(len(views), _stream(spec.seed, name, 'views'))
    entries = tuple(lexicon[sign] for sign in signs)
    return Utterance(name, split, entries, signer, boundaries, (FRONT, *views), spec.seed)


def _opening(spec: CorpusSpec, split: str, index: int, rng: np.random.Generator) -> int:
    # Openings go through the whole vocabulary in turn, so that even a small split has every sign.
    lap, place = divmod(index, spec.signs)
    if spec.zipf:
        # That would flatten a long tail, so only every fourth training sentence does it, once.
        place, rest = divmod(index, 4)
        if split != 'train' or rest or place >= spec.signs:
            return rng.choice(spec.signs, p=_grammar(spec).opening)
        lap = 0
    return _stream(spec.seed, split, f'openings {lap}').permutation(spec.signs)[place]


def _another_sign(spec: CorpusSpec, previous: int, rng: np.random.Generator) -> int:
    if spec.zipf or spec.grammar:
        return rng.choice(spec.signs, p=_grammar(spec).following[previous])
    return (previous + int(rng.integers(1, spec.signs))) % spec.signs


@lru_cache(maxsize=4)
def _grammar(spec: CorpusSpec) -> Grammar:
    return invent_grammar(spec.signs, spec.zipf, spec.grammar, _stream(spec.seed, 'grammar'))


@lru_cache(maxsize=4)
def _lexicon(seed: int, signs: int, paired_share: float) -> tuple[Entry, ...]:
    return tuple(invent_lexicon(signs, paired_share, _stream(seed, 'lexicon')))


def _random_views(count: int, rng: np.random.Generator) -> tuple[str, ...]:
    names, limits = [FRONT], np.array(RANDOM_VIEW_LIMITS)
    while len(names) <= count:
        name = View(*rng.integers(-limits, limits, endpoint=True).tolist()).name
        if name not in names:
            names.append(name)
    return tuple(names[1:])


def _stream(seed: int, *names: str) -> np.random.Generator:
    return np.random.default_rng([seed, *' '.join(names).encode()])
