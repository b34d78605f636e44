"""The app's file in onnxruntime-web, and the example page."""

import json

import numpy as np
import pytest

from mmslr.apis import enroll_signs, export_onnx
from mmslr.media import write_video
from mmslr.structures import Clip
from tests.app.conftest import ORDER, run
from tests.app.test_app_file import CHANGES
from tests.app.web import example_page, needs_web
from tests.enrolling.conftest import FPS, GLOSSES
from tests.serving.conftest import film_two_signs

pytestmark = needs_web

# A second passes with each of the camera's frames, however slow this machine is.
_OWN_CLOCK = """{
    let now = 0;
    performance.now = () => now;
    const video = HTMLVideoElement.prototype, request = video.requestVideoFrameCallback;
    video.requestVideoFrameCallback = function (then) {
        now += 1000;
        return request.call(this, then);
    };
}"""


@pytest.fixture(scope='module')
def with_captioner(app, tmp_path_factory):
    """The value of a script that has a new ``captioner``, and some landmarks as ``frames``."""
    folder = tmp_path_factory.mktemp('browser')
    with example_page(folder, app) as (tab, address, elsewhere):
        [runtime] = (folder / 'internet').glob('onnxruntime-web@*')
        (folder / 'site/blank.html').write_text('<title>Blank</title>')
        tab.send('Page.navigate', url=f'{address}/blank.html')
        tab.wait('location.port')
        start = f"""
            const ort = await import('{elsewhere}/{runtime.name}/dist/ort.wasm.bundle.min.mjs');
            const {{ Captioner }} = await import('/captioner.js');
            const captioner = await Captioner.open(ort, '/app.onnx');"""

        def evaluate(landmarks, script):
            frames = json.dumps(landmarks.reshape(len(landmarks), -1).tolist())
            whole = f'(async () => {{ {start} const frames = {frames}; {script} }})()'
            options = {'awaitPromise': True, 'returnByValue': True}
            reply = tab.send('Runtime.evaluate', expression=whole, **options)
            assert 'exceptionDetails' not in reply, reply
            return reply['result']['value']

        yield evaluate


@pytest.mark.parametrize(
    'name', ['as it is', '2D', 'no hand', 'no body, any order', 'on its side', 'one frame']
)
def test_chromium_gives_pythons_outputs(name, with_captioner, app, sentence):
    script = """const outputs = Object.entries(await captioner.run(frames));
        return Object.fromEntries(outputs.map(([name, { data }]) => [name, [...data]]));"""
    points = CHANGES[name](sentence[FPS : 8 * FPS])
    found, expected = with_captioner(points, script), run(app, points)
    assert found.pop('glosses') == GLOSSES and len(found) == len(expected) - 1
    for output, values in found.items():
        np.testing.assert_allclose(values, expected[output], atol=1e-3)


def watch(with_captioner, points, camera_fps):
    """The settled glosses, if a camera of another rate had shown the points."""
    script = f"""const glosses = [];
        for (const [number, frame] of frames.entries()) {{
            captioner.add(frame, number / {camera_fps});
            if (number % {camera_fps // 2} === 0) glosses.push(...(await captioner.read()).settled);
        }}
        return glosses;"""
    points = np.pad(points, ((0, FPS), (0, 0), (0, 0)), constant_values=np.nan)
    return with_captioner(points[np.arange(0, len(points), FPS / camera_fps).astype(int)], script)


@pytest.mark.parametrize('camera_fps', [30, 8])
def test_a_stream_settles_each_sign_once(camera_fps, with_captioner, sentence):
    assert watch(with_captioner, sentence, camera_fps) == [GLOSSES[number] for number in ORDER]


def test_the_page_captions_a_camera_with_text_and_asks_nobody_else(tmp_path):
    pictures, clips = [film[len(film) // 2] for film in film_two_signs()], []
    for number, (gloss, picture) in enumerate(zip(('<b>HI</b>', 'BYE'), pictures, strict=True)):
        write_video(tmp_path / f'{number}.mp4', [picture] * FPS, FPS)
        clips.append(Clip(str(number), gloss, video=tmp_path / f'{number}.mp4'))
    enroll_signs(clips, tmp_path / 'signs.pth')
    export_onnx(tmp_path / 'signs.pth', tmp_path / 'app.onnx', landmarks=True)

    with example_page(tmp_path, tmp_path / 'app.onnx') as (tab, address, elsewhere):
        tab.allow_camera()
        tab.send('Page.addScriptToEvaluateOnNewDocument', source=_OWN_CLOCK)
        tab.film(pictures[:1], FPS)
        tab.send('Page.navigate', url=address)
        tab.wait_for_text('#settled', '<b>HI</b>')
        # The hand stays up for longer than the page reads at a time, and is still one sign.
        tab.wait('performance.now() > 14000')
        assert tab.text('#settled') == '<b>HI</b>'
        assert 'BYE' in tab.text('#signs') and tab.texts('b') == []
        tab.wait_for_text('#status', 'too few frames')
        asked = [event['request']['url'] for event in tab.sent('Network.requestWillBeSent')]
        assert all(url.startswith((address, elsewhere, 'data:', 'blob:')) for url in asked)

        (tmp_path / 'site/app.onnx').unlink()
        tab.send('Page.reload', ignoreCache=True)
        tab.wait_for_text('#status', 'Put your app.onnx beside this page')
