import numpy as np
import pytest
import torch

import mmslr.plugin  # noqa: F401
from mmslr.apis import export_onnx, inference_recognizer, init_recognizer, load_config
from mmslr.body import load_rig
from mmslr.checkpoints import Checkpoint, build_model, write_checkpoint
from mmslr.datasets.keypoint_transforms import (
    FlipKeypoints,
    RandomKeypointAffine,
    RandomKeypointRotation,
)
from mmslr.media import Keypoints, read_keypoints
from mmslr.models.backbones import PartGraphEncoder
from mmslr.recognition.steps.keypoints import LoadKeypoints, NormalizeKeypoints
from mmslr.safety import InputError
from mmslr.structures import DataSpec, Layout, Timeline
from mmslr.structures.data_sample import PackedClips, SignDataSample
from mmslr.structures.layouts import find_skeleton

LEFT_HAND, RIGHT_HAND = slice(91, 112), slice(112, 133)


def through(points, layout, *transforms):
    media = Keypoints(points, Layout.parse(layout), Timeline.regular(len(points), None))
    results = LoadKeypoints()({'media': media, 'frame_inds': np.arange(len(points))})
    for transform in transforms:
        results = transform(results)
    return results['keypoint']


def scattered(frames, joints, channels):
    return np.random.default_rng(0).uniform(1, 99, (frames, joints, channels)).astype(np.float32)


def test_a_whole_body_is_normalised_by_its_shoulders_and_palms():
    points = np.zeros((2, 133, 3), np.float32)
    places = {0: (50, 10), 5: (60, 40), 6: (40, 40), 91: (70, 70), 95: (78, 70), 100: (70, 66)}
    for joint, place in places.items():
        points[:, joint] = (*place, 0.9)
    points[1, [91, 95, 100], 0] += 13
    found = through(points, 'wholebody133:xyc', NormalizeKeypoints())
    expected = [[0, -0.5, 0.9], [1 / 6, 0, 0.9], [0, 0, 0.9], [1, 0, 0.9], [0, -0.5, 0.9]]
    np.testing.assert_allclose(found[:, [0, 5, 91, 95, 100]], [expected] * 2, atol=1e-6)
    assert not found[:, RIGHT_HAND].any()


@pytest.mark.parametrize('layout', ['wholebody133:xyz', 'hands42:xyz', 'coco17:xy', 'points5:xy'])
def test_place_and_size_in_the_picture_do_not_matter(layout):
    parsed = Layout.parse(layout)
    points = scattered(6, parsed.joints, len(parsed.channels))
    near, far = (through(p, layout, NormalizeKeypoints()) for p in (points, points / 7 + 3))
    np.testing.assert_allclose(near, far, atol=1e-4)


@pytest.mark.parametrize('mark', [(0, 0, 0, 0), (np.nan, 4, 4, 1), (np.inf, 4, 4, 1), (8, 8, 8, 0)])
def test_a_missing_joint_stays_zero_and_moves_no_other(mark):
    points = scattered(3, 133, 4)
    holed = points.copy()
    holed[1, 0] = holed[:, LEFT_HAND] = mark
    whole, found = (through(p, 'wholebody133:xyzc', NormalizeKeypoints()) for p in (points, holed))
    np.testing.assert_array_equal(found[:, 1:91], whole[:, 1:91])
    steps = (
        RandomKeypointRotation(1),
        FlipKeypoints(1),
        NormalizeKeypoints(),
        RandomKeypointAffine(),
    )
    found = through(holed, 'wholebody133:xyzc', *steps)
    assert not found[1, 0].any() and not found[:, RIGHT_HAND].any()
    assert found[:, LEFT_HAND, :2].all()


@pytest.mark.parametrize('seen', [[], [0], [0, 1, 92], [5, 91]])
def test_a_clip_with_next_to_nothing_is_finite(seen):
    points = np.zeros((2, 133, 3), np.float32)
    points[:, seen] = scattered(1, len(seen), 3)
    steps = RandomKeypointRotation(1), NormalizeKeypoints()
    assert np.abs(through(points, 'wholebody133:xyz', *steps)).max() <= 1
    assert np.isfinite(through(points[:, 91:], 'hands42:xyz', *steps)).all()


