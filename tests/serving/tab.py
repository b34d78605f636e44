"""The page in Chromium, worked by keyboard, with a fake camera."""

import base64
import json
import os
from contextlib import contextmanager
from pathlib import Path

import cv2

from tests.serving.clients import wait_until
from tests.visualization.browser import browse

SIZES = {'laptop': (1366, 768), 'phone': (390, 740)}
_KEYS = {'Tab': (9, ''), 'Enter': (13, '\r'), 'Escape': (27, '')}
# What a user could not reach without scrolling sideways, or could hardly hit with a finger.
_MISFITS = """[...document.querySelectorAll('button, .stage, .panel, .notice')].filter((part) => {
    const box = part.getBoundingClientRect();
    const isSmall = box.height < 44 || box.width < 44;
    return box.width && (box.left < 0 || box.right > %d || isSmall);
}).map((part) => part.id || part.className)"""
_CUT_OFF = """[...document.querySelectorAll('.captions bdi, .cue')].filter((words) => {
    const [box, stage] = [words, words.closest('.stage')].map((e) => e.getBoundingClientRect());
    return box.width && (box.left < stage.left || box.right > stage.right || box.top < stage.top);
}).map((words) => words.textContent)"""


@contextmanager
def open_tab(folder):
    camera = f'--use-file-for-fake-video-capture={folder / "camera.y4m"}'
    with browse(folder / 'profile', '--use-fake-device-for-media-stream', camera) as page:
        yield Tab(page, folder)


class Tab:
    def __init__(self, page, folder):
        self.send, self.run, self.events, self._folder = page.send, page.run, page.events, folder
        self.send('Browser.setDownloadBehavior', behavior='allow', downloadPath=str(folder))
        self.send('Emulation.setFocusEmulationEnabled', enabled=True)
        self.resize('laptop')

    def open(self, address):
        self.send('Page.navigate', url=address)
        self.wait('document.querySelector("nav [aria-current=true], .notice")')

    def allow_camera(self, setting='granted'):
        self.send('Browser.setPermission', permission={'name': 'camera'}, setting=setting)

    def film(self, pictures, fps):
        """What the camera shows, over and over, from its next start."""
        new = self._folder / 'new.y4m'
        height, width = pictures[0].shape[:2]
        with new.open('wb') as file:
            file.write(f'YUV4MPEG2 W{width} H{height} F{fps}:1 Ip A1:1 C420jpeg\n'.encode())
            for picture in pictures:
                file.write(b'FRAME\n' + cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420).tobytes())
        new.replace(self._folder / 'camera.y4m')

    def wait(self, condition):
        wait_until(
            lambda: self.run(f'Boolean({condition})'), lambda: (condition, self.text('body'))
        )

    def wait_for_text(self, selector, words):
        self.wait(f'document.querySelector("{selector}")?.innerText.includes({json.dumps(words)})')

    def text(self, selector):
        return self.run(f'document.querySelector("{selector}").innerText')

    def texts(self, selector):
        return self.run(f'[...document.querySelectorAll("{selector}")].map((e) => e.textContent)')

    def key(self, name):
        code, text = _KEYS[name]
        for kind in ('keyDown', 'keyUp'):
            self.send(
                'Input.dispatchKeyEvent', type=kind, key=name, windowsVirtualKeyCode=code, text=text
            )

    def record_cues(self):
        """From now on, `shown` lists each result that appears on the picture."""
        self.run(
            'window.shown = [];'
            'window.watcher ??= new MutationObserver('
            '  () => result.textContent && shown.push(result.textContent));'
            'watcher.observe(result, {childList: true})'
        )

    def tab_to(self, selector):
        self.wait(f'document.querySelector("{selector}")?.checkVisibility()')
        for _ in range(90):
            if self.run(f'document.activeElement === document.querySelector("{selector}")'):
                return
            self.key('Tab')
        raise AssertionError(f'The keyboard does not reach {selector}.')

    def press(self, selector):
        self.tab_to(selector)
        self.key('Enter')

    def type(self, selector, words):
        self.tab_to(selector)
        self.run('document.activeElement.select()')
        self.send('Input.insertText', text=words)

    def drop(self, path):
        data = {'items': [], 'files': [str(path)], 'dragOperationsMask': 1}
        for kind in ('dragEnter', 'dragOver', 'drop'):
            self.send('Input.dispatchDragEvent', type=kind, x=300, y=300, data=data)

    def choose(self, button, path):
        self.send('Page.setInterceptFileChooserDialog', enabled=True)
        earlier = len(self.sent('Page.fileChooserOpened'))
        self.press(button)
        wait_until(lambda: self.run('true') and len(self.sent('Page.fileChooserOpened')) > earlier)
        chooser = self.sent('Page.fileChooserOpened')[-1]['backendNodeId']
        self.send('DOM.setFileInputFiles', files=[str(path)], backendNodeId=chooser)

    def sent(self, method):
        return [event['params'] for event in self.events if event['method'] == method]

    def save(self, selector, name):
        self.press(selector)
        wait_until(lambda: self.run('true') and (self._folder / name).is_file())
        return self._folder / name

    def resize(self, size):
        width, height = SIZES[size]
        metrics = {'width': width, 'height': height, 'deviceScaleFactor': 1}
        self.send('Emulation.setDeviceMetricsOverride', **metrics, mobile=False)

    def check_layout(self, name):
        """At both sizes. With MMSLR_SCREENSHOTS, that folder gets a picture of each."""
        for size in ('phone', 'laptop'):
            self.resize(size)
            assert self.run(_MISFITS % SIZES[size][0]) == []
            assert self.run(_CUT_OFF) == []
            assert self.run('document.documentElement.scrollWidth <= innerWidth')
            if folder := os.environ.get('MMSLR_SCREENSHOTS'):
                picture = base64.b64decode(self.send('Page.captureScreenshot')['data'])
                Path(folder, f'{name}_{size}.png').write_bytes(picture)

    def check_conduct(self, origin):
        """No script failed, and nothing was asked of anybody else."""
        assert self.sent('Runtime.exceptionThrown') == []
        addresses = [event['request']['url'] for event in self.sent('Network.requestWillBeSent')]
        own = (f'{origin}/', f'blob:{origin}/', 'data:')
        assert addresses and [address for address in addresses if not address.startswith(own)] == []
        logged = [event['entry'] for event in self.sent('Log.entryAdded')]
        assert [entry for entry in logged if entry['source'] == 'security'] == []
