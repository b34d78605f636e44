"""Running a network over a stream of frames, in memory that does not grow with its length."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from mmslr.decoding.probabilities import softmax
from mmslr.recognition.networks import Network
from mmslr.safety.notices import tell_once
from mmslr.structures import BLANK, StepMap
from mmslr.structures.frames import (
    FrameLayer,
    Frames,
    as_array,
    count_frames,
    join_frames,
    take_frames,
)

# A sentence fits one window, and so gets exactly the logits that testing gives it.
_WINDOW_STEPS = 128
# For a layer that does not state its reach: no sentence is split, and a longer video is warned of.
_UNKNOWN_CHUNK, _UNKNOWN_REACH = 512, 32
# After the first layer, maps are small and weights are large, so larger chunks are faster.
_LATER_CHUNK = 48


def stream_features(network: Network, blocks: Iterable[Frames], frames: int) -> Iterator[Frames]:
    """From a clip's ``frames``, in blocks, to its L×D features with their edge copies."""
    if network.edge_copies == 'frames':
        blocks = _with_edge_copies(blocks, frames, network.step_map)
    for number, layer in enumerate(network.layers):
        if network.whole:
            blocks = [layer.function(join_frames(*blocks))]
            continue
        least = max(network.chunk, _LATER_CHUNK) if number else network.chunk
        reach, size = _chunking(layer, least, network.step_map.padded_frames(frames))
        blocks = overlapping_chunks(layer.function, blocks, reach, size)
    if network.edge_copies == 'features':
        blocks = _with_edge_copies(blocks, frames, network.step_map)
    return iter(blocks)


def _chunking(layer: FrameLayer, least: int, frames: int) -> tuple[int, int]:
    """The overlap and the size of a layer's chunks. At most an eighth of its work is repeated."""
    if layer.reach is not None:
        return layer.reach, max(least, 16 * layer.reach)
    if frames > _UNKNOWN_CHUNK + _UNKNOWN_REACH:
        tell_once(
            f'{layer.name} declares no `reach`, and this video is too long to pass through it '
            f'whole. The result is exact only if it sees {_UNKNOWN_REACH} frames or fewer to each '
            'side. Give its class a `reach`.'
        )
    return _UNKNOWN_REACH, _UNKNOWN_CHUNK


def _with_edge_copies(blocks: Iterable[Frames], frames: int, step_map: StepMap) -> Iterator[Frames]:
    for number, block in enumerate(blocks):
        if number == 0:
            yield take_frames(block, [0] * step_map.margin)
        yield block
    yield take_frames(block, [-1] * (step_map.padded_frames(frames) - frames - step_map.margin))


def overlapping_chunks(
    function: Callable[[Frames], Frames], blocks: Iterable[Frames], reach: int, size: int
) -> Iterator[Frames]:
    """``function`` of the joined blocks: ``size`` frames at a time, and ``reach`` to each side."""
    held, context = None, 0
    for block in blocks:
        held = block if held is None or not count_frames(held) else join_frames(held, block)
        while count_frames(held) > (stop := context + size) + reach:
            chunk = take_frames(held, slice(stop + reach))
            yield take_frames(function(chunk), slice(context, stop))
            context = min(reach, stop)
            held = take_frames(held, slice(stop - context, None))
    if held is not None:
        yield take_frames(function(held), slice(context, None))


def stream_logits(
    network: Network, features: Iterable[Frames], window: int = _WINDOW_STEPS
) -> Iterator[np.ndarray]:
    """Consecutive S×C stretches of logits, from windows of steps that overlap by half."""
    if network.whole:
        yield as_array(network.classify(join_frames(*features)))
        return
    overlap, pending = window // 2, None
    for span in _windows(features, network.step_map, window, window - overlap):
        logits = as_array(network.classify(span))
        if pending is not None:
            seam = _best_seam(pending[-overlap:], logits[:overlap])
            yield pending[: len(pending) - overlap + seam]
            logits = logits[seam:]
        pending = logits
    if pending is not None:
        yield pending


def _windows(
    features: Iterable[Frames], step_map: StepMap, steps: int, hop: int
) -> Iterator[Frames]:
    size = step_map.padded_frames(steps * step_map.stride)
    held = None
    for block in features:
        held = block if held is None else join_frames(held, block)
        while len(held) > size:
            yield held[:size]
            held = held[hop * step_map.stride :]
    if held is not None:
        yield held


def _best_seam(earlier: np.ndarray, later: np.ndarray) -> int:
    """The step at which to pass from one window's S×C logits to the next's.

    Two windows may place one spike a little apart, and a seam between would double or lose it.
    So the seam lies away from both windows' ends, where they agree, and on a blank if possible.
    """
    earlier, later = softmax(earlier), softmax(later)
    discord = np.abs(earlier - later).sum(axis=1)
    cost = np.convolve(discord, np.full(5, 0.2))[2:-2] - 0.1 * later[:, BLANK]
    first = (len(cost) + 3) // 4
    return first + int(cost[first : max(len(cost) - first, first + 1)].argmin())
