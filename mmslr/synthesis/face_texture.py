"""The signer's own face in each frame, which keeps mouthing, gaze and brows."""

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from mmslr.body.landmarks import FACE, FOUND, NOSE, Landmarks
from mmslr.body.motion import FaceCrop, Motion, Posed
from mmslr.body.normals import vertex_normals
from mmslr.synthesis.renderer import Projection

_CROP, _CROP_MARGIN = 128, 0.15
_MASK = 48
_HAND_MARGIN = 0.02  # metres around a hand, for its blur and for the error of the fit
_HAIR_MARGIN = 0.009  # metres at each side of the face
_WARP_RADIUS = 0.025  # metres
# The inner lips are left out. Pinning them to the rig's closed mouth would shut the signer's.
_ANCHORS = FACE.start + np.r_[0:17:2, 27, 30, 31, 33, 35, 36, 39, 42, 45]

_FACE_REACH = 0.11  # metres from the nose. The ears lie beyond, and often catch the background.
# Of the face's 68 points: the brows and the eyes, then the nose and the mouth with the cheeks.
_FEATURES = np.r_[18:26, 36:48, 27:36, 48:60]
_FEATURE_REACH = np.repeat([0.006, 0.025], [20, 21])  # metres


def facing(posed: Posed, faces: np.ndarray) -> np.ndarray:
    """The cosine at which the camera sees each vertex."""
    sight = posed.vertices / np.linalg.norm(posed.vertices, axis=1, keepdims=True)
    return -np.einsum('va,va->v', vertex_normals(posed.vertices, faces), sight)


def face_vertices(motion: Motion) -> np.ndarray:
    """A mask of the front of the face."""
    (posed,) = motion.posed(np.zeros(1, int))
    from_nose = np.linalg.norm(posed.vertices - posed.pelvis - motion.joints[0, NOSE], axis=1)
    return motion.figure.region('face', 'brows', 'eyes', 'lips') & (from_nose < _FACE_REACH)


def face_rim(motion: Motion) -> np.ndarray:
    """For each vertex, 0 about the features, rising to 1 at the brow, the temples and the jaw."""
    (posed,) = motion.posed(np.zeros(1, int))
    features = motion.joints[0, FACE][_FEATURES]
    beyond = (cdist(posed.vertices - posed.pelvis, features) - _FEATURE_REACH).min(1)
    return np.clip(beyond / 0.01, 0, 1)


