#!/usr/bin/env python
"""How often practice names the one feature in which an attempt differs from a sign's examples.

The attempt is always by another signer than the examples, and chance is one in three. `keypoints`
and `filmed` are synthetic. `real` reads the sets include and wlasl_videos in --data, which
docs/results.md describes.
"""

import argparse
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks._camera import perform_sentence
from benchmarks._known_motion import draw_signer, film_of
from mmslr.apis import load_recognizer
from mmslr.apis.enrolling import load_encoder
from mmslr.generated.endless import Style, draw_signs, film, sign_sentences
from mmslr.generated.endless.hand import SHAPE, hand_points
from mmslr.generated.endless.performing import perform
from mmslr.generated.endless.signs import Signs
from mmslr.generated.handshapes import RIG_HANDSHAPES
from mmslr.generated.lexicon import LOCATIONS, MOVEMENTS, Entry, Sign, invent_lexicon
from mmslr.media import write_video
from mmslr.recognition.gallery import Example, Gallery
from mmslr.recognition.practice import FEATURES, differences
from mmslr.recognition.signs import EnrolledSigns, Verdict
from mmslr.recognition.steps.landmarks import as_keypoints, has_raised_hand
from mmslr.structures import Clip, read_manifest
from mmslr.structures.sign_landmarks import HANDS, PALM, RATE, SHOULDERS, WRISTS

_EXAMPLES = 3

# The fields of the generator's signs that show which feature a minimal pair differs in.
_FIELDS = {'handshape': ['shapes'], 'place': ['place'], 'movement': ['line', 'circle', 'sweep']}
_PAIRS_PER_TRIAL = 40  # are drawn, since most differ in another feature or too little
# In metres, the least change that counts as another handshape, place or movement: of a fingertip
# within the hand, of the hand's mean place, and of its path about that place, on average.
_LEAST_CHANGE = {'handshape': 0.045, 'place': 0.15, 'movement': 0.04}
_FRAMES = (16, 36)
# The field of a filmed sign that each feature is, and its values.
_FILMED: dict[str, tuple[str, Iterable[str]]] = {
    'handshape': ('handshape', RIG_HANDSHAPES),
    'place': ('location', LOCATIONS),
    'movement': ('movement', MOVEMENTS),
}

# Signs of wlasl_videos that differ mainly in one feature. They are model-labelled.
_ASL_PAIRS = {
    ('EAT', 'WATER'): 'handshape',
    ('YES', 'NO'): 'handshape',
    ('YES', 'YOU'): 'handshape',
    ('NAME', 'TIME'): 'handshape',
    ('HELLO', 'MY'): 'place',
}
# In shoulder widths: how far an altered clip's hands are moved, and how far they swing each way.
_SHIFT, _SWING = 0.5, 0.25
# A finger's three joints past its knuckle, and its tip from the wrist, in lengths of the palm.
_STRAIGHT_FINGER, _CLOSED_FINGER, _STRAIGHT_REACH = (0.42, 0.68, 0.9), (0.2, -0.05, -0.25), 1.4


class Trial(NamedTuple):
    """``changed`` is the feature in which the attempt differs, or '' if it is the same sign."""

    changed: str
    attempt: np.ndarray
    examples: list[np.ndarray]


def keypoint_trials(rng: Generator, count: int, any_change: bool = False) -> Iterator[Trial]:
    """The generator's own minimal pairs, with its cameras and its estimator's errors."""
    half = _PAIRS_PER_TRIAL * count
    signs = draw_signs(rng, 2 * half)
    originals, copies = signs.take(np.arange(half)), signs.take(half + np.arange(half))
    changes = _changes(originals, copies)
    for feature, names in _FIELDS.items():
        is_pair = np.zeros(half, bool)
        for name in names:
            differs = getattr(originals.first, name) != getattr(copies.first, name)
            is_pair |= differs.reshape(half, -1).any(axis=1)
        is_plain = changes[feature] >= _LEAST_CHANGE[feature]
        for row in np.flatnonzero(is_pair & (is_plain | any_change))[:count]:
            examples = [_sign(rng, signs, row) for _ in range(_EXAMPLES)]
            yield Trial(feature, _sign(rng, signs, half + row), examples)


def _changes(originals: Signs, copies: Signs) -> dict[str, np.ndarray]:
    """In metres, how far each pair's strong hands are apart, when one signer makes both signs."""
    count = len(originals.is_compound)
    tips, palms = [], []
    for signs in (originals, copies):
        rest, haste = np.zeros((count, 2, SHAPE.stop)), np.zeros(count)
        poses = perform(np.random.default_rng(0), signs, rest, haste)[:, :, 0]
        palms.append(hand_points(poses)[:, :, PALM].mean(axis=2))
        poses[..., : SHAPE.start] = np.eye(3).ravel()  # any one place and orientation will do
        tips.append(hand_points(poses)[:, :, 4::4])
    apart = palms[0] - palms[1]
    shift = apart.mean(axis=1, keepdims=True)
    return {
        'handshape': np.linalg.norm(tips[0] - tips[1], axis=3).mean(axis=1).max(axis=1),
        'place': np.linalg.norm(shift[:, 0], axis=1),
        'movement': np.linalg.norm(apart - shift, axis=2).mean(axis=1),
    }


