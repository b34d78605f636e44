"""The steps that load keypoints, and take out where the signer and the camera stand.

``places`` are T×K×D coordinates, which the functions change in place. ``visible`` is T×K.
"""

from typing import Any

import numpy as np

from mmslr.media import Keypoints
from mmslr.pose.keypoints import upright_turn
from mmslr.recognition.rest import hands_are_up
from mmslr.recognition.steps import Step
from mmslr.recognition.streams import has_true_depth
from mmslr.safety import InputError
from mmslr.safety.errors import NobodyFound
from mmslr.structures import Layout
from mmslr.structures.layouts import (
    ELBOWS,
    FACE,
    HIPS,
    LEFT_HAND,
    MIDDLE_KNUCKLE,
    RIGHT_HAND,
    SHOULDERS,
    WRIST,
    WRISTS,
    Skeleton,
    find_skeleton,
    hands_to_swap,
    known_joints,
)

# Without a body to measure by, a hand's travel counts in this many palm lengths.
_PALMS_PER_UNIT = 6

_PICTURES_DOWN = np.array([0.0, 1.0, 0.0])
_NOSE = 0
# Wide enough for every signer of a corpus: in shares of the picture, and as a factor on the size.
_USUAL_SHIFT, _USUAL_SCALE = 0.25, 2.5
# From the side the shoulders overlap, and this much of an upper arm stands in for their width.
_ARM_SHARE = 0.75


class LoadKeypoints(Step):
    """Reads the chosen frames of keypoints, and adapts them to the layout of the model.

    A point is missing if it is all zeros, is not finite, or has a confidence of 0 or less, and is
    all zeros from here on. A clip in which every point is missing is refused. The signer of a video
    that lies on its side or its head is turned upright.

    Needs ``media`` and ``frame_inds``. Takes ``model_layout``, and ``clip`` for its span.

    Adds T×K×C ``keypoint``, T×K ``visible``, ``layout``, and ``hands_up``, which is false for each
    frame at rest. Removes ``media``.
    """

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        media, clip = results.pop('media'), results.get('clip')
        named = results.get('model_layout')
        layout = Layout.parse(named) if named else media.model_layout
        points, visible = media.read(results['frame_inds'], layout)
        # A few sampled frames can miss a signer whom the rest of the span shows.
        if clip and not visible.any():
            span = media.timeline.select(clip.start, clip.end)
            if not media.shows_anyone(span, layout).any():
                raise NobodyFound(
                    f'nobody was found in this clip: every point of {layout} is missing. Find '
                    'its keypoints again, or leave it out. `mmslr check` lists all such rows.'
                )
        if self._may_turn(media) and find_skeleton(layout).joints_of('body'):
            points[..., :2] = points[..., :2] @ upright_turn(points[..., :2], visible)
        results.update(keypoint=points, layout=layout, visible=visible)
        results['hands_up'] = hands_are_up(points, visible, layout)
        return results

    def _may_turn(self, media: Keypoints) -> bool:
        """A file's axes may be any, and a model learns those of its corpus."""
        return media.pixels is not None


class LoadOwnKeypoints(LoadKeypoints):
    """``LoadKeypoints`` for a model that reads any layout: a file keeps its body and its depth.

    Needs ``media`` and ``frame_inds``. Adds ``keypoint``, ``visible``, ``layout``, and
    ``has_body_depth``, which is false where the body's z is Holistic's guess.
    """

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        file = results['clip'].pose if 'clip' in results else None
        results['has_body_depth'] = has_true_depth(results['media'].layout, file)
        return super().transform({**results, 'model_layout': None})

    def _may_turn(self, media: Keypoints) -> bool:
        return True


