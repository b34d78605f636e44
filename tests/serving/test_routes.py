"""What each route gives, with a model that reads colours."""

import json
import struct

import pympi
import pysubs2
import pytest

from mmslr.apis import load_recognizer
from mmslr.recognition.live import GlossStream
from tests.docs.pages import blocks
from tests.inference.colours import FPS, SENTENCE, TIMED, film, recognize, timed, video
from tests.serving.clients import frame, names, receive, settled

MARKUP = '<img src=x onerror="alert(1)"> & 谢谢'
GREY = film('.')[0]


def test_health(server):
    status, health = server.ask('GET', '/health')
    assert status == 200 and health['limits']['upload_bytes'] == 200_000_000
    facts = [health[key] for key in ('ready', 'kind', 'vocabulary_size', 'spots', 'teaching')]
    assert facts == [True, 'continuous', 3, False, False]


def test_a_video_gives_the_record_of_the_command(server, checkpoint, sentence, capsys):
    _, (expected,), _ = recognize(capsys, checkpoint, sentence)
    status, record = server.ask('POST', '/recognize', sentence.read_bytes())
    assert (status, record) == (200, expected | {'video': 'upload'})
    assert timed(record['glosses']) == TIMED


@pytest.mark.parametrize(
    ('query', 'words'),
    [('spot=true', 'reads sentences'), ('min_confidence=2', 'min_confidence'), ('topk=1', 'topk')],
)
def test_a_wrong_option_is_named(server, sentence, query, words):
    status, reply = server.ask('POST', f'/recognize?{query}', sentence.read_bytes())
    assert status == 422 and words in reply['error']


def test_doubtful_glosses_can_be_left_out(server, tmp_path):
    script = '..rr....GG..'
    content = video(tmp_path / 'a.mp4', script).read_bytes()
    doubtful, sure = server.ask('POST', '/recognize', content)[1]['glosses']
    query = f'?min_confidence={(doubtful["confidence"] + sure["confidence"]) / 2}'
    assert server.ask('POST', f'/recognize{query}', content)[1]['glosses'] == [sure]
    assert names(settled(server.stream(film(script), FPS, query))) == ['GREEN']


def test_a_trained_model_cannot_be_taught(server, sentence):
    assert server.ask('POST', '/signs?gloss=A', sentence.read_bytes())[0] == 404


def test_frames_give_the_glosses_of_the_streaming_api(server, checkpoint):
    pictures, stream = film(SENTENCE), GlossStream(load_recognizer(checkpoint))
    updates = [stream.push(picture, index / FPS) for index, picture in enumerate(pictures)]
    expected = [gloss._asdict() for one in (*updates, stream.finish()) for gloss in one.settled]

    ready, *answers, finished = messages = server.stream(pictures, FPS)
    assert ready == {'type': 'ready', 'rate': FPS} and finished['type'] == 'finished'
    assert [answer['time'] for answer in answers] == [i / FPS for i in range(len(pictures))]
    assert settled(messages) == expected and names(expected) == ['RED', 'GREEN', 'GREEN']
    first = next(answer for answer in answers if answer['tentative'] or answer['settled'])
    assert names(first['tentative']) == ['RED'] and not first['settled']


def test_frames_beyond_the_rate_are_answered_and_repeat_no_gloss(server):
    messages = server.stream(film('..RR......', frames_a_letter=8), 2 * FPS)
    assert names(settled(messages)) == ['RED']


def test_a_client_that_runs_ahead_is_told_what_was_skipped(server):
    with server.live() as live:
        receive(live)
        live.send(frame(GREY, 0))
        receive(live)
        for message in [frame(GREY, index / FPS, 'JPEG') for index in range(1, 301)]:
            live.send(message)
        live.send('{"type": "finish"}')
        *updates, _ = map(json.loads, live)
    assert updates[-1]['time'] == 300 / FPS
    assert len(updates) + sum(update['skipped'] for update in updates) == 300


