import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from mmslr.body.landmarks import FINGERTIPS, NOSE, WRISTS, Landmarks
from mmslr.media import open_frames, write_video
from mmslr.media.footage import ClipError
from mmslr.pose.smplerx import SKIN_POINTS, VERTICES, SMPLXFigure, _pelvis_weights, read_motion
from tests.synthesis.smplerx_folders import RIG, body, topology, write_person
from tests.synthesis.stand_ins import KnownPose, exact_landmarks, pointing

SIZE = (400, 400)


def centred(motion):
    frames = np.arange(len(motion.found))
    return np.stack([posed.vertices - posed.pelvis for posed in motion.posed(frames)])


@pytest.fixture
def video(tmp_path):
    write_video(tmp_path / 'clip.mp4', np.full((3, *SIZE, 3), 150, np.uint8), 25)
    return tmp_path / 'clip.mp4'


def test_the_parts_of_the_body_are_found_on_the_mesh():
    vertices, (parents, faces) = body(), topology()
    figure = SMPLXFigure(vertices, faces)
    for names in (['hands'], ['face', 'lips', 'brows', 'eyes'], ['hair'], ['top', 'trousers']):
        found, true = figure.region(*names), RIG.region(*names)[parents[:, 0]]
        assert (found & true).sum() / (found | true).sum() > 0.8, names
    x, y, _ = RIG.mesh.rest[parents].mean(1).T
    assert figure.region('top', 'trousers')[(y > -0.45) & (abs(x) < 0.25)].all()
    assert np.linalg.norm(figure.hips @ vertices) < 0.06
    truth = RIG.pose(RIG.landmarks['wholebody133'], pointing().angles, pointing().shape)[0]
    points = [NOSE, *WRISTS, *FINGERTIPS]
    assert np.linalg.norm(figure.joints(vertices) - truth, axis=1)[points].max() < 0.04


def test_a_camera_that_moves_leaves_the_body_still(tmp_path):
    for frame, distance in enumerate([31.0, 40.0, 52.0], 1):
        write_person(tmp_path, frame, body(), distance=distance)
    motion = read_motion(tmp_path, Landmarks.empty(3), SIZE)
    assert np.ptp(centred(motion), axis=0).max() < 1e-3
    expected = 200 + 360 * (body()[SKIN_POINTS[NOSE], :2] + (0, 0.36))
    np.testing.assert_allclose(motion.pixels[:, NOSE], [expected] * 3, atol=3)


def test_a_short_gap_is_blended_and_a_long_one_is_held(tmp_path):
    for frame, wave, distance in [(2, 0.0, 30.0), (4, 0.4, 50.0), (9, 1.0, 40.0)]:
        write_person(tmp_path, frame, body(wave), distance=distance)
    motion = read_motion(tmp_path, Landmarks.empty(10), SIZE)
    meshes = centred(motion)
    assert np.flatnonzero(motion.found).tolist() == [1, 3, 8]
    np.testing.assert_allclose(meshes[2], (meshes[1] + meshes[3]) / 2, atol=1e-4)
    np.testing.assert_array_equal(meshes[[0, 4, 5, 6, 7, 9]], meshes[[1, 3, 3, 8, 8, 8]])
    assert np.abs(meshes[8] - meshes[3]).max() > 0.2


def test_the_signer_is_followed_whatever_the_number_of_the_person(tmp_path):
    for frame, signer in [(1, 0), (2, 1)]:
        write_person(tmp_path, frame, body(), person=signer)
        write_person(tmp_path, frame, body(1.0), person=1 - signer, left=320)
    write_person(tmp_path, 3, body(1.0), left=320)
    motion = read_motion(tmp_path, exact_landmarks(pointing())[np.zeros(3, int)], SIZE)
    assert motion.found.tolist() == [True, True, False]
    assert np.ptp(centred(motion), axis=0).max() < 1e-3


def test_the_joint_regressor_places_the_pelvis(tmp_path):
    write_person(tmp_path, 1, body())
    np.savez(tmp_path / 'SMPLX_NEUTRAL', J_regressor=np.eye(55, VERTICES, k=77))
    weights = _pelvis_weights(str(tmp_path / 'SMPLX_NEUTRAL.npz'))
    meshes = centred(read_motion(tmp_path, Landmarks.empty(1), SIZE, weights))
    np.testing.assert_allclose(meshes[0], body() - body()[77], atol=1e-4)


@pytest.mark.parametrize(
    ('name', 'content', 'message'),
    [
        ('mesh/00001_0.obj', None, 'no mesh of the signer'),
        ('mesh/00001_0.obj', 'v 0 0 1\n', 'it has 1 vertices'),
        ('mesh/00002_0.obj', '', 'the clip has frames 1 to 1'),
        ('meta/00001_0.json', None, 'no such file'),
        ('meta/00001_0.json', '{"focal": [1, 1]}', 'no usable focal, princpt and bbox'),
    ],
)
def test_a_damaged_folder_is_the_fault_of_its_clip(tmp_path, name, content, message):
    write_person(tmp_path, 1, body())
    (tmp_path / name).unlink() if content is None else (tmp_path / name).write_text(content)
    with pytest.raises(ClipError, match=message):
        read_motion(tmp_path, Landmarks.empty(1), SIZE)


def test_a_folder_becomes_views_until_it_changes(command, video, quality, tmp_path):
    for frame in (1, 3):
        write_person(tmp_path / 'results/clip', frame, body())
    options = ['--cfg-options', 'recover.type=SMPLerXFolder', f'recover.root={tmp_path}/results']
    assert command('synthesize', video, '--depth', *options)[0] == 0
    assert quality()['clip']['body'] == '0.667'
    depth = open_frames(tmp_path / 'out/clip/R45_depth.mp4').read(range(3))
    assert (depth[:, 16:28, 15:17] > 100).all() and (depth[:, :, 0] < 30).all()
    calls = KnownPose.calls
    write_person(tmp_path / 'results/clip', 2, body())
    assert command('synthesize', video, *options)[0] == 0 and KnownPose.calls == calls + 1


def test_the_child_process_is_called_by_its_contract(
    command, video, quality, tmp_path, monkeypatch
):
    repo = tmp_path / 'SMPLer-X;$HOME'
    shutil.copytree(Path(__file__).with_name('programs'), repo / 'main')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv('WORLD_SIZE', '1')
    options = [
        '--cfg-options',
        'recover.type=SMPLerX',
        f'recover.python={sys.executable}',
        f'recover.repo={repo.name}',
    ]
    status, log = command('synthesize', video, *options)
    assert status == 2 and 'SMPLer-X ended with status 1' in log and '../prepared' in log
    for frame in (1, 2, 3):
        write_person(repo / 'prepared', frame, body())
    assert command('synthesize', video, *options)[0] == 0 and quality()['clip']['body'] == '1.0'
    assert {path.name for path in repo.iterdir()} == {'main', 'prepared'}
