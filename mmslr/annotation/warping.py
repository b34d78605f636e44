"""Subsequence time warping: where a short sequence occurs in a long one, at any pace."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

# How many frames of the long sequence one frame of the query may move on by.
LONGEST_STEP = 2
# Many short pieces are aligned at once, since a call of NumPy costs as much as hundreds of frames.
_BLOCK_FRAMES = 8192


class Alignments(NamedTuple):
    """For each of T frames, the best alignment that ends with it: its score and its first frame."""

    scores: np.ndarray
    firsts: np.ndarray


def align(pieces: Iterable[np.ndarray], penalties: np.ndarray) -> Alignments:
    """Give each of a query's N frames one frame of a long sequence, in order.

    Args:
        pieces: The N×T similarities of the two, in pieces along T. Only a few are held at once.
            ``LONGEST_STEP`` columns of -inf are a wall that no alignment crosses.
        penalties: What each query frame pays to stay on the frame before, or to skip one.
    """
    scores, firsts = [np.zeros(0, np.float32)], [np.zeros(0, np.int32)]
    earlier, done = np.zeros((len(penalties), 0), np.float32), 0
    for block in _blocks(pieces):
        similarities, known = np.hstack([earlier, block]), earlier.shape[1]
        found = _align_block(similarities, penalties)
        scores.append(found.scores[known:])
        firsts.append(found.firsts[known:] + (done - known))
        earlier, done = similarities[:, -LONGEST_STEP * len(penalties) :], done + block.shape[1]
    return Alignments(np.concatenate(scores), np.concatenate(firsts))


def best_spans(
    alignments: Alignments, excluded: Iterable[tuple[int, int]] = ()
) -> Iterator[tuple[int, int, float]]:
    """The first frame, the stop and the score of each alignment that overlaps no better one.

    They come best first, and none overlaps a span that is ``excluded``.
    """
    scores, firsts = alignments
    is_taken = np.zeros(len(scores), bool)
    for first, stop in excluded:
        is_taken[first:stop] = True
    for last in np.argsort(-scores, kind='stable')[: np.isfinite(scores).sum()]:
        first, stop = int(firsts[last]), int(last) + 1
        if not is_taken[first:stop].any():
            is_taken[first:stop] = True
            yield first, stop, float(scores[last])


def _blocks(pieces: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    waiting, frames = [], 0
    for piece in pieces:
        waiting.append(piece)
        frames += piece.shape[1]
        if frames >= _BLOCK_FRAMES:
            yield np.hstack(waiting)
            waiting, frames = [], 0
    if waiting:
        yield np.hstack(waiting)


def _align_block(similarities: np.ndarray, penalties: np.ndarray) -> Alignments:
    scores, firsts = similarities[0], np.arange(similarities.shape[1], dtype=np.int32)
    for row, penalty in zip(similarities[1:], penalties[1:], strict=True):
        best, best_firsts = scores - penalty, firsts.copy()
        for step, cost in ((1, 0), (LONGEST_STEP, penalty)):
            moved = scores[:-step] - cost
            np.copyto(best_firsts[step:], firsts[:-step], where=moved > best[step:])
            np.maximum(best[step:], moved, out=best[step:])
        scores, firsts = best + row, best_firsts
    return Alignments(scores, firsts)
