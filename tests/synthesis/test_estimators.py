import importlib.util
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
from mmengine.config import Config
from mmengine.registry import DefaultScope

from benchmarks._known_motion import signing
from mmslr.body.landmarks import FACE, HANDS, NOSE
from mmslr.cli.main import main
from mmslr.media import ArrayFrames, open_frames, write_video
from mmslr.media.footage import Footage
from mmslr.pose.estimators import LiteRTEstimator
from mmslr.pose.main_signer import SignerFinder
from mmslr.pose.mmpose import DWPOSE_CONFIG, MMPoseEstimator, import_mmpose_apis, mmpose_scope
from mmslr.recognition.streams import EstimatedKeypoints
from mmslr.safety import InputError
from mmslr.structures import Clip
from tests.synthesis.stand_ins import exact_landmarks, pointing

pytestmark = pytest.mark.filterwarnings('ignore:The metainfo', 'ignore:`torch.cuda.amp')
FRAMES = np.arange(6, 30, 4)


@pytest.fixture(scope='module')
def litert():
    return LiteRTEstimator()


def test_litert_finds_the_points_of_a_film(litert):
    film = signing(seed=50, signs=2)
    seen, truth = litert.estimate(Footage(film, np.arange(4))), exact_landmarks(film.truth[:4])
    for part in (*HANDS, FACE):
        assert seen.found(part).all()
        assert np.median(np.linalg.norm(seen.pixels - truth.pixels, axis=-1)[:, part]) < 5


@pytest.mark.parametrize('signer_on_left', [True, False])
def test_of_two_people_the_one_who_signs_is_followed(litert, signer_on_left):
    signer = signing(seed=50, signs=2).read(FRAMES)
    bystander = signing(seed=51, signs=1).read([0] * len(FRAMES))
    pair = np.concatenate([signer, bystander][:: 1 if signer_on_left else -1], axis=2)
    seen = litert.estimate(Footage(ArrayFrames(pair, fps=6)))
    assert seen.body_found.all() and ((seen.pixels[:, NOSE, 0] < 400) == signer_on_left).all()


def beside_a_larger_person(frames):
    """The signer is at the bottom right, at half the size of one who stands with a hand up."""
    signer = signing(seed=50, signs=2).read(frames)[:, ::2, ::2]
    bystander = signing(seed=51, signs=1).read([8] * len(frames))
    pair = np.concatenate([bystander, np.full_like(bystander, 90)], axis=2)
    pair[:, -signer.shape[1] :, -signer.shape[2] :] = signer
    return pair


def test_an_interpreter_in_a_corner_is_followed(litert):
    pair = beside_a_larger_person(np.arange(2, 30, 3))
    seen = litert.estimate(Footage(ArrayFrames(pair, fps=6)))
    assert seen.body_found.all() and (seen.pixels[:, NOSE, 0] > 600).all()


def test_a_live_stream_turns_to_the_one_who_starts_to_sign(litert):
    follow, pair = litert.follow(), beside_a_larger_person([0] * 8 + list(range(24)))
    pair[:4, :, 400:] = 90
    noses = [follow(picture, n / 12).pixels[0, NOSE, 0] for n, picture in enumerate(pair)]
    assert max(noses[:8]) < 400 < min(noses[16:])


def test_a_film_on_its_side_is_fitted_as_the_upright_one_is():
    stream, pictures = (
        EstimatedKeypoints(fit={'type': 'RigFit'}),
        signing(seed=50, signs=2).read(FRAMES),
    )
    upright, turned = (
        stream.open(Clip('a', fps=6), film).points[:, 5:11, :3]
        for film in (pictures, np.rot90(pictures, axes=(1, 2)).copy())
    )
    assert np.median(np.linalg.norm(turned - upright, axis=2)) < 0.04


def test_an_empty_room_has_no_signer(litert):
    room = cv2.resize(np.random.default_rng(0).integers(0, 255, (4, 4, 3), np.uint8), (200, 200))
    assert not litert.estimate(Footage(ArrayFrames(np.stack([room] * 2)))).confidence.any()


def test_mmpose_imports_after_the_plugin_has():
    script = (
        'import mmslr.plugin; from mmslr.pose.mmpose import import_mmpose_apis; '
        'import_mmpose_apis(); from mmdet.models import CSPNeXt; print(CSPNeXt.__name__)'
    )
    assert subprocess.check_output([sys.executable, '-c', script], text=True) == 'CSPNeXt\n'


