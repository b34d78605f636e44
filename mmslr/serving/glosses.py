"""Glosses that a client writes."""

import unicodedata

from mmslr.safety import InputError
from mmslr.structures.text import normal_text


def checked_gloss(text: str) -> str:
    """Any text that an ELAN file can hold, spelled as a manifest's would be."""
    if not (gloss := normal_text(text)):
        raise InputError('The sign has no name. Give it one.')
    for letter in gloss:
        if unicodedata.category(letter) in ('Cc', 'Cs') or letter in '\ufffe\uffff':
            raise InputError(f'A gloss cannot hold the character U+{ord(letter):04X}. Retype it.')
    return gloss
