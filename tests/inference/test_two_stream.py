"""The shipped two-stream recipe with TME and SSD, from plain videos to every way of using it."""

import numpy as np
import pytest

from mmslr.apis import export_onnx, load_config, load_recognizer, train_model
from mmslr.cli.main import main
from mmslr.engine.recipes import DATALOADERS, find_face_if_read
from mmslr.media import open_frames, write_video
from mmslr.recognition import live as stream
from mmslr.recognition.live import GlossStream
from tests.inference.colours import film, recognize
from tests.synthesis.stand_ins import exact_landmarks, pointing
from tests.tiny import read_json, write_rows

FPS = 12
SCRIPTS = {'R G': '.RR.GG.', 'G R': '.GG.RR.'}
SMALL = {
    'frame_interval': 1,
    'model.backbone': {'pretrained': None, 'base_channels': 4, 'frozen_stages': -1},
    'model.pose_backbone': {'channels': (4,), 'out_channels': 4},
    'model.temporal_conv.channels': 16,
    'model.head.normalize_classifier': False,
    'train_dataloader.batch_size': 4,
    'param_scheduler': [],
    'train_cfg': {'max_epochs': 25, 'val_interval': 25},
    'optim_wrapper.optimizer.lr': 0.02,
    'default_hooks.checkpoint.interval': 25,
    'randomness.seed': 0,
}


def estimator_of(cfg, loader):
    (step,) = (step for step in cfg[loader].dataset.pipeline if 'stream' in step)
    return step['stream']['estimator']


@pytest.fixture(scope='module')
def folder(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp('two_streams'), []
    for script in SCRIPTS.values():
        write_video(folder / f'{script}.mp4', film(script, 2, (64, 64)), FPS)
    for split, view in (('train', 'Front'), ('train', 'R45'), ('dev', 'Front')):
        rows += [
            [split + view + script, f'{script}.mp4', glosses, split, view, split + script]
            for glosses, script in SCRIPTS.items()
        ]
    manifest = write_rows(folder / 'm.csv', 'id video gloss split view source', rows)
    teacher = {'train_cfg': {'max_epochs': 1}}
    ssd = {'type': 'SSDHook', 'weight': 0.01, 'teacher_options': teacher}
    cfg = load_config('small/two_stream', {**SMALL, 'custom_hooks': [ssd], 'work_dir': str(folder)})
    for loader in DATALOADERS:
        estimator_of(cfg, loader).clear()
        estimator_of(cfg, loader)['type'] = 'KnownPose'
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv('XDG_CACHE_HOME', str(folder / 'cache'))
        train_model(cfg, manifest)
        yield folder


def test_it_learns_with_tme_and_ssd(folder, tmp_path):
    (log,) = folder.glob('2*/*.log')
    assert all(term in log.read_text() for term in ('loss_ssd', 'loss_distill_pose', 'TMENeck'))
    flags = ['--data', str(folder / 'm.csv'), '--work-dir', str(tmp_path)]
    assert main(['test', str(folder / 'best.pth'), *flags]) == 0
    assert read_json(tmp_path / 'metrics.json')['wer'] == 0


def test_a_plain_video_is_enough_to_recognize_and_onnx_agrees(folder, tmp_path, capsys):
    video = folder / f'{SCRIPTS["G R"]}.mp4'
    _, (record,), _ = recognize(capsys, folder / 'best.pth', video)
    assert [gloss['gloss'] for gloss in record['glosses']] == ['G', 'R']
    export_onnx(folder / 'best.pth', tmp_path / 'two.onnx')
    wanted, found = (
        load_recognizer(path, 'cpu')(video, keep_features=True)
        for path in (folder / 'best.pth', tmp_path / 'two.onnx')
    )
    np.testing.assert_allclose(found.logits, wanted.logits, atol=1e-3)


def test_it_runs_live(folder, monkeypatch):
    monkeypatch.setattr(stream, '_follower', lambda _: lambda *_: exact_landmarks(pointing()))
    live = GlossStream(load_recognizer(folder / 'best.pth'))
    frames = open_frames(folder / f'{SCRIPTS["R G"]}.mp4').read(np.arange(14))
    updates = [live.push(frame, index / FPS) for index, frame in enumerate(frames)]
    updates.append(live.finish())
    assert [each.gloss for update in updates for each in update.settled] == ['R', 'G']


@pytest.mark.parametrize(('parts', 'follows'), [((), False), (('mouth',), True)])
def test_the_face_is_followed_only_if_the_keypoint_stream_reads_it(parts, follows):
    cfg = load_config('small/two_stream', {'model.pose_backbone.face_parts': parts})
    find_face_if_read(cfg)
    assert {estimator_of(cfg, loader)['face'] for loader in DATALOADERS} == {follows}
