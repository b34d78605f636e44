import numpy as np
import pytest
from scipy.spatial.distance import pdist

from mmslr.body import load_rig
from mmslr.body.camera import Camera, view_rotation
from mmslr.body.landmarks import NOSE, SHOULDERS
from mmslr.body.motion import RecoveredClip, rig_motion
from mmslr.media import ArrayFrames
from mmslr.media.footage import Footage
from mmslr.safety import InputError
from mmslr.structures import NAMED_VIEWS, View
from mmslr.synthesis.look import signer_colours
from mmslr.synthesis.renderer import Renderer, encode_depth
from mmslr.synthesis.views import MatchedRenderer, PelvisRotation
from tests.synthesis.stand_ins import exact_landmarks, pointing

RIG = load_rig()
POINTS = RIG.landmarks['wholebody133'].rest


def turned(name):
    return POINTS @ view_rotation(View.parse(name)).T


def take_of(picture):
    footage = Footage(ArrayFrames(picture[None]))
    return RecoveredClip(
        footage, exact_landmarks(pointing()), rig_motion(RIG, pointing(), np.ones(1, bool))
    )


def filmed(**colours):
    (vertices,) = pointing().place(RIG, RIG.mesh)
    return Renderer(RIG.faces, pointing().camera).render(vertices, RIG.paint(**colours), (0, 0, 0))


@pytest.mark.parametrize('name', NAMED_VIEWS)
def test_the_named_views_are_the_papers_equations(name):
    view = View.parse(name)
    a, b = np.radians([-view.yaw, view.pitch])
    about_y = np.array([[np.cos(a), 0, np.sin(a)], [0, 1, 0], [-np.sin(a), 0, np.cos(a)]])
    about_x = np.array([[1, 0, 0], [0, np.cos(b), -np.sin(b)], [0, np.sin(b), np.cos(b)]])
    np.testing.assert_allclose(view_rotation(view), about_y @ about_x, atol=1e-12)


def test_r_shows_the_signers_right_side():
    left, right = turned('R90')[SHOULDERS]
    assert right[2] < left[2] - 0.3
    # From there, the signer faces the right of the picture.
    assert turned('R90')[NOSE, 0] > 0.1
    left, right = turned('L60')[SHOULDERS]
    assert left[2] < right[2] - 0.25


def test_u_looks_from_above():
    assert turned('U30')[NOSE, 2] < POINTS[NOSE, 2] - 0.25
    assert turned('D30')[NOSE, 2] > POINTS[NOSE, 2] + 0.25


def test_rotation_keeps_distances_and_the_horizon():
    view = View(37, -21)
    np.testing.assert_allclose(pdist(turned(view.name)), pdist(POINTS), atol=1e-6)
    assert np.linalg.det(view_rotation(view)) == pytest.approx(1)
    assert (view_rotation(view) @ [0, 1, 0])[0] == pytest.approx(0)


def test_the_depth_of_a_slanted_plane_is_the_closed_form():
    camera = Camera(40, 30, 60, centre=(17.0, 16.0))
    x, y = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]], float).T * 1.5
    renderer = Renderer(np.array([[0, 1, 2], [0, 2, 3]]), camera, samples=1)
    renderer.render(np.c_[x, y, 2 + 0.5 * x - 0.25 * y], np.zeros((4, 3)), (0, 0, 0))
    rows, columns = np.mgrid[:30, :40] + 0.5
    expected = 2 / (1 - 0.5 * (columns - 17) / 60 + 0.25 * (rows - 16) / 60)
    np.testing.assert_allclose(renderer.depth(), expected, rtol=1e-5)


def test_the_figure_is_drawn_where_rays_hit_it():
    rig, camera = load_rig('coarse'), Camera(24, 24, 36)
    vertices = rig.mesh.rest @ view_rotation(View(45, 20)).T + [0, 0.3, 1.5]
    renderer = Renderer(rig.faces, camera, samples=1)
    renderer.render(vertices, rig.paint(), (0, 0, 0))
    rays = camera.unproject(np.mgrid[:24, :24][::-1].reshape(2, -1).T + 0.5, 1.0)
    # A ray is a mixture of a face's corners with no negative share exactly if it hits that face.
    shares = np.linalg.inv(vertices[rig.faces].swapaxes(1, 2)) @ rays.T
    nearness = np.where((shares >= 0).all(1), shares.sum(1), 0).max(0).reshape(24, 24)
    assert (nearness > 0).sum() > 60
    expected = np.divide(1, nearness, out=np.zeros((24, 24)), where=nearness > 0)
    np.testing.assert_allclose(renderer.depth(), expected, atol=1e-3)