def test_hands_in_the_order_of_detection_come_out_the_same():
    points = scattered(6, 42, 3)
    points[:, :21, 0] += 500
    points[2, 21:] = points[4, :21] = 0
    shuffled = points.copy()
    shuffled[[1, 2, 4, 5]] = np.roll(shuffled[[1, 2, 4, 5]], 21, axis=1)
    ordered, found = (through(p, 'hands42:xyz', NormalizeKeypoints()) for p in (points, shuffled))
    np.testing.assert_array_equal(found, ordered)
    assert ordered[2, 0, 0] > 0 > ordered[4, 21, 0]


def test_a_flip_leaves_a_symmetric_body_as_it_is():
    points = load_rig('fine').landmarks['wholebody133'].rest[None].astype(np.float32)
    np.testing.assert_allclose(
        through(points, 'wholebody133:xyz', FlipKeypoints(1)), points, atol=0.004
    )
    mirror = np.array(find_skeleton(Layout.parse('wholebody133:xy')).mirror)
    np.testing.assert_array_equal(mirror[mirror], np.arange(133))


def test_rotation_is_one_rigid_turn_within_its_limits():
    points = scattered(4, 42, 3)
    before = points.reshape(-1, 3) - points.mean(axis=(0, 1))
    yaws = []
    np.random.seed(0)
    for _ in range(30):
        turned = through(points, 'hands42:xyz', RandomKeypointRotation(1, yaw=30, pitch=0))
        turn = np.linalg.lstsq(before, turned.reshape(-1, 3) - points.mean(axis=(0, 1)))[0]
        cos, sin = turn[0, 0], turn[0, 2]
        np.testing.assert_allclose(turn, [[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]], atol=1e-4)
        yaws.append(np.degrees(np.arcsin(sin)))
    assert -30 <= min(yaws) < -20 and 20 < max(yaws) <= 30


def test_what_a_layout_cannot_do_is_refused():
    with pytest.raises(InputError, match='wholebody133:xyc has no z'):
        through(scattered(2, 133, 3), 'wholebody133:xyc', RandomKeypointRotation(1e-9))
    with pytest.raises(InputError, match='left and right'):
        through(scattered(2, 3, 2), 'points3:xy', FlipKeypoints(1e-9))
    through(scattered(2, 3, 2), 'points3:xy', RandomKeypointRotation(0), FlipKeypoints(0))


def encoder(layout='wholebody133:xyzc', **options):
    torch.manual_seed(0)
    return PartGraphEncoder(layout, channels=(6, 8), out_channels=16, **options).double().eval()


def test_real_pose_files_reach_the_encoder(sample_data):
    for path in sorted((sample_data / 'poses').glob('*.pose')):
        media = read_keypoints(path)
        points = through(media.points, str(media.layout), NormalizeKeypoints())
        assert points[:, 5, 0].mean() == pytest.approx(1 / 6, abs=0.02)
        features = encoder(str(media.layout))(
            torch.tensor(points).double(), torch.tensor([len(points)])
        )
        assert features.isfinite().all()
    assert features.std(dim=0).any()


@pytest.mark.parametrize('layout', ['wholebody133:xyc', 'hands42:xyz', 'points3:xy'])
def test_a_clip_is_encoded_the_same_alone_and_in_a_batch(layout):
    model, parsed, lengths = encoder(layout), Layout.parse(layout), [5, 1, 9]
    points = torch.randn(15, parsed.joints, len(parsed.channels), dtype=torch.double)
    alone = [model(clip, torch.tensor([len(clip)])) for clip in points.split(lengths)]
    torch.testing.assert_close(model(points, torch.tensor(lengths)), torch.cat(alone))


