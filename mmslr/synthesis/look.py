"""The signer's colours and face, the empty room and the sharpness, as a source shows them."""

import zlib

import cv2
import numpy as np
from scipy import sparse

from mmslr.body.motion import Look, Motion, RecoveredClip
from mmslr.body.normals import vertex_normals
from mmslr.media.footage import Footage
from mmslr.synthesis.face_texture import cut_face, face_rim, face_vertices, facing
from mmslr.synthesis.renderer import Renderer, light

_DEFAULTS = {
    'skin': (205, 160, 130), 'hair': (60, 42, 30), 'top': (50, 75, 120), 'trousers': (45, 45, 55),
}  # fmt: skip
_SAMPLED_HEIGHT = 320  # pixels, at which a vertex averages about its own patch of the signer
# CIELAB units, with lightness discounted: for a patch of skin, for a top that could be taken for
# skin, and for what such a top is changed to.
_SKIN_LIKE, _CLOTH_LIKE_SKIN, _CLOTH_CONTRAST = 8.0, 10.0, 27.0
_HAIR_ON_FACE = 12.0  # from skin, beyond which a patch of the face has caught hair or the room
_PATTERN = 0.6  # the share of a shirt's markings that is kept, as much of them is light and shade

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


def signer_colours(motion: Motion, footage: Footage) -> np.ndarray:
    """V×3 RGB: each vertex's median over the clip, so that passing hands leave no trace."""
    figure = motion.figure
    seen = _median_colours(motion, footage)
    known = np.isfinite(seen[:, 0])

    def typical(name: str, vertices: np.ndarray) -> np.ndarray:
        enough = (vertices & known).sum() >= 10
        return np.median(seen[vertices & known], axis=0) if enough else np.array(_DEFAULTS[name])

    skin = typical('skin', figure.region('face'))
    bare = np.zeros(len(seen), bool)
    bare[known] = _distance(seen[known], skin) < _SKIN_LIKE

    def cloth(name: str) -> np.ndarray:
        # Where nearly all of it is like skin, the rest is only shadow.
        part = figure.region(name) & known
        return typical(name, part & ~bare if (part & bare).sum() < 0.8 * part.sum() else part)

    top, trousers = cloth('top'), cloth('trousers')
    # The figure must read as clothed whatever the signer wears, so cloth never looks like skin.
    clothes = _distinct_from_skin(top, skin), _distinct_from_skin(trousers, skin)
    # The top of the head catches highlights and the room, so the darker samples are the surer.
    hair_samples = figure.region('hair') & known & ~bare
    if hair_samples.any():
        hair_samples &= seen.sum(1) <= np.percentile(seen[hair_samples].sum(1), 30)
    hair = typical('hair', hair_samples)
    colours = figure.paint(skin, hair, *clothes).copy()

    forearms = figure.region('forearms')
    if (forearms & known).any():
        sleeve = np.median(seen[forearms & known], axis=0)
        if _distance(sleeve, skin) < _distance(sleeve, top):
            colours[forearms] = np.median(colours[figure.region('hands')], axis=0)
    face, shirt = face_vertices(motion) & known, figure.region('top')
    # The mesh's hair is short, so a fringe or a lock falls on what it takes for the face.
    stray = face & (figure.region('face') | (face_rim(motion) > 0))
    stray[stray] = _distance(seen[stray], skin, lightness=0.5) > _HAIR_ON_FACE
    colours[face & ~stray] = seen[face & ~stray]
    pattern = np.where((known & ~bare)[:, None], seen - top, 0)
    colours[shirt] += _PATTERN * _smoothed_over_mesh(figure.faces, shirt, pattern)
    return np.clip(colours, 0, 255)