@pytest.fixture(scope='module')
def dwpose(tmp_path_factory):
    """The real network with untrained weights, and a checkpoint of them."""
    apis = import_mmpose_apis()
    config = Config.fromfile(f'{apis.__path__[0]}/../.mim/configs/{DWPOSE_CONFIG}')
    config.model.test_cfg.flip_test = False
    torch.manual_seed(0)
    with mmpose_scope():
        model = apis.init_model(config, device='cpu')
    # Untrained statistics would let the picture fade away within a few layers.
    for layer in model.modules():
        layer.momentum = 1.0
    with torch.no_grad():
        model.train()(torch.randn(1, 3, 96, 96).repeat(1, 1, 4, 3), None)
    path = tmp_path_factory.mktemp('dwpose') / 'untrained.pth'
    torch.save({'state_dict': model.eval().state_dict()}, path)
    return model, path


@pytest.fixture
def real_frames(sample_data):
    return open_frames(sample_data / 'clips' / 'selfie.mp4').read([20, 31])


@pytest.mark.parametrize('device', ['cpu', pytest.param('cuda', marks=pytest.mark.cuda)])
def test_dwpose_gives_what_mmpose_does_for_the_same_file(dwpose, real_frames, tmp_path, device):
    model, checkpoint = dwpose
    cv2.imwrite(str(tmp_path / 'frame.png'), real_frames[0, ..., ::-1])
    with mmpose_scope():
        (expected,) = import_mmpose_apis().inference_topdown(
            model, str(tmp_path / 'frame.png'), [[40, 30, 500, 700]]
        )
    estimator = MMPoseEstimator(checkpoint=str(checkpoint), device=device)
    with DefaultScope.overwrite_default_scope('mmaction'):
        pixels, confidence = estimator.read_points(real_frames[0], (40, 30, 460, 670))
        assert DefaultScope.get_current_instance().scope_name == 'mmaction'
    same = np.abs(pixels - expected.pred_instances.keypoints[0]).max(1) < 0.01
    assert same.mean() > 0.8 and confidence.shape == (133,)
    assert (estimator.read_points(real_frames[0, ..., ::-1], (40, 30, 460, 670))[0] != pixels).any()


def test_dwpose_can_be_the_evidence_of_the_fit(dwpose, real_frames, tmp_path):
    write_video(tmp_path / 'clip.mp4', real_frames, 30)
    flags = ['--config', 'synthesis/dwpose', '--cfg-options', f'estimator.checkpoint={dwpose[1]}']
    assert main(['pose', str(tmp_path / 'clip.mp4'), '--3d', '--out', str(tmp_path), *flags]) == 0
    points = np.load(tmp_path / 'clip' / 'pose.npy')
    assert points.shape == (2, 133, 4) and np.isfinite(points).all() and points[..., 3].any()


def test_weights_of_another_model_are_refused(tmp_path):
    torch.save({'state_dict': {'fc.weight': torch.ones(1)}}, tmp_path / 'other.pth')
    with pytest.raises(InputError, match='does not fit rtmpose-l'):
        MMPoseEstimator(checkpoint=str(tmp_path / 'other.pth')).read_points(np.zeros((9, 9, 3)), ())


def test_a_top_down_model_is_kept_on_the_larger_of_two_people():
    pose = exact_landmarks(pointing()).pixels[0]
    people = [0.7 * pose + (20, 50), pose + (400, 0)]

    class Nearest(MMPoseEstimator):
        def read_points(self, picture, box):
            middle = box[0] + box[2] / 2
            return min(people, key=lambda person: abs(person[NOSE, 0] - middle)), np.ones(133)

    seen = Nearest().estimate(Footage(ArrayFrames(np.zeros((4, 400, 800, 3), np.uint8))))
    np.testing.assert_allclose(seen.pixels, [people[1]] * 4, atol=1e-3)


def test_without_mmpose_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(importlib.util, 'find_spec', lambda name: None)
    with pytest.raises(InputError, match='pip install --no-deps mmpose'):
        import_mmpose_apis()


@pytest.mark.parametrize(
    'name',
    ['wlasl_videos/WHAT/66769', 'wlasl_videos/HELP/27207', 'aec/videos/a046', 'aec/videos/a102'],
)
def test_a_real_hand_is_not_taken_for_a_second_person(litert, sample_data, name):
    footage = Footage(open_frames(sample_data / f'{name}.mp4'))
    assert not SignerFinder.survey(litert._networks, footage).others
