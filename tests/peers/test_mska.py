"""MSKA: its equations, its converted checkpoints and its training."""

import pickle

import numpy as np
import pytest
import torch
from mmengine.dataset import Compose

from mmslr.apis import convert_checkpoint, export_onnx, load_config, load_recognizer, train_model
from mmslr.checkpoints import build_model, read_checkpoint, restore_model
from mmslr.cli.main import main
from mmslr.media import array_keypoints
from mmslr.models.heads import AveragedCTCHead
from mmslr.recognition.live import GlossStream
from mmslr.recognition.steps.keypoints import LoadKeypoints, ToPictureFrame
from mmslr.recognition.steps.loading import OpenSignClip
from mmslr.safety import InputError
from mmslr.structures import Clip, DataSpec
from mmslr.structures.data_sample import SignDataSample
from tests.models.builders import labelled, packed, random_clips
from tests.peers.mska import Equations, random_state, sample, save_as_mska, signer
from tests.tiny import read_json, write_rows

LAYOUT = 'wholebody133:xyc'


@pytest.fixture(scope='module')
def converted(tmp_path_factory):
    folder = tmp_path_factory.mktemp('mska')
    files = save_as_mska(folder, random_state(4), ('regen', 'nord', 'sonne'))
    assert convert_checkpoint(*files, folder / 'out.pth', fps=25)['model'] == 'MSKA'
    return folder / 'out.pth'


def _framed(points):
    steps = Compose([OpenSignClip('pose'), LoadKeypoints(), ToPictureFrame()])
    media = array_keypoints(points, LAYOUT)
    return steps({'clip': Clip('a'), 'fps': None, 'media': media})['keypoint']


@torch.no_grad()
def test_a_converted_model_follows_the_equations_in_any_batch(converted):
    model, equations = restore_model(read_checkpoint(converted)), Equations(random_state(4))
    assert model.vocabulary.glosses == ('REGEN', 'NORD', 'SONNE')
    clips = [signer(frames) for frames in (8, 20, 4)]
    outputs = model(
        **model.data_preprocessor({'inputs': [torch.tensor(_framed(c)) for c in clips]})
    )
    assert outputs.lengths.tolist() == [2, 5, 1]
    for number, clip in enumerate(clips):
        heads, mean = equations.logits(clip)
        for ours, wanted in zip(
            [*outputs.branch_logits, outputs.logits], [*heads, mean], strict=True
        ):
            torch.testing.assert_close(ours[number, : len(wanted)], wanted, atol=1e-4, rtol=0)


def test_recognize_leaves_out_the_last_frames_as_the_authors_do(converted, tmp_path):
    export_onnx(converted, tmp_path / 'a.onnx')
    _, wanted = Equations(random_state(4)).logits(signer(23))
    for model in map(load_recognizer, (converted, tmp_path / 'a.onnx')):
        np.testing.assert_allclose(model(signer(23), keep_features=True).logits, wanted, atol=1e-4)
        # A clip shorter than a step, and one of several windows.
        for frames, steps in ((3, 1), (603, 150)):
            result = model(signer(frames), keep_features=True)
            assert len(result.logits) == len(result.step_times) == steps


def test_a_live_stream_reads_every_frame_whatever_their_number(converted):
    model, points = load_recognizer(converted), signer(12)
    stream = GlossStream(model)
    updates = [stream.push(frame, number / 25) for number, frame in enumerate(points)]
    settled = [gloss.gloss for update in [*updates, stream.finish()] for gloss in update.settled]
    assert settled and tuple(settled) == model(points).pred_glosses


