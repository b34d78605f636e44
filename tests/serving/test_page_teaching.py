"""Teaching on the page, with generated signers who move before the camera in real time."""

import pytest

from benchmarks import _camera
from mmslr.media import open_frames
from tests.serving.clients import serving
from tests.serving.tab import open_tab
from tests.visualization.browser import CHROMIUM

pytestmark = pytest.mark.skipif(not CHROMIUM, reason='needs chromium')

FPS, MARKUP = 15, '<img src=x>想'
IS_DRAWN = """[...document.querySelectorAll('%s canvas')].filter((canvas) => canvas.getContext('2d')
    .getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)).length == %d"""


def film(folder, signs, signer):
    """The pictures of one signer, who rests before each sign."""
    entries = _camera.lexicon()
    _camera.record(folder / 'film.mp4', [[entries[sign]] for sign in signs], signer, rest=2)
    pictures = list(open_frames(folder / 'film.mp4').stream())[:: _camera.FPS // FPS]
    return pictures[-2 * FPS :] + pictures[: -2 * FPS]


def show(tab, pictures):
    """A camera reads its film when it starts."""
    if tab.run('camera.srcObject !== null'):
        tab.press('#stop-camera')
    tab.film(pictures, FPS)
    tab.record_cues()


def teach(tab, gloss, takes):
    tab.type('#take-count', str(takes))
    tab.type('#gloss', gloss)
    tab.key('Enter')


def results(tab, count):
    """The next results on the picture. A busy machine can lose frames, and is asked again."""
    kept = "shown.filter((words) => !words.endsWith('Once more.'))"
    tab.wait(f'{kept}.length >= {count}')
    return tab.run(kept)[:count]


def signs_of(tab):
    counts = tab.texts('#signs summary small:last-child')
    return dict(zip(tab.texts('#signs summary bdi'), counts, strict=True))


@pytest.fixture
def tab(tmp_path):
    with open_tab(tmp_path) as tab:
        tab.allow_camera()
        yield tab


def test_teach_take_back_rename_restart_caption_practise_and_look_up(tab, tmp_path):
    flags = ('--teach', tmp_path / 'taught.pth')
    with serving(*flags) as server:
        tab.open(server.address)
        assert tab.text('nav [aria-current=true]') == 'Teach'
        tab.check_layout('start')

        # One press, three takes, of which one is another sign.
        show(tab, film(tmp_path, [0, 0, 3], signer=1))
        teach(tab, 'HELO', takes=3)
        tab.wait_for_text('#cue', 'Sign now: 1 of 3')
        tab.check_layout('ready')
        assert 'unlike the others' in ' '.join(results(tab, 3))
        tab.wait_for_text('#record-example', 'Record')
        tab.wait_for_text('#signs summary', '3 takes')
        tab.wait(IS_DRAWN % ('#signs', 3))
        assert tab.texts('#signs summary .doubt') == ['1 to check']
        tab.check_layout('doubt')
        still = tab.run('signs.querySelector("canvas").toDataURL()')
        tab.wait(f'signs.querySelector("canvas").toDataURL() != "{still}"')

        tab.press('#signs li.doubt button')
        tab.wait_for_text('#undoing', 'Took back a take of HELO')
        assert signs_of(tab) == {'HELO': '2 takes'} and tab.texts('#signs .doubt') == []
        tab.type('#signs input', 'HELLO')
        tab.key('Enter')
        tab.wait_for_text('#undoing', 'Renamed HELO to HELLO')
        tab.press('#signs .remove')
        tab.wait_for_text('#model', 'No signs taught yet')
        tab.press('#undo')
        tab.wait_for_text('#signs', 'HELLO')

        show(tab, film(tmp_path, [0], signer=2))
        teach(tab, 'hello', takes=1)
        tab.wait_for_text('#teach-status', '“hello” joined HELLO')
        show(tab, film(tmp_path, [1, 1], signer=1))
        teach(tab, MARKUP, takes=2)
        assert results(tab, 2) == ['✓ 1 of 2 saved', f'✓ Learned {MARKUP}']
        tab.wait_for_text('#signs summary', '2 takes')
        assert signs_of(tab) == {MARKUP: '2 takes', 'HELLO': '3 takes'}
        tab.wait(IS_DRAWN % ('#camera-screen', 1))
        tab.check_layout('teach')
        downloaded = tab.save('#download-signs', 'signs.pth')
        assert downloaded.read_bytes() == (tmp_path / 'taught.pth').read_bytes()
    tab.wait_for_text('#notices', 'The connection to the server is lost')
    tab.check_layout('lost')

    with serving(*flags, port=server.port) as server:
        tab.wait_for_text('#notices', 'The server has a new token')
        tab.open(server.address)
        tab.wait('!notices.innerText')

        show(tab, film(tmp_path, [0, 1], signer=0))
        tab.press('#show-live')
        tab.press('#clear')
        tab.press('#start-camera')
        tab.wait_for_text('#transcript', 'HELLO')
        tab.wait_for_text('#transcript', MARKUP)
        tab.check_layout('live')

        tab.press('#show-practice')
        tab.run(f'practised.value = "{MARKUP}"; practised.dispatchEvent(new Event("change"))')
        tab.press('#start-practice')
        tab.wait_for_text('#result', f'That matched {MARKUP}')
        tab.wait_for_text('#result', 'differed most. It looked like HELLO')
        tab.wait(IS_DRAWN % ('#compared', 2))
        tab.check_layout('practice')

        tab.press('#show-lookup')
        show(tab, film(tmp_path, [1], signer=0))
        tab.press('#start-lookup')
        assert results(tab, 1) == [f'✓ {MARKUP}']
        assert tab.texts('#entries bdi') == [MARKUP, 'HELLO']
        tab.wait(IS_DRAWN % ('#entries', 2))
        tab.check_layout('lookup')

    # Another server has no signs until it is given the download.
    with serving('--teach', tmp_path / 'other.pth', port=server.port) as server:
        tab.open(server.address)
        tab.wait_for_text('#model', 'No signs taught yet')
        tab.wait('!entries.children.length && !transcript.children.length')
        tab.press('#show-teach')
        tab.choose('#load-signs', downloaded)
        tab.wait_for_text('#undoing', 'Loaded 5 new takes')
        assert signs_of(tab) == {MARKUP: '2 takes', 'HELLO': '3 takes'}

        # As another tab would.
        server.ask('DELETE', '/signs?gloss=HELLO')
        tab.wait('signs.querySelectorAll("bdi").length == 1 && model.innerText == "1 sign taught"')
    assert tab.run('document.images.length') == 1
    tab.check_conduct(server.origin)


def test_a_take_that_did_not_arrive_is_named_and_can_be_saved_later(tab, tmp_path):
    with serving('--teach', tmp_path / 'taught.pth') as server:
        tab.open(server.address)
        show(tab, film(tmp_path, [0], signer=1))
        tab.send('Network.setBlockedURLs', urls=['*/takes?gloss=*'])
        teach(tab, 'HELLO', takes=3)
        assert results(tab, 1) == ['✕ Not saved. The server did not answer.']
        tab.wait_for_text('#unsaved', 'Not saved: 1 take of HELLO')
        tab.check_layout('unsaved')

        # A skeleton that did not come is asked for again.
        tab.send('Network.setBlockedURLs', urls=['*/takes/*'])
        assert 'Stopped, with 0 of 3 takes' in tab.text('#teach-status')
        tab.press('#save-again')
        tab.wait_for_text('#signs .replay', 'did not answer')
        tab.send('Network.setBlockedURLs', urls=[])
        tab.wait(IS_DRAWN % ('#signs', 1))
        assert not tab.run('unsaved.checkVisibility()') and tab.text('#notices') == ''

        # A video is a take too.
        _camera.record(tmp_path / 'take.mp4', [[_camera.lexicon()[0]]], seed=2, rest=0)
        tab.choose('#add-videos', tmp_path / 'take.mp4')
        tab.wait_for_text('#signs', '2 takes')
        assert tab.save('#download-app', 'app.onnx').stat().st_size > 1e6
