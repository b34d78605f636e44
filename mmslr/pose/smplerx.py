"""CanonSLR's body recovery: SMPLer-X, run here or beforehand, and the meshes that it writes."""

import json
import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
import scipy  # It loads each of its parts on first use.
from PIL import Image

from mmslr.body import load_rig
from mmslr.body.camera import Camera
from mmslr.body.landmarks import FACE, FINGERTIPS, HANDS, NOSE, POINTS, SHOULDERS, WRISTS, Landmarks
from mmslr.body.motion import Motion, Posed
from mmslr.body.rig import REGIONS
from mmslr.media.footage import Footage, as_clip_error
from mmslr.pose.components import ChildProgram
from mmslr.pose.recovery import BodyRecovery
from mmslr.safety import InputError, atomic_path
from mmslr.safety.errors import MAX_MESH_BYTES, check_limit
from mmslr.safety.outputs import file_name
from mmslr.structures import Clip
from mmslr.structures.text import read_text

VERTICES = 10_475
# The vertex of each COCO-WholeBody point that lies on the skin.
SKIN_POINTS = {
    **dict(zip(range(5), (9120, 9448, 9929, 6, 616), strict=True)),
    **dict(zip(range(17, 23), (5770, 5780, 8846, 8463, 8474, 8635), strict=True)),
    **dict(zip(FINGERTIPS[:5], (5361, 4933, 5058, 5169, 5286), strict=True)),
    **dict(zip(FINGERTIPS[5:], (8079, 7669, 7794, 7905, 8022), strict=True)),
}
_HEELS, _MIDDLE_TIPS = (19, 22), (FINGERTIPS[2], FINGERTIPS[7])
# Shares of the way along the skin from the nose to a heel.
_HIPS, _HAND, _FOREARM, _ARM, _HEAD, _BAND = 0.45, 0.115, 0.26, 0.33, 0.2, 0.012
_ON_HEAD = ('neck', 'face', 'brows', 'eyes', 'lips', 'hair')

_FARTHEST = 1e6  # metres
_OBJ_REMEDY = 'Write the mesh again.'

_MESH_NAME = re.compile(r'(\d+)_\d+')
_LONGEST_BLEND = 2  # frames. Across a longer gap a blend would invent a movement.


class SMPLerX(BodyRecovery):
    """Runs SMPLer-X as a child process.

    Args:
        repo: Its checkout.
        python: The interpreter of its own environment.
        pretrained_model: Which of its models to run.
        multi_person: Recover everyone, of whom the signer is then picked.
        smplx_model: SMPLX_NEUTRAL.npz, which places the pelvis exactly. Without it, the pelvis is
            the mean of the hips.
    """

    def __init__(
        self,
        repo: str,
        python: str = 'python',
        pretrained_model: str = 'smpler_x_h32',
        multi_person: bool = False,
        smplx_model: str | None = None,
    ) -> None:
        self._program = ChildProgram('SMPLer-X', repo, 'main/inference.py', python)
        self._options = ['--pretrained_model', pretrained_model] + ['--multi_person'] * multi_person
        self._smplx_model = smplx_model

    def fetch_model_files(self) -> list[Path]:
        self._program.check()
        _pelvis_weights(self._smplx_model)
        return []

    def recover(self, clip: Clip, footage: Footage, landmarks: Landmarks, scratch: Path) -> Motion:
        frames, output = scratch / 'frames', scratch / 'smplerx'
        for number, picture in enumerate(footage.frames(), 1):
            with atomic_path(frames / f'{number:06d}.jpg') as partial:
                Image.fromarray(picture).save(partial, quality=95)
        # SMPLer-X copies its code to a new folder of this name at every start.
        arguments = [
            '--num_gpus', 1, '--exp_name', scratch / 'experiment', *self._options,
            '--agora_benchmark', 'agora_model', '--img_path', frames,
            '--start', 1, '--end', len(footage), '--output_folder', output,
            '--save_mesh', '--show_verts',
        ]  # fmt: skip
        self._program.run(arguments, scratch / 'smplerx.log')
        return read_motion(output, landmarks, footage.size, _pelvis_weights(self._smplx_model))