def test_it_is_tested_on_the_released_keypoints(converted, tmp_path):
    clips = {f'test/{frames}': signer(frames) for frames in (31, 46)}
    model = load_recognizer(converted)
    glosses = {name: ' '.join(model(points).pred_glosses) for name, points in clips.items()}
    samples = {name: sample(points, glosses[name].lower()) for name, points in clips.items()}
    (tmp_path / 'phoenix-2014.test').write_bytes(pickle.dumps(samples))
    assert main(['prepare', 'mska', str(tmp_path), f'--out={tmp_path}']) == 0
    flags = [f'--data={tmp_path}/manifest.csv', f'--work-dir={tmp_path}/run', '--cfg-options']
    assert main(['test', str(converted), *flags, 'test_dataloader.num_workers=0']) == 0
    assert all(glosses.values()) and read_json(tmp_path / 'run/metrics.json')['wer'] == 0


def test_the_vocabulary_of_csl_daily_brings_its_picture_and_rate(tmp_path):
    state, points = random_state(2004), signer(8, (512, 512))
    convert_checkpoint(*save_as_mska(tmp_path, state, map(str, range(2003))), tmp_path / 'out.pth')
    model = load_recognizer(tmp_path / 'out.pth')
    _, wanted = Equations(state).logits(points, (512, 512))
    assert model.spec.fps == 30
    np.testing.assert_allclose(model(points, keep_features=True).logits, wanted, atol=1e-4)


@pytest.mark.parametrize(
    ('changes', 'message'),
    [
        ({'extra.weight': torch.zeros(1)}, 'MSKA has no part for its extra.weight'),
        ({'left_visual_head.fc1.bias': None}, 'branches.left.project.layer.bias'),
        ({'fuse_visual_head.fc1.weight': torch.zeros(6, 24)}, 'fc1.weight has the shape (6, 24)'),
        ({'visual_backbone_keypoint.body_graph_layers.1.pes.pe': None}, 'it has no visual_'),
    ],
)
def test_every_key_is_accounted_for(tmp_path, capsys, changes, message):
    state = {k: v for k, v in (random_state(2) | changes).items() if v is not None}
    checkpoint, vocabulary = save_as_mska(tmp_path, state, ['a'])
    flags = [f'--vocabulary={vocabulary}', f'--out={tmp_path}/out.pth']
    assert main(['convert', str(checkpoint), *flags]) == 2
    assert message in capsys.readouterr().err and not (tmp_path / 'out.pth').exists()


@pytest.mark.parametrize(('scale', 'shift'), [(5, (400, 0)), (1, (300, 20)), (0.004, (0, 0))])
def test_a_signer_in_another_picture_is_moved_to_the_corpus_place(scale, shift):
    points = signer(6)
    points[:, 5:9, :2] = [(150, 100), (50, 100), (150, 160), (50, 160)]
    points[..., :2] = points[..., :2] * scale + shift
    # 0.41 of the picture is between the shoulders, and PHOENIX's heights are 260/300 of the truth.
    elbow = 0.12 - 2 * 0.6 * 0.41 * 210 / 300
    wanted = [(0.41, 0.12), (-0.41, 0.12), (0.41, elbow), (-0.41, elbow)]
    np.testing.assert_allclose(_framed(points)[3, 5:9, :2], wanted, atol=1e-4)


def test_a_missing_hand_goes_to_its_wrist_and_a_missing_face_to_the_nose():
    points = signer(4)
    points[1, 112:] = points[2, 23:91] = points[3, 3] = 0
    framed = _framed(points)
    assert (framed[1, 112:] == (*framed[1, 10, :2], 0)).all()
    assert (framed[2, 23:91] == (*framed[2, 0, :2], 0)).all() and not framed[3, 3].any()


