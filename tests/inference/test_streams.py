"""A model of pictures and keypoints, by config alone. Neither stream alone tells the signs."""

import itertools

import numpy as np
import onnxruntime
import pytest
from mmaction.registry import RUNNERS
from mmengine.dataset import Compose
from mmengine.registry import DefaultScope

from mmslr.apis import export_onnx, load_config, load_recognizer
from mmslr.apis.runs import use_corpus
from mmslr.checkpoints import read_checkpoint
from mmslr.cli.main import main
from mmslr.media import write_video
from mmslr.safety import InputError
from mmslr.structures import Clip
from tests.inference.colours import FPS, film, recognize
from tests.tiny import read_json, write_rows

SIGNS = ('R-UP', 'R-DOWN', 'B-UP', 'B-DOWN')
CONFIG = """
_base_ = 'mmslr::small/continuous_pose.py'
custom_imports = dict(imports=['mmslr.plugin', 'tests.inference.own_models'])
frame_interval = 1
model = dict(
    backbone=dict(_delete_=True, type='ColourAndPlace'),
    temporal_conv=dict(channels=32, kernel_size=3),
    temporal_model=dict(num_layers=1),
)
_pipeline = [
    dict(type='OpenCachedClip'),
    dict(type='DecodeSignClip', size=(4, 4)),
    dict(type='OpenSignClip', {second}),
    dict(type='LoadKeypoints'),
    dict(type='PackSignInputs', streams=('video', 'pose')),
]
train_dataloader = dict(num_workers=0, dataset=dict(pipeline=_pipeline))
val_dataloader = dict(num_workers=0, dataset=dict(pipeline=_pipeline))
test_dataloader = val_dataloader
train_cfg = dict(max_epochs=30, val_interval=30)
optim_wrapper = dict(optimizer=dict(lr=0.03))
default_hooks = dict(checkpoint=dict(interval=30))
randomness = dict(seed=0)
"""


def perform(signs):
    """The pictures have the colour, and the points the height."""
    frames = film(''.join(f'.{sign[0]}{sign[0]}' for sign in signs), 2, (4, 4))
    heights = [[2.0, 0.0] if sign.endswith('UP') else [0.0, 2.0] for sign in signs]
    heights = np.repeat(heights, 6, axis=0)
    return frames, np.stack([heights, np.ones_like(heights)], axis=2).astype(np.float32)


