"""The file of ``export --landmarks`` in plain ONNX Runtime, against mmslr's NumPy steps."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from mmslr.apis import enroll_signs, export_onnx, load_recognizer
from mmslr.checkpoints import read_checkpoint, shipped_encoder
from mmslr.checkpoints.format import write_checkpoint
from mmslr.cli.main import main
from mmslr.engine.torch_backend import torch_recognizer
from mmslr.recognition.gallery import read_examples
from mmslr.safety import InputError
from mmslr.structures import read_manifest
from tests.app.conftest import BODY, HOLISTIC, LEFT, ORDER, RIGHT, run
from tests.enrolling.conftest import FPS, GLOSSES
from tests.tiny import ROOT

STORED, ENROLLED = Path(__file__).with_name('stored'), ROOT / 'tests/enrolling/stored'


@pytest.fixture(scope='module')
def session(app):
    return onnxruntime.InferenceSession(app)


@pytest.fixture(scope='module')
def model(enrolled):
    return load_recognizer(enrolled)


def lose(points, where):
    points = points.copy()
    points[where] = np.nan
    return points


def at_random(points, share, *parts):
    """Each of the parts is lost in a share of the frames."""
    random = np.random.default_rng(0)
    for part in parts:
        points = lose(points, np.ix_(random.random(len(points)) < share, np.r_[part]))
    return points


def in_detection_order(points):
    """Hands with no body, as an estimator lists them that knows no left and right."""
    points, swap = lose(points, np.s_[:, :33]), np.random.default_rng(1).random(len(points)) < 0.5
    points[swap, 33:] = np.roll(points[swap, 33:], 21, axis=1)
    return points


def turned(points, quarters):
    for _ in range(quarters):
        points = points[..., [1, 0, 2]] * [1, -1, 1]
    return points


CHANGES = {
    'as it is': lambda x: x,
    '2D': lambda x: x * [1, 1, 0],
    'a body z of another origin': lambda x: x + np.outer(np.arange(75) < 33, [0, 0, -900]),
    'a hand z of another origin': lambda x: x + np.outer(np.arange(75) >= 33, [0, 0, 70]),
    'zeros for lost points': lambda x: np.nan_to_num(at_random(x, 0.3, LEFT, RIGHT)),
    'infinite points': lambda x: np.nan_to_num(at_random(x, 0.3, LEFT, 13), nan=np.inf),
    'hands that come and go': lambda x: at_random(x, 0.4, LEFT, RIGHT),
    'single points lost': lambda x: at_random(x, 0.2, *range(75)),
    'a body that comes and goes': lambda x: at_random(x, 0.5, BODY),
    'no hand': lambda x: lose(x, np.s_[:, 33:]),
    'a hand in one frame': lambda x: lose(x, np.s_[np.arange(len(x)) != 12, 33:]),
    'no body': lambda x: lose(x, np.s_[:, :33]),
    'no body, any order': in_detection_order,
    'no body, any order, 2D': lambda x: in_detection_order(x * [1, 1, 0]),
    'no body, hands come and go': lambda x: in_detection_order(at_random(x, 0.4, LEFT, RIGHT)),
    'no body, one hand twice': lambda x: lose(x, np.s_[:, :33])[:, np.r_[:33, RIGHT, RIGHT]],
    'on its side': lambda x: turned(x, 1),
    'on its head': lambda x: turned(x, 2),
    'on its other side': lambda x: turned(at_random(x, 0.3, 0), 3),
    'one frame': lambda x: x[12:13],
    'two frames': lambda x: x[12:14],
}


def assert_same(found, expected):
    np.testing.assert_allclose(found['scores'], expected.pred_score, atol=1e-3)
    np.testing.assert_allclose(found['none_of_these'], [expected.none_of_these], atol=1e-3)


def caption(outputs):
    return [outputs['glosses'][sign] for sign, _ in groupby(outputs['frame_signs']) if sign >= 0]


@pytest.mark.parametrize('change', CHANGES.values(), ids=CHANGES)
def test_it_gives_what_mmslr_gives(change, session, model, takes):
    for points in map(change, takes[4:].reshape(-1, *takes.shape[2:])):
        found = run(session, points)
        assert len(found['frame_signs']) == len(found['frame_confidences']) == len(points)
        if np.isfinite(points).all(axis=2).any():
            assert_same(found, model(points, **HOLISTIC))


@pytest.mark.parametrize('frames', [1, 30])
def test_nobody_is_none_of_these(frames, session):
    found = run(session, np.full((frames, 75, 3), np.nan))
    assert found['none_of_these'] == 1 and np.isfinite(found['scores']).all()
    assert (found['frame_signs'] == -1).all() and not found['frame_confidences'].any()


@pytest.mark.parametrize('name', ['as it is', '2D', 'hands that come and go', 'no body'])
def test_each_frames_signs_are_those_that_mmslr_spots(name, session, model, takes, monkeypatch):
    points = CHANGES[name](np.concatenate(takes[5, :, 2:-2]))
    # The file searches all its frames at once, where mmslr settles each sign soon after its end.
    monkeypatch.setattr('mmslr.decoding.spotting.LAG', len(points))
    signs = np.full(len(points), -1)
    found, spotted = run(session, points), model(points, spot=True, **HOLISTIC).timed_glosses
    for sign in spotted:
        signs[round(sign.start * FPS) : round(sign.end * FPS)] = GLOSSES.index(sign.gloss)
    assert caption(found) == [sign.gloss for sign in spotted] != []
    assert (found['frame_signs'] == signs).mean() > 0.95
    assert ((found['frame_confidences'] > 0) == (found['frame_signs'] >= 0)).all()


def test_a_sentence_gets_its_signs(session, sentence):
    assert caption(run(session, sentence)) == [GLOSSES[number] for number in ORDER]


def test_it_is_standard_onnx_that_describes_itself(app, session, takes):
    onnx.checker.check_model(app, full_check=True)
    assert [opset.domain for opset in onnx.load(app).opset_import] == ['']
    assert [(one.name, one.shape) for one in session.get_inputs()] == [('landmarks', ['T', 75, 3])]
    facts = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    assert facts == {'mmslr_format_version': 6, 'glosses': GLOSSES, 'fps': FPS}
    found = run(session, takes[0, 0])
    assert list(found['glosses']) == GLOSSES and list(found['fps']) == [FPS]


def test_it_holds_no_keypoints_paths_or_names(app, enrolled):
    keypoints = read_examples(read_checkpoint(enrolled))[0].keypoints
    for secret in (b'private_', keypoints[12, :3].tobytes()):
        assert secret in enrolled.read_bytes() and secret not in app.read_bytes()
    assert b'site-packages' not in app.read_bytes() and bytes(ROOT) not in app.read_bytes()


def test_the_light_install_writes_it_under_a_name_of_its_own(app, enrolled, tmp_path):
    (tmp_path / 'sitecustomize.py').write_text('import sys; sys.modules.update(torch=None)')
    python = os.environ.get('MMSLR_LIGHT_PYTHON', sys.executable)

    def export(source):
        command = [python, '-m', 'mmslr', 'export', shutil.copy(source, tmp_path), '--landmarks']
        options = {'env': os.environ | {'PYTHONPATH': str(tmp_path)}, 'cwd': tmp_path, 'text': True}
        return subprocess.run(command, capture_output=True, **options)

    assert export(enrolled).stdout == f'{tmp_path / "signs.landmarks.onnx"}\n'
    assert (tmp_path / 'signs.landmarks.onnx').read_bytes() == app.read_bytes()
    assert 'Teach its signs again' in export(ENROLLED / 'enrolled_1.pth').stderr


def test_a_fine_tuned_model_exports(corpus, takes, tmp_path, capsys):
    options = '--cfg-options', 'train_cfg.max_epochs=1', 'train_cfg.val_interval=1'
    command = 'train', 'isolated_pretrained', '--data', corpus, '--work-dir', tmp_path, *options
    assert main(list(map(str, command))) == 0
    export_onnx(tmp_path / 'best.pth', tmp_path / 'app.onnx', landmarks=True)
    tuned = read_checkpoint(tmp_path / 'best.pth')
    expected = torch_recognizer(tuned, 'cpu')(takes[5, 0], **HOLISTIC)
    assert_same(run(tmp_path / 'app.onnx', takes[5, 0]), expected)

    write_checkpoint(tmp_path / 'raw.pth', replace(tuned, meta={}))
    export_onnx(tmp_path / 'raw.pth', tmp_path / 'raw.onnx', landmarks=True)
    assert 'mmslr calibrate' in capsys.readouterr().err
    found = run(tmp_path / 'raw.onnx', takes[5, 0])
    expected = torch_recognizer(replace(tuned, meta={}), 'cpu')(takes[5, 0], **HOLISTIC)
    assert list(found) == ['scores', 'glosses', 'fps']
    np.testing.assert_allclose(found['scores'], expected.pred_score, atol=1e-3)


def test_one_sign_with_a_name_in_any_script_exports(corpus, takes, tmp_path):
    clip = replace(read_manifest(corpus).clips[0], gloss='谢谢"Ä')
    enroll_signs([clip], tmp_path / 'one.pth')
    export_onnx(tmp_path / 'one.pth', tmp_path / 'one.onnx', landmarks=True)
    assert caption(run(tmp_path / 'one.onnx', takes[0, 0])) == [clip.gloss]


def test_the_stored_file_and_a_new_export_give_the_stored_checkpoints_result(tmp_path):
    """Its encoder has other sizes than the shipped graphs, so it is traced."""
    points = np.pad(np.load(ENROLLED / 'hands.npy'), ((0, 0), (33, 0), (0, 0)))
    expected = load_recognizer(ENROLLED / 'enrolled_2.pth')(points, **HOLISTIC)
    export_onnx(ENROLLED / 'enrolled_2.pth', tmp_path / 'new.onnx', landmarks=True)
    for file in (STORED / 'app_6.onnx', tmp_path / 'new.onnx'):
        assert_same(run(file, points), expected)


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        (['recognize', STORED / 'app_6.onnx', ENROLLED / 'hands.npy'], 'for an app'),
        (['export', ENROLLED / 'enrolled_1.pth'], 'Teach its signs again'),
        (['export', ROOT / 'tests/checkpoints/stored/version_2.pth'], 'Export this one without'),
        (['export', ENROLLED / 'isolated_5.onnx'], 'Name the .pth file'),
        (['export', shipped_encoder()], 'knows no signs'),
        (['export', ENROLLED / 'enrolled_2.pth', '--int8'], 'no int8 form'),
    ],
)
def test_a_refusal_names_the_remedy(arguments, message, tmp_path, capsys):
    flags = ['--landmarks', '--out', tmp_path / 'a.onnx'] if arguments[0] == 'export' else []
    assert main(list(map(str, [*arguments, *flags]))) == 2
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


@pytest.mark.parametrize('change', ['step', 'fit'])
def test_a_pipeline_that_the_graph_does_not_stand_for_is_refused(change, enrolled, tmp_path):
    checkpoint = read_checkpoint(enrolled)
    steps = checkpoint.config['test_dataloader']['dataset']['pipeline']
    if change == 'step':
        steps.insert(2, {'type': 'ToSignerFrame'})
    else:
        steps[0]['stream']['fit'] = {'type': 'RigFit'}
    write_checkpoint(tmp_path / 'other.pth', checkpoint)
    with pytest.raises(InputError, match='needs the test pipeline'):
        export_onnx(tmp_path / 'other.pth', tmp_path / 'app.onnx', landmarks=True)


def test_real_signs_are_within_3_points_of_mmslr(sample_data, tmp_path):
    manifest, signs = sample_data / 'include/signs.csv', tmp_path / 'signs.pth'
    enroll_signs(manifest, signs)
    export_onnx(signs, tmp_path / 'app.onnx', landmarks=True)
    session, model = onnxruntime.InferenceSession(tmp_path / 'app.onnx'), load_recognizer(signs)
    by_app, by_mmslr = [], []
    for clip in read_manifest(manifest).split('dev'):
        found = run(session, np.pad(np.load(clip.pose), ((0, 0), (0, 0), (0, 1))))
        by_app.append(found['glosses'][found['scores'].argmax()] == clip.gloss)
        by_mmslr.append(model.spec.glosses[model(clip).pred_score.argmax()] == clip.gloss)
    assert abs(np.mean(by_app) - np.mean(by_mmslr)) <= 0.03 and np.mean(by_app) > 0.85


def test_the_python_example_reads_a_cameras_rate(app, takes, tmp_path):
    def recognize(points):
        np.save(tmp_path / 'a.npy', points[np.arange(0, len(points), FPS / 30).astype(int)])
        command = [sys.executable, ROOT / 'examples/recognize.py', app, tmp_path / 'a.npy', '30']
        return subprocess.check_output(command, text=True).strip()

    assert recognize(takes[4, 3]) == GLOSSES[3]
    assert recognize(takes[4, 3] * np.nan) == 'none of these'
