"""Takes through the routes: changing taught signs, practising them and looking them up."""

import json
from collections import Counter
from itertools import groupby
from urllib.parse import quote

import numpy as np
import onnxruntime
import pytest

from benchmarks import _camera
from mmslr.apis import check_sign, enroll_signs
from mmslr.apis.enrolling import load_encoder, read_signs
from mmslr.checkpoints import read_checkpoint, shipped_encoder, write_checkpoint
from mmslr.media import open_frames, write_video
from mmslr.safety import InputError
from mmslr.structures import Clip
from tests.serving.clients import frame, receive, serving

JSON = {'Content_Type': 'application/json'}


@pytest.fixture(scope='module')
def videos(tmp_path_factory):
    """By sign, and then by signer."""
    folder, paths = tmp_path_factory.mktemp('takes'), {}
    for name, entry, signers in zip('ABC', _camera.lexicon(), (3, 2, 1), strict=False):
        paths[name] = [folder / f'{name}{signer}.mp4' for signer in range(signers)]
        for signer, path in enumerate(paths[name]):
            _camera.record(path, [[entry]], seed=signer, rest=0)
    return paths


@pytest.fixture(scope='module')
def takes(videos):
    """The same as the bodies of requests."""
    encoder = load_encoder()

    def body(video):
        [example] = encoder.examples([Clip('take', 'A', video=video)])
        return json.dumps({'landmarks': example.keypoints.tolist()})

    return {name: list(map(body, paths)) for name, paths in videos.items()}


@pytest.fixture
def server(takes, tmp_path):
    with serving('--teach', tmp_path / 'signs.pth') as server:
        for name in 'AB':
            for take in takes[name][1:]:
                assert add(server, name, take)[0] == 200
        yield server


def add(server, gloss, take):
    return server.ask('POST', f'/takes?gloss={quote(gloss)}', take, **JSON)


def counts(server):
    return Counter(take['gloss'] for take in server.ask('GET', '/takes')[1]['takes'])


def test_a_take_is_seen_doubted_and_taken_back(server, takes):
    _, good = add(server, 'a', takes['A'][0])
    assert (good['gloss'], good['unlike'], good['like']) == ('A', False, None)
    assert add(server, 'A', takes['A'][0])[1] == good
    _, stray = add(server, 'A', takes['C'][0])
    _, misnamed = add(server, 'D', takes['B'][0])
    assert (good['number'], stray['number'], misnamed['number']) == (3, 4, 1)
    assert (stray['unlike'], stray['like'], misnamed['like']) == (True, None, 'B')

    seen = server.ask('GET', f'/takes/{stray["id"]}')[1]['landmarks']
    np.testing.assert_allclose(seen, json.loads(takes['C'][0])['landmarks'], atol=0.006)
    assert server.ask('DELETE', f'/takes/{stray["id"]}')[0] == 200
    assert counts(server) == {'A': 3, 'B': 1, 'D': 1}
    for method in ('GET', 'DELETE'):
        assert server.ask(method, f'/takes/{stray["id"]}')[0] == 404


def test_changes_are_undone_in_turn_and_later_takes_stay(server, takes):
    assert server.ask('POST', '/undo')[0] == 409
    first = server.ask('GET', '/takes')[1]['takes']
    changes = [
        ('PATCH /signs?gloss=A&to=a', 'Renamed A to a.', {'a': 2, 'B': 1}),
        ('PATCH /signs?gloss=B&to=A', 'Merged B into a.', {'a': 3}),
        ('DELETE /signs?gloss=a', 'Removed a, with its 3 takes.', {}),
    ]
    for request, _, after in changes:
        assert server.ask(*request.split())[0] == 200 and counts(server) == after
    add(server, 'C', takes['C'][0])
    for _, words, after in reversed(changes):
        assert (
            counts(server) == after | {'C': 1} and server.ask('GET', '/takes')[1]['undo'] == words
        )
        assert server.ask('POST', '/undo')[0] == 200
    last = server.ask('GET', '/takes')[1]
    assert (last['takes'][:3], last['undo']) == (first, None)
    assert server.ask('PATCH', '/signs?gloss=Z&to=A')[0] == 404
    assert server.ask('PATCH', '/signs?gloss=A&to=%20')[0] == 422


def test_undoing_and_loading_split_no_sign(server, takes, tmp_path):
    content = server.ask('GET', '/signs/file')[1]
    server.ask('PATCH', '/signs?gloss=A&to=Z')
    add(server, 'Z', takes['A'][0])
    server.ask('POST', '/undo')
    assert counts(server) == {'A': 3, 'B': 1}
    server.ask('DELETE', '/signs?gloss=B')
    add(server, 'b', takes['B'][0])
    server.ask('POST', '/undo')
    server.ask('POST', '/signs/file', content)
    server.ask('PATCH', '/signs?gloss=A&to=Z')
    server.ask('POST', '/signs/file', content)
    assert counts(server) == {'Z': 3, 'b': 2}
    assert (tmp_path / 'signs.pth').stat().st_mode & 0o077 == 0


