"""The signer's colours and face, the empty room and the sharpness, as a source shows them."""

import zlib

import cv2
import numpy as np

from mmslr.body.look import Look
from mmslr.body.motion import RecoveredClip
from mmslr.rendering.colours import signer_colours
from mmslr.rendering.face_texture import cut_face
from mmslr.rendering.renderer import Renderer

_ROOM_SIDE = 256  # pixels on the shorter side, at most
_OUTLINE_MARGIN = 0.09  # metres by which hair, clothes and blur may stand out from the mesh
_BLURS = (0, 0.6, 0.8, 1.0, 1.3, 1.6)  # pixels of the room's picture


def observe_look(recovered: RecoveredClip) -> Look:
    footage, landmarks, motion = recovered
    scale = min(_ROOM_SIDE / min(footage.size), 1)
    width, height = (max(round(side * scale), 1) for side in footage.size)
    colours, frames = signer_colours(motion, footage), np.array(list(footage.samples))
    pictures, drawings, covered = [], [], []
    for frame, posed in zip(frames, motion.posed(frames), strict=True):
        picture = cv2.resize(footage.samples[frame], (width, height), interpolation=cv2.INTER_AREA)
        renderer = Renderer(motion.figure.faces, posed.camera.scaled(width, height))
        pictures.append(picture)
        drawings.append(renderer.render(posed.vertices, colours, picture))
        distance = cv2.distanceTransform((renderer.depth() == 0).view(np.uint8), cv2.DIST_L2, 3)
        covered.append(distance * posed.pelvis[2] / renderer.camera.focal < _OUTLINE_MARGIN)
    middle = len(frames) // 2
    blur = _matching_blur(drawings[middle], pictures[middle], covered[middle])
    room = _empty_room(np.array(pictures), np.array(covered))
    faces = [cut_face(landmarks, frame, picture) for frame, picture in enumerate(footage.frames())]
    return Look(colours, room, blur, zlib.crc32(pictures[middle].tobytes()), faces)


def blurred(picture: np.ndarray, blur: float) -> np.ndarray:
    # A narrower Gaussian changes no pixel by much.
    return cv2.GaussianBlur(picture, (0, 0), blur) if blur > 0.35 else picture


def _empty_room(pictures: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """Each pixel's median over the N×H×W×3 pictures in which it is not ``covered``."""
    hidden_last = np.where(covered[..., None], np.int16(256), pictures)
    counts = (~covered).sum(0)
    middle = np.maximum(counts - 1, 0)[None, ..., None] // 2
    median = np.take_along_axis(np.sort(hidden_last, axis=0), middle, axis=0)[0]
    if not counts.any():
        return np.full(median.shape, np.median(pictures[:, 0], axis=(0, 1)), np.uint8)
    return _filled(median.astype(np.float32), (counts > 0).astype(np.float32)).astype(np.uint8)


def _filled(picture: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Where H×W ``known`` is 0, the picture is continued smoothly from around."""
    if known.all():
        return picture
    weight = cv2.pyrDown(known)
    coarse = cv2.pyrDown(picture * known[..., None]) / np.maximum(weight, 1e-12)[..., None]
    coarse = _filled(coarse, (weight > 0).astype(np.float32))
    smooth = cv2.pyrUp(coarse, dstsize=known.shape[::-1])
    return np.where(known[..., None] > 0, picture, smooth)


def _matching_blur(drawing: np.ndarray, picture: np.ndarray, signer: np.ndarray) -> float:
    """The blur after which the drawn signer's edges are no sharper than the filmed one's."""
    if not signer.any():
        return 0
    filmed = _sharpness(picture, signer)
    gaps = [abs(_sharpness(blurred(drawing, blur), signer) - filmed) for blur in _BLURS]
    return _BLURS[int(np.argmin(gaps))]


def _sharpness(picture: np.ndarray, where: np.ndarray) -> float:
    """Fine detail over coarse, which does not depend on the contrast."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    soft = cv2.GaussianBlur(grey, (0, 0), 1)
    fine, coarse = grey - soft, soft - cv2.GaussianBlur(grey, (0, 0), 2)
    return float(fine[where].std() / (coarse[where].std() + 1e-6))
