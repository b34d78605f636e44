import numpy as np
import pytest
from scipy.special import log_softmax

from mmslr.decoding import spotting
from mmslr.decoding.spotting import NO_MATCHES, Matches, Span, SpanDecoder, SpanFilter
from mmslr.structures.sign_landmarks import BEGINS, BETWEEN, INSIDE


def all_paths(first, frames):
    """Every way to cut the frames into spans and frames between them."""
    if first == frames:
        yield []
        return
    yield from all_paths(first + 1, frames)
    for stop in range(first + 1, frames + 1):
        yield from ([(first, stop), *rest] for rest in all_paths(stop, frames))


@pytest.mark.parametrize('seed', range(20))
def test_the_best_of_all_paths_is_found(seed, monkeypatch):
    monkeypatch.setattr(spotting, 'LAG', 100)
    random, frames = np.random.default_rng(seed), 8
    tags = log_softmax(random.normal(0, 2, (frames, 3)), axis=1)
    log_odds = random.normal(-2, 3, (frames + 1, frames + 1))  # by a span's stop and length

    def score(path):
        total = tags[:, BETWEEN].sum()
        for first, stop in path:
            total += tags[first, BEGINS] + tags[first + 1 : stop, INSIDE].sum()
            total -= tags[first:stop, BETWEEN].sum()
            signing = sum(max(1 - np.exp(frame[BETWEEN]) / 0.75, 0) for frame in tags[first:stop])
            total += spotting.match_gain(signing, log_odds[stop, stop - first])
        return total

    decoder = SpanDecoder()
    for stop in range(1, frames + 1):
        lengths, labels = np.arange(1, stop + 1), np.full(stop, stop)
        decoder.add(tags[stop - 1], Matches(lengths, labels, log_odds[stop, lengths], lengths))
    assert [span[:2] for span in decoder.guess()] == max(all_paths(0, frames), key=score)


def test_spans_are_final_soon_and_a_long_stream_is_forgotten():
    sure = np.log(np.eye(3) * 0.97 + 0.01)
    turn = [BETWEEN] * 200 + [BEGINS] + [INSIDE] * 7
    match = Matches(np.array([8]), np.array([4]), np.array([3.0]), np.array([0.9]))
    decoder, final = SpanDecoder(), {}
    for frame, tag in enumerate(turn * 3 + [BETWEEN] * 5, 1):
        for span in decoder.add(sure[tag], NO_MATCHES if frame % len(turn) else match):
            final[frame] = span[:3]
        assert len(decoder._frames) <= 3 * spotting.LONGEST
    assert final == {stop + spotting.LAG: (stop - 8, stop, 4) for stop in (208, 416, 624)}


def test_the_beats_of_one_sign_are_one_span():
    sure = np.log(np.eye(3) * 0.97 + 0.01)
    beats = Matches(np.array([3, 6]), np.array([4, 4]), np.array([1.0, 3.0]), np.ones(2))
    decoder, final = SpanDecoder(), []
    for frame, tag in enumerate([BEGINS, *[INSIDE] * 5] * 2 + [BETWEEN] * 5, 1):
        final += decoder.add(sure[tag], beats if frame in (6, 9, 12) else NO_MATCHES)
    assert [span[:3] for span in final] == [(0, 12, 4)]


@pytest.mark.parametrize(
    ('log_odds', 'gap', 'kept'),
    [
        ([-0.5], 2, []),
        ([3, -0.5], 2, [0, 1]),
        ([-0.5, 3], 2, [0, 1]),
        ([-0.5, 3, -0.5], 40, [1]),
        ([3, -4, 3], 2, [0, 2]),
        ([0.5], 2, [0]),
        ([-4, -4, 0.5], 2, []),
        ([-4, -4, 2], 2, [2]),
    ],
)
def test_a_doubtful_span_goes_with_its_neighbours(log_odds, gap, kept):
    spans = [Span(n * (8 + gap), n * (8 + gap) + 8, n, odds, 1) for n, odds in enumerate(log_odds)]
    assert [span.label for span in SpanFilter(0.5, 1.5, 0).add(spans)] == kept