def _sign(rng: Generator, signs: Signs, row: int) -> np.ndarray:
    """The landmarks of a new signer, who makes that sign from rest to rest."""
    style, frames = Style(signs=1, haste=0, pauses=0, cut=0), int(rng.integers(*_FRAMES))
    poses = sign_sentences(rng, signs.take(np.array([row])), np.array([False]), style, frames).poses
    return film(rng, poses, has_body=np.array([True]))[0]


def filmed_trials(rng: Generator, count: int, folder: Path) -> Iterator[Trial]:
    """Rendered videos through the estimator. A feature changes to any other of its values."""
    folder.mkdir(parents=True, exist_ok=True)
    encoder = load_encoder(None)
    for number, entry in enumerate(invent_lexicon(count, 0, rng)):
        signs = [entry.sign] * _EXAMPLES
        for field, values in _FILMED.values():
            others = [value for value in values if value != getattr(entry.sign, field)]
            signs.append(entry.sign._replace(**{field: str(rng.choice(others))}))
        clips = []
        for take, sign in enumerate(signs):
            video = folder / f'{number}_{take}.mp4'
            _film(video, sign, rng)
            clips.append(Clip(video.stem, entry.gloss, video=video))
        takes = [_landmarks(example) for example in encoder.examples(clips)]
        examples = takes[:_EXAMPLES]
        for feature, attempt in zip(_FILMED, takes[_EXAMPLES:], strict=True):
            yield Trial(feature, attempt, examples)


def _film(path: Path, sign: Sign, rng: Generator) -> None:
    """A new signer rests, makes the sign, and rests again."""
    signer = draw_signer(rng)
    angles, _ = perform_sentence([Entry('', sign)], signer, RATE, rng)
    angles = np.pad(angles, [(2, 2), (0, 0), (0, 0)], mode='edge')
    pictures = film_of(signer, angles, rng).stream()
    if not path.is_file():
        write_video(path, pictures, RATE)


def _landmarks(example: Example | None) -> np.ndarray:
    """A clip with no raised hand stays in the trials, as an empty frame, and counts as a miss."""
    if example is None or example.keypoints is None:
        return np.zeros((1, 49, 4), np.float32)
    return example.keypoints


def real_trials(
    rng: Generator, clips: Sequence[Example], pairs: Mapping[tuple[str, str], str]
) -> Iterator[Trial]:
    """For each pair of glosses, each clip of the first against other signers' of the second."""
    for (made, wanted), feature in pairs.items():
        for clip in (clip for clip in clips if clip.gloss == made):
            others = [one for one in clips if one.gloss == wanted and one.signer != clip.signer]
            if others:
                rows = rng.permutation(len(others))[:_EXAMPLES]
                yield Trial(feature, _landmarks(clip), [_landmarks(others[row]) for row in rows])


def same_sign_trials(rng: Generator, clips: Sequence[Example]) -> Iterator[Trial]:
    return real_trials(rng, clips, {(clip.gloss, clip.gloss): '' for clip in clips})


def minimal_pair_trials(rng: Generator, clips: Sequence[Example]) -> Iterator[Trial]:
    backward = {(other, one): feature for (one, other), feature in _ASL_PAIRS.items()}
    return real_trials(rng, clips, _ASL_PAIRS | backward)


def altered_trials(rng: Generator, clips: Sequence[Example]) -> Iterator[Trial]:
    """Real clips whose raised hands are given other fingers, another place or another path."""
    for _, attempt, examples in same_sign_trials(rng, clips):
        shoulders = attempt[attempt[:, SHOULDERS, 3].all(axis=1), SHOULDERS, :3]
        width = np.median(np.linalg.norm(shoulders[:, 0] - shoulders[:, 1], axis=1))
        # Sideways or upward, since a hand that is moved down may pass for one at rest.
        angle = rng.uniform(0, np.pi)
        direction = width * np.array([np.cos(angle), -np.sin(angle)])
        frames = np.flatnonzero(has_raised_hand(attempt))
        shift = np.full(len(frames), _SHIFT)
        swing = _SWING * np.sin(np.linspace(0, 2 * np.pi, len(frames)))
        yield Trial('handshape', _with_other_fingers(rng, attempt), examples)
        for feature, amounts in (('place', shift), ('movement', swing)):
            moved = attempt.copy()
            moved[frames, WRISTS.start :, :2] += amounts[:, None, None] * direction
            yield Trial(feature, moved * moved[..., 3:], examples)


