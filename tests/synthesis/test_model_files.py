import hashlib
import sys
import venv
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from importlib.util import find_spec
from pathlib import Path
from threading import Thread

import pytest

from mmslr.apis.configs import load_config
from mmslr.apis.synthesis import fetch_models
from mmslr.pose import model_files
from mmslr.pose.model_files import checkpoint_file, mediapipe_files
from mmslr.safety import InputError


@pytest.fixture(scope='module')
def networks():
    return fetch_models('synthesis/open')


@pytest.fixture
def offline(networks, monkeypatch, tmp_path):
    monkeypatch.setattr(model_files, '_GOOGLE', f'{tmp_path.as_uri()}/google/')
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
    with pytest.raises(InputError, match=f'(?s)mmslr download synthesis/open.*in {tmp_path}'):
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


def test_with_no_wheel_each_network_comes_from_its_own_address(
    networks, offline, tmp_path, monkeypatch
):
    for path in networks:
        served = tmp_path / 'google' / model_files._NETWORKS[path.stem].folder / path.name
        served.parent.mkdir(parents=True, exist_ok=True)
        served.symlink_to(path)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / 'google')
    with HTTPServer(('127.0.0.1', 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(model_files, '_GOOGLE', f'http://127.0.0.1:{server.server_port}/')
        found = mediapipe_files(tmp_path / 'models')
        server.shutdown()
    assert [found[path.stem].read_bytes() for path in networks] == [
        p.read_bytes() for p in networks
    ]


def test_an_environment_with_no_pip_reads_the_package_index(tmp_path, monkeypatch):
    if not find_spec('ensurepip') or not any(
        Path(find_spec('ensurepip').origin).parent.rglob('pip-*.whl')
    ):
        pytest.skip('this Python comes with no pip')
    venv.create(tmp_path / 'bare', symlinks=True)
    name = 'mediapipe-0.10.21-py3-none-any.whl'
    with zipfile.ZipFile(tmp_path / name, 'w') as wheel:
        facts = 'Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21\n'
        wheel.writestr('mediapipe-0.10.21.dist-info/METADATA', facts)
        wheel.writestr('mediapipe-0.10.21.dist-info/WHEEL', 'Wheel-Version: 1.0\n')
    monkeypatch.setenv('PIP_NO_INDEX', '1')
    monkeypatch.setenv('PIP_FIND_LINKS', str(tmp_path))
    monkeypatch.setattr(sys, 'executable', str(tmp_path / 'bare/bin/python'))
    monkeypatch.setattr(model_files.metadata, 'distributions', lambda name: [])
    assert model_files._download_wheel(tmp_path / 'out') == tmp_path / 'out' / name
