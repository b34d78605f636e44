"""Which of the people in a clip is the signer."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from mmslr.media.footage import SAMPLES, Footage
from mmslr.pose.networks import UPRIGHT, Person, Region

Detector = Callable[[np.ndarray, Region], list[Person]]

_THUMBNAIL = 96
_STILL = 2.0  # grey levels by which a picture of a motionless person varies


def _detect_people(detect: Detector, picture: np.ndarray, halves: bool) -> list[Person]:
    """Everyone in the picture. A detector favours one person, so ``halves`` looks closer."""
    size = np.array(picture.shape[1::-1], float)
    squares = [(size / 2, size.max())]
    if halves and size[0] > size[1]:
        side = max(0.6 * size[0], size[1])
        squares += [(size * [across, 0.5], side) for across in (0.25, 0.75)]
    people: list[Person] = []
    for centre, side in squares:
        found = detect(picture, Region(centre, side, UPRIGHT))
        people += [new for new in found if all(_face_distance(new, old) > 1 for old in people)]
    return people


class NotAlone(Exception):
    """A picture shows several people."""


def frames_of_one_person(detect: Detector, footage: Footage) -> Iterator[np.ndarray]:
    """Yield every picture, but raise ``NotAlone`` at a probed frame with several people."""
    probes = _probes(footage)
    for frame, picture in enumerate(footage.frames()):
        if frame in probes and len(_detect_people(detect, picture, halves=True)) > 1:
            raise NotAlone
        yield picture


def _probes(footage: Footage) -> list[int]:
    """Up to three of the frames of ``footage.samples``."""
    numbers = footage.spread(SAMPLES).tolist()
    return numbers[:: math.ceil(len(numbers) / 3)]


@dataclass(frozen=True)
class SignerFinder:
    """Where the signer stands and where the others do. Both are empty for a person alone."""

    detect: Detector
    signer: Person | None
    others: list[Person]

    @classmethod
    def survey(cls, detect: Detector, footage: Footage) -> 'SignerFinder':
        """The signer is whoever is largest, most central and moves most."""
        pictures = list(footage.samples.values())
        probes = [footage.samples[frame] for frame in _probes(footage)]
        sightings = [_detect_people(detect, picture, halves=True) for picture in probes]
        # Only a frame that shows two people at once proves that they are two.
        groups = [people for people in sightings if len(people) > 1]
        if not groups:
            return cls(detect, None, [])
        greys = (cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in pictures)
        small = [
            cv2.resize(grey, (_THUMBNAIL,) * 2, interpolation=cv2.INTER_AREA) for grey in greys
        ]
        movement = np.std(small, axis=0)
        everyone = [person for people in sightings for person in people]
        prominence = [_prominence(person, movement, np.array(footage.size)) for person in everyone]
        votes = [
            np.dot([_face_distance(one, two) < 1.5 for two in everyone], prominence)
            for one in everyone
        ]
        signer = everyone[int(np.argmax(votes))]
        ranked = [
            sorted(people, key=lambda person: _face_distance(person, signer)) for people in groups
        ]
        return cls(detect, signer, [person for people in ranked for person in people[1:]])

    def find_signer(self, picture: np.ndarray) -> Person | None:
        signer = self.signer
        people = _detect_people(self.detect, picture, halves=signer is not None)
        if signer is None:
            return max(people, key=lambda person: person.face_width, default=None)
        candidates = [
            person
            for person in people
            if all(
                _face_distance(person, signer) <= _face_distance(person, other)
                for other in self.others
            )
        ]
        return min(candidates, key=lambda person: _face_distance(person, signer), default=None)


def _face_distance(one: Person, two: Person) -> float:
    """The distance between two faces, in face widths."""
    return 2 * float(np.linalg.norm(one.face - two.face)) / (one.face_width + two.face_width)


def _prominence(person: Person, movement: np.ndarray, size: np.ndarray) -> float:
    signing_space = person.face + person.face_width * np.array([[-1.5, -0.5], [1.5, 3.0]])
    (left, top), (right, bottom) = np.clip(signing_space / size * _THUMBNAIL, 0, _THUMBNAIL - 1)
    moves = movement[int(top) : int(bottom) + 1, int(left) : int(right) + 1].mean()
    off_centre = abs(person.face[0] / size[0] - 0.5)
    return person.face_width**2 * (1 - off_centre) * float(np.sqrt(_STILL + moves))