def test_the_skeleton_and_what_is_in_view(server, signs):
    picture = signs[1][6]
    half_covered = picture.copy()
    half_covered[:, 188:] = picture[0, -1]
    seen = []
    for shown in (picture, half_covered, 0 * picture):
        ready, update, _ = server.stream([shown], FPS, '?skeleton=true')
        seen.append([name for name, is_seen in update['in_view'].items() if is_seen])
    assert seen[0] == ['signer', 'left_hand', 'right_hand'] and seen[2] == []
    assert 'right_hand' in seen[1] and 'left_hand' not in seen[1]
    assert len(update['points']) == 133 and [91, 92] in ready['bones']['left_hand']


@pytest.mark.parametrize(
    ('message', 'status', 'words'),
    [
        ('hello', 422, 'The only text message'),
        ('[' * 100_000, 422, 'The only text message'),
        (b'', 422, 'no time'),
        (frame(GREY, float('nan')), 422, 'no time'),
        (frame(GREY, 1.7e12), 422, 'no time'),
        (frame(GREY, 1), 422, 'Times must increase'),
        (struct.pack('<d', 2) + b'not a picture', 415, 'cannot be read'),
        (frame(GREY, 2, 'JPEG')[:-40], 415, 'cannot be read'),
        (frame(GREY, 2, 'TIFF'), 415, 'cannot be read'),
        (frame(film('.', 1, (2, 1921))[0], 2), 413, '1,920 pixels'),
        (frame(GREY, 2) + bytes(2_000_000), 413, '2,000,000 bytes'),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_bad_frame_is_explained(server, message, status, words):
    with server.live() as live:
        receive(live)
        live.send(frame(GREY, 1))
        receive(live)
        live.send(message)
        reply = receive(live)
    assert (reply['type'], reply['status']) == ('error', status) and words in reply['error']


def test_a_wrong_option_of_a_session_is_named(server):
    (reply,) = server.stream([], FPS, '?skelton=true')
    assert reply['status'] == 422 and 'skelton' in reply['error']


def export(server, kind, *glosses):
    rows = [dict(zip(('gloss', 'start', 'end'), gloss, strict=True)) for gloss in glosses]
    return server.ask('POST', f'/export?format={kind}', json.dumps({'glosses': rows}))


def test_glosses_stay_text_in_every_export(server, tmp_path):
    glosses = [('B', 2, 3.25), (MARKUP, 0.5, 1), ('ITS RIVAL', 0.5, 1)]
    for kind in ('eaf', 'srt', 'vtt'):
        (tmp_path / f'a.{kind}').write_bytes(export(server, kind, *glosses)[1])
    tier = pympi.Eaf(tmp_path / 'a.eaf').get_annotation_data_for_tier('mmslr')
    assert sorted(tier) == [(500, 1000, MARKUP), (2000, 3250, 'B')]
    for path in (tmp_path / 'a.srt', tmp_path / 'a.vtt'):
        assert [(cue.start, cue.end) for cue in pysubs2.load(path)] == [(500, 1000), (2000, 3250)]
        assert '<img' not in path.read_text('utf-8')


@pytest.mark.parametrize(
    ('kind', 'gloss'),
    [
        ('../a.eaf', ('A', 0, 1)),
        ('eaf', ('A\0', 0, 1)),
        ('eaf', ('\ud800', 0, 1)),
        ('eaf', (' ', 0, 1)),
        ('srt', ('A', 2, 1)),
        ('srt', ('A', 0, float('nan'))),
    ],
)
def test_a_bad_export_is_refused(server, kind, gloss):
    status, reply = export(server, kind, gloss)
    assert status == 422 and reply['error']


def test_the_client_in_the_docs(server, sentence, capsys, monkeypatch):
    monkeypatch.setenv('no_proxy', '127.0.0.1')
    (code,) = [code for page, code in blocks('python') if page.name == 'serving.md']
    exec(code.replace(':8000', f':{server.port}').replace('video.mp4', str(sentence)), {})
    assert capsys.readouterr().out.split() == ['RED', 'GREEN', 'GREEN']
