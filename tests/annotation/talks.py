"""Synthetic keypoints of a talk, with the times of its signs."""

import numpy as np

from mmslr.annotation.tracks import recording_at
from mmslr.corpora.elan_annotated import Annotated
from mmslr.generated.endless import Style, draw_signs, film, sign_sentences
from mmslr.media import write_keypoints
from mmslr.recognition.steps.landmarks import as_keypoints
from mmslr.structures.glosses import TimedGloss
from mmslr.structures.sign_landmarks import BEGINS, BETWEEN, RATE

SIGNS, LENGTH, FRAMES, PAUSE = 8, 4, 60, 12


def talk(seed, sentences):
    """T×49×4 landmarks and their signs. Each sentence has another signer, and a pause after it."""
    vocabulary = draw_signs(np.random.default_rng(5), 2 * SIGNS)
    rng = np.random.default_rng(seed)
    order = np.concatenate([rng.permutation(SIGNS)[:LENGTH] for _ in range(sentences)])
    style = Style(signs=LENGTH, haste=0.3, pauses=0, cut=0)
    shown = sign_sentences(rng, vocabulary.take(order), np.zeros(len(order), bool), style, FRAMES)
    filmed = film(rng, shown.poses, np.ones(sentences, bool))
    landmarks = np.concatenate(np.pad(filmed, ((0, 0), (0, PAUSE), (0, 0), (0, 0))))
    tags = np.concatenate(np.pad(shown.tags, ((0, 0), (0, PAUSE)), constant_values=BETWEEN))
    signs = []
    for first, sign in zip(np.flatnonzero(tags == BEGINS), order, strict=True):
        length = 1 + np.isin(tags[first + 1 :], (BETWEEN, BEGINS)).argmax()
        signs.append(TimedGloss(f'SIGN{sign}', first / RATE, (first + length) / RATE, 1.0))
    return landmarks, signs


def save(path, landmarks):
    keypoints = as_keypoints(landmarks)
    write_keypoints(path, keypoints.points, keypoints.layout, keypoints.timeline)
    return path


def annotated(path, signs, rejected=()):
    return Annotated(recording_at(path), list(signs), list(rejected))
