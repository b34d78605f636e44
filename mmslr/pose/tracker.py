"""Following one signer's body, hands and face from frame to frame."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmslr.body import MEDIAPIPE_FACE68
from mmslr.body.landmarks import BODY, ELBOWS, FACE, HANDS, SHOULDERS, WRISTS, Landmarks
from mmslr.media.footage import Footage
from mmslr.pose.main_signer import Lookout, NotAlone, SignerFinder, frames_of_one_person
from mmslr.pose.networks import UPRIGHT, Networks, Region
from mmslr.safety.workers import report_position

# These corrections were chosen against known depths: films of the rig, and a triangulated person.
_SHOULDER_GAIN, _HAND_GAIN = 1.2, 1.25
# An elbow is too far forward by this share of the upper arm, and a wrist by that of the forearm.
_ELBOW_FORWARD, _WRIST_FORWARD = 0.14, 0.05

# MediaPipe's 33 body points in COCO-WholeBody's order. Its one toe a foot is used twice.
_BODY_POINTS = [0, 2, 5, 7, 8, *range(11, 17), *range(23, 29), 31, 31, 29, 32, 32, 30]
_PALM = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]
_BODY_RATE = 12  # times a second at least. Hands are read in every frame.
_STILL_FACE_RATE = 3
_FORGOTTEN_AFTER = 3.0  # seconds with no picture, after which the signer may be anywhere
# In shoulder widths below the shoulders. A hand that is lost further down is not worth a search.
_REST_LINE = 0.9
# One that hangs lower than this is seldom in view, and a skim looks for it only now and then.
_HANGING, _FRAMES_BETWEEN_LOW_SEARCHES = 1.3, 4
# A share of a hand's region. In a smaller move, the body network's hand angle is mostly noise.
_LEAST_TO_TURN = 0.15


def track_signer(
    networks: Networks, footage: Footage, face: bool = True, skim: bool = False
) -> Landmarks:
    """With ``skim``, the footage has about 12 frames a second, and no face is found."""
    kind = _SkimmingTracker if skim else _Tracker
    try:
        # Most clips show one person. They need no survey, which would decode them twice.
        tracker = kind(networks, SignerFinder(networks))
        return _track(tracker, footage, frames_of_one_person(networks, footage), face)
    except NotAlone:
        tracker = kind(networks, SignerFinder.survey(networks, footage))
        return _track(tracker, footage, footage.frames(), face)


@dataclass(frozen=True, eq=False)
class _Hand:
    points: np.ndarray
    confidence: float
    side: int  # 0 is the signer's left

    @property
    def region(self) -> Region:
        flat = self.points[:, :2]
        up = np.average(flat[[5, 9, 13]], axis=0, weights=[1, 2, 1]) - flat[0]
        return Region.enclosing(flat[_PALM], up, 2).raised(0.05)


def _track(
    tracker: '_Tracker', footage: Footage, pictures: Iterable[np.ndarray], face: bool
) -> Landmarks:
    landmarks = Landmarks.empty(len(footage))
    stride = max(int(footage.fps // _BODY_RATE), 1)
    face_stride = 1 if face else max(int(footage.fps // _STILL_FACE_RATE), 1)
    body_read, face_read = np.zeros((2, len(footage)), bool)
    face_read[::face_stride] = face_read[-1] = True

    for frame, picture in enumerate(pictures):
        due = frame % stride == 0 or frame == len(footage) - 1
        body_read[frame] = tracker.advance(picture, due, face_read[frame])
        tracker.record(landmarks, frame, footage.size, face_read[frame])
        report_position(footage.timeline.times[footage.indices[frame]])
    _interpolate(landmarks, BODY, body_read)
    _interpolate(landmarks, FACE, face_read)
    return _finished(landmarks)


class LiveTracker:
    """The landmarks of each picture as it comes. A part stays where it was last read."""

    def __init__(self, networks: Networks, face: bool) -> None:
        self._networks, self._face = networks, face
        self._last_time = -np.inf
        self._last_shape: tuple[int, ...] = ()

    def __call__(self, picture: np.ndarray, time: float) -> Landmarks:
        if picture.shape != self._last_shape or time - self._last_time > _FORGOTTEN_AFTER:
            self._tracker = _Tracker(self._networks, SignerFinder(self._networks))
            self._lookout = Lookout(self._networks)
            self._last_time, self._last_shape = -np.inf, picture.shape

        def is_due(rate: float) -> bool:
            return np.rint(time * rate) > np.rint(self._last_time * rate)

        read_face = self._face or is_due(_STILL_FACE_RATE)
        self._tracker.advance(picture, is_due(_BODY_RATE), read_face)
        if finder := self._lookout.look(
            picture, time, self._tracker.body, self._tracker.visibility
        ):
            self._tracker = _Tracker(self._networks, finder)
            self._tracker.advance(picture, read_body=True, read_face=True)
        self._last_time = time
        landmarks = Landmarks.empty(1)
        self._tracker.record(landmarks, 0, picture.shape[1::-1], with_face=True)
        return _finished(landmarks)


def _finished(landmarks: Landmarks) -> Landmarks:
    """Take each wrist from the hand network, which is more exact, and correct the depths."""
    for wrist, part in zip(WRISTS, HANDS, strict=True):
        found = landmarks.found(part)
        landmarks.pixels[found, wrist] = landmarks.pixels[found, part.start]
        landmarks.confidence[found, wrist] = landmarks.confidence[found, part.start]
    return without_depth_bias(landmarks)


class _Tracker:
    def __init__(self, networks: Networks, finder: SignerFinder) -> None:
        self._networks, self._finder = networks, finder
        self._region: Region | None = None
        self.body: np.ndarray | None = None
        self.visibility = np.zeros(33)
        self.face: np.ndarray | None = None
        self.hands: list[_Hand | None] = [None, None]

    def advance(self, picture: np.ndarray, read_body: bool, read_face: bool) -> bool:
        """Take the next frame, and say whether the body was read in it."""
        before = self.hands
        self.hands = [
            hand and self._read_hand(picture, hand.region, side) for side, hand in enumerate(before)
        ]
        lost = [bool(old and not new) for old, new in zip(before, self.hands, strict=True)]
        read_body = read_body or any(lost)
        if read_body:
            self._read_body(picture)
        self._find_missing_hands(picture, read_body)
        if self.body is None:
            self.face = None
        elif read_face:
            self._read_face(picture)
        return read_body

    def record(
        self, landmarks: Landmarks, frame: int, size: Sequence[int], with_face: bool
    ) -> None:
        """Write what it last read, in a picture of this width and height, into one frame."""

        def write(part: slice, points: np.ndarray, confidence: np.ndarray | float) -> None:
            # A network also guesses at points beyond the edge of the picture.
            inside = ((points[:, :2] >= 0) & (points[:, :2] <= size)).all(1)
            landmarks.pixels[frame, part] = points[:, :2]
            landmarks.depth[frame, part] = points[:, 2]
            landmarks.confidence[frame, part] = confidence * np.where(inside, 1, 0.25)

        if self.body is not None:
            write(BODY, self.body[_BODY_POINTS], self.visibility[_BODY_POINTS])
        if with_face and self.face is not None:
            write(FACE, self.face[list(MEDIAPIPE_FACE68)], 1.0)
        for part, hand in zip(HANDS, self.hands, strict=True):
            if hand:
                write(part, hand.points, hand.confidence)

    def _find_missing_hands(self, picture: np.ndarray, read_body: bool) -> None:
        if self.body is None:
            if self._finder.others:
                # With no arm to tell by, a hand could be a bystander's.
                self.hands = [None, None]
            elif read_body:
                self._find_hands_alone(picture)
        elif read_body:
            for side in range(2):
                hand = self.hands[side]
                if hand is None or self._from_wrist(hand, side) > 0.6:
                    self.hands[side] = self._find_hand(picture, side)
        self._drop_duplicate_hand()

    def _read_body(self, picture: np.ndarray) -> None:
        found = self._networks.body(picture, self._region) if self._region else None
        if not found:
            found = self._finder.find_body(picture)
            if found and self._is_only_a_hand(picture, found[0]):
                found = None
        self.body, self.visibility, self._region = found or (None, np.zeros(33), None)

    def _is_only_a_hand(self, picture: np.ndarray, body: np.ndarray) -> bool:
        """In a close-up of hands, the detector can take a fist for a head."""
        if self._networks.face_of(picture, body) is not None:
            return False
        return any(
            np.linalg.norm(region.centre - body[0, :2]) < 0.6 * region.side
            and self._read_hand(picture, region, None)
            for region in self._networks.palms(picture, Region.around(picture))
        )

    def _read_hand(self, picture: np.ndarray, region: Region, side: int | None) -> _Hand | None:
        """With no ``side``, the network's handedness decides it."""
        points, presence, right = self._networks.hand(picture, region)
        if presence < 0.5:
            return None
        if side is None:
            side = round(right)
        own_side = right if side else 1 - right
        if own_side < 0.5:
            # A left palm and a right back have one outline, and opposite depths.
            points[:, 2] *= -1
        return _Hand(points, presence * (0.6 + 0.4 * own_side), side)

    def _find_hand(self, picture: np.ndarray, side: int) -> _Hand | None:
        """The hand at the end of an arm."""
        for region in self._likely_regions(picture, side):
            hand = self._read_hand(picture, region, side)
            # The first crop is rough, and the hand's own gives better points.
            hand = hand and self._read_hand(picture, hand.region, side)
            if hand and self._from_wrist(hand, side) <= 0.6:
                return hand
        return None

    def _likely_regions(self, picture: np.ndarray, side: int) -> Iterator[Region]:
        assert self.body is not None
        elbow, wrist, little, index = self.body[np.array([13, 15, 17, 19]) + side, :2]
        knuckles, width = (2 * index + little) / 3, self._shoulder_width
        guess = Region.toward(knuckles, 2 * knuckles - wrist, 2.7)
        if self.visibility[[15 + side, 19 + side]].max() < 0.2:
            return
        wide = Region(guess.centre, max(guess.side, 1.2 * width), guess.up)
        yield self._networks.hand_region(picture, wide.raised(0.1))

        # MediaPipe's own crop often misses a hand near the face, which plain squares then find.
        rest_line = self.body[[11, 12], 1].mean() + _REST_LINE * width
        if wrist[1] < min(rest_line, len(picture)):
            forearm = Region.toward(elbow, wrist, 1).up
            for up, size in ((guess.up, 0.6), (UPRIGHT, 0.8), (forearm, 0.9)):
                yield Region(wrist + 0.2 * width * up, size * width, up)

    def _find_hands_alone(self, picture: np.ndarray) -> None:
        """Look through a picture that shows no body, for the hands that are not followed yet."""
        if all(self.hands):
            return
        for region in self._networks.palms(picture, Region.around(picture)):
            known = [hand.region for hand in self.hands if hand]
            gaps = [np.linalg.norm(region.centre - other.centre) / other.side for other in known]
            if len(known) == 2 or min(gaps, default=1) < 0.25:
                continue
            if hand := self._read_hand(picture, region, None):
                side = 1 - hand.side if self.hands[hand.side] else hand.side
                self.hands[side] = self._read_hand(picture, hand.region, side)

    @property
    def _shoulder_width(self) -> float:
        assert self.body is not None
        return float(np.linalg.norm(self.body[11, :2] - self.body[12, :2]))

    def _from_wrist(self, hand: _Hand, side: int) -> float:
        """How far a hand is from the end of its arm, in its own size or the body's."""
        assert self.body is not None
        gap = float(np.linalg.norm(hand.points[0, :2] - self.body[15 + side, :2]))
        return gap / max(0.6 * hand.region.side, 0.6 * self._shoulder_width)

    def _drop_duplicate_hand(self) -> None:
        """Where the hands meet, both trackers can settle on one of them."""
        left, right = self.hands
        if left and right:
            gap = np.linalg.norm(left.points[:, :2] - right.points[:, :2], axis=1).mean()
            # With no arms to hold them apart, a part of one hand can pass for a second.
            least = 0.2 if self.body is None else 0.1
            if gap < least * max(left.region.side, right.region.side):
                doubt = [-left.confidence, -right.confidence]
                if self.body is not None:
                    doubt[0] += self._from_wrist(left, 0)
                    doubt[1] += self._from_wrist(right, 1)
                self.hands[int(np.argmax(doubt))] = None

    def _read_face(self, picture: np.ndarray) -> None:
        assert self.body is not None
        if self.face is not None:
            self.face = self._networks.face_near(picture, self.face, eyes=(33, 263), scale=1.5)
        if self.face is None:
            rough = self._networks.face_of(picture, self.body)
            if rough is not None:
                self.face = self._networks.face_near(picture, rough, eyes=(33, 263), scale=1.5)


