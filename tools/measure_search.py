#!/usr/bin/env python
"""How well search by example finds a sign in real signing, through ``search_signs``.

DATA holds the sets aec and wlasl_videos, which docs/results.md describes. A hit is right if its
middle lies in an annotation of the query's gloss, and each annotation counts once. The figures are
percentages, unless a row says otherwise.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from joined_videos import join_by_signer
from mmslr.annotation.search import Hit, hit_in
from mmslr.annotation.segments import frames_of
from mmslr.annotation.tracks import Track, recording_at
from mmslr.annotation.warping import LONGEST_STEP, align, best_spans
from mmslr.apis import search_signs
from mmslr.apis.enrolling import load_encoder
from mmslr.recognition.steps.landmarks import has_raised_hand
from mmslr.safety import InputError
from mmslr.safety.notices import tell, tracked
from mmslr.structures import Clip, read_manifest
from mmslr.structures.sign_landmarks import BODY, HANDS, SHOULDERS

Rows = Iterator[tuple[str, float]]

_HITS = 5
# Those of the baseline that did best with aec's training signs as the queries.
_SHAPE_WEIGHT, _MOTION_WEIGHT, _WARP_PENALTY = 1.5, 3.0, 0.15


def aec(data: Path, split: str) -> Rows:
    signs = read_manifest(data / 'aec/signs.csv').clips
    train = [sign for sign in signs if sign.split == 'train']
    counts = Counter(sign.gloss for sign in train)
    others = {sign.id: counts[sign.gloss] - (split == 'train') for sign in signs}
    queries = [sign for sign in signs if sign.split == split and others[sign.id]]
    yield f'aec: the number of {split} signs whose gloss is in train', len(queries)

    videos = _videos_of(train)
    ours = [
        count_right(query, search(query, videos, _HITS), train)
        for query in tracked(queries, 'Queries', len(queries))
    ]
    baseline = KeypointWarping(videos)
    warped = [count_right(query, baseline.search(query, _HITS), train) for query in queries]
    found: dict[str, Sequence[float]] = {
        'search': ours,
        'time warping of the keypoints': warped,
        'annotations drawn by chance': [_HITS * others[q.id] / len(train) for q in queries],
        'the most there can be': [min(others[query.id], _HITS) for query in queries],
    }
    for name, right in found.items():
        yield f'The same gloss in the first five hits: {name}', 100 * np.mean(right) / _HITS
    gains = 100 * np.subtract(ours, warped) / _HITS
    yield 'The standard error of the gain over time warping', gains.std() / np.sqrt(len(gains))


def wlasl_videos(data: Path, work_dir: Path) -> Rows:
    clips = sorted(read_manifest(data / 'wlasl_videos/signs.csv').clips, key=lambda clip: clip.id)
    joined = join_by_signer(clips, work_dir)
    right, first_clips = [], dict[str, int]()
    for clip in tracked(clips, 'Queries', len(clips)):
        others = [sign for sign in joined if sign.signer != clip.signer]
        right.append(count_right(clip, search(clip, _videos_of(others), 1), others))
        first_clips.setdefault(clip.gloss, right[-1])
    yield 'wlasl_videos: the number of signs', len(first_clips)
    yield "Those whose first clip's best hit in other signers is right", sum(first_clips.values())
    yield 'All clips as queries: the best hit is right', 100 * np.mean(right)


def search(query: Clip, videos: Sequence[Path], top_k: int) -> list[Hit]:
    """A query that is refused has no hits."""
    assert query.video
    try:
        return search_signs(query.video, videos, start=query.start, end=query.end, top_k=top_k)
    except InputError as error:
        tell(str(error))
        return []


def count_right(query: Clip, hits: Iterable[Hit], annotations: Sequence[Clip]) -> int:
    middles = [(Path(hit.video), (hit.start + hit.end) / 2) for hit in hits]
    return sum(
        any(video == sign.video and sign.start <= middle < sign.end for video, middle in middles)
        for sign in annotations
        if sign.gloss == query.gloss and sign.id != query.id and sign.start is not None and sign.end
    )


class KeypointWarping:
    """The baseline: the same landmarks, warping and suppression as the search, with no encoder."""

    def __init__(self, videos: Sequence[Path]) -> None:
        self._encoder = load_encoder()
        self._tracks = [Track(recording_at(video), self._encoder) for video in videos]
        self._frames = [describe(track) for track in self._tracks]
        lengths = (track.frames + LONGEST_STEP for track in self._tracks)
        self._offsets = list(accumulate(lengths, initial=0))

    def search(self, query: Clip, top_k: int) -> list[Hit]:
        assert query.video and query.start is not None and query.end
        features, _ = describe(Track(recording_at(query.video), self._encoder))
        first, stop = frames_of(query.start, query.end)
        example = features[min(first, len(features) - 1) : stop]
        wall, pieces, own = np.full((len(example), LONGEST_STEP), -np.inf), [], []
        for track, offset, (frames, is_raised) in zip(
            self._tracks, self._offsets, self._frames, strict=False
        ):
            pieces += [np.where(is_raised, -cdist(example, frames), -np.inf), wall]
            if track.clip.video == query.video:
                own.append((offset + first, offset + stop))
        alignments, hits = align(pieces, np.full(len(example), _WARP_PENALTY)), []
        for first, stop, score in islice(best_spans(alignments, own), top_k):
            number = int(np.searchsorted(self._offsets, first, 'right')) - 1
            offset = self._offsets[number]
            hits.append(hit_in(self._tracks[number], first - offset, stop - offset, score))
        return hits


def describe(track: Track) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's arms, their motion and its handshapes; and whether a hand is raised in it.

    Arms are in shoulder widths from the neck, and a hand is in its own size from its wrist. A lost
    point is interpolated.
    """
    landmarks = track.landmarks(0, track.frames)
    points, frames = landmarks[..., :2].copy(), np.arange(track.frames)
    for joint, axis in np.ndindex(points.shape[1:]):
        if (seen := landmarks[:, joint, 3] > 0).any():
            points[:, joint, axis] = np.interp(frames, frames[seen], points[seen, joint, axis])
    left, right = np.median(points[:, SHOULDERS], axis=0)
    arms = (points[:, BODY] - (left + right) / 2) / (np.linalg.norm(left - right) + 1e-6)
    motion = np.diff(arms, axis=0, append=arms[-1:])
    hands = points[:, HANDS].reshape(-1, 2, 21, 2)
    shapes = hands - hands[:, :, :1]
    shapes /= np.linalg.norm(shapes, axis=(2, 3), keepdims=True) + 1e-6
    parts = (arms, _MOTION_WEIGHT * motion, _SHAPE_WEIGHT * shapes)
    features = np.hstack([part.reshape(track.frames, -1) for part in parts])
    return features, has_raised_hand(landmarks)


def _videos_of(clips: Iterable[Clip]) -> list[Path]:
    return sorted({clip.video for clip in clips if clip.video})


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('data', type=Path)
    parser.add_argument('--only', choices=['aec', 'wlasl_videos'])
    parser.add_argument(
        '--split', choices=['train', 'dev'], default='dev', help="aec's queries; tune with train"
    )
    parser.add_argument(
        '--work-dir', type=Path, default='work_dirs/joined', help='keeps the joined videos'
    )
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    args = build_parser().parse_args(argv)
    trials = {
        'aec': aec(args.data, args.split),
        'wlasl_videos': wlasl_videos(args.data, args.work_dir),
    }
    for name in [args.only] if args.only else trials:
        for row, figure in trials[name]:
            print(f'{row}\t{figure:.3g}', flush=True)


if __name__ == '__main__':
    main()
