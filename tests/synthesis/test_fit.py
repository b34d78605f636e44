from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks._known_motion import (
    HOLD,
    Film,
    contact_gap,
    draw_signer,
    film_of,
    hand_errors,
    signing,
    touching,
)
from mmslr.body import load_rig
from mmslr.body.camera import pelvis_view, view_rotation
from mmslr.body.landmarks import HANDS, HIPS, WRISTS, Landmarks
from mmslr.generated.handshapes import RIG_HANDSHAPES
from mmslr.media import open_frames
from mmslr.media.footage import Footage
from mmslr.pose.estimators import LiteRTEstimator
from mmslr.pose.fitting import fit, fit_rig
from mmslr.pose.fitting.solver import Solver, _solve_chain
from mmslr.pose.fitting.terms import CAMERA, Rows
from mmslr.structures import View
from tests.synthesis.stand_ins import exact_landmarks, pointing

RIG = load_rig()
POINTS = RIG.landmarks['wholebody133']


def fitted(landmarks):
    return fit_rig(RIG, landmarks, (400, 400), 25)


def wrist_error(film, state):
    return np.linalg.norm(hand_errors(film, state)['wrist'], axis=-1).mean()


@pytest.fixture(scope='module')
def film():
    return signing(seed=50, signs=2)


@pytest.fixture(scope='module')
def estimator():
    return LiteRTEstimator()


def test_the_gradient_is_that_of_finite_differences():
    rng, state, free = np.random.default_rng(0), pointing(), RIG.limits[..., 0] < RIG.limits[..., 1]
    directions = rng.normal(size=(1, 133, 3))
    rows = Rows.join([Rows.of(np.arange(133), CAMERA, directions, np.ones((1, 133)), np.ones(1))])
    transforms = RIG.transforms(state.angles, state.shape)
    (gradient,) = Solver(RIG, POINTS, state.camera.focal).linearise(state, transforms, rows)[1]

    def total(step):
        angles = state.angles.copy()
        angles[:, free] += step[3 : 3 + free.sum()]
        shape = state.shape + step[3 + free.sum() : -1]
        moved = replace(state, translation=state.translation + step[:3], angles=angles, shape=shape)
        return (moved.place(RIG, POINTS) * directions).sum()

    differences = [(total(step) - total(-step)) / 0.02 for step in 0.01 * np.eye(len(gradient))]
    np.testing.assert_allclose(gradient, differences, atol=2e-3)


def test_the_chain_of_frames_is_solved_as_a_dense_system_is():
    rng = np.random.default_rng(0)
    roots, ties, sides = rng.normal(size=(5, 3, 3)), rng.uniform(0, 1, 3), rng.normal(size=(15, 2))
    blocks, diagonal = roots @ roots.swapaxes(1, 2), np.full((5, 3), 2.0)
    dense = np.diag(diagonal.ravel()) - np.kron(np.eye(5, k=1) + np.eye(5, k=-1), np.diag(ties))
    for frame, block in enumerate(blocks):
        dense[3 * frame : 3 * frame + 3, 3 * frame : 3 * frame + 3] += block
    solved = _solve_chain(blocks, diagonal, ties, sides)
    np.testing.assert_allclose(solved, np.linalg.solve(dense, sides))


def test_exact_landmarks_give_the_motion_back(film):
    assert wrist_error(film, fitted(exact_landmarks(film.truth))) < 0.04


@pytest.mark.parametrize('view', [View(90), View(-60), View(0, 35), View(0, -35), View(45, 25)])
def test_the_cameras_angles_are_found(view, film):
    angles = film.truth.angles.copy()
    angles[:, 0] = Rotation.from_matrix(view_rotation(view)).as_rotvec()
    turned = Film(film.signer, replace(film.truth, angles=angles)[5:20])
    state = fitted(exact_landmarks(turned.truth))
    found = pelvis_view(state.angles[:, 0])
    assert (found.yaw, found.pitch) == pytest.approx((view.yaw, view.pitch), abs=9)
    assert wrist_error(turned, state) < 0.05


def test_landmarks_with_no_depth_still_put_the_hands_in_front(film):
    exact = exact_landmarks(film.truth)
    assert wrist_error(film, fitted(replace(exact, depth=exact.depth * np.nan))) < 0.07


def test_the_windows_of_a_long_recording_join(film, monkeypatch):
    there_and_back = np.r_[: len(film.truth), len(film.truth) - 1 : -1 : -1]
    long = Film(film.signer, film.truth[there_and_back])
    whole = fitted(exact_landmarks(long.truth))
    monkeypatch.setattr(fit, 'WINDOW', 56)
    joined = fitted(exact_landmarks(long.truth))
    apart = hand_errors(Film(film.signer, whole), joined)['wrist']
    assert len(joined) > 56 and np.abs(apart).max() < 0.04


