import pytest

from tests.engine import quick


@pytest.fixture(scope='session')
def corpus(tmp_path_factory):
    return quick.write_corpus(tmp_path_factory.mktemp('quick'))


@pytest.fixture(scope='session')
def student_run(corpus, tmp_path_factory):
    """The work directory of a quick teacher and student. Leave it unchanged."""
    folder = tmp_path_factory.mktemp('student')
    quick.train(corpus, folder, custom_hooks=[quick.TEACHER])
    return folder
