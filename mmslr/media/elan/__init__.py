"""ELAN's ``.eaf`` files. They are edited as XML, so that a copy keeps what mmslr does not know.

- ``documents`` reads one, and ``tiers`` says which tiers a name means and whose they are.
- ``writing`` adds tiers, and ``filling`` fills a person's spans, through ``editor`` and ``links``.
- ``record`` keeps what was suggested, and ``review`` finds what a person has deleted of that.
- ``seal`` tells whether a file holds a person's work.
"""
