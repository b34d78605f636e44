"""MediaPipe's networks on LiteRT, from a region of a picture to points in that picture."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mmslr.decoding.probabilities import expit

UPRIGHT = np.array([0.0, -1.0])

# A detector's grids: cells a side, and anchors a cell.
_PERSON_GRIDS = ((28, 2), (14, 2), (7, 6))
_PALM_GRIDS = ((24, 2), (12, 6))
_FACES_A_BODY = 10  # the side of a body's region, in widths of its face
_PALM_LOGIT, _MOST_PALMS = -1.0, 3


@dataclass(frozen=True, eq=False)
class Region:
    """A square of a picture, turned so that its top lies toward the unit vector ``up``."""

    centre: np.ndarray
    side: float
    up: np.ndarray

    @classmethod
    def around(cls, picture: np.ndarray) -> 'Region':
        """The whole of a picture."""
        size = np.array(picture.shape[1::-1], float)
        return cls(size / 2, size.max(), UPRIGHT)

    @classmethod
    def toward(cls, centre: np.ndarray, top: np.ndarray, scale: float) -> 'Region':
        """Around ``centre``, with a side of ``scale`` times the diameter through ``top``."""
        radius = max(float(np.linalg.norm(top - centre)), 1e-3)
        return cls(centre, 2 * scale * radius, (top - centre) / radius)

    @classmethod
    def enclosing(cls, points: np.ndarray, up: np.ndarray, scale: float) -> 'Region':
        """Around N×2 ``points``, ``scale`` times as large as they are."""
        upright = cls(np.zeros(2), 1, up / max(float(np.linalg.norm(up)), 1e-6))
        turned = points @ upright.axes
        centre = upright.axes @ (turned.min(0) + turned.max(0)) / 2
        return cls(centre, max(scale * float(np.ptp(turned, axis=0).max()), 1), upright.up)

    @property
    def axes(self) -> np.ndarray:
        """2×2, with the square's right and down as its columns."""
        return np.array([[-self.up[1], -self.up[0]], [self.up[0], -self.up[1]]])

    def raised(self, fraction: float) -> 'Region':
        return Region(self.centre + fraction * self.side * self.up, self.side, self.up)

    def to_picture(self, points: np.ndarray, size: int) -> np.ndarray:
        """N×2 or N×3 points of a crop of this ``size``, in the picture's pixels."""
        placed = points * (self.side / size)
        placed[:, :2] = (placed[:, :2] - self.side / 2) @ self.axes.T + self.centre
        return placed

    def crop(self, picture: np.ndarray, size: int, border: int) -> np.ndarray:
        # OpenCV counts from the centre of a pixel, and everything else from its corner.
        first = self.to_picture(np.full((1, 2), 0.5), size).T - 0.5
        matrix = np.hstack([self.axes * (self.side / size), first])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(picture, matrix, (size, size), flags=flags, borderMode=border)


@dataclass(frozen=True, eq=False)
class Person:
    """A detection: where the face is, how wide it is, and the region of the whole body."""

    face: np.ndarray
    face_width: float
    region: Region


class _Network:
    def __init__(
        self, model: bytes, input_min: float = 0.0, border: int = cv2.BORDER_REPLICATE
    ) -> None:
        from ai_edge_litert.interpreter import Interpreter  # Most commands never need it.

        self._interpreter = Interpreter(model_content=model, num_threads=1)
        self._interpreter.allocate_tensors()
        (self._input,) = self._interpreter.get_input_details()
        self._outputs = [output['index'] for output in self._interpreter.get_output_details()]
        self._input_min, self._border = np.float32(input_min), border
        self.size = int(self._input['shape'][1])

    def __call__(self, picture: np.ndarray, region: Region) -> list[np.ndarray]:
        crop = region.crop(picture, self.size, self._border)
        self._feed(crop)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index)[0] for index in self._outputs]

    def _feed(self, crop: np.ndarray) -> None:
        """Scale it straight into the network's input. No view of that may outlive this call."""
        tensor = self._interpreter.tensor(self._input['index'])()[0]
        np.multiply(crop, (1 - self._input_min) / 255, out=tensor)
        if self._input_min:
            tensor += self._input_min


class _Detector:
    """A network that predicts a box and some points at each anchor of its grids."""

    def __init__(self, network: _Network, grids: Sequence[tuple[int, int]]) -> None:
        self._network = network
        anchors = []
        for cells, count in grids:
            centres = (np.mgrid[:cells, :cells][::-1].reshape(2, -1).T + 0.5) / cells
            anchors.append(np.repeat(centres, count, axis=0))
        self._anchors = network.size * np.concatenate(anchors)

    def __call__(
        self, picture: np.ndarray, region: Region, least_logit: float = 0.0
    ) -> Iterator[tuple[np.ndarray, float]]:
        """Surest first: the centre of each box and then its points, and its width."""
        boxes, logits = self._network(picture, region)
        likely = logits[:, 0] > least_logit
        boxes, scores = boxes[likely], expit(logits[likely, 0])
        offsets = np.delete(boxes, [2, 3], axis=1)
        points = np.dstack([offsets[:, ::2], offsets[:, 1::2]]) + self._anchors[likely, None]
        while scores.any():
            best = scores.argmax()
            width = abs(float(boxes[best, 2]))
            same = np.linalg.norm(points[:, 0] - points[best, 0], axis=1) <= width / 2
            mean = np.average(points, axis=0, weights=scores * same)
            size = self._network.size
            yield region.to_picture(mean, size), width * region.side / size
            scores = scores * ~same


