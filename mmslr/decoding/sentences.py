"""The sentences that an n-gram is counted from: a split's labels, or a user's text."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from mmslr.decoding.language_model import MAX_GRAMS
from mmslr.decoding.ngram import NGram, count_grams
from mmslr.safety import InputError
from mmslr.safety.limits import check_limit
from mmslr.structures import Clip, Vocabulary
from mmslr.structures.text import normal_text, read_lines

Sentence = Sequence[str]


def read_sentences(path: str | Path, encoding: str | None = None) -> list[Sentence]:
    """One sentence a line, with spaces between its glosses."""
    lines = (normal_text(line).split() for line in read_lines(Path(path), encoding))
    return [glosses for glosses in lines if glosses]


def sentences_of(clips: Iterable[Clip]) -> list[Sentence]:
    """The views of one utterance count once."""
    utterances = dict.fromkeys((clip.source, clip.glosses) for clip in clips if clip.glosses)
    return [glosses for _, glosses in utterances]


def encode_sentences(sentences: Iterable[Sentence], vocabulary: Vocabulary) -> list[list[int]]:
    """A gloss that the model lacks keeps its place, so that its neighbours are not a pair."""
    classes = dict(zip(vocabulary.glosses, vocabulary.encode(vocabulary.glosses), strict=True))
    other = vocabulary.num_classes
    return [[classes.get(gloss, other) for gloss in sentence] for sentence in sentences]


def count_ngram(
    sentences: Sequence[Sentence], vocabulary: Vocabulary, order: int, where: object
) -> NGram:
    """``where`` names the sentences in messages."""
    _check_glosses(Counter(gloss for glosses in sentences for gloss in glosses), vocabulary, where)
    counts = count_grams(encode_sentences(sentences, vocabulary), order)
    check_limit(len(counts), MAX_GRAMS, 'n-grams', where)
    return NGram(counts, vocabulary.num_classes)


def _check_glosses(counts: Counter[str], vocabulary: Vocabulary, where: object) -> None:
    if not counts:
        raise InputError(f'{where} has no glosses. Write one sentence of them on each line.')
    unknown = Counter({gloss: n for gloss, n in counts.items() if gloss not in vocabulary})
    if not unknown:
        return
    examples = ', '.join(f'"{gloss[:40]}"' for gloss, _ in unknown.most_common(3))
    fault = (
        f'{where}: the model lacks {unknown.total():,} of these {counts.total():,} glosses, such '
        f'as {examples}.'
    )
    if 2 * unknown.total() > counts.total():
        raise InputError(
            f'{fault} Write one sentence a line, with spaces between its glosses, and spell them '
            f'as the model does, such as "{vocabulary.glosses[0]}".'
        )
    print(f'{fault} It will never recognize those.', file=sys.stderr)
