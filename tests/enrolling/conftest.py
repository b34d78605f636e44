import numpy as np
import pytest

from mmslr.apis import enroll_signs
from mmslr.generated.endless import draw_clips
from tests.tiny import write_rows

SIGNS, TAKES, FPS = 6, 6, 15
GLOSSES = [f'SIGN{number}' for number in range(SIGNS)]
HANDS = {'layout': 'hands42:xyz', 'fps': FPS}


def performances(seed, signs=SIGNS):
    """Takes × signs of T×42×3 hands, all seen as by one camera. No two signs are a minimal pair."""
    filmed = draw_clips(np.random.default_rng(seed), 2 * signs, takes=12 * TAKES)
    hands = filmed.hands.reshape(12 * TAKES, 2 * signs, -1, 42, 3)
    is_plain = ~filmed.trunk.any(axis=(1, 2)) & filmed.hands[..., 2].any(axis=(1, 2, 3))
    is_plain = is_plain.reshape(12 * TAKES, -1)
    return np.stack([hands[is_plain[:, n], n][:TAKES] for n in range(signs)], axis=1)


@pytest.fixture(scope='package')
def takes():
    return performances(seed=5)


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