def _keeping_outputs(model: bytes, outputs: list[int]) -> bytes:
    """The model without the operators that only its other outputs need."""
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema

    unpacked = schema.ModelT.InitFromPackedBuf(model, 0)
    graph = unpacked.subgraphs[0]
    graph.outputs = [graph.outputs[index] for index in outputs]
    needed, kept = set(graph.outputs), []
    for operator in reversed(graph.operators):
        if needed.intersection(operator.outputs):
            needed.update(operator.inputs)
            kept.append(operator)
    graph.operators, unpacked.signatureDefs = kept[::-1], None
    builder = flatbuffers.Builder(len(model))
    builder.Finish(unpacked.Pack(builder), file_identifier=b'TFL3')
    return bytes(builder.Output())


class Networks:
    """Every point that a method returns is x, y and a relative depth, in the picture's pixels."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        models = {name: path.read_bytes() for name, path in files.items()}
        people = _Network(models['pose_detection'], -1, cv2.BORDER_CONSTANT)
        palms = _Network(models['palm_detection_lite'], 0, cv2.BORDER_CONSTANT)
        self._people, self._palms = _Detector(people, _PERSON_GRIDS), _Detector(palms, _PALM_GRIDS)
        # The silhouette, which nothing here reads, is a third of this network's time.
        self._body = _Network(_keeping_outputs(models['pose_landmark_full'], [0, 1, 3, 4]))
        self._recrop = _Network(models['hand_recrop'])
        self._hand = _Network(models['hand_landmark_full'])
        self._face = _Network(models['face_landmark'])

    def people(self, picture: np.ndarray, region: Region) -> list[Person]:
        people = []
        # The detector's own box has one size for everybody, so the body tells how wide a face is.
        for (face, hips, top, *_), _ in self._people(picture, region):
            body = Region.toward(hips, top, 1.25)
            people.append(Person(face, body.side / _FACES_A_BODY, body))
        return people

    def palms(self, picture: np.ndarray, region: Region) -> list[Region]:
        """Where hands may be, likeliest first. The hand network confirms or rejects each."""
        regions = []
        for (centre, wrist, _, knuckle, *_), width in self._palms(picture, region, _PALM_LOGIT):
            up = Region.toward(wrist, knuckle, 1).up
            regions.append(Region(centre + 0.5 * width * up, 2.6 * width, up))
        return regions[:_MOST_PALMS]

    def body(
        self, picture: np.ndarray, region: Region
    ) -> tuple[np.ndarray, np.ndarray, Region] | None:
        """33×3 points, their visibility, and the region for the next frame."""
        values, presence, heat, metric = self._body(picture, region)
        if presence[0] < 0.5:
            return None
        values = values.reshape(39, 5)
        _move_to_peaks(values[:, :2], heat, self._body.size)
        points = region.to_picture(values[:, :3], self._body.size)
        # The depth in pixels is about twice too large, so use the metric skeleton's, rescaled.
        metric = metric.reshape(39, 3)
        points[:, 2] = metric[:, 2] * _spread(points[:25, :2]) / _spread(metric[:25, :2])
        following = Region.toward(points[33, :2], points[34, :2], 1.25)
        return points[:33], expit(values[:33, 3:]).min(1), following

    def hand_region(self, picture: np.ndarray, guess: Region) -> Region:
        (values,) = self._recrop(picture, guess)
        centre, bottom = guess.to_picture(values.reshape(2, 2), self._recrop.size)
        return Region.toward(centre, 2 * centre - bottom, 1).raised(0.1)

    def hand(self, picture: np.ndarray, region: Region) -> tuple[np.ndarray, float, float]:
        """21×3 points, and the probabilities that they are a hand and that it is a right one."""
        values, presence, right, _ = self._hand(picture, region)
        points = region.to_picture(values.reshape(21, 3), self._hand.size)
        points[:, 2] /= 0.4  # the network's own scale of depth
        return points, float(presence[0]), float(right[0])

    def face(self, picture: np.ndarray, region: Region) -> tuple[np.ndarray, float]:
        """468×3 points, and the probability that they are a face."""
        values, logit = self._face(picture, region)
        points = region.to_picture(values.reshape(468, 3), self._face.size)
        return points, float(expit(logit.item()))

    def face_near(
        self, picture: np.ndarray, points: np.ndarray, eyes: tuple[int, int], scale: float
    ) -> np.ndarray | None:
        """The face around some points, of which two are its ``eyes``, if there is one."""
        x, y = points[eyes[1], :2] - points[eyes[0], :2]
        face, presence = self.face(
            picture, Region.enclosing(points[:, :2], np.array([y, -x]), scale)
        )
        return face if presence >= 0.5 else None

    def face_of(self, picture: np.ndarray, body: np.ndarray) -> np.ndarray | None:
        """The points of the face, if there is one where a body's 33 points put it."""
        return self.face_near(picture, body[:11], eyes=(5, 2), scale=2.2)


def _spread(points: np.ndarray) -> float:
    return float(np.linalg.norm(points.std(axis=0))) + 1e-6


def _move_to_peaks(points: np.ndarray, heat: np.ndarray, size: int) -> None:
    """Move each of N×2 points to the centroid of its H×W×N heat map nearby, if that is sure."""
    cell = size / len(heat)
    for index, (column, row) in enumerate((points / cell).astype(int)):
        if 0 <= row < len(heat) and 0 <= column < len(heat):
            top, left = max(row - 3, 0), max(column - 3, 0)
            window = expit(heat[top : row + 4, left : column + 4, index])
            if window.max() >= 0.5:
                x = left + window.sum(0) @ np.arange(window.shape[1]) / window.sum()
                y = top + window.sum(1) @ np.arange(window.shape[0]) / window.sum()
                points[index] = x * cell, y * cell
