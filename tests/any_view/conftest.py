import numpy as np
import pytest

from tests.synthesis.stand_ins import KnownPose, write_plain_video
from tests.tiny import write_rows


@pytest.fixture
def estimates():
    """How many videos the stand-in estimator has seen since the test began."""
    before = KnownPose.calls
    return lambda: KnownPose.calls - before


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'cache'))
    np.random.seed(0)


@pytest.fixture
def videos(tmp_path):
    """A manifest of plain frontal videos, each with another content."""
    rows = []
    for index, split in enumerate(['train', 'train', 'train', 'dev']):
        write_plain_video(tmp_path / f'{index}.mp4', grey=100 + 20 * index, frames=8, fps=12)
        rows.append([index, f'{index}.mp4', 'AB'[index % 2], split])
    return write_rows(tmp_path / 'manifest.csv', 'id video gloss split', rows)