class NormalizeKeypoints(Step):
    """Takes out where the signer stands and how large they appear.

    A body is centred on its shoulders and divided by 3 shoulder widths. A hand is centred on its
    wrist in each frame and divided by twice the length from there to the middle knuckle. Hands
    with no body are put in the order left, right, and their wrists keep their paths. Any other
    points are centred on their mean in each frame, and divided by their greatest distance from it.

    Needs ``layout``. Changes ``keypoint`` and ``visible``.
    """

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        points, visible, layout = results['keypoint'], results['visible'], results['layout']
        places, skeleton = points[..., : layout.dimensions], find_skeleton(layout)
        if skeleton.mirror is None:
            _normalize_points(places, visible)
            points[~visible] = 0
            return results
        if not skeleton.joints_of('body'):
            wrists = [hand[WRIST] for hand in skeleton.joints_of('hand')]
            swap = hands_to_swap(places, visible, wrists)
            for array in (points, visible):
                array[swap] = array[swap][:, skeleton.mirror]
        _normalize_parts(places, visible, skeleton)
        points[~visible] = 0
        return results


def _normalize_parts(places: np.ndarray, visible: np.ndarray, skeleton: Skeleton) -> None:
    """Lengths are means over the clip in x and y, so that one frame's foreshortening is kept."""
    hands = skeleton.joints_of('hand')
    original = places.copy()
    if skeleton.joints_of('body'):
        _normalize_body(places, visible)
    else:
        _normalize_wrists(places, visible, hands)
    for hand in hands:
        wrist = hand[WRIST]
        palm = _mean_length(original, visible, [wrist], [hand[MIDDLE_KNUCKLE]])
        # The wrist stays in the outer frame only where no body part says where the hand is.
        local = hand if skeleton.joints_of('body') else hand[1:]
        visible[:, hand] &= visible[:, [wrist]] & (palm > 0)
        places[:, local] = (original[:, local] - original[:, [wrist]]) / (2 * palm or 1)


def _normalize_points(places: np.ndarray, visible: np.ndarray) -> None:
    """For the centre, a lost point stays where it was last seen, so that no other point jumps."""
    if not visible.any():
        return
    held = places
    if not visible.all():
        frames = np.arange(len(places))[:, None]
        last_seen = np.maximum.accumulate(np.where(visible, frames, visible.argmax(axis=0)))
        held = np.take_along_axis(places, last_seen[..., None], axis=0)[:, visible.any(axis=0)]
    places -= held.mean(axis=1, keepdims=True)
    places /= np.linalg.norm(places, axis=2)[visible].max() + 1e-6


def _normalize_body(places: np.ndarray, visible: np.ndarray) -> None:
    # From the side the shoulders overlap, and half an upper arm stands in for their width.
    width = max(
        _mean_length(places, visible, SHOULDERS[:1], SHOULDERS[1:]),
        _mean_length(places, visible, SHOULDERS, ELBOWS) / 2,
    )
    if width:
        places -= places[:, SHOULDERS][visible[:, SHOULDERS]].mean(axis=0)
        places /= 3 * width
    elif visible.any():
        places -= places[visible].mean(axis=0)
        places /= 2 * np.abs(places[visible][:, :2]).max() or 1


def _normalize_wrists(places: np.ndarray, visible: np.ndarray, hands: list[list[int]]) -> None:
    wrists, knuckles = ([hand[joint] for hand in hands] for joint in (WRIST, MIDDLE_KNUCKLE))
    if palm := _mean_length(places, visible, wrists, knuckles):
        places -= places[:, wrists][visible[:, wrists]].mean(axis=0)
        places /= _PALMS_PER_UNIT * palm


def _mean_length(
    places: np.ndarray, visible: np.ndarray, starts: list[int], ends: list[int]
) -> float:
    """Zero if no frame shows both ends of any of these bones."""
    bones = (places[:, starts, :2] - places[:, ends, :2])[visible[:, starts] & visible[:, ends]]
    return float(np.linalg.norm(bones, axis=1).mean()) if len(bones) else 0.0


class ToSignerFrame(Step):
    """Turns the body to face the camera, upright, whatever the camera's yaw, pitch and roll.

    The whole clip turns as one, by its median trunk, so leans, head turns and role shifts stay.
    With no hips the pitch is unknown, and stays too. A layout with no z or no shoulders is left
    as it is.

    Needs ``layout`` and ``visible``. Changes ``keypoint``.
    """

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if _has_trunk(results['layout']):
            to_signer_frame(results['keypoint'][..., :3], results['visible'], results['layout'])
        return results