def test_a_rendered_film_is_recovered_from_its_pictures(film, estimator):
    assert wrist_error(film, fitted(estimator.estimate(Footage(film)))) < 0.06


@pytest.mark.parametrize('touch', ['nose', 'palms'])
def test_a_touch_stays_a_touch(touch, estimator):
    state = fitted(estimator.estimate(Footage(touching(touch, 50), np.arange(HOLD.stop))))
    assert contact_gap(state, touch) < 0.015


def test_a_hand_that_is_lost_comes_down(film):
    landmarks = exact_landmarks(pointing())[np.zeros(50, int)]
    landmarks.confidence[10:, [8, 10, *np.r_[HANDS[1]]]] = 0
    points = fitted(landmarks).place(RIG, POINTS)
    height = points[:, HIPS[1], 1] - points[:, WRISTS[1], 1]
    assert height[0] > 0.3 and height[-1] < 0.1


def fingertip_reach(state):
    """T×4: how far the right hand's fingertips are from its wrist."""
    hand = state.place(RIG, POINTS)[:, HANDS[1]]
    return np.linalg.norm(hand[:, 8::4] - hand[:, :1], axis=-1)


def holding(handshape, frames, twist=0.0):
    """A right hand that is held out toward the camera."""
    angles = np.tile(RIG.relaxed.astype(float), (frames, 1, 1))
    thumb = RIG.joint('right_thumb1')
    angles[:, thumb : thumb + 15] = RIG_HANDSHAPES[handshape]
    angles[:, RIG.joint('right_shoulder'), 0], angles[:, RIG.joint('right_elbow'), 0] = 0.6, 0.9
    angles[:, RIG.joint('right_forearm'), 2] = twist
    rng = np.random.default_rng(0)
    return film_of(draw_signer(rng), angles, rng).truth


@pytest.mark.parametrize('handshape', ['fist', 'index', 'flat'])
@pytest.mark.parametrize('twist', [-1.2, 0, 1.2])
def test_a_hand_that_points_at_the_camera_keeps_its_shape(handshape, twist):
    truth = holding(handshape, 3, twist)
    found = fitted(exact_landmarks(truth))
    np.testing.assert_allclose(fingertip_reach(found), fingertip_reach(truth), atol=0.025)


def test_a_lost_hand_keeps_its_shape_and_not_that_of_a_doubtful_glimpse():
    truth = holding('fist', 24)
    landmarks, flat = exact_landmarks(truth), exact_landmarks(holding('flat', 1))
    landmarks.confidence[6:, HANDS[1]] = 0
    landmarks.confidence[6, HANDS[1]] = 0.55
    landmarks.pixels[6], landmarks.depth[6] = flat.pixels[0], flat.depth[0]
    found = fitted(landmarks)
    np.testing.assert_allclose(fingertip_reach(found), fingertip_reach(truth), atol=0.025)


def test_a_finger_with_missing_points_is_not_taken_for_a_bent_one():
    truth = holding('flat', 3)
    landmarks, index = exact_landmarks(truth), HANDS[1].start + np.array([6, 7])
    landmarks.pixels[:, index], landmarks.confidence[:, index] = 0, 0
    found = fitted(landmarks)
    np.testing.assert_allclose(fingertip_reach(found), fingertip_reach(truth), atol=0.025)


def test_a_lost_hand_stays_on_the_face():
    landmarks = exact_landmarks(touching('chin', 50).truth)
    landmarks.confidence[HOLD.start + 1 : HOLD.stop, HANDS[1]] = 0
    assert contact_gap(fitted(landmarks), 'chin') < 0.015


def test_a_real_fist_on_a_palm_stays_a_fist(sample_data, estimator):
    for name in ('27206', '27207'):
        footage = Footage(open_frames(sample_data / 'wlasl_videos' / 'HELP' / f'{name}.mp4'))
        state = fit_rig(RIG, estimator.estimate(footage), footage.size, footage.fps)
        # An open hand's fingertips are 13 cm from its wrist, or more.
        assert fingertip_reach(state)[len(state) // 2].max() < 0.11


@pytest.mark.parametrize('frames', [1, 2, 9])
def test_noise_gives_a_finite_pose_within_the_joints_limits(frames):
    rng = np.random.default_rng(frames)
    shape = (frames, 133)
    noise = Landmarks(rng.uniform(0, 400, (*shape, 2)), np.ones(shape), rng.normal(0, 50, shape))
    collapsed = replace(noise, pixels=noise.pixels * 0)
    for state in map(fitted, (noise, collapsed, Landmarks.empty(frames))):
        assert np.isfinite(state.place(RIG, POINTS)).all()
        assert (np.abs(state.angles - state.angles.clip(*RIG.limits.T.swapaxes(1, 2))) < 0.06).all()