def cut_face(landmarks: Landmarks, frame: int, picture: np.ndarray) -> FaceCrop | None:
    if not _trust(landmarks, frame):
        return None
    points, size = landmarks.pixels[frame, FACE], picture.shape[1::-1]
    margin = _CROP_MARGIN * np.ptp(points, axis=0).max()
    low = np.clip(points.min(0) - margin, 0, size).astype(int)
    high = np.clip(points.max(0) + margin + 1, 0, size).astype(int)
    if (high - low).min() < 4:
        return None
    crop = picture[low[1] : high[1], low[0] : high[0]]
    if max(crop.shape) > _CROP:
        crop = cv2.resize(crop, (_CROP, _CROP), interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode('.jpg', crop[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 92])
    return FaceCrop(jpeg.tobytes(), np.r_[low, high])


def _trust(landmarks: Landmarks, frame: int) -> float:
    """A face that is half out of the picture is located too roughly to use as a texture."""
    return float(np.clip(5 * np.mean(landmarks.confidence[frame, FACE] >= FOUND) - 3.5, 0, 1))


class FaceTexture:
    """Projects each frame's face crop onto the mesh, except where a hand covers it."""

    def __init__(self, motion: Motion, landmarks: Landmarks) -> None:
        self._motion, self._landmarks = motion, landmarks
        figure = motion.figure
        rim = face_rim(motion)
        front = face_vertices(motion)
        # The triangles that touch a vertex with some weight, and no others, need be worked on.
        face = np.zeros_like(front)
        face[figure.faces[(front & (rim < 1))[figure.faces].any(1)]] = True
        self._face = np.flatnonzero(face)
        self._arms = np.flatnonzero(figure.region('hands', 'forearms'))
        self._triangles = (np.cumsum(face) - 1)[figure.faces[face[figure.faces].all(1)]]
        self._triangles = self._triangles.astype(np.int32)
        self._interior = (_fade_at_border(figure.faces, front) * (1 - rim))[face]

    def project(self, frame: int, posed: Posed, cut: FaceCrop | None) -> Projection | None:
        face = posed._replace(vertices=posed.vertices[self._face])
        if cut is None or not self._motion.found[frame] or face.vertices[:, 2].min() < 0.05:
            return None
        pixels_per_metre = posed.camera.focal / float(face.vertices[:, 2].mean())
        pixels = self._aligned(frame, posed.camera.project(face.vertices), pixels_per_metre)
        crop = cv2.imdecode(np.frombuffer(cut.jpeg, np.uint8), cv2.IMREAD_COLOR)
        assert crop is not None
        low, high = cut.corners[:2], cut.corners[2:]
        within = (pixels - low) / (high - low)

        weight = np.clip((facing(face, self._triangles) - 0.2) / 0.3, 0, 1) * self._interior
        from_edge = np.minimum(pixels - low, high - pixels).min(1)
        weight *= _trust(self._landmarks, frame) * np.clip(
            from_edge / pixels_per_metre / 0.01, 0, 1
        )
        weight *= _within_outline(pixels, self._landmarks.pixels[frame, FACE], pixels_per_metre)
        arms = posed.vertices[self._arms]
        arms = arms[(arms[:, 2] > 0.05) & (arms[:, 2] < face.vertices[:, 2].max())]
        margin = _HAND_MARGIN * pixels_per_metre / float((high - low).mean())
        weight *= _uncovered(within, (posed.camera.project(arms) - low) / (high - low), margin)

        all_pixels = np.zeros((len(posed.vertices), 2), np.float32)
        all_weights = np.zeros(len(posed.vertices), np.float32)
        all_pixels[self._face], all_weights[self._face] = within * crop.shape[1::-1], weight
        return Projection(np.ascontiguousarray(crop[..., ::-1]), all_pixels, all_weights)

    def _aligned(self, frame: int, pixels: np.ndarray, pixels_per_metre: float) -> np.ndarray:
        """Warp N×2 pixels so that the signer's eyes, nose and jaw land on the mesh's."""
        fitted = self._motion.pixels[frame, _ANCHORS]
        usable = (self._landmarks.confidence[frame, _ANCHORS] >= FOUND) & np.isfinite(fitted[:, 0])
        fitted = fitted[usable]
        radius = _WARP_RADIUS * pixels_per_metre

        def kernel(points: np.ndarray) -> np.ndarray:
            return 1 / (1 + cdist(points, fitted, 'sqeuclidean') / radius**2)

        shifts = self._landmarks.pixels[frame, _ANCHORS][usable] - fitted
        return pixels + kernel(pixels) @ np.linalg.solve(
            kernel(fitted) + 0.2 * np.eye(len(fitted)), shifts
        )


def _within_outline(pixels: np.ndarray, marks: np.ndarray, pixels_per_metre: float) -> np.ndarray:
    """1 for each of N×2 pixels well inside the face's 68 ``marks``, and 0 at its sides."""
    across = marks[16] - marks[0]
    across = across / (np.linalg.norm(across) + 1e-6)
    edges, positions = marks @ across, pixels @ across
    inside = np.minimum(positions - edges.min(), edges.max() - positions) / pixels_per_metre
    return np.clip((inside - _HAIR_MARGIN) / _HAIR_MARGIN, 0, 1)


def _uncovered(points: np.ndarray, hands: np.ndarray, margin: float) -> np.ndarray | float:
    """1 for each of N×2 points of the unit square, or 0 within ``margin`` of any of ``hands``."""
    cells = ((hands + 0.25) * (_MASK / 1.5)).astype(int)
    cells = cells[((cells >= 0) & (cells < _MASK)).all(1)]
    if not len(cells):
        return 1.0
    clear = np.ones((_MASK, _MASK), np.uint8)
    clear[cells[:, 1], cells[:, 0]] = 0
    distance = cv2.distanceTransform(clear, cv2.DIST_L2, 3) * (1.5 / _MASK)
    columns, rows = np.clip((points + 0.25) * (_MASK / 1.5), 0, _MASK - 1).astype(int).T
    return np.clip(2 * distance[rows, columns] / margin - 1, 0, 1)


def _fade_at_border(faces: np.ndarray, part: np.ndarray) -> np.ndarray:
    """For each vertex, 0 on the border of the part, rising to 1 two edges inside it."""
    weight, inside = np.zeros(len(part), np.float32), part.copy()
    for _ in range(2):
        inside[faces[~inside[faces].all(1)]] = False
        weight += inside / 2
    return weight
