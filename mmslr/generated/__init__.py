"""A synthetic corpus of invented signs, filmed from any angle. It loads no torch."""

from mmslr.generated.corpus import Studio, generate_corpus, write_views_picture
from mmslr.generated.script import Utterance, utterance
from mmslr.generated.spec import CorpusSpec, SplitSpec

__all__ = [
    'CorpusSpec',
    'SplitSpec',
    'Studio',
    'Utterance',
    'generate_corpus',
    'utterance',
    'write_views_picture',
]
