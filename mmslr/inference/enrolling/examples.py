"""What an enrolled checkpoint keeps of its examples, so that signs can come and go."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from mmslr.checkpoints import Checkpoint
from mmslr.safety import InputError

META_KEY, _VERSION = 'examples', 1
# Batches of other sizes round differently.
_SAME_VECTOR = 1e-4


class Example(NamedTuple):
    """One performance of a sign. ``source`` is shared by the views of one recording."""

    gloss: str
    source: str
    signer: str
    vector: np.ndarray


def distinct(examples: Iterable[Example]) -> list[Example]:
    """In the order of their glosses, and each once: a copy would vouch for its original."""
    by_gloss: dict[str, list[Example]] = {}
    for example in examples:
        kept = by_gloss.setdefault(example.gloss, [])
        if all(np.abs(other.vector - example.vector).max() > _SAME_VECTOR for other in kept):
            kept.append(example)
    return [example for gloss in sorted(by_gloss) for example in by_gloss[gloss]]


def stored_examples(examples: Sequence[Example]) -> dict[str, Any]:
    """Their entry in a checkpoint's ``meta``: a column for each field."""
    columns = dict(zip(Example._fields, map(list, zip(*examples, strict=True)), strict=True))
    return {**columns, 'vector': torch.from_numpy(np.stack(columns['vector'])), 'version': _VERSION}


def read_examples(checkpoint: Checkpoint) -> list[Example]:
    if META_KEY not in checkpoint.meta:
        raise InputError(
            f'{checkpoint.path}: `mmslr enroll` did not write it, so it holds no examples. To use '
            'it as the encoder, name it with --encoder.'
        )
    try:
        stored = checkpoint.meta[META_KEY]
        if stored['version'] <= _VERSION:
            columns = {**stored, 'vector': stored['vector'].numpy()}
            rows = zip(*(columns[field] for field in Example._fields), strict=True)
            return [Example(*row) for row in rows]
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f'{checkpoint.path}: its examples are damaged. Copy it again.') from error
    raise InputError(f'{checkpoint.path}: a later version of mmslr enrolled it. Upgrade mmslr.')
