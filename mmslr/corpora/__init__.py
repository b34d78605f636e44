"""Official releases to manifests, and checks of a corpus."""

from mmslr.corpora.autsl import read_autsl
from mmslr.corpora.csl_daily import read_csl_daily
from mmslr.corpora.elan import ElanOptions, read_elan
from mmslr.corpora.mm_wlauslan import read_mm_wlauslan
from mmslr.corpora.mska import read_mska
from mmslr.corpora.phoenix import read_phoenix2014, read_phoenix2014t
from mmslr.corpora.release import Release
from mmslr.corpora.wlasl import read_wlasl

__all__ = [
    'ElanOptions',
    'Release',
    'read_autsl',
    'read_csl_daily',
    'read_elan',
    'read_mm_wlauslan',
    'read_mska',
    'read_phoenix2014',
    'read_phoenix2014t',
    'read_wlasl',
]