class SMPLerXFolder(BodyRecovery):
    """Reads what SMPLer-X wrote beforehand, with ``--save_mesh``.

    It must have seen square pixels, so stretch PHOENIX's frames to 210×300 first.

    Args:
        root: Each clip's output folder is ``root/<id>``.
        smplx_model: As in ``SMPLerX``.
    """

    def __init__(self, root: str, smplx_model: str | None = None) -> None:
        self._root, self._smplx_model = Path(root).expanduser().absolute(), smplx_model

    def fetch_model_files(self) -> list[Path]:
        if not self._root.is_dir():
            raise InputError(
                f"{self._root}: no such folder. Set recover.root to SMPLer-X's output."
            )
        _pelvis_weights(self._smplx_model)
        return []

    def inputs(self, clip: Clip) -> list[Path]:
        return [self._folder(clip) / part for part in ('mesh', 'meta')]

    def recover(self, clip: Clip, footage: Footage, landmarks: Landmarks, scratch: Path) -> Motion:
        pelvis = _pelvis_weights(self._smplx_model)
        return read_motion(self._folder(clip), landmarks, footage.size, pelvis)

    def _folder(self, clip: Clip) -> Path:
        return self._root / file_name(clip.id)


@cache
def _pelvis_weights(smplx_model: str | None) -> np.ndarray | None:
    if smplx_model is None:
        return None
    try:
        with np.load(Path(smplx_model).expanduser(), allow_pickle=False) as model:
            return model['J_regressor'][0].reshape(VERTICES).astype(np.float32)
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise InputError(
            f'{smplx_model}: not an SMPL-X model ({error}). Name SMPLX_NEUTRAL.npz, or leave '
            'smplx_model out.'
        ) from error


class _Detection(NamedTuple):
    mesh: Path
    camera: Camera
    box: np.ndarray


def read_motion(
    folder: Path, landmarks: Landmarks, size: tuple[int, int], pelvis: np.ndarray | None = None
) -> Motion:
    """The motion in a folder that SMPLer-X wrote.

    ``pelvis`` holds the V weights that give that joint. By default they average the hips.
    """
    with as_clip_error():
        detections = _follow_signer(folder, landmarks, size)
        seen = sorted(detections)
        first = detections[seen[0]].mesh
        figure = SMPLXFigure(_read_mesh(first), read_faces(first, VERTICES))
    weights = figure.hips if pelvis is None else pelvis

    @lru_cache(maxsize=2)
    def read(frame: int) -> Posed:
        with as_clip_error():
            vertices = _read_mesh(detections[frame].mesh)
        return Posed(vertices, weights @ vertices, detections[frame].camera)

    def posed(frames: np.ndarray) -> Iterator[Posed]:
        for frame in frames:
            before = seen[max(bisect_right(seen, frame) - 1, 0)]
            after = seen[min(bisect_left(seen, frame), len(seen) - 1)]
            share = (frame - before) / max(after - before, 1)
            if before == after or after - before > _LONGEST_BLEND + 1:
                yield read(after if share > 0.5 else before)
                continue
            # Each frame has a camera of its own, so the meshes are aligned at the pelvis.
            one, two = read(before), read(after)
            moved = two.vertices - two.pelvis + one.pelvis
            yield one._replace(vertices=one.vertices + np.float32(share) * (moved - one.vertices))

    joints, pixels = [], []
    for body in posed(np.arange(len(landmarks))):
        points = figure.joints(body.vertices)
        joints.append(points - body.pelvis)
        pixels.append(body.camera.project(points))
    found = np.isin(np.arange(len(landmarks)), seen)
    return Motion(figure, posed, np.stack(joints), np.stack(pixels), found)


def _follow_signer(
    folder: Path, landmarks: Landmarks, size: tuple[int, int]
) -> dict[int, _Detection]:
    """By frame from 0: the person around the signer's shoulders, or else the largest one."""
    people = defaultdict(list)
    for mesh in sorted(folder.glob('mesh/*.obj')):
        if match := _MESH_NAME.fullmatch(mesh.stem):
            if not 1 <= int(match[1]) <= len(landmarks):
                raise InputError(
                    f'{mesh}: the clip has frames 1 to {len(landmarks)}. Run SMPLer-X on exactly '
                    'the frames of the clip.'
                )
            people[int(match[1]) - 1].append(_read_detection(mesh, size))
    chosen, body_found = {}, landmarks.body_found
    for frame, candidates in people.items():
        scores = np.array([person.box[2:].prod() for person in candidates])
        if body_found[frame]:
            neck = landmarks.pixels[frame, SHOULDERS].mean(0)
            boxes = np.array([person.box for person in candidates])
            scores = 0.5 - np.abs((neck[0] - boxes[:, 0]) / boxes[:, 2] - 0.5)
        if scores.max() > 0:
            chosen[frame] = candidates[scores.argmax()]
    if not chosen:
        raise InputError(
            f'{folder}: SMPLer-X left no mesh of the signer, such as mesh/00001_0.obj. It needs '
            '--save_mesh, and a person at least 150 pixels tall.'
        )
    return chosen


