"""The page, as a user meets it. Each step waits for its result, and none for a time."""

import pympi
import pysubs2
import pytest

from tests.inference.colours import TIMED, film
from tests.serving.clients import serving
from tests.serving.tab import open_tab
from tests.visualization.browser import CHROMIUM

pytestmark = pytest.mark.skipif(not CHROMIUM, reason='needs chromium')

HELLO, MARKUP = 'HELLO', '<img src=x>想'
SKELETON_IS_DRAWN = """((canvas) => canvas.getContext('2d')
    .getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean))(skeleton)"""


@pytest.fixture
def tab(tmp_path):
    with open_tab(tmp_path) as tab:
        yield tab


def teach(tab, gloss, picture):
    tab.hold_up(picture)
    tab.type('#gloss', gloss)
    tab.key('Enter')
    tab.wait_for_text('#teach-status', f'Learned {gloss}')
    tab.wait_for_text('#signs', gloss)


def test_teach_recognize_restart_upload_and_save(tab, signs, tmp_path):
    hello, other = (pictures[len(pictures) // 2] for pictures in signs)
    flags = ('--teach', tmp_path / 'signs.pth')
    with serving(*flags) as server:
        tab.allow_camera()
        tab.open(server.origin)
        assert tab.text('nav [aria-current=true]') == 'Teach'
        tab.check_layout('start')

        teach(tab, HELLO, hello)
        tab.key('Enter')
        tab.key('Escape')
        tab.wait_for_text('#record-example', 'Record')
        tab.wait_for_text('#settled', HELLO)
        tab.press('#stop-camera')
        teach(tab, MARKUP, other)
        tab.wait_for_text('#settled', MARKUP)
        tab.wait(f'document.querySelectorAll("#in-view .seen").length == 3 && {SKELETON_IS_DRAWN}')
        tab.check_layout('teach')
    tab.wait_for_text('#notices', 'The connection to the server is lost')
    tab.check_layout('lost')

    tab.press('#show-live')
    tab.press('#clear')
    with serving(*flags, port=server.port):
        # The page finds the new server by itself.
        tab.wait_for_text('#transcript', MARKUP)
        assert 'is lost' not in tab.text('#notices') and tab.text('#model') == '2 signs taught'
        tab.check_layout('live')

        tab.hold_up(hello)
        tab.open(server.origin)
        tab.wait_for_text('#signs', MARKUP)
        assert tab.texts('#signs bdi') == [MARKUP, HELLO]
        assert tab.texts('#signs small') == ['1 recording'] * 2
        tab.press('#show-live')
        tab.press('#record-video')
        tab.wait_for_text('#cue', 'Recording')
        tab.run('window.begun = camera.currentTime')
        tab.wait('camera.currentTime > begun + 1.5')
        tab.press('#record-video')
        tab.wait_for_text('#timed', HELLO)
        assert tab.run('camera.srcObject') is None
        webm = tab.save('#save-video', 'recording.webm').rename(tmp_path / 'my & sign.webm')
        assert b'webm' in webm.read_bytes()[:64]

        tab.drop(webm)
        tab.wait_for_text('#video-status', 'my & sign.webm: ')
        eaf = pympi.Eaf(tab.save('#save-eaf', 'my & sign.eaf'))
        tier = eaf.get_annotation_data_for_tier('mmslr')
        assert [gloss for *_, gloss in tier] == tab.texts('#timed bdi') == [HELLO] * len(tier)
        assert tier and all(0 <= start < end for start, end, _ in tier)
        assert eaf.media_descriptors[0]['RELATIVE_MEDIA_URL'] == './my & sign.webm'

        tab.press('#show-teach')
        tab.run('window.confirm = () => true')
        tab.press('#signs button')
        tab.wait_for_text('#model', '1 sign taught')
    assert tab.run('document.images.length') == 1
    tab.check_conduct(server.origin)


def test_a_trained_model_behind_a_token(tab, checkpoint, sentence, tmp_path, monkeypatch):
    monkeypatch.setenv('MMSLR_TOKEN', token := 'a-token-of-my-own')
    tab.hold_up(film('R', shape=(240, 320))[0])
    with serving(checkpoint) as server:
        tab.open(server.origin)
        tab.wait_for_text('#notices', 'needs its token')
        tab.open(f'{server.origin}/#token={token}')
        tab.wait_for_text('#model', '3 signs, continuous')
        assert token not in tab.run('location.href')

        tab.allow_camera('denied')
        tab.press('#start-camera')
        tab.wait_for_text('#notices', 'The camera was refused')
        tab.check_layout('refused')
        tab.allow_camera()
        tab.press('#start-camera')
        tab.wait_for_text('#captions', 'RED')
        assert tab.texts('#in-view li')[0] == 'Signer not in view'

        tab.press('#show-video')
        (tmp_path / 'notes.mp4').write_text('Not a video.')
        tab.drop(tmp_path / 'notes.mp4')
        tab.wait_for_text('#notices', 'notes.mp4: That is not a whole video')
        tab.choose(sentence)
        tab.wait_for_text('#video-status', '3 signs found')
        assert tab.texts('#timed bdi') == [gloss for gloss, *_ in TIMED]
        tab.press('#timed li:nth-child(2) button')
        tab.wait_for_text('#player-caption', 'GREEN')
        assert tab.run('player.currentTime') == pytest.approx(TIMED[1][1], abs=0.01)
        tab.check_layout('video')
        tab.run('void player.play()')
        tab.wait('player.ended && !document.querySelector("#timed [aria-current=true]")')
        for kind in ('srt', 'vtt'):
            cues = pysubs2.load(tab.save(f'#save-{kind}', f'sentence.{kind}'))
            assert [(cue.text, cue.start / 1000, cue.end / 1000) for cue in cues] == TIMED
    tab.check_conduct(server.origin)