class _SkimmingTracker(_Tracker):
    """For few frames a second, between which a hand often leaves its last region.

    The body is read first and leads each region along, which spares most searches for a lost hand.
    """

    _frame, _had_hands = -1, (False, False)

    def advance(self, picture: np.ndarray, read_body: bool, read_face: bool) -> bool:
        self._frame += 1
        before = self.body
        self._had_hands = bool(self.hands[0]), bool(self.hands[1])
        self._read_body(picture)
        self.hands = [
            hand and self._read_hand(picture, self._led(hand.region, side, before), side)
            for side, hand in enumerate(self.hands)
        ]
        self._find_missing_hands(picture, read_body=True)
        return True

    def _led(self, region: Region, side: int, before: np.ndarray | None) -> Region:
        """A hand's region, moved and turned as the body's own points of that hand have been."""
        if before is None or self.body is None:
            return region
        old, new = (body[np.array([15, 17, 19]) + side, :2] for body in (before, self.body))
        shift = (new - old).mean(axis=0)
        if np.linalg.norm(shift) < _LEAST_TO_TURN * region.side:
            return replace(region, centre=region.centre + shift)
        # From the wrist to the knuckles.
        was, now = (Region.toward(hand[0], hand[1:].mean(axis=0), 1) for hand in (old, new))
        up = now.axes @ was.axes.T @ region.up
        return Region(region.centre + shift, region.side, up if up.any() else region.up)

    def _find_hand(self, picture: np.ndarray, side: int) -> _Hand | None:
        assert self.body is not None
        width = self._shoulder_width
        lowest = min(self.body[[11, 12], 1].mean() + _HANGING * width, len(picture) + 0.2 * width)
        is_hanging = self.body[15 + side, 1] > lowest and not self._had_hands[side]
        if is_hanging and self._frame % _FRAMES_BETWEEN_LOW_SEARCHES:
            return None
        return super()._find_hand(picture, side)


