"""Which of the people in a picture is the signer: the one whose hands are up, and move."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from mmslr.media.footage import SAMPLES, Footage
from mmslr.pose.networks import UPRIGHT, Person, Region
from mmslr.structures.sign_landmarks import REST_LINE

# Indices into MediaPipe's 33 body points.
_NOSE, _SHOULDERS, _WRISTS = 0, [11, 12], [15, 16]
# How far a wrist moves, in shoulder widths: at rest, and in signing.
_STILL, _SIGNING = 0.02, 0.15
# In seconds: between two searches for people, and how long a movement counts as signing.
_BETWEEN_SEARCHES, _MEMORY = 0.25, 1.5
# A corner's side, as a share of the picture's shorter one. An interpreter who is inset there is too
# small to be detected in the whole picture.
_CORNER = 0.65
_MOST_SQUARES = 12


class BodyNetworks(Protocol):
    """The methods of ``Networks`` that finding a signer needs."""

    def people(self, picture: np.ndarray, region: Region) -> list[Person]: ...

    def body(
        self, picture: np.ndarray, region: Region
    ) -> tuple[np.ndarray, np.ndarray, Region] | None: ...

    def face_of(self, picture: np.ndarray, body: np.ndarray) -> np.ndarray | None: ...


def _whole(picture: np.ndarray) -> list[Region]:
    return [Region.around(picture)]


def _halves(picture: np.ndarray) -> list[Region]:
    """The detector favours one person, so each half of a wide picture gets a look of its own."""
    height, width = picture.shape[:2]
    side = max(0.6 * width, height)
    centres = [np.array([across * width, height / 2]) for across in (0.25, 0.75)]
    return [Region(centre, side, UPRIGHT) for centre in centres if width > height]


def _squares(picture: np.ndarray) -> list[Region]:
    """Squares along an oblong picture, each overlapping the next by half or more."""
    size = np.array(picture.shape[1::-1])
    side = float(size.min())
    count = math.ceil(2 * size.max() / side) - 1
    centres = np.linspace([side / 2, side / 2], size - side / 2, min(count, _MOST_SQUARES))
    return [Region(centre, side, UPRIGHT) for centre in centres if count > 1]


def _corners(picture: np.ndarray) -> list[Region]:
    height, width = picture.shape[:2]
    half = _CORNER * min(width, height) / 2
    centres = [(x, y) for y in (height - half, half) for x in (width - half, half)]
    return [Region(np.array(centre), 2 * half, UPRIGHT) for centre in centres]


def _detect_people(
    networks: BodyNetworks, picture: np.ndarray, regions: Sequence[Region]
) -> list[Person]:
    people: list[Person] = []
    for region in regions:
        for new in networks.people(picture, region):
            if all(_face_distance(new, old) > 1 for old in people):
                people.append(new)
    return people


def _people_in(networks: BodyNetworks, picture: np.ndarray, closely: bool) -> list[Person]:
    regions = _whole(picture) + _halves(picture) + (_corners(picture) if closely else [])
    people = _detect_people(networks, picture, regions)
    if len(people) < 2:
        return people
    return [person for person in people if _is_real(networks, picture, person)]


def bodies_in(networks: BodyNetworks, picture: np.ndarray, closely: bool) -> list[np.ndarray]:
    """The 33×3 points of everyone in a picture. ``closely`` also looks into its corners."""
    regions = _whole(picture) + _squares(picture) + (_corners(picture) if closely else [])
    people = _detect_people(networks, picture, regions)
    bodies = (_real_body(networks, picture, person) for person in people)
    return [body for body in bodies if body is not None]


def _is_real(networks: BodyNetworks, picture: np.ndarray, person: Person) -> bool:
    return _real_body(networks, picture, person) is not None


def _real_body(networks: BodyNetworks, picture: np.ndarray, person: Person) -> np.ndarray | None:
    """The detector can take a hand for a head, and the body network then invents the rest."""
    found = networks.body(picture, person.region)
    face = networks.face_of(picture, found[0]) if found else None
    if found is None or face is None:
        return None
    # The face that is found from a hand at the chin is its owner's, further away.
    gap = np.linalg.norm(face[:, :2].mean(axis=0) - person.face)
    return found[0] if gap < 0.7 * person.face_width else None


def _is_at(person: Person, body: np.ndarray) -> bool:
    return bool(np.linalg.norm(body[_NOSE, :2] - person.face) < person.face_width)


class NotAlone(Exception):
    """A picture shows several people."""


def frames_of_one_person(networks: BodyNetworks, footage: Footage) -> Iterator[np.ndarray]:
    """Yield every picture, but raise ``NotAlone`` at a probed frame with several people."""
    probes = _probes(footage)
    for frame, picture in enumerate(footage.frames()):
        if frame in probes and len(_people_in(networks, picture, probes[frame])) > 1:
            raise NotAlone
        yield picture


def _probes(footage: Footage) -> dict[int, bool]:
    """Up to three of the frames of ``footage.samples``, and whether each gets a close look."""
    numbers = footage.spread(SAMPLES).tolist()
    numbers = numbers[:: math.ceil(len(numbers) / 3)]
    return {number: number == numbers[len(numbers) // 2] for number in numbers}


@dataclass(frozen=True)
class SignerFinder:
    """Where the signer stands and where the others do. Both are empty for a person alone."""

    networks: BodyNetworks
    signer: Person | None = None
    others: Sequence[Person] = ()

    @classmethod
    def survey(cls, networks: BodyNetworks, footage: Footage) -> 'SignerFinder':
        """Of two who sign about as much, or not at all, it takes the larger and more central."""
        probes = _probes(footage).items()
        groups = [_people_in(networks, footage.samples[n], closely) for n, closely in probes]
        # Only a frame that shows two people at once proves that they are two.
        people, pictures = max(groups, key=len), footage.samples.values()
        if len(people) < 2:
            return cls(networks)
        # A person stays for a while, and a hand that passes for a face does not.
        people = [
            person
            for person in people
            if 3 * sum(_is_real(networks, picture, person) for picture in pictures) >= len(pictures)
        ]
        if not people:
            return cls(networks)

        def prominence(person: Person) -> float:
            arms = [_arms_of(networks, picture, person, people) for picture in pictures]
            effort = sum(_effort(*pair) for pair in pairwise(arms)) / len(arms)
            off_centre = abs(person.face[0] / footage.size[0] - 0.5)
            return (_STILL + effort) * math.sqrt(person.face_width * (1 - off_centre))

        signer = max(people, key=prominence)
        return cls(networks, signer, [person for person in people if person is not signer])

    def find_signer(self, picture: np.ndarray) -> Person | None:
        if (signer := self.signer) is None:
            people = _detect_people(self.networks, picture, _whole(picture))
            return max(people, key=lambda person: person.face_width, default=None)
        around = Region(signer.face, 8 * signer.face_width, UPRIGHT)
        regions = [*_whole(picture), *_halves(picture), around]
        candidates = [
            person
            for person in _detect_people(self.networks, picture, regions)
            if all(
                _face_distance(person, signer) <= _face_distance(person, other)
                for other in self.others
            )
        ]
        return min(candidates, key=lambda person: _face_distance(person, signer), default=None)

    def find_body(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray, Region] | None:
        """What ``Networks.body`` gives for the signer, with no earlier frame to start from."""
        person = self.find_signer(picture)
        found = self.networks.body(picture, person.region) if person else None
        # The detector's region is rough, and the body's own gives better points.
        return self.networks.body(picture, found[2]) if found else None


class Lookout:
    """While the person whom a live stream follows does not sign, it looks for one who does."""

    def __init__(self, networks: BodyNetworks) -> None:
        self._networks = networks
        self._searches, self._searched_at = 0, -math.inf
        self._followed = _Movement()
        self._others: dict[Person, _Movement] = {}

    def look(
        self, picture: np.ndarray, time: float, body: np.ndarray | None, visibility: np.ndarray
    ) -> SignerFinder | None:
        """A finder for the person to switch to, if any. ``body`` is the followed person's."""
        arms = None if body is None else _Arms.of(body, visibility, list(self._others))
        if self._followed.is_signing(time, arms):
            return None
        if time - self._searched_at >= _BETWEEN_SEARCHES:
            self._searched_at = time
            self._search(picture, body)
        people = list(self._others)
        for person in people:
            is_followed = body is not None and _is_at(person, body)
            arms = None if is_followed else _arms_of(self._networks, picture, person, people)
            if arms is None:
                del self._others[person]
            elif self._others[person].is_signing(time, arms):
                self._followed = self._others.pop(person)
                return SignerFinder(self._networks, person, [p for p in people if p is not person])
        return None

    def _search(self, picture: np.ndarray, body: np.ndarray | None) -> None:
        """To keep each search short, it takes in the halves, and only now and then the corners."""
        self._searches += 1
        halves = _halves(picture) or _whole(picture)
        regions = halves if self._searches % 4 else _corners(picture)
        for new in _detect_people(self._networks, picture, regions):
            is_known = any(_face_distance(new, old) <= 1 for old in self._others)
            is_known |= body is not None and _is_at(new, body)
            if not is_known and _is_real(self._networks, picture, new):
                self._others[new] = _Movement()


