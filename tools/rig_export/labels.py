"""Which vertices are landmarks, and which region each belongs to."""

import numpy as np
from matplotlib.path import Path as Outline
from scipy.spatial import KDTree

from mmslr.body.rig import FINGERS, REGIONS, SIDES
from mmslr.structures import View
from rig_export.arms import bone
from rig_export.makehuman import Figure

# The face's landmarks in millimetres from between the eyes, read off a frontal picture. Only the
# figure's right half is listed. Points on the outline also have a depth.
JAW = [(-69, 0, 52), (-67, 19, 54), (-64, 38, 52), (-60, 57, 50), (-53, 75, 42), (-42, 89, 26),
       (-30, 99, 10), (-16, 105, -7), (0, 107, -14)]  # fmt: skip
BROW = [(-54, -13), (-46, -19), (-35, -22), (-23, -21), (-11, -18)]
NOSE_BRIDGE = [(0, -4), (0, 10), (0, 23), (0, 34)]
NOSTRILS = [(-14, 43), (-7, 45), (0, 47)]
EYE = [(-43, 1), (-36, -4), (-26, -4), (-17, 3), (-26, 6), (-36, 6)]
UPPER_LIP = [(-24, 68), (-15, 62), (-6, 58), (0, 59)]
LOWER_LIP = [(0, 80), (-7, 80), (-16, 76)]
INNER_LIPS = [(-20, 67), (-7, 65), (0, 65), (0, 68), (-7, 68)]
EAR = (-73, 18, 64)


def mirrored(points: list) -> list:
    return [(-x, *rest) for x, *rest in points]


def find_landmarks(figure: Figure) -> dict[str, list[int]]:
    place, marker = figure.on_face(), figure.markers
    skin = np.setdiff1d(np.flatnonzero(figure.on_mesh), figure.eyeballs)
    front = np.intersect1d(skin, np.flatnonzero(figure.seen_from(View()) & (place[:, 2] < 25)))

    def nearest(points: list) -> list[int]:
        size = len(points[0])
        pool = skin if size == 3 else front
        return pool[KDTree(place[pool, :size]).query(points)[1]].tolist()

    def both(*names: str) -> list[int]:
        return [marker[f'{side}_{name}'] for name in names for side in SIDES]

    def across(half: list) -> list:
        return half + mirrored([point for point in half if point[0]])[::-1]

    face = nearest(across(JAW)) + nearest(
        [
            *across(BROW), *NOSE_BRIDGE, *across(NOSTRILS),
            *EYE, *mirrored(EYE[3::-1] + EYE[:3:-1]),
            *across(UPPER_LIP), *across(LOWER_LIP[::-1])[::-1],
            *across(INNER_LIPS[:3]), *across(INNER_LIPS[:2:-1])[::-1],
        ]
    )  # fmt: skip
    ears = nearest([*mirrored([EAR]), EAR])
    eyes = [min(ball, key=lambda vertex: place[vertex, 2]) for ball in np.split(figure.eyeballs, 2)]
    soles = [(figure.at(f'{side}_ankle') + [0, 0.06, 0.06]) for side in SIDES]
    heels = skin[KDTree(figure.points.rest[skin]).query(soles)[1]].tolist()
    hands = [
        [marker[f'{side}_wrist']] + [marker[f'{side}_{f}{n}'] for f in FINGERS for n in range(1, 5)]
        for side in SIDES
    ]
    arms, legs = both('shoulder', 'elbow', 'wrist'), both('hip', 'knee', 'ankle')
    toes = both('big_toe', 'small_toe')
    return {
        'left_hand21': hands[0],
        'right_hand21': hands[1],
        'wholebody133': [
            face[30], *eyes, *ears, *arms, *legs, *toes[::2], heels[0], *toes[1::2], heels[1],
            *face, *hands[0], *hands[1],
        ],
    }  # fmt: skip


def label_regions(figure: Figure) -> np.ndarray:
    x, y, z = figure.on_face().T
    x, height = abs(x), -figure.points.rest[:, 1]
    head = figure.moved_by('head') > 0.5
    hairline = np.interp(z, [5, 30, 48, 62, 90, 105, 140], [-62, -45, -5, -9, -6, 45, 70])
    neckline = np.interp(z, [30, 150], [172, 128]) - 0.004 * x**2
    brow_x, brow_y = np.transpose(BROW)
    brow = abs(y - np.interp(-x, brow_x, brow_y)) < 3.5
    lips = Outline(UPPER_LIP + LOWER_LIP).contains_points(np.c_[-np.maximum(x, 0.1), y])
    on_left = np.c_[abs(figure.points.rest[:, 0]), figure.points.rest[:, 1:]]
    past_wrist = (on_left - figure.at('left_wrist')) @ bone(figure, 'left', 'forearm')
    layers = {
        'trousers': height < 0,
        'forearms': figure.moved_by('left_elbow', 'right_elbow') > 0.3,
        'hands': (past_wrist > -0.02) & (figure.moved_by('left_elbow', 'right_elbow') > 0.5),
        'neck': (y < neckline) & (x < 75),
        'face': head,
        'brows': head & brow & (x > 9) & (x < 55) & (z < 15),
        'lips': head & lips & (z < 0),
        'hair': (y < hairline) & (head | (z > 100)),
        'eyes': figure.eyeballs,
    }
    regions = np.full(len(x), REGIONS.index('top'), np.uint8)
    for name, vertices in layers.items():
        regions[vertices] = REGIONS.index(name)
    return regions
