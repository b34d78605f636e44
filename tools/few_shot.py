#!/usr/bin/env python
"""Top-1 of enrolled signs on a corpus, beside an untrained encoder and dynamic time warping.

Examples are drawn from the training split, and the queries are the dev split. Clips with no raised
hand are left out.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from mmslr.apis.enrolling import load_encoder
from mmslr.checkpoints import build_model
from mmslr.recognition.encoder import Encoder
from mmslr.recognition.steps.landmarks import as_keypoints
from mmslr.recognition.steps.sign_description import DescribeSign
from mmslr.structures import FRONT, Clip, DataSpec, read_manifest

# From the rows of the examples and of the queries, to each query's gloss.
Method = Callable[[np.ndarray, np.ndarray], np.ndarray]
Trial = tuple[np.ndarray, np.ndarray]


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('manifest')
    parser.add_argument('--encoder', help='a checkpoint (default: the shipped one)')
    parser.add_argument('--examples', type=int, nargs='+', default=[1, 5], help='of each sign')
    parser.add_argument('--signs', type=int, help='draw so many of the signs (default: all)')
    parser.add_argument('--draws', type=int, default=10, help='default: 10')
    parser.add_argument(
        '--signers-out',
        action='store_true',
        help="instead, query each signer's clips, view by view, against all others' frontal ones",
    )
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    args = build_parser().parse_args(argv)
    clips, encoder = list(read_manifest(args.manifest).clips), load_encoder(args.encoder)
    examples = encoder.examples(clips)
    clips = [clip for clip, example in zip(clips, examples, strict=True) if example]
    vectors = np.stack([example.vector for example in examples if example])
    glosses = np.array([clip.gloss for clip in clips])
    if args.signers_out:
        views = dict.fromkeys(clip.view for clip in clips)
        columns = {view: list(signers_out(clips, view)) for view in views}
    else:
        columns = {
            f'{count} of each': [draw(clips, count, args.signs, seed) for seed in range(args.draws)]
            for count in args.examples
        }
    print('', *columns, sep='\t')
    for name, method in methods(encoder, clips, glosses, vectors).items():
        cells = []
        for trials in columns.values():
            right = [method(examples, queries) == glosses[queries] for examples, queries in trials]
            cells.append(f'{100 * np.concatenate(right).mean():.1f}')
        print(name, *cells, sep='\t')


def draw(clips: Sequence[Clip], examples: int, signs: int | None, seed: int) -> Trial:
    random = np.random.default_rng(seed)
    rows: dict[tuple[str, str], list[int]] = {}
    for row, clip in enumerate(clips):
        rows.setdefault((clip.gloss, clip.split), []).append(row)
    usable = sorted(gloss for gloss, split in rows if split == 'dev' and (gloss, 'train') in rows)
    chosen = random.permutation(usable)[:signs]
    shown = [random.permutation(rows[gloss, 'train'])[:examples] for gloss in chosen]
    return np.concatenate(shown), np.concatenate([rows[gloss, 'dev'] for gloss in chosen])


def signers_out(clips: Sequence[Clip], view: str) -> Iterator[Trial]:
    signers, views = np.array([(clip.signer, clip.view) for clip in clips]).T
    for signer in np.unique(signers[views == view]):
        others, own = (signers != signer) & (views == FRONT), (signers == signer) & (views == view)
        yield np.flatnonzero(others), np.flatnonzero(own)


def methods(
    encoder: Encoder, clips: Sequence[Clip], glosses: np.ndarray, trained: np.ndarray
) -> dict[str, Method]:
    """All three read the same keypoints of each clip. ``trained`` are the encoder's vectors."""
    torch.manual_seed(0)
    weights = build_model(encoder.checkpoint.part('model'), DataSpec(('',))).state_dict()
    arrays = {name: weight.numpy() for name, weight in weights.items()}
    blank = load_encoder(replace(encoder.checkpoint, state_dict=arrays))
    untrained = blank.embed([encoder.inputs(clip) for clip in clips])
    frames = torch.stack([describe(np.asarray(one)) for one in map(load_encoder().inputs, clips)])

    def nearest_mean(vectors: np.ndarray) -> Method:
        def recognize(examples: np.ndarray, queries: np.ndarray) -> np.ndarray:
            known = np.unique(glosses[examples])
            sums = (known[:, None] == glosses[examples]) @ vectors[examples]
            return known[(vectors[queries] @ sums.T / np.linalg.norm(sums, axis=1)).argmax(axis=1)]

        return recognize

    def nearest_warp(examples: np.ndarray, queries: np.ndarray) -> np.ndarray:
        return glosses[examples][warp_distances(frames[queries], frames[examples]).argmin(axis=1)]

    return {
        'Encoder': nearest_mean(trained),
        'Untrained': nearest_mean(untrained),
        'DTW': nearest_warp,
    }


def describe(landmarks: np.ndarray) -> torch.Tensor:
    """16 frames of the hands' shape, place and motion."""
    found = as_keypoints(landmarks)
    given = {'keypoint': found.points, 'visible': found.points[..., -1] > 0, 'layout': found.layout}
    return torch.from_numpy(DescribeSign()(given)['keypoint']).flatten(1)


def warp_distances(queries: torch.Tensor, examples: torch.Tensor) -> np.ndarray:
    """Q×E costs of the cheapest alignment, for Q×T×D and E×T×D frames."""
    length = queries.shape[1]
    steps = torch.cdist(queries.flatten(0, 1), examples.flatten(0, 1)).numpy()
    steps = steps.reshape(len(queries), length, len(examples), length).transpose(1, 3, 0, 2)
    total = np.full((length + 1, length + 1, len(queries), len(examples)), np.inf, np.float32)
    total[0, 0] = 0
    for i, j in np.ndindex(length, length):
        before = np.minimum(total[i, j], np.minimum(total[i + 1, j], total[i, j + 1]))
        total[i + 1, j + 1] = steps[i, j] + before
    return total[-1, -1]


if __name__ == '__main__':
    main()