class _Movement:
    """One person's arms in the last moments of a stream."""

    def __init__(self) -> None:
        self._seen: deque[tuple[float, _Arms | None]] = deque()

    def is_signing(self, time: float, arms: '_Arms | None') -> bool:
        """Take the newest ``arms``, and say whether they have moved enough since any of those."""
        self._seen.append((time, arms))
        while self._seen[0][0] < time - _MEMORY:
            self._seen.popleft()
        return any(_effort(before, arms) > _SIGNING for _, before in self._seen)


@dataclass(frozen=True, eq=False)
class _Arms:
    """Both wrists in shoulder widths from the neck, and whether each is up."""

    wrists: np.ndarray
    are_up: np.ndarray

    @classmethod
    def of(cls, body: np.ndarray, visibility: np.ndarray, people: Sequence[Person]) -> '_Arms':
        shoulders, wrists = body[_SHOULDERS], body[_WRISTS, :2]
        neck = shoulders[:, :2].mean(axis=0)
        width = max(float(np.linalg.norm(shoulders[0] - shoulders[1])), 1.0)
        are_up = (visibility[_WRISTS] > 0.5) & (wrists[:, 1] < neck[1] + REST_LINE * width)
        # The network lends a person at rest the raised arm of a neighbour.
        for other in (person for person in people if not _is_at(person, body)):
            from_other = np.linalg.norm(wrists - other.face, axis=1)
            are_up &= np.linalg.norm(wrists - body[_NOSE, :2], axis=1) < from_other
        return cls((wrists - neck) / width, are_up)


def _arms_of(
    networks: BodyNetworks, picture: np.ndarray, person: Person, people: Sequence[Person]
) -> _Arms | None:
    """``None`` if that person is no longer there."""
    found = networks.body(picture, person.region)
    return _Arms.of(found[0], found[1], people) if found and _is_at(person, found[0]) else None


def _effort(before: _Arms | None, after: _Arms | None) -> float:
    """How far a wrist has moved, up to one shoulder width, unless it stayed down."""
    if before is None or after is None:
        return 0.0
    moved = np.linalg.norm(after.wrists - before.wrists, axis=1) * (before.are_up | after.are_up)
    return min(float(moved.max()), 1.0)


def _face_distance(one: Person, two: Person) -> float:
    """The distance between two faces, in face widths."""
    return 2 * float(np.linalg.norm(one.face - two.face)) / (one.face_width + two.face_width)