def _median_colours(motion: Motion, footage: Footage) -> np.ndarray:
    """V×3, and NaN for a vertex that the camera seldom faces.

    Each is divided by the renderer's own light, so that it is as bright when drawn as when filmed.
    """
    frames = np.array(list(footage.samples))
    scale = min(_SAMPLED_HEIGHT / footage.size[1], 1)
    width, height = (max(round(side * scale), 1) for side in footage.size)
    size = width, height
    # Near its outline the mesh can lie on the background. Real hair is fuller than the mesh's.
    least_facing = np.where(motion.figure.region('hair'), 0.2, 0.55)
    samples = []
    for frame, posed in zip(frames, motion.posed(frames), strict=True):
        camera = posed.camera.scaled(width, height)
        usable = Renderer(motion.figure.faces, camera, samples=1).visible(posed.vertices)
        usable &= (facing(posed, motion.figure.faces) > least_facing) & motion.found[frame]
        picture = cv2.resize(footage.samples[frame], size, interpolation=cv2.INTER_AREA)
        pixels = camera.project(posed.vertices[usable]).astype(int)
        columns, rows = np.clip(pixels, 0, np.subtract(size, 1)).T
        sample = np.full(posed.vertices.shape, np.nan, np.float32)
        normals = vertex_normals(posed.vertices, motion.figure.faces)[usable]
        brightness = light(normals, np.ones_like(normals))
        sample[usable] = np.minimum(picture[rows, columns] / brightness, 255)
        samples.append(sample)
    ordered = np.sort(samples, axis=0)  # NaN goes last
    counts = np.isfinite(ordered[..., 0]).sum(0)
    medians = ordered[counts // 2, np.arange(len(counts))]
    medians[counts < motion.found[frames].sum() / 3] = np.nan
    return medians


def _lab(colours: np.ndarray) -> np.ndarray:
    rgb = np.reshape(colours, (1, -1, 3)).astype(np.float32) / 255
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab).reshape(np.shape(colours))


def _distance(colours: np.ndarray, other: np.ndarray, lightness: float = 0.25) -> np.ndarray:
    """How unlike ...×3 RGB colours are to one other, allowing for light and shade."""
    if not colours.size:
        return np.zeros(0)
    return np.linalg.norm((_lab(colours) - _lab(other)) * [lightness, 1, 1], axis=-1)


def _distinct_from_skin(cloth: np.ndarray, skin: np.ndarray) -> np.ndarray:
    """The cloth's own colour, unless that could be taken for skin.

    Then it is moved further from the skin's colour, or failing that, replaced by the default.
    """
    if _distance(cloth, skin, lightness=0.5) > _CLOTH_LIKE_SKIN:
        return cloth
    away = (_lab(cloth) - _lab(skin)) * [0.25, 1, 1]
    steps = np.linspace(0, _CLOTH_CONTRAST, 14)[:, None] * away / (np.linalg.norm(away) + 1e-6)
    deepened = 255 * cv2.cvtColor((_lab(cloth) + steps).astype(np.float32)[None], cv2.COLOR_Lab2RGB)
    options = np.vstack([cloth, deepened[0], _DEFAULTS['top']])
    return options[np.r_[_distance(options[:-1], skin) >= _CLOTH_CONTRAST, True].argmax()]


def _smoothed_over_mesh(faces: np.ndarray, part: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A part's share of V×3 values, averaged over nearby vertices, where stripes would alias."""
    starts, ends = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    edges = sparse.csr_array((np.ones(len(starts)), (starts, ends)), shape=(len(part),) * 2)
    edges = (edges + edges.T + sparse.identity(len(part))).tocsr()[part][:, part]
    values, neighbours = values[part], edges @ np.ones((int(part.sum()), 1))
    for _ in range(2):
        values = edges @ values / neighbours
    return values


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
    return _inpainted(median.astype(np.float32), (counts > 0).astype(np.float32)).astype(np.uint8)


def _inpainted(picture: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Where H×W ``known`` is 0, the picture is continued smoothly from around."""
    if known.all():
        return picture
    weight = cv2.pyrDown(known)
    coarse = cv2.pyrDown(picture * known[..., None]) / np.maximum(weight, 1e-12)[..., None]
    coarse = _inpainted(coarse, (weight > 0).astype(np.float32))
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