def _read_detection(mesh: Path, size: tuple[int, int]) -> _Detection:
    path = mesh.parents[1] / 'meta' / f'{mesh.stem}.json'
    text = read_text(path)
    try:
        meta = json.loads(text)
        (focal, _), (x, y), box = (np.array(meta[k], float) for k in ('focal', 'princpt', 'bbox'))
        if box.shape != (4,) or not np.isfinite([focal, x, y, *box]).all():
            raise ValueError('a figure is missing or not finite')
        if min(focal, *box[2:]) <= 0:
            raise ValueError('a size is not positive')
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f'{path}: no usable focal, princpt and bbox ({error}). Run SMPLer-X again.'
        ) from error
    return _Detection(mesh, Camera(*size, float(focal), (float(x), float(y))), box)


def _read_mesh(path: Path) -> np.ndarray:
    vertices = read_vertices(path)
    if len(vertices) != VERTICES:
        raise InputError(
            f'{path}: it has {len(vertices):,} vertices, and SMPL-X has {VERTICES:,}. It may be '
            'cut off. Run SMPLer-X again.'
        )
    return vertices


class SMPLXFigure:
    """The shipped rig's regions and colours, carried over to an SMPL-X mesh in any pose.

    The SMPL-X model cannot be shipped, so the parts are found on the mesh itself: by distances
    along its surface, which a pose hardly changes, from a few vertices whose numbers are published.
    This has been tested only on synthetic meshes, not on a real SMPL-X one.
    """

    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        self.faces, self._rig = faces, load_rig()
        starts = [SKIN_POINTS[point] for point in (NOSE, *_HEELS, *_MIDDLE_TIPS)]
        paths = _along_skin(vertices, faces, starts)
        paths /= paths[0, starts[1:3]].mean()
        from_nose, from_heel = paths[0], paths[1:3].min(0)
        # The eyeballs are not joined to the skin, so no path reaches them.
        loose = ~np.isfinite(from_nose)
        from_nose[loose], from_heel[loose] = 0, 1
        on_arms = paths[3:] < _ARM
        down = from_nose / (from_nose + from_heel)
        trunk = ~on_arms.any(0)

        # Each vertex stands for one of the rig's, and each point is the mean of some vertices.
        self._counterpart = np.where(
            trunk & (down > _HIPS), self._vertex_in('trousers'), self._vertex_in('top')
        )
        self.hips = _mean_of(trunk & (np.abs(down - _HIPS) < _BAND))
        self._points = {point: np.array([vertex]) for point, vertex in SKIN_POINTS.items()}
        for arm, tip, wrist, hand in zip(on_arms, starts[3:], WRISTS, HANDS, strict=True):
            before_tip = np.where(arm, from_nose[tip] - from_nose, np.inf)
            self._counterpart[before_tip < _FOREARM] = self._vertex_in('forearms')
            self._counterpart[before_tip < _HAND] = self._vertex_in('hands')
            ring = np.argsort(np.abs(before_tip - _HAND))[:16]
            self._points[wrist] = self._points[hand.start] = ring
        self._match_head(vertices, np.flatnonzero(from_nose < _HEAD))

    def region(self, *names: str) -> np.ndarray:
        return self._rig.region(*names)[self._counterpart]

    def paint(
        self, skin: np.ndarray, hair: np.ndarray, top: np.ndarray, trousers: np.ndarray
    ) -> np.ndarray:
        return self._rig.paint(skin, hair, top, trousers)[self._counterpart]

    def joints(self, vertices: np.ndarray) -> np.ndarray:
        """The 133×3 COCO-WholeBody points of V×3 vertices, with NaN for those that are unknown."""
        joints = np.full((POINTS, 3), np.nan, np.float32)
        for point, members in self._points.items():
            joints[point] = vertices[members].mean(0)
        return joints

    def _vertex_in(self, region: str) -> int:
        return int(np.argmax(self._rig.regions == REGIONS.index(region)))

    def _match_head(self, vertices: np.ndarray, head: np.ndarray) -> None:
        """A head is rigid, so laying the rig's over it by nose, eyes and ears pairs the two."""
        marks = self._rig.landmarks['wholebody133'].rest
        ours, theirs = marks[:5], vertices[[SKIN_POINTS[point] for point in range(5)]]
        centred = [points - points.mean(0) for points in (ours, theirs)]
        scale = np.linalg.norm(centred[0]) / np.linalg.norm(centred[1])
        turn = scipy.spatial.transform.Rotation.align_vectors(*centred)[0]
        laid = scale * turn.apply(vertices[head] - theirs.mean(0)) + ours.mean(0)
        nearest = scipy.spatial.KDTree(self._rig.mesh.rest).query(laid)[1]
        on_head = self._rig.region(*_ON_HEAD)[nearest]
        self._counterpart[head[on_head]] = nearest[on_head]
        on_face = head[scipy.spatial.KDTree(laid).query(marks[FACE])[1]]
        for point, vertex in enumerate(on_face, FACE.start):
            self._points[point] = np.array([vertex])