@pytest.mark.parametrize('use_depth', [False, True])
def test_the_encoder_reads_51_joints_within_its_reach(use_depth):
    model = encoder(use_depth=use_depth)
    points = torch.randn(15, 133, 4, dtype=torch.double, requires_grad=True)
    model(points, torch.tensor([15]))[7].sum().backward()
    read = points.grad != 0
    assert read.any(dim=(1, 2)).nonzero().ravel().tolist() == [
        *range(7 - model.reach, 8 + model.reach)
    ]
    assert read.any(dim=(0, 2)).nonzero().ravel().tolist() == [
        0,
        1,
        2,
        *range(5, 11),
        *range(91, 133),
    ]
    assert read.any(dim=(0, 1)).tolist() == [True, True, use_depth, True]


def test_the_encoder_serves_both_recognizers():
    backbone = {'type': 'PartGraphEncoder', 'layout': None, 'channels': (4,), 'out_channels': 8}
    spec = DataSpec(('A', 'B'), layout='hands42:xyz')
    clips = PackedClips(torch.randn(20, 42, 3), torch.tensor([16, 4]))
    samples = [SignDataSample(gt_label=torch.tensor([1])) for _ in range(2)]
    continuous = build_model(
        {'type': 'CSLRRecognizer', 'backbone': backbone, 'temporal_conv': {'channels': 8}}, spec
    )
    continuous.parse_losses(continuous(clips, samples, 'loss'))[0].backward()
    assert continuous.backbone.graphs['hand'].blocks[0].spatial.A.grad.any()

    head = {'type': 'CosineHead', 'num_classes': None}
    config = {'backbone': backbone, 'temporal_model': {'type': 'BiLSTM'}, 'cls_head': head}
    isolated = build_model({'type': 'ISLRRecognizer', **config}, spec).eval()
    short = PackedClips(clips.frames[16:], torch.tensor([4]))
    feature, classes = isolated.extract_feat(short), isolated.cls_head.classes.weight
    torch.testing.assert_close(isolated(clips)[1], 32 * torch.cosine_similarity(feature, classes))


def test_a_continuous_model_on_the_encoder_streams_and_exports(tmp_path):
    backbone = {'type': 'PartGraphEncoder', 'layout': None, 'channels': (4, 6), 'out_channels': 8}
    config = load_config('small/continuous_pose').to_dict()
    config['model']['backbone'] = backbone
    spec = DataSpec(('A', 'B'), 25.0, 'wholebody133:xyc')
    model = build_model(config['model'], spec).eval()
    write_checkpoint(tmp_path / 'model.pth', Checkpoint(model.state_dict(), config, spec))
    export_onnx(tmp_path / 'model.pth', tmp_path / 'model.onnx')
    points = scattered(150, 133, 3)
    inputs = torch.tensor(through(points, spec.layout, NormalizeKeypoints()))
    expected = model.backbone(inputs, torch.tensor([150])).detach()
    for name in ('model.pth', 'model.onnx'):
        network = init_recognizer(tmp_path / name, device='cpu')
        found = inference_recognizer(network, points, fps=25, keep_features=True).frame_features
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_what_never_varied_in_training_does_not_upset_a_test():
    points, lengths = scattered(8, 133, 3), torch.tensor([8])
    holed = points.copy()
    holed[:, 100:102] = 0
    steps = NormalizeKeypoints(), RandomKeypointAffine(scale=0, rotation=0, shift=1e-6)
    augmented, plain, holed = (
        torch.tensor(through(clip, 'wholebody133:xyz', *steps[:count])).double()
        for clip, count in ((points, 2), (points, 1), (holed, 1))
    )
    model = encoder('wholebody133:xyz').train()
    for _ in range(100):
        model(augmented, lengths)
    expected = model.eval()(augmented, lengths)
    torch.testing.assert_close(model(plain, lengths), expected, atol=1e-2, rtol=0)
    model.merge = torch.nn.Identity()  # its LayerNorm would hide the size
    assert model(holed, lengths).max() < 2 * model(plain, lengths).max()
