import hashlib
import zipfile

import pytest

from mmslr.apis.configs import load_config
from mmslr.apis.synthesis import fetch_models
from mmslr.pose.model_files import checkpoint_file, mediapipe_files
from mmslr.safety import InputError


@pytest.fixture(scope='module')
def networks():
    return fetch_models('synthesis/open')


@pytest.fixture
def offline(networks, monkeypatch):
    monkeypatch.setenv('PIP_NO_INDEX', '1')
    monkeypatch.setenv('PIP_FIND_LINKS', '')


def test_a_named_folder_needs_no_network(networks, offline, tmp_path):
    (tmp_path / 'any' / 'where').mkdir(parents=True)
    for path in networks:
        (tmp_path / 'any' / 'where' / path.name).symlink_to(path)
    found = fetch_models(load_config('synthesis/open', {'estimator.models': str(tmp_path)}))
    assert len(found) == 6 and all(tmp_path in path.parents for path in found)


@pytest.mark.parametrize('damaged', [False, True])
def test_a_wheel_in_the_folder_is_checked_and_unpacked(networks, offline, tmp_path, damaged):
    with zipfile.ZipFile(tmp_path / 'mediapipe-0.10.21-any.whl', 'w') as wheel:
        for path in networks:
            wheel.writestr(f'mediapipe/{path.name}', path.read_bytes() + b'!' * damaged)
    if damaged:
        with pytest.raises(InputError, match='fails its SHA-256 check'):
            mediapipe_files(tmp_path)
    else:
        assert set(mediapipe_files(tmp_path).values()) == {tmp_path / p.name for p in networks}


def test_with_no_network_the_message_says_what_to_get_and_where_to_put_it(offline, tmp_path):
    with pytest.raises(InputError, match=f'(?s)pip download mediapipe==0.10.21.*in {tmp_path}'):
        mediapipe_files(tmp_path)


def test_a_checkpoint_is_fetched_once_and_checked_by_the_hash_in_its_name(tmp_path):
    remote = tmp_path / f'model-{hashlib.sha256(b"weights").hexdigest()[:8]}_20230728.pth'
    remote.write_bytes(b'weights')
    cached = checkpoint_file(remote.as_uri(), tmp_path / 'cache')
    remote.unlink()
    assert checkpoint_file(remote.as_uri(), tmp_path / 'cache').read_bytes() == b'weights'
    cached.write_bytes(b'weigh')
    with pytest.raises(InputError, match='fails its SHA-256 check'):
        checkpoint_file(remote.as_uri(), tmp_path / 'cache')
    with pytest.raises(InputError, match=f'Save it as {tmp_path / "empty"}'):
        checkpoint_file(remote.as_uri(), tmp_path / 'empty')


def test_the_papers_config_names_the_checkout_that_it_lacks(tmp_path):
    (tmp_path / 'dwpose.pth').touch()
    options = {'estimator.checkpoint': str(tmp_path / 'dwpose.pth'), 'recover.repo': str(tmp_path)}
    with pytest.raises(InputError, match='main/inference.py: no such program. Clone SMPLer-X'):
        fetch_models(load_config('synthesis/paper', options))