def _has_trunk(layout: Layout) -> bool:
    """Whether the layout has shoulders, and a z for them."""
    return layout.dimensions == 3 and set(SHOULDERS) <= set(known_joints(layout) or ())


def to_signer_frame(places: np.ndarray, visible: np.ndarray, layout: Layout) -> None:
    """Turn T×K×3 ``places`` in place. x then points to the signer's left, and y to their feet."""
    joints = known_joints(layout) or ()
    shoulders, hips = ([joints.index(joint) for joint in pair] for pair in (SHOULDERS, HIPS))
    seen = visible[:, shoulders].all(axis=1)
    if not seen.any():
        return
    left, right = places[seen][:, shoulders].swapaxes(0, 1)
    across = np.median(left - right, axis=0)
    down = _PICTURES_DOWN
    if (whole := seen & visible[:, hips].all(axis=1)).any():
        down = np.median((places[whole][:, hips] - places[whole][:, shoulders]).mean(1), axis=0)
    behind = np.cross(across, down)
    if not behind.any():
        return
    axes = np.array([across, np.cross(behind, across), behind])
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    places[visible] = places[visible] @ axes.T


class ToPictureFrame(Step):
    """Scales pixels of the corpus's picture to −1…1, with y upwards, as MSKA reads them.

    A signer who stands about where the corpus's do, at about their size, stays there. Any other
    is first moved and scaled to that place. A missing point, which MSKA's estimator never
    leaves, goes to the wrist if it is of a hand and to the nose if it is of the face.

    Needs ``visible``, ``layout`` and ``clip``. Changes ``keypoint``.

    Args:
        size: The width and the height of the corpus's pictures. The defaults are PHOENIX's.
        pixel_aspect: The width of their pixels over the height.
        shoulders: The x and the y of their middle, and their width, as shares of the picture.
    """

    def __init__(
        self,
        size: tuple[int, int] = (210, 260),
        pixel_aspect: float = 260 / 300,
        shoulders: tuple[float, float, float] = (0.5, 0.44, 0.41),
    ) -> None:
        self.size = np.array(size, np.float32)
        self.pixel_aspect = pixel_aspect
        self.centre, self.width = self.size * shoulders[:2], size[0] * shoulders[2]

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if results['layout'].family != 'wholebody':
            raise InputError(
                f'ToPictureFrame needs a whole body, and these keypoints are {results["layout"]}. '
                'Use NormalizeKeypoints, as small/mska does.'
            )
        places, visible = results['keypoint'][..., :2], results['visible']
        self._move_into_picture(places, visible, results['clip'].pixel_aspect or 1)
        places[..., 1] = self.size[1] - places[..., 1]
        places[:] = (places / self.size - 0.5) / 0.5
        places[~visible] = 0
        (left_wrist, _), (right_wrist, _) = WRISTS
        for part, anchor in ((LEFT_HAND, left_wrist), (RIGHT_HAND, right_wrist), (FACE, _NOSE)):
            places[:, part] = np.where(visible[:, part, None], places[:, part], places[:, [anchor]])
        return results

    def _move_into_picture(self, places: np.ndarray, visible: np.ndarray, aspect: float) -> None:
        width = max(
            _mean_length(places, visible, SHOULDERS[:1], SHOULDERS[1:]),
            _mean_length(places, visible, SHOULDERS, ELBOWS) * _ARM_SHARE,
        )
        if not width:
            return
        centre = places[:, SHOULDERS][visible[:, SHOULDERS]].mean(axis=0)
        scale = self.width / width
        is_in_place = (np.abs(centre - self.centre) <= _USUAL_SHIFT * self.size).all()
        if not (is_in_place and 1 / _USUAL_SCALE <= scale <= _USUAL_SCALE):
            places[:] = (places - centre) * scale * (1, self.pixel_aspect / aspect) + self.centre
