"""The example page on a local server, and a second one in place of the internet."""

import json
import re
import shutil
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import flatbuffers
import pytest
from ai_edge_litert import schema_py_generated as tflite

from tests.serving.tab import Tab
from tests.tiny import ROOT
from tests.visualization.browser import CHROMIUM, browse

WEB = ROOT / '.venv/web'
needs_web = pytest.mark.skipif(
    not (CHROMIUM and any(WEB.glob('*.whl'))), reason='needs chromium and `make web`'
)
_CDN, _GOOGLE = 'https://cdn.jsdelivr.net/npm', 'https://storage.googleapis.com/mediapipe-models'
# Each network's name in Google's holistic_landmarker.task, and in its wheel.
_NETWORKS = {
    'pose_detector': 'pose_detection/pose_detection',
    'pose_landmarks_detector': 'pose_landmark/pose_landmark_full',
    'hand_roi_refinement': 'holistic_landmark/hand_recrop',
    'hand_landmarks_detector': 'hand_landmark/hand_landmark_full',
    'face_detector': 'face_detection/face_detection_short_range',
    'face_landmarks_detector': 'face_landmark/face_landmark',
}


class _Files(SimpleHTTPRequestHandler):
    extensions_map = {'.mjs': 'text/javascript', '.wasm': 'application/wasm'}

    def end_headers(self):
        self.send_header('Access-Control-Allow-Origin', '*')
        super().end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def _serving(folder):
    with ThreadingHTTPServer(('127.0.0.1', 0), partial(_Files, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f'http://127.0.0.1:{server.server_port}'
        finally:
            server.shutdown()


@contextmanager
def example_page(folder, model):
    """A tab, the page's address, and that of the stand-in. The camera is ``folder/camera.y4m``."""
    site, internet = shutil.copytree(ROOT / 'examples', folder / 'site'), folder / 'internet'
    if model:
        shutil.copy(model, site / 'app.onnx')
    page = (site / 'index.html').read_text('utf-8')
    for name, version in re.findall(rf"'{_CDN}/(.+)@([\d.]+)'", page):
        package, link = WEB / 'node_modules' / name, internet / f'{name}@{version}'
        assert json.loads((package / 'package.json').read_bytes())['version'] == version
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(package)
    _write_task(internet / re.search(r'\$\{MODELS\}/(.+\.task)', page)[1])

    camera = f'--use-file-for-fake-video-capture={folder / "camera.y4m"}'
    # MediaPipe passes each picture through WebGL.
    flags = '--use-fake-device-for-media-stream', camera, '--enable-unsafe-swiftshader'
    with _serving(site) as address, _serving(internet) as elsewhere:
        page = page.replace(_CDN, elsewhere).replace(_GOOGLE, elsewhere)
        (site / 'index.html').write_text(page, 'utf-8')
        with browse(folder / 'profile', *flags) as browser:
            yield Tab(browser, folder), address, elsewhere


def _write_task(path):
    """A stand-in for Google's file, which no package index has, from the networks of its wheel."""
    path.parent.mkdir(parents=True)
    with zipfile.ZipFile(next(WEB.glob('*.whl'))) as wheel, zipfile.ZipFile(path, 'w') as task:
        networks = {
            name: wheel.read(f'mediapipe/modules/{file}.tflite') for name, file in _NETWORKS.items()
        }
        for name, network in networks.items():
            if b'TFLITE_METADATA' not in network:
                network = _with_metadata_of(networks['hand_landmarks_detector'], network)
            task.writestr(f'{name}.tflite', network)


def _with_metadata_of(other, network):
    """A task reads the range of a network's pixels from its metadata, and these all take 0 to 1."""
    donor, model = (tflite.ModelT.InitFromPackedBuf(one, 0) for one in (other, network))
    [entry] = [entry for entry in donor.metadata if entry.name == b'TFLITE_METADATA']
    model.buffers.append(donor.buffers[entry.buffer])
    entry.buffer = len(model.buffers) - 1
    model.metadata = [*(model.metadata or ()), entry]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b'TFL3')
    return bytes(builder.Output())
