import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mmslr.body.landmarks import FACE, HANDS
from mmslr.media import open_frames
from mmslr.synthesis.refining import draw_pose
from tests.synthesis.stand_ins import exact_landmarks, pointing, write_plain_video

FULL = (2160, 2160)


def drawn(points, confidence=1.0):
    pixels, sure = np.zeros((133, 2)), np.zeros(133)
    pixels[list(points)], sure[list(points)] = list(points.values()), confidence
    return draw_pose(pixels, sure, FULL)


def test_a_pose_picture_has_openposes_colours():
    picture = drawn({5: (1400, 500), 6: (600, 500), 8: (600, 900)})
    # From the neck to the right shoulder, on to the elbow, and from the neck to the left shoulder.
    limbs = picture[[500, 700, 500], [800, 600, 1200]]
    assert limbs.tolist() == [[153, 0, 0], [153, 102, 0], [153, 51, 0]]
    assert picture[500, 600].tolist() == [255, 170, 0] and not picture[1000:].any()

    wrist = HANDS[1].start
    picture = drawn({wrist: (100, 100), wrist + 1: (100, 200), FACE.start: (300, 300)})
    assert picture[[100, 150, 300], [100, 100, 300]].tolist() == [
        [0, 0, 255],
        [255, 0, 0],
        [255] * 3,
    ]


def test_brightness_follows_confidence_down_to_the_threshold():
    assert drawn({FACE.start: (9, 9)}, 0.4).max() == 102
    assert not drawn({FACE.start: (9, 9)}, 0.29).any()


@pytest.fixture
def repo(tmp_path):
    repo = shutil.copytree(Path(__file__).with_name('programs'), tmp_path / 'StableAnimator')
    for name in ('stable-video-diffusion-img2vid-xt', 'Animation'):
        (repo / 'checkpoints' / name).mkdir(parents=True)
    for name in ('pose_net', 'face_encoder', 'unet'):
        (repo / 'checkpoints' / 'Animation' / f'{name}.pth').touch()
    return repo


@pytest.fixture
def refine(command, repo, tmp_path):
    component = {'type': 'StableAnimator', 'repo': str(repo), 'python': sys.executable}
    options = [f'refine.{key}={value}' for key, value in component.items()]
    flags = ['--views', 'R45', '--cfg-options', *options, 'refine.estimator.type=KnownPose']
    return lambda frames: command(
        'synthesize', write_plain_video(tmp_path / 'a.mp4', frames=frames), *flags
    )


def test_a_short_clip_is_padded_for_the_child_and_cut_back(refine, repo, tmp_path):
    status, log = refine(frames=12)
    assert status == 0, log
    frames = np.stack(list(open_frames(tmp_path / 'out/a/R45.mp4').stream()))
    assert frames.shape == (12, 32, 32, 3)
    np.testing.assert_allclose(frames.mean((1, 2, 3)), 15 * np.arange(12), atol=3)
    assert abs(np.median(Image.open(repo / 'seen_reference.png')) - 150) < 4
    # The skeleton stays where the view has it.
    expected = exact_landmarks(pointing()).pixels[0, FACE] * 512 / 400
    white = np.argwhere(np.asarray(Image.open(repo / 'seen_pose.png')).min(-1) > 100)[:, ::-1]
    np.testing.assert_allclose(white.mean(0), expected.mean(0), atol=5)


@pytest.mark.parametrize('place', ['SVD/stable-video-diffusion-img2vid-xt', 'SVD'])
def test_the_base_model_may_lie_where_the_readme_puts_it(place, refine, repo):
    (repo / 'checkpoints/stable-video-diffusion-img2vid-xt').rmdir()
    assert 'SVD/stable-video-diffusion-img2vid-xt is missing' in refine(frames=1)[1]
    (repo / 'checkpoints' / place).mkdir(parents=True)
    assert refine(frames=1)[0] == 0


def test_missing_weights_and_missing_frames_are_named(refine, repo, tmp_path):
    (repo / 'inference_basic.py').write_text('')
    status, log = refine(frames=1)
    assert status == 2 and 'did not write frame_0.png to frame_15.png' in log
    assert not (tmp_path / 'out/a/R45.mp4').exists()
    (repo / 'checkpoints/Animation/unet.pth').unlink()
    assert 'unet.pth is missing' in refine(frames=1)[1]
