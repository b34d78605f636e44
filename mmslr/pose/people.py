"""The people whom a recording shows together, and a box for each that leaves out the others."""

import math
import multiprocessing
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mmslr.media.footage import SAMPLES, Footage
from mmslr.pose.main_signer import BodyNetworks, bodies_in
from mmslr.safety.notices import tracked
from mmslr.structures.framing import Box
from mmslr.structures.sign_landmarks import WIDTH_PER_NECK

# Indices into MediaPipe's 33 body points.
_NOSE, _SHOULDERS = 0, [11, 12]
# The pictures examined are this times the square root of the video's seconds: 23 for a minute.
_LOOKS = 3
# One look may be the networks' mistake, or someone who walks by.
_LEAST_LOOKS = 2
# In shoulder widths from the nose: left, up, right and down.
_FACE = np.array([-0.3, -0.4, 0.3, 0.3])
_TRUNK = np.array([-0.55, -0.5, 0.55, 1.3])
_SIGNING_SPACE = np.array([-1.1, -0.8, 1.1, 1.9])
_ROOM = np.array([-2.2, -1.5, 2.2, 3.5])


@dataclass(frozen=True, eq=False)
class _Sighting:
    """Someone in the picture of one ``look``, with the ``width`` of their shoulders."""

    look: int
    nose: np.ndarray
    width: float

    @classmethod
    def of(cls, look: int, body: np.ndarray) -> '_Sighting':
        left, right = body[_SHOULDERS]
        neck = (left[1] + right[1]) / 2 - body[_NOSE, 1]
        width = max(float(np.linalg.norm(left - right)), WIDTH_PER_NECK * float(neck), 1.0)
        return cls(look, body[_NOSE, :2], width)


@dataclass(eq=False)
class _Person:
    """The sightings that are taken for one person."""

    sightings: list[_Sighting]

    @property
    def looks(self) -> set[int]:
        return {sighting.look for sighting in self.sightings}

    @property
    def nose(self) -> np.ndarray:
        return np.median([sighting.nose for sighting in self.sightings], axis=0)

    @property
    def width(self) -> float:
        return float(np.median([sighting.width for sighting in self.sightings]))

    def distance(self, other: '_Person') -> float:
        """Between their faces, in shoulder widths of the smaller."""
        return float(np.linalg.norm(self.nose - other.nose)) / min(self.width, other.width)

    def extent(self, part: np.ndarray) -> np.ndarray:
        """The left, top, right and bottom of what holds a ``part`` of them in every look."""
        edges = np.array([np.tile(one.nose, 2) + self.width * part for one in self.sightings])
        return np.concatenate([edges[:, :2].min(axis=0), edges[:, 2:].max(axis=0)])

    def covers(self, other: '_Person') -> bool:
        """Whether another's face lies on their trunk, as a print on a shirt does."""
        offset = (other.nose - self.nose) / self.width
        return bool((offset > _TRUNK[:2]).all() and (offset < _TRUNK[2:]).all())


def boxes_of_people(networks: BodyNetworks, footage: Footage) -> list[Box]:
    """A box in the file's pixels for each person, from left to right. One person gets none."""
    count = max(round(_LOOKS * math.sqrt(len(footage) / footage.fps)), _LOOKS)
    sightings = _look(networks, footage, count)
    # A few looks are enough to see that a short video shows one person.
    if count < SAMPLES and _in_company(sightings):
        sightings = _look(networks, footage, SAMPLES)
    people = _tell_apart(sightings, min(_LEAST_LOOKS, len(footage)))
    if len(people) < 2:
        return []
    boxes = []
    for person in sorted(people, key=lambda person: person.nose[0]):
        edges = _room_of(person, [other for other in people if other is not person])
        corners = footage.in_file(edges.reshape(2, 2).clip(0, footage.size))
        (left, top), (right, bottom) = np.rint(corners).astype(int).tolist()
        if right > left and bottom > top:
            boxes.append((left, top, right - left, bottom - top))
    return boxes if len(boxes) > 1 else []


def _look(networks: BodyNetworks, footage: Footage, count: int) -> list[_Sighting]:
    numbers = footage.quick_spread(count)
    pictures: Iterable[np.ndarray] = footage.frames(numbers)
    # The progress of several workers is their parent's to show.
    if count > SAMPLES and multiprocessing.parent_process() is None:
        pictures = tracked(pictures, 'Looking for people', len(numbers))
    sightings: list[_Sighting] = []
    for look, picture in enumerate(pictures):
        # Every other look, and so the middle one of three, also goes into the corners.
        closely = look % 2 == len(numbers) // 2 % 2
        sightings += [_Sighting.of(look, body) for body in bodies_in(networks, picture, closely)]
    return sightings


def _in_company(sightings: Sequence[_Sighting]) -> set[int]:
    """The looks that show several people."""
    looks = [sighting.look for sighting in sightings]
    return {look for look in looks if looks.count(look) > 1}


def _tell_apart(sightings: Sequence[_Sighting], least_looks: int) -> list[_Person]:
    """Only a picture that shows two people at once proves that they are two."""
    shared = _in_company(sightings)
    places = _by_place(sightings)
    places.sort(key=lambda place: (len(place.looks & shared), place.width), reverse=True)
    people: list[_Person] = []
    for place in places:
        if len(place.looks) < least_looks:
            continue
        nearest = min(people, key=place.distance, default=None)
        if nearest and len(nearest.looks & place.looks) < least_looks:
            # They have moved, or this is another shot.
            nearest.sightings += place.sightings
        else:
            people.append(place)
    return [
        person
        for person in people
        if not any(other.width > person.width and other.covers(person) for other in people)
    ]


def _by_place(sightings: Sequence[_Sighting]) -> list[_Person]:
    """Sightings are grouped where their faces lie within a shoulder width or so."""
    places: list[_Person] = []
    for sighting in sightings:
        seen = _Person([sighting])
        nearest = min(places, key=seen.distance, default=None)
        if nearest and seen.distance(nearest) < 0.8:
            nearest.sightings.append(sighting)
        else:
            places.append(seen)
    return places


def _room_of(person: _Person, others: Sequence[_Person]) -> np.ndarray:
    """The edges of the room around a person, with one of them drawn in for each neighbour."""
    room, space = person.extent(_ROOM), person.extent(_SIGNING_SPACE)
    for other in others:
        choices = [_without(room, side, person, other) for side in range(4)]
        room = max(choices, key=lambda edges: (_overlap(edges, space), _overlap(edges, room)))
    return room


def _without(room: np.ndarray, side: int, person: _Person, other: _Person) -> np.ndarray:
    """The room with one ``side`` drawn in, so that it leaves out another's face."""
    # With this sign, a greater number lies further out on any side.
    outward, opposite = (1 if side >= 2 else -1), (side + 2) % 4
    own, face = outward * person.extent(_FACE)[side], outward * other.extent(_FACE)[opposite]
    # Neighbours share the gap by their sizes, unless the hands need more of it.
    fair = own + (face - own) * person.width / (person.width + other.width)
    wanted = max(fair, outward * person.extent(_SIGNING_SPACE)[side])
    edges = room.copy()
    edges[side] = outward * min(wanted, face, outward * room[side])
    return edges


def _overlap(one: np.ndarray, two: np.ndarray) -> int:
    """The pixels that two rectangles share."""
    sides = np.minimum(one[2:], two[2:]) - np.maximum(one[:2], two[:2])
    return round(sides.clip(0).prod())