def without_depth_bias(landmarks: Landmarks) -> Landmarks:
    """Correct the errors of depth that MediaPipe makes on every signer."""
    depth = landmarks.depth.copy()
    points = np.dstack([landmarks.pixels, depth])

    def length(ends: list[int], starts: list[int]) -> np.ndarray:
        return np.linalg.norm(points[:, ends] - points[:, starts], axis=-1)

    shoulder_shift = depth[:, SHOULDERS] - depth[:, SHOULDERS].mean(1, keepdims=True)
    shoulder_shift *= _SHOULDER_GAIN - 1
    elbow_shift = shoulder_shift + _ELBOW_FORWARD * length(ELBOWS, SHOULDERS)
    depth[:, SHOULDERS] += shoulder_shift
    depth[:, ELBOWS] += elbow_shift
    depth[:, WRISTS] += elbow_shift + _WRIST_FORWARD * length(WRISTS, ELBOWS)
    for hand in HANDS:
        depth[:, hand] *= _HAND_GAIN
    return replace(landmarks, depth=depth)


def _interpolate(landmarks: Landmarks, part: slice, read: np.ndarray) -> None:
    """Interpolate a part linearly between the frames in which it was read."""
    known, between = np.flatnonzero(read), np.flatnonzero(~read)
    after = np.searchsorted(known, between)
    first, last = known[after - 1], known[after]
    found = landmarks.confidence[:, part].max(1) > 0
    between, first, last = (frames[found[first] & found[last]] for frames in (between, first, last))
    for values in (landmarks.pixels, landmarks.confidence, landmarks.depth):
        share = ((between - first) / (last - first)).reshape(-1, *[1] * (values.ndim - 1))
        values[between, part] = (1 - share) * values[first, part] + share * values[last, part]
