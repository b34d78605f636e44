"""A synthetic corpus of invented signs, filmed from any angle. It loads no torch."""

from mmslr.generated.corpus import generate_corpus
from mmslr.generated.picture import write_views_picture
from mmslr.generated.script import Utterance, utterance
from mmslr.generated.spec import CorpusSpec, SplitSpec
from mmslr.generated.studio import Studio

__all__ = [
    'CorpusSpec',
    'SplitSpec',
    'Studio',
    'Utterance',
    'generate_corpus',
    'utterance',
    'write_views_picture',
]
