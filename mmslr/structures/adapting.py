"""Converting keypoints from one layout to another. T is frames, K points and C channels."""

from functools import cache, reduce

import numpy as np

from mmslr.safety import InputError
from mmslr.safety.notices import tell_once
from mmslr.structures.layouts import (
    LEFT_HAND,
    RIGHT_HAND,
    SHOULDERS,
    WRISTS,
    Joints,
    Layout,
    hands_to_swap,
    known_joints,
)

_PARTS = {'body': SHOULDERS, 'hands': LEFT_HAND[1:] + RIGHT_HAND[1:]}


def adapt_keypoints(
    points: np.ndarray, source: Layout, target: Layout, joints: Joints | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """New T×K×C float32 points in the ``target`` layout, and T×K flags for those that were found.

    A point that is missing, or that the source does not have, is all zeros. A source with no
    confidence gets one of 1.

    Args:
        points: T×K×C, in the ``source`` layout.
        joints: What the source's points are, where its layout does not say.
    """
    points = np.array(points, np.float32)
    visible = _find_visible(points, source)
    points[~visible] = 0
    if (source.family, source.joints) != (target.family, target.joints):
        points, visible = _adapt_joints(points, visible, source, target, joints)
    if source.channels != target.channels:
        points = _adapt_channels(points, visible, source, target)
    return points, visible


def join_hands_to_arms(points: np.ndarray, visible: np.ndarray) -> None:
    """Give the z of T×133×C points one origin: Holistic measures each hand's from its wrist."""
    for arm, wrist in WRISTS:
        hand = slice(wrist, wrist + len(LEFT_HAND))
        shift = points[:, arm, 2] - points[:, wrist, 2]
        points[:, hand, 2] += shift[:, None] * visible[:, hand]


def follow_hands(
    points: np.ndarray, visible: np.ndarray, guide: np.ndarray, guide_visible: np.ndarray
) -> None:
    """Swap the T×42×C hands of each frame that lists them in another order than its guide."""
    wrists = [0, len(LEFT_HAND)]
    gaps = np.linalg.norm(points[:, wrists, None, :2] - guide[:, None, wrists, :2], axis=3)
    gaps[~(visible[:, wrists, None] & guide_visible[:, None, wrists])] = np.inf
    swap = gaps[:, [0, 1], [1, 0]].min(axis=1) < gaps[:, [0, 1], [0, 1]].min(axis=1)
    _swap_hands(points, visible, swap)


def _find_visible(points: np.ndarray, layout: Layout) -> np.ndarray:
    """T×K. A point is missing if it is not finite, has no confidence, or lies at zero."""
    # Channel by channel is several times faster than reducing so short an axis.
    channels = np.moveaxis(points, 2, 0)
    visible = reduce(np.logical_and, map(np.isfinite, channels))
    if layout.has_confidence:
        visible &= points[..., -1] > 0
    placed = reduce(np.logical_or, channels[: layout.dimensions])
    if known_joints(layout) is None:
        # Unnamed points may be centred on one of them, which is then at zero but not missing.
        always_zero = ~placed.any(axis=0)
        is_centred = always_zero.sum() == 1 and (channels[:2] < 0).any()
        placed |= layout.has_confidence or always_zero & is_centred
    return visible & placed


def _adapt_joints(
    points: np.ndarray, visible: np.ndarray, source: Layout, target: Layout, joints: Joints | None
) -> tuple[np.ndarray, np.ndarray]:
    have, wanted = joints or known_joints(source), known_joints(target)
    if have is None or wanted is None or not set(have) & set(wanted) - {None}:
        raise InputError(
            f'the keypoints are {source}, but the model reads {target}, and the two share no '
            'joint that mmslr knows. Name their layout, or train a model on such keypoints.'
        )
    for name, part in _PARTS.items():
        if set(part) <= set(wanted) and set(part).isdisjoint(have):
            _warn_missing(name, source, target)
    if source.family == 'hands':
        _put_left_hand_first(points, visible)
    if source.family == 'holistic':
        _refuse_kaggle_order(visible, source)

    columns, present = _columns(have, wanted)
    points, visible = points[:, columns] * present[:, None], visible[:, columns] & present
    is_mediapipe = source.family in ('holistic', 'kaggle')
    if is_mediapipe and source.dimensions == 3 and target.family == 'wholebody':
        join_hands_to_arms(points, visible)
    return points, visible


@cache
def _columns(have: Joints, wanted: Joints) -> tuple[np.ndarray, np.ndarray]:
    """Where each wanted joint is in the source, and whether it is there at all."""
    column_of = {joint: column for column, joint in enumerate(have) if joint is not None}
    for arm, hand in WRISTS:
        if hand in column_of:
            column_of.setdefault(arm, column_of[hand])
        elif arm in column_of and hand + 1 in column_of:
            column_of[hand] = column_of[arm]
    columns = np.array([-1 if joint is None else column_of.get(joint, -1) for joint in wanted])
    return columns, columns >= 0


def _adapt_channels(
    points: np.ndarray, visible: np.ndarray, source: Layout, target: Layout
) -> np.ndarray:
    if target.dimensions > source.dimensions:
        _warn_missing('z', source, target)
    channels = {'z': np.zeros(visible.shape), 'c': visible}
    channels |= {name: points[..., index] for index, name in enumerate(source.channels)}
    return np.stack([channels[name] for name in target.channels], axis=2, dtype=np.float32)


def _put_left_hand_first(points: np.ndarray, visible: np.ndarray) -> None:
    _swap_hands(points, visible, hands_to_swap(points, visible, [0, len(LEFT_HAND)]))


def _swap_hands(points: np.ndarray, visible: np.ndarray, swap: np.ndarray) -> None:
    for array in (points, visible):
        array[swap] = np.roll(array[swap], len(LEFT_HAND), axis=1)


def _refuse_kaggle_order(visible: np.ndarray, source: Layout) -> None:
    """Holistic finds a face whole or not at all, so a hand-sized hole in it is a lost hand."""
    if source.joints == 543 and np.any(visible[:, 467] & ~visible[:, 468:489].any(axis=1)):
        raise InputError(
            f'the keypoints are called {source}, but are in the order face, left hand, body, '
            f'right hand. Name the layout kaggle543:{source.channels}.'
        )


def _warn_missing(what: str, source: Layout, target: Layout) -> None:
    tell_once(
        f'{source} keypoints have no {what}, which a model of {target} was trained with. It is '
        'left at zero, so expect more errors.'
    )
