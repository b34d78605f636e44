import numpy as np
import pytest

from mmslr.apis import enroll_signs
from mmslr.generated.endless import Style, draw_signs, film, sign_sentences
from mmslr.structures import sign_landmarks
from tests.tiny import write_rows

SIGNS, TAKES, FRAMES, FPS = 6, 6, 24, 12
GLOSSES = [f'SIGN{number}' for number in range(SIGNS)]
HANDS = {'layout': 'hands42:xyz', 'fps': FPS}


def performances(seed, signs=SIGNS, body=False):
    """Takes × signs of T×49×4 landmarks, each by another signer. No two are a minimal pair."""
    random = np.random.default_rng(seed)
    shown = draw_signs(random, 2 * signs).take(np.tile(np.arange(signs), TAKES))
    style = Style(signs=1, haste=0, pauses=0, cut=0)
    poses = sign_sentences(random, shown, np.zeros(TAKES * signs, bool), style, FRAMES).poses
    landmarks = film(random, poses, np.full(len(poses), body))
    return landmarks.reshape(TAKES, signs, *landmarks.shape[1:])


def hands_of(landmarks):
    return landmarks[..., sign_landmarks.HANDS, :3]


@pytest.fixture(scope='package')
def takes():
    """Takes × signs of T×42×3 hands."""
    return hands_of(performances(seed=5))


@pytest.fixture(scope='package')
def corpus(takes, tmp_path_factory):
    """A subfolder for each sign with four examples, and a manifest with two more as dev."""
    root, rows = tmp_path_factory.mktemp('signs'), []
    for take, number in np.ndindex(TAKES, SIGNS):
        split = 'train' if take < 4 else 'dev'
        path = root / split / GLOSSES[number] / f'{take}.npy'
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, takes[take, number])
        rows.append([f'{number}_{take}', path, GLOSSES[number], split, *HANDS.values()])
    return write_rows(root / 'manifest.csv', 'id pose gloss split layout fps', rows)


@pytest.fixture(scope='package')
def enrolled(corpus):
    """Leave it unchanged."""
    enroll_signs(corpus, corpus.parent / 'signs.pth')
    return corpus.parent / 'signs.pth'
