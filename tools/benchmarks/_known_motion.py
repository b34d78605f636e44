"""Synthetic films of the rig, whose true motion is known, and the error of recovering it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.spatial import KDTree

from mmslr.body import Rig, load_rig
from mmslr.body.camera import Camera
from mmslr.body.landmarks import FACE, FINGERTIPS, HANDS, SHOULDERS
from mmslr.body.motion import RigState
from mmslr.generated.handshapes import RIG_HANDSHAPES
from mmslr.generated.lexicon import invent_lexicon
from mmslr.generated.motion import perform, reach, time_signs
from mmslr.generated.signers import Signer
from mmslr.media import FrameSource
from mmslr.structures import Timeline
from mmslr.synthesis.renderer import Renderer

FPS = 25
_SIZE, _FIELD = 400, 1.1  # pixels and metres across
HOLD = slice(12, 22)  # the frames of a touch in which the hands are in contact
# Where a pointing index finger lands: a face landmark, and an offset from it in metres.
_ON_FACE = {
    'nose': (30, (0, 0, -0.006)),
    'chin': (8, (0, -0.014, -0.012)),
    'brow': (20, (0, -0.02, -0.004)),
}
TOUCHES = (*_ON_FACE, 'palms', 'finger_on_palm')


@dataclass(eq=False)
class Film(FrameSource):
    """An invented signer, through a lens that the fit is not told."""

    signer: Signer
    truth: RigState

    def __post_init__(self) -> None:
        self.timeline = Timeline.regular(len(self.truth), FPS)

    def decode(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        rig = load_rig()
        renderer = Renderer(rig.faces, self.truth.camera)
        colours, background = self.signer.colours(rig), self.signer.background(_SIZE)
        for index in indices:
            (vertices,) = self.truth[index : index + 1].place(rig, rig.mesh)
            yield renderer.render(vertices, colours, background)


def signing(seed: int, signs: int = 4) -> Film:
    rng = np.random.default_rng(seed)
    signer = draw_signer(rng)
    sentence = [entry.sign for entry in invent_lexicon(signs, 0, rng)]
    angles = perform(sentence, signer, time_signs(signs, signer, 15, rng), rng)
    return film_of(signer, angles, rng)


def touching(touch: str, seed: int) -> Film:
    """The hands rise, stay in contact through ``HOLD``, and fall."""
    rig, rng = load_rig(), np.random.default_rng(seed)
    signer = draw_signer(rng)
    shape = signer.shape
    neck = rig.joints.shaped(shape)[rig.joint('neck')]
    held, apart = rig.relaxed.astype(float), rig.relaxed.astype(float)
    # Each hand: its side and shape, a point of it, that point's place, and the hand's two axes.
    hands: list[tuple[str, str, int, np.ndarray, tuple[float, ...], tuple[float, ...]]]
    if touch in _ON_FACE:
        landmark, offset = _ON_FACE[touch]
        place = rig.landmarks['wholebody133'].shaped(shape)[FACE.start + landmark] + offset
        hands = [('right', 'index', 8, place, (-0.5, -1, 0.45), (-0.3, 0.4, 1))]
    elif touch == 'palms':
        place = neck + (0, 0.16, -0.3)
        hands = [
            ('left', 'flat', 9, place, (-0.7, -0.7, 0), (0, 0, 1)),
            ('right', 'flat', 9, place + (0, 0, -0.032), (-0.7, -0.7, 0), (0, 0, 1)),
        ]
    else:
        place = neck + (0.05, 0.1, -0.3)
        hands = [
            ('left', 'flat', 9, place, (-0.1, -1, -0.1), (-0.5, 0, -1)),
            ('right', 'index', 8, place + (-0.012, 0.02, -0.02), (-1, -0.4, 0.3), (0.2, 0.3, 1)),
        ]
    for side, handshape, point, place, fingers, facing in hands:
        away = np.array([0.13 if side == 'left' else -0.13, 0.12, -0.06])
        for angles, target in ((held, place), (apart, place + away)):
            _place_hand(rig, shape, angles, side, handshape, point, target, fingers, facing)
    times = [0, 3, HOLD.start, HOLD.stop - 1, HOLD.stop + 8]
    keys = PchipInterpolator(times, [apart, apart, held, held, apart])
    return film_of(signer, keys(np.arange(times[-1] + 1)), rng)


def draw_signer(rng: np.random.Generator) -> Signer:
    """The generated corpus enlarges the hands, for its small pictures. These are of life size."""
    signer = Signer.draw('signer', False, rng)
    shape = signer.shape.copy()
    shape[Rig.shape_names.index('hand_size')] = rng.uniform(-0.3, 0.3)
    return replace(signer, shape=shape)


def _place_hand(
    rig: Rig,
    shape: np.ndarray,
    angles: np.ndarray,
    side: str,
    handshape: str,
    point: int,
    target: np.ndarray,
    fingers: Sequence[float],
    facing: Sequence[float],
) -> None:
    shoulder, thumb = rig.joint(f'{side}_shoulder'), rig.joint(f'{side}_thumb1')
    angles[thumb : thumb + 15] = RIG_HANDSHAPES[handshape]
    mirror, palm = (1 if side == 'left' else -1, 1, 1), np.array(target, float)
    for _ in range(8):
        wanted = np.array([palm * mirror, fingers, facing])[:, None]
        angles[shoulder:thumb] = reach(rig, shape, *wanted)[0]
        palm += target - rig.pose(rig.landmarks[f'{side}_hand21'], angles[None], shape)[0, point]


def film_of(signer: Signer, angles: np.ndarray, rng: np.random.Generator) -> Film:
    distance = rng.uniform(1.0, 3.0)
    camera = Camera(_SIZE, _SIZE, focal=_SIZE * (distance - 0.15) / _FIELD)
    translation = np.tile([0, 0.36, distance], (len(angles), 1))
    return Film(signer, RigState(translation, angles, signer.shape, camera))


def hand_errors(film: Film, fitted: RigState) -> dict[str, np.ndarray]:
    """...×3 errors in metres of wrists and fingertips, measured from between the shoulders.

    Nothing is rescaled or turned to match.
    """
    rig = load_rig()
    true, found = (
        state.place(rig, rig.landmarks['wholebody133']) for state in (film.truth, fitted)
    )
    errors = found - true
    errors -= errors[:, SHOULDERS].mean(1, keepdims=True)
    return {'wrist': errors[:, [part.start for part in HANDS]], 'fingertip': errors[:, FINGERTIPS]}


def contact_gap(state: RigState, touch: str) -> float:
    """The median distance in metres, through the hold, from the right hand's skin to the other."""
    rig = load_rig()
    on_left = rig.mesh.rest[:, 0] > 0
    hand = rig.region('hands') & ~on_left
    other = (
        rig.region('face', 'brows', 'lips') if touch in _ON_FACE else rig.region('hands') & on_left
    )
    meshes = state[HOLD].place(rig, rig.mesh)
    return float(np.median([KDTree(mesh[other]).query(mesh[hand])[0].min() for mesh in meshes]))
