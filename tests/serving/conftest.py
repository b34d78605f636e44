import pytest

from mmslr.generated import CorpusSpec
from mmslr.generated.corpus import Studio
from mmslr.generated.script import utterance
from mmslr.structures import View
from tests.inference.colours import video, write_colour_model
from tests.serving.clients import serving

FPS, SIZE = 12, 320


@pytest.fixture(scope='package')
def checkpoint(tmp_path_factory):
    return write_colour_model(tmp_path_factory.mktemp('colours') / 'colours.pth')


@pytest.fixture(scope='package')
def sentence(checkpoint):
    return video(checkpoint.with_name('sentence.mp4'))


@pytest.fixture(scope='module')
def server(checkpoint):
    with serving(checkpoint) as client:
        yield client


def film_two_signs():
    """The pictures of two synthetic signs: an open hand at the shoulder, and two at the temples."""
    spec = CorpusSpec.from_dict({'isolated': True, 'signs': 8})
    studios = [Studio(utterance(spec, 'train', index), SIZE, distance=1.3) for index in (5, 2)]
    return [list(studio.pictures(View.parse('Front'))) for studio in studios]


@pytest.fixture(scope='package')
def signs():
    return film_two_signs()
