import numpy as np
import pytest
import torch

from mmslr.apis import load_config, load_recognizer, train_model
from mmslr.apis.study import plan_study
from mmslr.checkpoints import read_checkpoint
from mmslr.cli.main import main
from mmslr.engine.recipes import DATALOADERS, build_dataset, find_face_if_read
from mmslr.media import open_frames
from mmslr.media.overlay import LEFT_HAND, RIGHT_HAND
from mmslr.models.backbones import PartGraphEncoder
from mmslr.recognition.streams import EstimatedKeypoints
from mmslr.safety import InputError
from tests.synthesis.stand_ins import write_plain_video

SSD = {'custom_hooks': [{'type': 'SSDHook', 'weight': 5.0}]}


def recipe(name, folder, **options):
    """One epoch, with the stand-in estimator."""
    options |= {'train_cfg.max_epochs': 1, 'work_dir': str(folder / 'run')}
    for loader in DATALOADERS:
        options[f'{loader}.dataset.pipeline.0.stream.estimator'] = {
            '_delete_': True,
            'type': 'KnownPose',
        }
    return load_config(f'small/any_view_{name}', options)


@pytest.mark.parametrize('name', ['graph', 'continuous', 'isolated'])
def test_from_a_manifest_of_videos_to_a_new_video(name, videos, tmp_path, estimates):
    train_model(recipe(name, tmp_path), videos)
    assert estimates() == 4
    best, video = tmp_path / 'run/best.pth', write_plain_video(tmp_path / 'new.mp4', 200, 8, 12)
    stream = read_checkpoint(best).test_pipeline[0]['stream']
    assert stream['estimator'] == {'type': 'KnownPose'}
    assert stream.get('fit') == ({'type': 'RigFit'} if name == 'graph' else None)

    recognize = load_recognizer(best)
    options = {'keep_features': name != 'isolated'}
    from_file = recognize(video, **options)
    from_frames = recognize(open_frames(video).read(np.arange(8)), fps=12, **options)
    scores = 'logits' if name != 'isolated' else 'pred_score'
    np.testing.assert_allclose(getattr(from_file, scores), getattr(from_frames, scores), atol=1e-4)

    assert main(['test', str(best), '--data', str(videos), '--work-dir', str(tmp_path / 't')]) == 0
    assert main(['recognize', str(best), str(video), '--out', str(tmp_path / 'seen.mp4')]) == 0
    assert estimates() == 6
    drawn = open_frames(tmp_path / 'seen.mp4').read(np.arange(1)).reshape(-1, 3).astype(int)
    for colour in (LEFT_HAND, RIGHT_HAND):
        assert np.abs(drawn - colour).max(axis=1).min() < 40


@pytest.mark.parametrize('name', ['graph', 'continuous'])
def test_frontal_videos_alone_give_a_teacher_and_a_student(name, videos, tmp_path):
    train_model(recipe(name, tmp_path, **SSD), videos)
    for path, simulates in (('run/teacher/best.pth', False), ('run/best.pth', True)):
        steps = read_checkpoint(tmp_path / path).config['train_dataloader']['dataset']['pipeline']
        assert ('SimulateCamera' in [step['type'] for step in steps]) == simulates
    (log,) = (tmp_path / 'run').glob('2*/*.log')
    assert 'loss_ssd' in log.read_text()


def test_the_twin_is_the_clean_body_at_the_same_moments(videos, tmp_path):
    cfg = recipe('graph', tmp_path)
    dataset = build_dataset({**cfg.train_dataloader.dataset, 'manifest': videos})
    dataset.bring_twins('Front', cfg.test_dataloader.dataset.pipeline)
    draws = [dataset[0] for _ in range(4)]
    twins = [draw['data_samples'].twin_inputs for draw in draws]
    for draw, twin in zip(draws, twins, strict=True):
        assert twin.shape == draw['inputs'].shape and not torch.allclose(twin, draw['inputs'])
        # The stand-in never moves, so every clean frame is the same.
        torch.testing.assert_close(twin[0], twins[0][0], atol=0.01, rtol=0)


@pytest.mark.parametrize(('parts', 'follows'), [((), False), (('mouth',), True)])
def test_the_face_is_followed_only_for_a_model_that_reads_it(parts, follows):
    cfg = load_config('small/any_view_graph', {'model.backbone.face_parts': parts})
    find_face_if_read(cfg)
    assert {cfg[name].dataset.pipeline[0].stream.estimator.face for name in DATALOADERS} == {
        follows
    }


def test_a_study_finds_the_keypoints_that_its_runs_read(videos, tmp_path, monkeypatch):
    asked = set()
    monkeypatch.setattr(EstimatedKeypoints, 'prepare', lambda s, _: asked.add(s.estimator.face))
    options = {'model.backbone.face_parts': ['mouth']}
    plan_study(
        ['small/any_view_graph'], tmp_path, [0], 'dev', {'manifest': videos}, options=options
    )
    assert asked == {True}


@pytest.mark.parametrize(
    ('parts', 'sees'), [((), []), (['mouth'], ['lip']), (['face'], ['brow'])]
)  # fmt: skip
@torch.no_grad()
def test_the_encoder_reads_the_parts_of_the_face_that_it_is_given(parts, sees):
    torch.manual_seed(0)
    encoder = PartGraphEncoder('wholebody133:xyc', (8,), 8, 3, face_parts=parts).eval()
    points, lengths = torch.rand(4, 133, 3), torch.tensor([4])
    changes = {}
    for name, joint in (('lip', 23 + 66), ('brow', 23 + 19)):
        moved = points.clone()
        # Mirrored about the face's middle, a point leaves the face's size almost as it was.
        moved[:, joint, :2] = 2 * points[:, 23:91, :2].mean(1) - points[:, joint, :2]
        changes[name] = (encoder(moved, lengths) - encoder(points, lengths)).abs().max()
    assert [name for name, change in changes.items() if change > 0.01] == sees


@pytest.mark.parametrize('reads', [True, False])
@torch.no_grad()
def test_confidence_can_be_left_unread(reads):
    encoder = PartGraphEncoder('hands42:xyc', (8,), 8, 3, use_confidence=reads).eval()
    points, lengths = torch.rand(4, 42, 3) + 0.1, torch.tensor([4])
    unsure = points * torch.tensor([1, 1, 0.3])
    assert torch.equal(encoder(points, lengths), encoder(unsure, lengths)) != reads


def test_a_layout_with_no_face_says_so():
    with pytest.raises(InputError, match='has no face'):
        PartGraphEncoder('hands42:xyz', face_parts=['mouth'])
