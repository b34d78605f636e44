import numpy as np
import onnxruntime
import pytest

from mmslr.apis import enroll_signs, export_onnx
from tests.enrolling.conftest import FPS, GLOSSES, SIGNS, performances
from tests.tiny import write_rows

HOLISTIC = {'layout': 'holistic75:xyz', 'fps': FPS}
# MediaPipe's nose, shoulders, elbows and wrists; and the hands, which follow its 33 body points.
BODY, LEFT, RIGHT = [0, 11, 12, 13, 14, 15, 16], slice(33, 54), slice(54, 75)
ORDER = [3, 0, 5, 0, 1, 2]


def as_mediapipe(landmarks):
    """From the encoder's T×49×4 to T×75×3 pixels, where each hand's z counts from its wrist."""
    points = np.full((len(landmarks), 75, 3), np.nan, np.float32)
    points[:, [*BODY, *range(33, 75)]] = np.where(landmarks[..., 3:], landmarks[..., :3], np.nan)
    for hand in (LEFT, RIGHT):
        points[:, hand, 2] -= points[:, hand, 2][:, :1]
    return points * 200 / np.nanstd(points[..., :2]) + np.float32([320, 240, 0])


def run(file, landmarks):
    """All the outputs by name, as an app gets them."""
    session = file if hasattr(file, 'run') else onnxruntime.InferenceSession(file)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, {'landmarks': np.float32(landmarks)}), strict=True))


@pytest.fixture(scope='package')
def takes():
    """Takes × signs of T×75×3 landmarks, each by another signer."""
    return np.array([list(map(as_mediapipe, signs)) for signs in performances(seed=5, body=True)])


@pytest.fixture(scope='package')
def sentence(takes):
    """Performances that were not enrolled, with nobody in view for a second between them."""
    pause = (FPS, FPS), (0, 0), (0, 0)
    return np.concatenate([np.pad(takes[4, n], pause, constant_values=np.nan) for n in ORDER])


@pytest.fixture(scope='package')
def corpus(takes, tmp_path_factory):
    root, rows = tmp_path_factory.mktemp('private_folder'), []
    for take, number in np.ndindex(len(takes), SIGNS):
        path = root / f'private_file_{number}_{take}.npy'
        np.save(path, takes[take, number])
        cells = GLOSSES[number], f'private_person{take}', 'train' if take < 4 else 'dev'
        rows.append([path.stem, path, *cells, *HOLISTIC.values()])
    return write_rows(root / 'manifest.csv', 'id pose gloss signer split layout fps', rows)


@pytest.fixture(scope='package')
def enrolled(corpus):
    enroll_signs(corpus, corpus.parent / 'signs.pth')
    return corpus.parent / 'signs.pth'


@pytest.fixture(scope='package')
def app(enrolled):
    export_onnx(enrolled, enrolled.with_name('app.onnx'), landmarks=True)
    return enrolled.with_name('app.onnx')
