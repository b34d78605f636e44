"""Glosses from frames that are still coming.

A ``GlossStream`` keeps the ``RecentFrames``, with the keypoints that a ``LiveBody`` finds in them.
A few times a second, a ``SentenceReader`` or a ``SignReader`` says what is settled.
"""

from mmslr.inference.live.stream import GlossStream, Update

__all__ = ['GlossStream', 'Update']
