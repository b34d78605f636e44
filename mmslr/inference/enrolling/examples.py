"""What an enrolled checkpoint keeps of its examples, so that signs can come and go."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from mmslr.checkpoints import Checkpoint
from mmslr.safety import InputError

# Version 1 has no keypoints.
META_KEY, _VERSION = 'examples', 2
# Batches of other sizes round differently.
_SAME_VECTOR = 1e-4


class Example(NamedTuple):
    """One performance of a sign. ``source`` is shared by the views of one recording.

    ``keypoints`` are the T×49×4 of ``SelectLandmarks``, if its encoder read those.
    """

    gloss: str
    source: str
    signer: str
    vector: np.ndarray
    keypoints: np.ndarray | None = None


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
    keypoints = [example.keypoints for example in examples if example.keypoints is not None]
    return {
        'version': _VERSION,
        'gloss': [example.gloss for example in examples],
        'source': [example.source for example in examples],
        'signer': [example.signer for example in examples],
        'vector': torch.from_numpy(np.stack([example.vector for example in examples])),
        # One tensor for all, since thousands of small ones load slowly.
        'keypoints': torch.from_numpy(np.concatenate(keypoints or [np.zeros(0)])),
        'frames': [0 if one.keypoints is None else len(one.keypoints) for one in examples],
    }


def read_examples(checkpoint: Checkpoint) -> list[Example]:
    if META_KEY not in checkpoint.meta:
        raise InputError(
            f'{checkpoint.path}: `mmslr enroll` did not write it, so it holds no examples. To use '
            'it as the encoder, name it with --encoder.'
        )
    try:
        stored = checkpoint.meta[META_KEY]
        if stored['version'] <= _VERSION:
            columns = stored['gloss'], stored['source'], stored['signer'], stored['vector'].numpy()
            return [Example(*row) for row in zip(*columns, _keypoints_of(stored), strict=True)]
    except (KeyError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise InputError(f'{checkpoint.path}: its examples are damaged. Copy it again.') from error
    raise InputError(f'{checkpoint.path}: a later version of mmslr enrolled it. Upgrade mmslr.')


def _keypoints_of(stored: dict[str, Any]) -> list[np.ndarray | None]:
    if stored['version'] == 1:
        return [None] * len(stored['gloss'])
    parts = stored['keypoints'].split(stored['frames'])
    return [part.numpy() if len(part) else None for part in parts]
