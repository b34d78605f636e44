"""A view looks like its source. The oracle is the same body, filmed by another camera."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mmslr.body import load_rig
from mmslr.body.camera import Camera
from mmslr.body.kept import KeptMotion
from mmslr.body.motion import RecoveredClip, rig_motion
from mmslr.datasets.picture_transforms import RenderFreshView
from mmslr.media import ArrayFrames
from mmslr.media.footage import Footage
from mmslr.safety import InputError
from mmslr.structures import Clip, View
from mmslr.synthesis.look import observe_look
from mmslr.synthesis.new_view import Orbit
from mmslr.synthesis.renderer import Renderer
from mmslr.synthesis.views import MatchedRenderer, view_rotation
from tests.synthesis.stand_ins import exact_landmarks, pointing

RIG = load_rig()
STORED = Path(__file__).with_name('stored') / 'motion_v1.npz'
WALL = (200, 60, 200)


def film(distance=2.0, view=None, size=(160, 120), room=WALL, blur=0):
    angles = pointing().angles.copy()
    angles[:, 0] = Rotation.from_matrix(view_rotation(view or View())).as_rotvec()
    translation = np.array([[0, 0.4, distance]])
    state = replace(pointing(), angles=angles, translation=translation, camera=Camera(*size, 220))
    (vertices,) = state.place(RIG, RIG.mesh)
    picture = Renderer(RIG.faces, state.camera).render(vertices, RIG.paint(), room)
    picture = cv2.GaussianBlur(picture, (0, 0), blur) if blur else picture
    motion = rig_motion(RIG, state, np.ones(1, bool))
    return RecoveredClip(Footage(ArrayFrames(picture[None])), exact_landmarks(state), motion)


def source(take):
    return next(take.footage.frames()).astype(int)


def render(take, *views, **settings):
    (shot,) = MatchedRenderer(**settings).render(take, [view_rotation(view) for view in views])
    return [picture.astype(int) for picture in shot.pictures]


def signer(picture):
    return np.abs(picture - WALL).sum(-1) > 60


def centred(picture):
    rows, columns = np.nonzero(signer(picture))
    return np.roll(signer(picture), (10 - rows.min(), 80 - round(columns.mean())), (0, 1))[:80]


@pytest.mark.parametrize('distance', [1.6, 4.0])
def test_from_the_front_it_is_the_source_again(distance):
    take = film(distance)
    (picture,) = render(take, View(), variation=0)
    assert np.abs(picture - source(take))[signer(picture)].mean() < 6
    assert (signer(picture) != signer(source(take))).mean() < 0.005


@pytest.mark.parametrize(('camera', 'view'), [(View(), View(90)), (View(60, 25), View(-45))])
def test_from_the_side_it_is_the_body_filmed_from_there(camera, view):
    (picture,) = render(film(3, camera), view, variation=0)
    drawn, filmed = centred(picture), centred(source(film(3, view)))
    assert (drawn & filmed).sum() / (drawn | filmed).sum() > 0.8


@pytest.mark.parametrize('view', [View(90), View(45), View(-60), View(0, 30), View(0, -30)])
def test_a_view_of_a_close_source_holds_the_head_and_the_raised_hand(view):
    take = film(1.5, size=(90, 120))
    orbit, (posed,) = Orbit.of(take.motion, 25), take.motion.posed(np.arange(1))
    wanted = RIG.region('face', 'hair') | (RIG.region('hands') & (RIG.mesh.rest[:, 0] < 0))
    for seed in range(10):
        placed = orbit.placement(view_rotation(view), 1, np.random.default_rng(seed))
        pixels = placed.camera.project(placed.place(posed.vertices[wanted] - posed.pelvis, 0))
        assert (pixels > -1).all() and (pixels < (91, 121)).all()


def test_the_room_is_the_sources_with_the_signer_taken_out():
    room = np.zeros((120, 160, 3), np.uint8)
    room[..., 0], room[..., 2] = np.linspace(0, 250, 160), 200
    take = film(4, room=room)
    error = np.abs(observe_look(take).room.astype(int) - room)
    assert error[:, :40].max() == 0 and error.max() < 30


def test_a_blurred_source_gives_a_blurred_view():
    sharp, soft = (observe_look(t) for t in (film(), film(blur=1.3)))
    assert sharp.blur == 0 and soft.blur == pytest.approx(1.3, abs=0.31)


def test_views_vary_about_the_sources_scale_whichever_others_are_made():
    take, views = film(4), [View(yaw / 10) for yaw in range(1, 21)]
    pictures = render(take, *views)
    heads = [signer(picture).any(1).argmax() for picture in pictures]
    widths = [signer(picture).any(0).sum() for picture in pictures]
    assert len(set(heads)) > 2 and len(set(widths)) > 2
    assert np.mean(widths) == pytest.approx(signer(source(take)).any(0).sum(), rel=0.06)
    np.testing.assert_array_equal(render(take, views[3])[0], pictures[3])


@pytest.mark.parametrize(
    ('size', 'expected', 'aspect'),
    [(None, (160, 120), None), (60, (80, 60), None), ((64, 64), (64, 64), 1.3333)],
)
def test_a_size_resizes_the_whole_picture(size, expected, aspect):
    take = film()
    (picture,) = render(take, View(), size=size, variation=0)
    resized = cv2.resize(next(take.footage.frames()), expected, interpolation=cv2.INTER_AREA)
    assert (signer(picture) != signer(resized.astype(int))).mean() < 0.02
    assert MatchedRenderer(size).pixel_aspect(take.footage) == aspect


def test_a_stored_motion_of_version_1_opens_whole():
    kept = KeptMotion.read(STORED)
    assert (kept.fps, kept.state.camera, kept.look.blur) == (25, Camera(64, 48, 220), 0)
    np.testing.assert_allclose(kept.state.translation, [[0, 0.4, 5]])
    np.testing.assert_allclose(kept.state.angles, pointing().angles, atol=1e-5)
    np.testing.assert_allclose(kept.landmarks.pixels, exact_landmarks(kept.state).pixels, atol=1e-3)
    assert tuple(kept.look.room[0, 0]) == WALL
    assert kept.look.faces[0].jpeg.startswith(b'\xff\xd8')


def test_a_damaged_motion_is_whole_or_refused(tmp_path):
    content, rng, path = STORED.read_bytes(), np.random.default_rng(0), tmp_path / 'motion.npz'
    whole = KeptMotion.read(STORED)
    for at in rng.integers(len(content), size=40):
        noise = rng.bytes(min(20, len(content) - at))
        for patch in (None, bytes(len(noise)), noise):
            path.write_bytes(content[:at] + (patch + content[at + len(patch) :] if patch else b''))
            try:
                kept = KeptMotion.read(path)
            except InputError as error:
                assert str(path) in str(error)
            else:
                np.testing.assert_array_equal(kept.state.angles, whole.state.angles)
                np.testing.assert_array_equal(kept.look.colours, whole.look.colours)


def test_a_later_version_is_named(tmp_path):
    np.savez(tmp_path / 'motion.npz', version=2)
    with pytest.raises(InputError, match='version 2.*Upgrade'):
        KeptMotion.read(tmp_path / 'motion.npz')


def draw(view, seed, **settings):
    np.random.seed(seed)
    stored = [np.zeros((48, 64, 3), np.uint8)] * 2
    clip = Clip('a', view=view, motion_file=STORED)
    results = {'clip': clip, 'frame_inds': np.zeros(2, int), 'imgs': stored}
    return np.array(RenderFreshView(**settings)(results)['imgs'], int)


def test_a_fresh_view_follows_the_seed_and_spares_the_front():
    assert not draw('Front', 0).any() and not draw('R45', 0, prob=0).any()
    np.testing.assert_array_equal(draw('R45', 0), draw('R45', 0))
    assert (signer(draw('R45', 0)) != signer(draw('R45', 1))).mean() > 0.02


def test_a_fresh_view_at_its_own_angle_is_the_stored_view():
    fresh = draw('L60', 0, yaw=0, pitch=0, near_own_view=True, variation=0)
    (stored,) = render(film(5, size=(64, 48)), View(-60), variation=0)
    assert fresh.shape == (2, 48, 64, 3) and (signer(fresh[1]) != signer(stored)).mean() < 0.02


def test_a_large_fresh_view_shows_the_filmed_face(tmp_path):
    take = film(1.2, size=(300, 300))
    x, y = take.landmarks.pixels[0, 2].astype(int)
    next(take.footage.frames())[y - 3 : y + 3, x - 3 : x + 3] = (0, 255, 0)
    look = replace(observe_look(take), colours=RIG.paint())
    KeptMotion(take.motion.state, take.landmarks, look, 25).write(tmp_path / 'motion.npz')
    clip = Clip('a', view='R30', motion_file=tmp_path / 'motion.npz')
    results = {'clip': clip, 'frame_inds': np.zeros(1, int), 'imgs': [np.zeros((300, 300, 3))]}
    (picture,) = RenderFreshView(yaw=0, pitch=0, near_own_view=True, variation=0)(results)['imgs']
    assert (np.diff(picture[..., :2].astype(int)) > 100).sum() > 8
