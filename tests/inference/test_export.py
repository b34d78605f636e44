"""ONNX files, through mmslr and through ONNX Runtime alone."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from benchmarks import Options
from benchmarks._recognizing import write_student
from mmslr.apis import export_onnx, inference_recognizer, init_recognizer
from mmslr.cli.main import main
from mmslr.models.temporal import BiLSTM
from mmslr.safety import InputError
from tests.inference.colours import TIMED, recognize, timed, video
from tests.inference.noise import noise
from tests.tiny import write_rows


@pytest.fixture(scope='module')
def exported(checkpoint):
    assert main(['export', str(checkpoint)]) == 0
    return checkpoint.with_suffix('.onnx')


def test_onnx_equals_torch_at_three_lengths(random_checkpoint, tmp_path):
    export_onnx(random_checkpoint, tmp_path / 'model.onnx')
    ours = init_recognizer(random_checkpoint, device='cpu')
    runtime = init_recognizer(tmp_path / 'model.onnx', device='cpu')
    session = onnxruntime.InferenceSession(tmp_path / 'model.onnx')
    assert [output.name for output in session.get_outputs()] == ['logits', 'features']
    for frames in (1, 22, 103):
        array = noise(ours, frames)
        wanted, found = (
            inference_recognizer(n, array, keep_features=True) for n in (ours, runtime)
        )
        assert timed(found.timed_glosses) == timed(wanted.timed_glosses)
        np.testing.assert_allclose(found.logits, wanted.logits, atol=1e-4)
        [inputs] = ours.blocks(ours.open(array))
        logits, features = session.run(None, {'frames': inputs})
        np.testing.assert_allclose(logits, wanted.logits, atol=1e-4)
        np.testing.assert_allclose(features, wanted.frame_features, atol=1e-3, rtol=1e-3)


def test_the_file_alone_is_enough(exported, sentence, capsys):
    onnx.checker.check_model(exported)
    metadata = {entry.key: json.loads(entry.value) for entry in onnx.load(exported).metadata_props}
    assert metadata['vocabulary'] == ['RED', 'GREEN', 'BLUE'] and metadata['fps'] == 25
    assert metadata['preprocessing']['pipeline'][2] == {'type': 'CenterCrop', 'crop_size': 36}
    assert timed(recognize(capsys, exported, sentence)[1][0]['glosses']) == TIMED


def test_int8_runs_integer_convolutions_and_keeps_the_glosses(
    checkpoint, sentence, tmp_path, capsys
):
    rows = [['all', video(tmp_path / 'all.mp4', 'R.G.B'), 'RED GREEN BLUE']]
    manifest, out = write_rows(tmp_path / 'm.csv', 'id video gloss', rows), tmp_path / 'int8.onnx'
    assert main(['export', str(checkpoint), '--int8', f'--data={manifest}', f'--out={out}']) == 0
    assert capsys.readouterr().out == f'{out}\n'
    kernels = [w.data_type for w in onnx.load(out).graph.initializer if len(w.dims) == 4]
    assert kernels and set(kernels) == {onnx.TensorProto.INT8}
    assert timed(recognize(capsys, out, sentence)[1][0]['glosses']) == TIMED


def test_int8_leaves_no_float_convolution_where_biases_are_equal(tmp_path):
    untrained = write_student(tmp_path, Options(quick=True))
    rows = [['all', video(tmp_path / 'all.mp4', 'R'), 'RED']]
    manifest = write_rows(tmp_path / 'm.csv', 'id video gloss', rows)
    export_onnx(untrained, tmp_path / 'int8.onnx', int8=True, data=manifest)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / 'as_run.onnx')
    onnxruntime.InferenceSession(tmp_path / 'int8.onnx', options)
    stored, run = (onnx.load(tmp_path / name).graph for name in ('int8.onnx', 'as_run.onnx'))
    kernels = sum(len(weights.dims) == 4 for weights in stored.initializer)
    assert sum(node.op_type == 'QLinearConv' for node in run.node) == kernels > 10


def test_a_part_that_fixes_the_length_is_caught(checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(BiLSTM, 'forward', lambda _, x, __: x[:, torch.arange(len(x[0]))])
    with pytest.raises(InputError, match='does not export for every length'):
        export_onnx(checkpoint, tmp_path / 'model.onnx')
    assert not list(tmp_path.iterdir())


def test_int8_needs_data(checkpoint, capsys):
    assert main(['export', str(checkpoint), '--int8']) == 2
    assert '--data MANIFEST' in capsys.readouterr().err


@pytest.mark.parametrize(
    ('changes', 'message'),
    [
        ({'mmslr_format_version': '99'}, 'mmslr export'),
        ({'layers': '[1]'}, 'damaged'),
        ({'decoder': '{"type": "fractions.Fraction"}'}, 'not a registered component'),
        ({'preprocessing': '{"pipeline": [{"type": "CenterCrop"}]}'}, 'does not build'),
        (None, 'not an ONNX file'),
    ],
)
def test_a_foreign_file_is_refused(exported, sentence, tmp_path, capsys, changes, message):
    model = onnx.load(exported)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    onnx.helper.set_model_props(model, metadata | (changes or {}))
    (tmp_path / 'a.onnx').write_bytes(model.SerializeToString()[: None if changes else 999])
    status, _, err = recognize(capsys, tmp_path / 'a.onnx', sentence)
    assert status == 2 and message in err
