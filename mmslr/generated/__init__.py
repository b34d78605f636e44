"""A synthetic corpus of invented signs, filmed from any angle. It loads no torch."""

from mmslr.generated.corpus import generate_corpus, write_views_picture
from mmslr.generated.spec import CorpusSpec

__all__ = ['CorpusSpec', 'generate_corpus', 'write_views_picture']