def _with_other_fingers(rng: Generator, landmarks: np.ndarray) -> np.ndarray:
    """In both hands, two fingers close if they are straight, and straighten if they are not."""
    altered = landmarks.copy()
    for knuckle in rng.choice([5, 9, 13, 17], 2, replace=False):
        for wrist in (HANDS.start, HANDS.start + 21):
            hand = altered[:, wrist : wrist + 21, :3]
            along = hand[:, knuckle] - hand[:, 0]
            reach = np.linalg.norm(hand[:, knuckle + 3] - hand[:, 0], axis=1)
            is_straight = reach > _STRAIGHT_REACH * np.linalg.norm(along, axis=1)
            joints = np.where(is_straight[:, None], _CLOSED_FINGER, _STRAIGHT_FINGER)
            finger = hand[:, knuckle, None] + joints[..., None] * along[:, None]
            hand[:, knuckle + 1 : knuckle + 4] = finger
    return altered


def verdicts(trials: Iterable[Trial]) -> Iterator[Verdict | None]:
    """What a user is told, with each trial's examples as the one enrolled sign."""
    encoder, enrolled = load_encoder(None), None
    for _, attempt, takes in trials:
        if takes is not enrolled:
            found = [encoder.from_landmarks(Clip('take', 'SIGN'), take) for take in takes]
            examples, enrolled = [example for example in found if example], takes
            model: Any = examples and load_recognizer(encoder.with_signs(Gallery(examples)))
            signs = EnrolledSigns(examples, encoder, model)
        if not (examples and has_raised_hand(attempt).sum() > 1):
            yield None
            continue
        keypoints = as_keypoints(attempt)
        yield signs.check('SIGN', keypoints.points, layout=str(keypoints.layout), fps=RATE)


def report(title: str, trials: Iterable[Trial]) -> None:
    """For each change: the share of trials that name each feature, and its median difference."""
    trials = list(trials)
    for count in (1, _EXAMPLES):
        results = [differences(trial.attempt, trial.examples[:count]) for trial in trials]
        named = np.array([max(one, key=one.__getitem__, default='') for one in results])
        values = np.array([[result.get(name, np.nan) for name in FEATURES] for result in results])
        changed = np.array([trial.changed for trial in trials])
        print(f'\n{title}, against {count} of the examples')
        print('changed', 'trials', *(f'{name}: % named (median)' for name in FEATURES), sep='\t')
        for feature in dict.fromkeys(changed):
            rows = changed == feature
            shares = [np.mean(named[rows] == name) for name in FEATURES]
            medians = np.nanmedian(values[rows], axis=0)
            cells = [f'{100 * s:.0f} ({m:.2f})' for s, m in zip(shares, medians, strict=True)]
            print(feature or 'nothing', rows.sum(), *cells, sep='\t')
        if all(changed):
            print(f'right\t{len(trials)}\t{100 * np.mean(named == changed):.1f}')

    told = list(zip(trials, verdicts(trials), strict=True))
    matched = np.mean([bool(verdict and verdict.matched) for _, verdict in told])
    right = np.mean(
        [bool(verdict and verdict.differs_most == one.changed) for one, verdict in told]
    )
    print(f'verdicts, %: matched\t{100 * matched:.1f}\tnamed the change\t{100 * right:.1f}')


def read_examples(manifest: Path, split: str | None) -> list[Example]:
    clips = [clip for clip in read_manifest(manifest).clips if split in (None, clip.split)]
    return [example for example in load_encoder(None).examples(clips) if example]


def report_real(rng: Generator, data: Path) -> None:
    for name, split in (('include', 'train'), ('include', 'dev'), ('wlasl_videos', None)):
        clips, title = read_examples(data / name / 'signs.csv', split), f'{name} {split or "all"}'
        report(f'{title}: the same sign', same_sign_trials(rng, clips))
        report(f'{title}: altered clips', altered_trials(rng, clips))
        if name == 'wlasl_videos':
            report(f'{title}: pairs of signs, model-labelled', minimal_pair_trials(rng, clips))


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('trials', choices=('keypoints', 'filmed', 'real'))
    parser.add_argument('--data', type=Path, help='the real sets')
    parser.add_argument('--signs', type=int, default=48, help='generated ones, for each feature')
    parser.add_argument('--seed', type=int, default=100, help='those below 100 served for tuning')
    parser.add_argument(
        '--any-change', action='store_true', help='keypoints: keep pairs that hardly differ, too'
    )
    parser.add_argument(
        '--work-dir', type=Path, default='work_dirs/practice', help='keeps the videos'
    )
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    parser = build_parser()
    args = parser.parse_args(argv)
    rng = np.random.default_rng(args.seed)
    if args.trials == 'keypoints':
        report('Synthetic keypoints', keypoint_trials(rng, args.signs, args.any_change))
    elif args.trials == 'filmed':
        folder = args.work_dir / f'{args.seed}_{args.signs}'
        report('Synthetic videos', filmed_trials(rng, args.signs, folder))
    elif args.data:
        report_real(rng, args.data)
    else:
        parser.error('the real trials need --data')


if __name__ == '__main__':
    main()