def test_each_head_has_a_ctc_loss_and_learns_from_their_mean():
    head = AveragedCTCHead(3, 8, 1, branches=2).double()
    outputs = head(None, torch.randn(2, 2, 8, dtype=torch.float64), torch.tensor([2, 1]))
    losses = head.loss(outputs, labelled([1], [2]))
    both = [logits.softmax(dim=2) for logits in outputs.branch_logits]
    mean, ctc, divergence = ((both[0] + both[1]) / 2).detach(), 0, 0
    for p in both:
        paths = p[0, 0, 1] * p[0, 1, 1] + p[0, 0, 1] * p[0, 1, 0] + p[0, 0, 0] * p[0, 1, 1]
        ctc -= (paths.log() + p[1, 0, 2].log()) / 2
        for step in ((0, 0), (0, 1), (1, 0)):
            divergence += (mean[step] * (mean[step] / p[step]).log()).sum() / 2
    torch.testing.assert_close(losses, {'loss_ctc': ctc, 'loss_distillation': divergence})
    gradients = [
        torch.autograd.grad(loss, head.classifier[0].weight, retain_graph=True)
        for loss in (losses['loss_distillation'], divergence)
    ]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize('name', ['peers/mska', 'small/mska'])
def test_it_trains_and_fine_tuning_keeps_the_shared_rows(name, converted, tmp_path):
    rows = []
    for frames, split in ((21, 'train'), (30, 'train'), (18, 'dev')):
        np.save(tmp_path / f'{frames}.npy', signer(frames))
        rows.append([frames, f'{frames}.npy', LAYOUT, 25, 'SONNE WIND', split])
    manifest = write_rows(tmp_path / 'm.csv', 'id pose layout fps gloss split', rows)
    config = load_config(name, {'train_cfg.max_epochs': 1, 'work_dir': str(tmp_path / 'run')})
    for loader in (config.train_dataloader, config.val_dataloader):
        loader.update(num_workers=0, persistent_workers=False)
    start = read_checkpoint(converted)
    if name == 'peers/mska':
        config.model, config.load_from = start.config['model'], str(converted)
    trained = read_checkpoint(train_model(config, manifest))
    assert trained.spec.glosses == ('SONNE', 'WIND') and trained.spec.layout == LAYOUT
    for key in [f'head.classifier.{n}.weight' for n in range(4) if name == 'peers/mska']:
        # One step of Adam moves a weight by the learning rate.
        moved = trained.state_dict[key][:2] - start.state_dict[key][[0, 3]]
        assert 0 < moved.abs().max() < 1.1e-3


def small_model(**changes):
    torch.manual_seed(0)
    config = load_config('small/mska', changes).to_dict()['model']
    return build_model(config, DataSpec(('A', 'B'), 25.0, 'points3:xy')).double().eval()


@torch.no_grad()
@pytest.mark.parametrize('part', [None, 'temporal_conv', 'temporal_model'])
def test_with_positions_hidden_no_step_of_a_still_clip_stands_out(part):
    model = small_model(**({f'model.{part}.hide_position': False} if part else {}))
    [logits] = model(packed([random_clips([1], (3, 2))[0].expand(20, 3, 2)])).logits
    assert torch.allclose(logits, logits[:1].expand_as(logits)) == (part is None)


@torch.no_grad()
def test_motion_is_the_move_to_the_next_frame_of_the_same_clip():
    model, clips, seen = small_model(), random_clips([4, 2], (3, 2)), []
    model.temporal_conv.input_norm.register_forward_pre_hook(lambda _, x: seen.extend(x))
    model(packed(clips))
    moves = [clip[min(t + 1, len(clip) - 1)] - clip[t] for clip in clips for t in range(len(clip))]
    wanted = torch.cat([torch.cat(clips), torch.stack(moves)], dim=2)
    torch.testing.assert_close(seen[0], wanted.flatten(0, 1))


@pytest.mark.parametrize(
    'loss', [dict(type='SSDLoss', teach_conv=True), dict(type='VisualAlignmentLoss')]
)
def test_a_loss_on_logits_that_the_head_lacks_is_refused(loss):
    head = AveragedCTCHead(3, 8, 8, losses=[loss])
    outputs = head(None, torch.zeros(1, 4, 8), torch.tensor([4]))
    with pytest.raises(InputError, match='Leave out VisualAlignmentLoss'):
        head.losses[0](outputs, [SignDataSample()])