def test_signs_are_downloaded_and_loaded_again(server, takes, videos, checkpoint, tmp_path):
    before, content = server.ask('GET', '/takes')[1]['takes'], server.ask('GET', '/signs/file')[1]
    assert server.ask('POST', '/signs/file', content)[0] == 200 and counts(server).total() == 3
    app = onnxruntime.InferenceSession(server.ask('GET', '/signs/file?format=onnx')[1])
    assert json.loads(app.get_modelmeta().custom_metadata_map['glosses']) == ['A', 'B']

    # The other file has another encoder, which reads the keypoints again.
    tuned = read_checkpoint(shipped_encoder())
    tuned.state_dict['backbone.out.weight'] = tuned.state_dict['backbone.out.weight'].flip(0)
    write_checkpoint(tmp_path / 'tuned.pth', tuned)
    clips = [Clip('c', 'C', video=videos['C'][0])]
    enroll_signs(clips, tmp_path / 'other.pth', encoder=tmp_path / 'tuned.pth')
    with serving('--teach', tmp_path / 'other.pth') as other:
        assert other.ask('POST', '/signs/file', content)[0] == 200
        assert counts(other) == {'A': 2, 'B': 1, 'C': 1}
        assert other.ask('POST', '/lookup', takes['A'][0], **JSON)[1]['entries'][0]['gloss'] == 'A'

    damaged = read_signs(tmp_path / 'other.pth')
    damaged.meta['examples']['keypoints'][0, 0, 0] = np.nan
    write_checkpoint(tmp_path / 'damaged.pth', damaged)
    wrong = [b'', content[:9000], checkpoint.read_bytes(), (tmp_path / 'damaged.pth').read_bytes()]
    for body in wrong:
        status, reply = server.ask('POST', '/signs/file', body)
        assert status in (415, 422) and '/' not in reply['error']
    assert server.ask('GET', '/takes')[1]['takes'] == before


def test_practice_and_look_up_agree_for_a_take_a_video_and_the_api(server, takes, videos, tmp_path):
    for gloss, matched in (('A', True), ('b', False)):
        verdict = check_sign(tmp_path / 'signs.pth', gloss, videos['A'][0])
        assert (verdict.matched, verdict.recognized_as) == (matched, 'A')
        assert verdict.differs_most == (
            None if matched else max(verdict.differences, key=verdict.differences.get)
        )
        route = f'/practice?gloss={gloss}'
        assert server.ask('POST', route, videos['A'][0].read_bytes())[1] == vars(verdict)
        assert server.ask('POST', route, takes['A'][0], **JSON)[1] == vars(verdict)
    assert server.ask('POST', '/practice?gloss=Z', takes['A'][0], **JSON)[0] == 404
    with pytest.raises(InputError, match='No sign "Z"'):
        check_sign(tmp_path / 'signs.pth', 'Z', videos['A'][0])

    found = server.ask('POST', '/lookup', takes['B'][0], **JSON)[1]
    assert [entry['gloss'] for entry in found['entries']] == ['B', 'A']
    for entry in found['entries']:
        assert server.ask('GET', f'/takes/{entry["take"]}')[1]['gloss'] == entry['gloss']
    unknown = server.ask('POST', '/lookup', takes['C'][0], **JSON)[1]
    assert found['none_of_these'] < 0.5 < unknown['none_of_these']


def test_a_file_that_is_only_served_shows_its_keypoints_for_the_token_alone(
    server, takes, tmp_path
):
    with serving(tmp_path / 'signs.pth') as reader:
        token, reader.token = reader.token, ''
        [entry, _] = reader.ask('POST', '/lookup', takes['A'][0], **JSON)[1]['entries']
        assert reader.ask('GET', f'/takes/{entry["take"]}')[0] == 401
        reader.token = token
        assert reader.ask('GET', f'/takes/{entry["take"]}')[0] == 200
        assert reader.ask('DELETE', f'/takes/{entry["take"]}')[0] == 405
        assert reader.ask('GET', '/signs/file')[0] == 404 and reader.opened == []


@pytest.mark.parametrize('route', ['/takes?gloss=A', '/practice?gloss=A', '/lookup'])
def test_bad_landmarks_change_nothing(server, takes, route):
    good = np.array(json.loads(takes['A'][0])['landmarks'])
    wrong = [[], good[:, :40], good[..., :3], good * 0, good * 2, good * np.nan, good * 1e38]
    bodies = [json.dumps({'landmarks': np.asarray(rows).tolist()}) for rows in wrong]
    for body in [*bodies, '', '[]', '{"landmarks": "x"}']:
        assert server.ask('POST', route, body, **JSON)[0] == 422
    too_long = json.dumps({'landmarks': good[:1].round().repeat(200, axis=0).tolist()})
    assert server.ask('POST', route, too_long, **JSON)[0] == 413
    assert counts(server) == {'A': 2, 'B': 1}


def test_the_websocket_cuts_a_take_that_is_recognized(server, videos):
    pictures = list(open_frames(videos['B'][0]).stream())[::2]
    pictures = pictures[:1] * 12 + pictures + pictures[-1:] * 12
    messages = []
    with server.live('?takes=true') as live:
        receive(live)
        for index, picture in enumerate(pictures):
            live.send(frame(picture, index / 15, 'JPEG'))
            while (message := receive(live))['type'] != 'update':
                messages.append(message)
            messages.append(message)
    states = [message['signer'] for message in messages if message['type'] == 'update']
    assert [state for state, _ in groupby(states)] == ['unready', 'ready', 'signing', 'ready']
    [take] = [message for message in messages if message['type'] == 'take']
    verdict = server.ask('POST', '/practice?gloss=B', json.dumps(take), **JSON)[1]
    assert verdict['matched']


def test_a_video_with_nobody_or_no_hands_says_so(server, sentence, videos, tmp_path):
    write_video(tmp_path / 'rest.mp4', list(open_frames(videos['A'][0]).stream([0])) * 12, 12)
    reasons = {sentence: 'nobody was found', tmp_path / 'rest.mp4': 'no raised hand was seen'}
    for video, reason in reasons.items():
        assert server.ask('POST', '/recognize?spot=true', video.read_bytes())[1]['reason'] == reason
    record = server.ask('POST', '/recognize?spot=true', videos['C'][0].read_bytes())[1]
    assert 'reason' not in record