def test_depth_is_brightest_when_near_and_black_where_empty():
    grey = encode_depth(np.array([[0, 1, 1.5, 2.5, 3.5, 9]]), near=1.5, far=3.5)
    assert grey[0, :, 0].tolist() == [0, 255, 255, 128, 1, 1]


def test_the_rendered_views_show_the_side_that_they_name():
    rotations = list(PelvisRotation(['R90', 'L90']).rotations.values())
    (shot,) = MatchedRenderer(96, depth=True, variation=0).render(take_of(filmed()), rotations)
    # The raised arm is the right one, so in front of the chest it is nearer from the right.
    ahead = [shot.depths[0][48:64, 51:, 0], shot.depths[1][48:64, :45, 0]]
    from_right, from_left = (part[part > 0].mean() for part in ahead)
    assert from_right > 128 > from_left and from_right - from_left > 10


def test_the_figure_wears_the_signers_colours():
    take = take_of(filmed(top=(30, 130, 60), skin=(140, 95, 70)))
    colours = signer_colours(take.motion, take.footage)
    np.testing.assert_allclose(np.median(colours[RIG.region('top')], axis=0), (30, 130, 60), 0.15)
    np.testing.assert_allclose(colours[RIG.region('hands')].mean(0), (140, 95, 70), 0.15)


@pytest.mark.parametrize('skin', [(225, 180, 155), (85, 55, 40), (128, 128, 128)])
def test_the_figure_is_clothed_though_the_signer_wears_the_colour_of_skin(skin):
    take = take_of(filmed(skin=skin, top=skin, trousers=skin))
    colours = signer_colours(take.motion, take.footage)
    cloth, hand = colours[RIG.region('top', 'trousers')], colours[RIG.region('hands')][0]
    tints = [colour / colour.sum(-1, keepdims=True) for colour in (cloth, hand)]
    assert np.abs(tints[0] - tints[1]).sum(1).min() > 0.12


@pytest.mark.parametrize('top', [(110, 25, 40), (235, 235, 235), (15, 15, 18)])
def test_a_top_that_is_unlike_skin_keeps_its_colour(top):
    take = take_of(filmed(top=top))
    colours = signer_colours(take.motion, take.footage)
    np.testing.assert_allclose(np.median(colours[RIG.region('top')], axis=0), top, atol=12)


def test_a_fringe_is_not_painted_on_the_brow():
    picture, brows = filmed(), exact_landmarks(pointing()).pixels[0, 40:50]
    picture[: int(brows[:, 1].min()) - 5] = (20, 200, 20)
    take = take_of(picture)
    colours = signer_colours(take.motion, take.footage)[RIG.region('face')]
    assert (colours[:, 0] > colours[:, 1]).all()


def test_the_face_of_each_frame_shows_from_the_side():
    plain, marked = filmed(), filmed()
    x, y = exact_landmarks(pointing()).pixels[0, 2].astype(int)
    marked[y - 5 : y + 5, x - 5 : x + 5] = (0, 255, 0)
    footage, frames = Footage(ArrayFrames(np.stack([plain, marked, plain]))), np.zeros(3, int)
    motion = rig_motion(RIG, pointing()[frames], np.ones(3, bool))
    take = RecoveredClip(footage, exact_landmarks(pointing())[frames], motion)
    shots = MatchedRenderer(400, (0, 0, 0)).render(take, [view_rotation(View(45))])
    green = [(np.diff(shot.pictures[0][..., :2].astype(int)) > 120).sum() for shot in shots]
    assert green[0] == green[2] == 0 and green[1] > 15


def test_views_are_named_once_and_front_is_never_rendered():
    rotate = PelvisRotation(['front', 'r45', 'R45.0', 'R0', 'l20d10'], front_rendered=True)
    assert list(rotate.rotations) == ['R45', 'L20D10', 'FrontRendered']
    with pytest.raises(InputError, match='is not a view'):
        PelvisRotation(['../R45'])
