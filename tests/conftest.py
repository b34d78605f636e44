import gc
import os
from pathlib import Path

import pytest

# The tests run in parallel, and their tensors are too small to gain from threads.
os.environ.setdefault('OMP_NUM_THREADS', '1')
# Some programs that the tests start borrow from the benchmarks.
os.environ['PYTHONPATH'] = str(Path(__file__).parents[1] / 'tools')


@pytest.fixture(scope='session')
def sample_data():
    """The folder of real data, which belongs to other people and is not in the repository."""
    if not os.environ.get('MMSLR_SAMPLE_DATA'):
        pytest.skip('MMSLR_SAMPLE_DATA does not name a folder of real data')
    return Path(os.environ['MMSLR_SAMPLE_DATA']).resolve()


@pytest.fixture(scope='session')
def tiny_manifest(tmp_path_factory):
    from tests.tiny import write_corpus

    return write_corpus(tmp_path_factory.mktemp('tiny'))


@pytest.fixture(scope='session')
def tiny_run(tiny_manifest, tmp_path_factory):
    """The work directory of CanonSLR and its teacher on the tiny corpus. Leave it unchanged."""
    from mmslr.apis import load_config, train_model
    from tests.tiny import shrunk

    folder = tmp_path_factory.mktemp('run')
    options = shrunk(work_dir=str(folder), randomness__seed=0)
    train_model(load_config('canonslr_custom', options), tiny_manifest)
    return folder


def pytest_runtest_setup(item):
    if item.get_closest_marker('cuda'):
        import torch

        if not torch.cuda.is_available():
            pytest.skip('needs a GPU')


@pytest.fixture(autouse=True)
def _nothing_was_told_yet():
    from mmslr.safety.notices import tell_once

    tell_once.cache_clear()


@pytest.fixture(scope='module', autouse=True)
def _quick_collections():
    """Every run begins by collecting garbage, which would walk torch's million objects again."""
    gc.collect()
    gc.freeze()