@pytest.fixture(scope='module')
def folder(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp('streams'), []
    train = [(signs, 'train') for signs in itertools.permutations(SIGNS, 2)]
    for name, (signs, split) in enumerate([*train, (SIGNS, 'dev'), (SIGNS[::-1], 'dev')]):
        frames, points = perform(signs)
        write_video(folder / f'{name}.mp4', frames, FPS)
        np.save(folder / f'{name}.npy', points)
        rows.append([name, f'{name}.mp4', f'{name}.npy', 'points:xy', FPS, ' '.join(signs), split])
    write_rows(folder / 'm.csv', 'id video pose layout fps gloss split', rows)
    (folder / 'two.py').write_text(CONFIG.format(second="modality='pose'"))
    flags = ['--data', str(folder / 'm.csv'), '--work-dir', str(folder)]
    assert main(['train', str(folder / 'two.py'), *flags]) == 0
    return folder


def test_it_learns_and_its_checkpoint_records_both_streams(folder, tmp_path):
    flags = ['--data', str(folder / 'm.csv'), '--work-dir', str(tmp_path), '--split', 'dev']
    assert main(['test', str(folder / 'best.pth'), *flags]) == 0
    assert read_json(tmp_path / 'metrics.json')['wer'] == 0
    spec = read_checkpoint(folder / 'best.pth').spec
    assert (spec.streams, spec.layout) == (('video', 'pose'), 'points2:xy')


@pytest.mark.parametrize('cache_logits', [False, True])
def test_it_is_taught_by_a_twin_that_is_shorter(cache_logits, folder, tmp_path):
    files = {'Front': folder / '0', 'R45': folder / '12'}
    rows = [
        [split + view, f'{file}.mp4', f'{file}.npy', 'points:xy', FPS, 'R-UP', split, view, split]
        for split in ('train', 'dev')
        for view, file in files.items()
    ]
    write_rows(tmp_path / 'm.csv', 'id video pose layout fps gloss split view source', rows)
    hook = {'type': 'SSDHook', 'teacher': str(folder / 'best.pth'), 'cache_logits': cache_logits}
    options = {'custom_hooks': [hook], 'train_cfg.max_epochs': 1, 'work_dir': str(tmp_path)}
    cfg = load_config(folder / 'two.py', options)
    use_corpus(cfg, tmp_path / 'm.csv')
    runner = RUNNERS.build(cfg)
    runner.train()
    assert runner.message_hub.get_scalar('train/loss_ssd').max() > 0


def test_it_recognizes_rows_files_and_arrays(folder, capsys):
    _, records, _ = recognize(capsys, folder / 'best.pth', folder / 'm.csv', '--split', 'dev')
    assert [tuple(g['gloss'] for g in r['glosses']) for r in records] == [SIGNS, SIGNS[::-1]]
    model, (frames, points) = load_recognizer(folder / 'best.pth'), perform(SIGNS)
    assert model(folder / '12.mp4', pose=folder / '12.npy').pred_glosses == SIGNS
    assert model(frames, pose=points).pred_glosses == SIGNS
    with pytest.raises(InputError, match='reads points2:xy, which no estimator finds'):
        model(frames)
    with pytest.raises(InputError, match='its pose has 12 frames, and its other streams have 24'):
        model(frames, pose=points[:12])


def test_it_exports_with_an_input_for_each_stream(folder, tmp_path):
    export_onnx(folder / 'best.pth', tmp_path / 'two.onnx')
    inputs = onnxruntime.InferenceSession(tmp_path / 'two.onnx').get_inputs()
    assert [tensor.name for tensor in inputs] == ['frames:video', 'frames:pose']
    frames, points = perform(SIGNS * 3)
    wanted, found = (
        load_recognizer(path, 'cpu')(frames, pose=points, keep_features=True)
        for path in (folder / 'best.pth', tmp_path / 'two.onnx')
    )
    assert found.pred_glosses == wanted.pred_glosses and len(found.pred_glosses) > 8
    np.testing.assert_allclose(found.logits, wanted.logits, atol=1e-3)


def test_a_stream_can_be_computed_when_it_is_needed(folder, tmp_path):
    (tmp_path / 'one.py').write_text(CONFIG.format(second="stream=dict(type='BrightestRows')"))
    checkpoint = read_checkpoint(folder / 'best.pth')
    checkpoint.config = load_config(tmp_path / 'one.py').to_dict()
    model, (frames, points) = load_recognizer(checkpoint), perform(SIGNS)
    frames[:, [0, -1]] = 64 * points[:, :, :1, None]
    assert model.columns == ['video']
    given = load_recognizer(folder / 'best.pth')(frames, pose=points, keep_features=True)
    np.testing.assert_array_equal(model(frames, keep_features=True).logits, given.logits)


def test_a_pipeline_with_other_streams_than_the_checkpoints_is_refused(folder):
    checkpoint = read_checkpoint(folder / 'best.pth')
    checkpoint.config['test_dataloader']['dataset']['pipeline'][-1]['streams'] = 'video'
    with pytest.raises(InputError, match='was trained on video and pose'):
        load_recognizer(checkpoint)


def pack(folder, **options):
    steps = [{'type': 'OpenSignClip'}, {'type': 'DecodeSignClip', 'size': None}]
    steps += [{'type': 'Flip', 'flip_ratio': 1.0}, {'type': 'OpenSignClip', 'modality': 'depth'}]
    steps += [steps[1], {'type': 'OpenSignClip', 'modality': 'pose'}, {'type': 'LoadKeypoints'}]
    ramp = np.broadcast_to(np.arange(6, dtype=np.uint8)[:, None], (5, 2, 6, 3))
    for name, array in (('video', ramp), ('depth', ramp + 10), ('pose', np.ones((5, 2, 2)))):
        np.save(folder / f'{name}.npy', array)
    files = {name: folder / f'{name}.npy' for name in ('video', 'depth', 'pose')}
    with DefaultScope.overwrite_default_scope('mmaction'):
        pipeline = Compose([*steps, {'type': 'PackSignInputs', **options}])
    return pipeline({'clip': Clip('a', layout='points:xy', **files), 'fps': None})['inputs']


def test_a_sample_carries_three_streams_and_depth_follows_the_flip(tmp_path):
    inputs = pack(tmp_path, streams=('video', 'depth', 'pose'))
    assert inputs['video'][0, 0, :, 0].tolist() == [5, 4, 3, 2, 1, 0]
    assert inputs['depth'][0, 0, :, 0].tolist() == [15, 14, 13, 12, 11, 10]
    assert inputs['pose'].shape == (5, 2, 2)


def test_no_stream_is_dropped_in_silence(tmp_path, capsys):
    pack(tmp_path)
    assert 'opens video and depth and pose, and the model gets only' in capsys.readouterr().err
    with pytest.raises(InputError, match='packs the stream "hands"'):
        pack(tmp_path, streams=('video', 'hands'))