def _along_skin(vertices: np.ndarray, faces: np.ndarray, starts: list[int]) -> np.ndarray:
    """The length of the shortest path by edges from each start to each vertex."""
    ends = np.unique(np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0).T
    lengths = np.linalg.norm(vertices[ends[0]] - vertices[ends[1]], axis=1) + 1e-9
    graph = scipy.sparse.csr_matrix((lengths, tuple(ends)), (len(vertices),) * 2)
    return scipy.sparse.csgraph.dijkstra(graph, directed=False, indices=starts)


def _mean_of(chosen: np.ndarray) -> np.ndarray:
    """The V weights that average these vertices."""
    return (chosen / max(chosen.sum(), 1)).astype(np.float32)


def read_vertices(path: Path) -> np.ndarray:
    """The V×3 vertices of a Wavefront OBJ file."""
    vertices = []
    for line, fields in _statements(path, b'v'):
        try:
            x, y, z = map(float, fields[:3])
        except ValueError:
            x = y = z = math.nan
        if not abs(x) + abs(y) + abs(z) < _FARTHEST:
            raise InputError(
                f'{path}, line {line}: a vertex needs three finite numbers. {_OBJ_REMEDY}'
            )
        vertices.append((x, y, z))
    if not vertices:
        raise InputError(f'{path}: the file has no vertices. {_OBJ_REMEDY}')
    return np.array(vertices, np.float32)


def read_faces(path: Path, vertices: int) -> np.ndarray:
    """F×3 indices from 0, into this many ``vertices``. A polygon becomes a fan of triangles."""
    faces = []
    for line, fields in _statements(path, b'f'):
        try:
            corners = [int(field.partition(b'/')[0]) - 1 for field in fields]
        except ValueError:
            corners = []
        if len(corners) < 3 or min(corners) < 0 or max(corners) >= vertices:
            raise InputError(
                f'{path}, line {line}: a face needs three vertex numbers from 1 to {vertices}. '
                + _OBJ_REMEDY
            )
        faces += [(corners[0], *corners[at : at + 2]) for at in range(1, len(corners) - 1)]
    if not faces:
        raise InputError(f'{path}: the file has no faces. {_OBJ_REMEDY}')
    return np.array(faces, np.int32)


def _statements(path: Path, keyword: bytes) -> Iterator[tuple[int, list[bytes]]]:
    try:
        check_limit(path.stat().st_size, MAX_MESH_BYTES, 'bytes', path)
        content = path.read_bytes().removeprefix(b'\xef\xbb\xbf')
    except OSError as error:
        raise InputError(f'{path}: cannot read the mesh ({error.strerror}).') from error
    for number, line in enumerate(content.splitlines(), 1):
        fields = line.partition(b'#')[0].split() if keyword in line else None
        if fields and fields[0] == keyword:
            yield number, fields[1:]
