"""The rest pose of the hands, and the axes of the joints."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from mmslr.body.rig import JOINT_NAMES, PARENTS, SHAPE_NAMES, SIDES, chain
from rig_export.makehuman import ARM, Figure, unit


def hand_axes(figure: Figure, side: str) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors toward the fingers, and across the palm toward the thumb."""
    along = unit(figure.at(f'{side}_middle1') - figure.at(f'{side}_wrist'))
    across = figure.at(f'{side}_index1') - figure.at(f'{side}_pinky1')
    return along, unit(across - along * (across @ along))


def bone(figure: Figure, side: str, name: str) -> np.ndarray:
    """The direction of the bone that starts at a joint of the arm."""
    ends = {'collar': 'shoulder', 'shoulder': 'elbow', 'elbow': 'wrist', 'forearm': 'wrist',
            'wrist': 'middle1'}  # fmt: skip
    end = ends.get(name) or f'{name[:-1]}{int(name[-1]) + 1}'
    return unit(figure.at(f'{side}_{end}') - figure.at(f'{side}_{name}'))


def flatten_hands(figure: Figure) -> None:
    """Make zero angles mean a straight wrist and straight fingers, side by side."""
    for side in SIDES:
        for name in list(ARM)[4:]:
            if name == 'thumb1':
                continue
            along, across = hand_axes(figure, side)
            fan = {'index': 0.05, 'ring': -0.05, 'pinky': -0.1}.get(name[:-1], 0)
            straight = along + fan * across
            if name in ('wrist', 'thumb2', 'thumb3'):
                straight = bone(figure, side, 'forearm' if name == 'wrist' else 'thumb1')
            turn = Rotation.align_vectors(straight, bone(figure, side, name))[0]
            rotations = np.tile(np.eye(3), (1, len(JOINT_NAMES), 1, 1))
            rotations[0, JOINT_NAMES.index(f'{side}_{name}')] = turn.as_matrix()
            points, bodies = figure.points, []
            for shape in np.eye(len(SHAPE_NAMES) + 1)[:, 1:]:
                pivots = points[figure.joints].shaped(shape)
                bodies.append(points.skin(chain(rotations, pivots, PARENTS), shape)[0])
            figure.points = replace(points, rest=bodies[0], directions=bodies[1:] - bodies[0])


def joint_axes(figure: Figure) -> np.ndarray:
    """The axes of bend, spread and twist, worked out on the left and mirrored."""
    along, thumbward = hand_axes(figure, 'left')
    palmward = np.cross(thumbward, along)
    palmward *= np.sign(palmward[1])  # the palms face down and inward
    axes = np.tile(np.eye(3), (len(JOINT_NAMES), 1, 1))
    for name in ARM:
        twist, bends_to, spreads_to = bone(figure, 'left', name), palmward, thumbward
        if name in ('collar', 'shoulder', 'forearm'):
            bends_to, spreads_to = np.array([0, 0, -1]), np.array([0, -1, 0])
        elif name == 'elbow':
            bends_to = -bone(figure, 'left', 'shoulder')
        elif name.startswith('thumb'):
            bends_to, spreads_to = 0.35 * palmward - thumbward, palmward
        bend = unit(np.cross(twist, bends_to))
        spread = np.cross(twist, bend)
        spread *= np.sign(np.cross(spread, twist) @ spreads_to)
        axes[JOINT_NAMES.index(f'left_{name}')] = bend, spread, twist
        axes[JOINT_NAMES.index(f'right_{name}')] = np.array([bend, spread, twist]) * [1, -1, -1]
    return axes
