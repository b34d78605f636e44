"""Teaching through the routes, with synthetic signs that move."""

import shutil
import tempfile
from urllib.parse import quote

import pytest

from mmslr.apis import enroll_signs
from mmslr.checkpoints import read_checkpoint, write_checkpoint
from mmslr.cli.main import main
from mmslr.media import write_video
from mmslr.pose.model_files import model_folder
from mmslr.structures import Clip
from tests.inference.colours import recognize
from tests.serving.clients import frame, names, receive, serving, settled
from tests.serving.conftest import FPS

NAMES = ['../HELLO', '想']


@pytest.fixture(scope='module')
def examples(signs, tmp_path_factory):
    paths = [tmp_path_factory.mktemp('example') / 'sign.mp4' for _ in signs]
    for path, pictures in zip(paths, signs, strict=True):
        write_video(path, pictures, FPS)
    return paths


def teach(server, gloss, path):
    return server.ask('POST', f'/signs?gloss={quote(gloss)}', path.read_bytes())


def test_signs_are_learned_kept_and_removed(examples, signs, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv('MMSLR_MODELS', str(model_folder()))
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'cache'))
    monkeypatch.setattr(tempfile, 'tempdir', str(tmp_path))
    monkeypatch.chdir(tmp_path)
    with serving() as server, server.live() as early:
        assert receive(early)['type'] == 'ready' and not server.ask('GET', '/health')[1]['ready']
        assert server.ask('POST', '/recognize', examples[0].read_bytes())[0] == 409
        for gloss, path in zip(NAMES, examples, strict=True):
            status, known = teach(server, f' {gloss} ', path)
        assert (status, known) == (200, {'signs': [{'gloss': g, 'examples': 1} for g in NAMES]})

        messages = []
        for index, picture in enumerate(signs[1]):
            early.send(frame(picture, index / FPS))
            while (message := receive(early))['type'] == 'ready':
                pass
            messages.append(message)
        early.send('{"type": "finish"}')
        assert names(settled([*messages, receive(early)])) == [NAMES[1]]
        assert server.ask('POST', '/recognize', examples[1].read_bytes())[0] == 200
    # Neither a video nor its keypoints are kept.
    kept = [path for path in tmp_path.rglob('*') if path.is_file() and path.suffix != '.sha256']
    assert kept == [tmp_path / 'taught_signs.pth']

    capsys.readouterr()
    _, (expected,), _ = recognize(capsys, 'taught_signs.pth', examples[0])
    assert expected['glosses'][0]['gloss'] == NAMES[0]
    with serving(examples=2) as server:
        assert teach(server, 'MORE', examples[0])[0] == 409
        record = server.ask('POST', '/recognize', examples[0].read_bytes())[1]
        assert record == expected | {'video': 'upload'}
        assert server.ask('DELETE', '/signs?gloss=UNKNOWN')[0] == 404
        for left, gloss in zip((1, 0), NAMES, strict=True):
            assert len(server.ask('DELETE', f'/signs?gloss={quote(gloss)}')[1]['signs']) == left
            assert server.ask('GET', '/health')[1]['vocabulary_size'] == left
    assert read_checkpoint('taught_signs.pth').spec.glosses == ()


def test_a_bad_example_changes_nothing(examples, sentence, signs, tmp_path):
    write_video(tmp_path / 'long.mp4', signs[0][:2], 0.1)
    write_video(tmp_path / 'handless.mp4', [signs[0][0][:200]] * 6, FPS)
    mistakes = [
        ('A', tmp_path / 'handless.mp4', 422, 'No raised hand'),
        (' ', examples[0], 422, 'no name'),
        ('A\x07', examples[0], 422, 'U+0007'),
        ('A' * 101, examples[0], 413, '100 characters'),
        ('A', sentence, 422, 'No raised hand'),
        ('A', tmp_path / 'long.mp4', 413, '15 seconds'),
    ]
    with serving('--teach', tmp_path / 'signs.pth') as server:
        for gloss, path, expected, words in mistakes:
            status, reply = teach(server, gloss, path)
            assert status == expected and words in reply['error']
        assert server.ask('GET', '/signs')[1] == {'signs': []}
    assert not (tmp_path / 'signs.pth').exists()


def test_teaching_never_replaces_a_trained_model(checkpoint, tmp_path, capsys):
    trained = shutil.copy(checkpoint, tmp_path)
    assert main(['serve', '--teach', trained, '--port', '0']) == 2
    assert 'holds a trained model' in capsys.readouterr().err


def test_an_uncalibrated_model_reads_one_sign_and_says_why_not_a_camera(examples, tmp_path):
    clips = [Clip(gloss, gloss, video=path) for gloss, path in zip('AB', examples, strict=True)]
    enroll_signs(clips, tmp_path / 'signs.pth')
    stored = read_checkpoint(tmp_path / 'signs.pth')
    stored.meta = {}
    write_checkpoint(tmp_path / 'plain.pth', stored)
    with serving(tmp_path / 'plain.pth') as server:
        health = server.ask('GET', '/health')[1]
        assert (health['kind'], health['spots']) == ('isolated', False)
        record = server.ask('POST', '/recognize?top_k=1', examples[1].read_bytes())[1]
        assert names(record['glosses']) == ['B']
        assert 'mmslr calibrate' in server.stream([], FPS)[0]['error']


def test_the_server_follows_what_other_programs_do_to_its_file(examples, tmp_path):
    path, backup = tmp_path / 'signs.pth', tmp_path / 'backup.pth'
    with serving('--teach', path) as server:
        teach(server, 'A', examples[0])
        shutil.copyfile(path, backup)
        enroll_signs([Clip('b', 'B', video=examples[1])], path, add=True)
        record = server.ask('POST', '/recognize?top_k=1', examples[1].read_bytes())[1]
        assert names(record['glosses']) == ['B']
        path.write_bytes(backup.read_bytes()[:1000])
        assert server.ask('GET', '/health')[1]['vocabulary_size'] == 2
        shutil.copyfile(backup, path)
        assert names(teach(server, 'C', examples[1])[1]['signs']) == ['A', 'C']
