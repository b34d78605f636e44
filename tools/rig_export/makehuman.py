"""MakeHuman's mesh, adult shapes and skin weights, on our skeleton."""

import json
from pathlib import Path

import numpy as np

from mmslr.body import Points
from mmslr.body.camera import Camera, view_rotation
from mmslr.body.rig import FINGERS, JOINT_NAMES, PARENTS, SHAPE_NAMES, SIDES
from mmslr.structures import View
from mmslr.synthesis.renderer import Renderer

# MakeHuman's joint markers and bones for each of our joints. Other bones follow their parents.
TRUNK = {
    'pelvis': ('', 'root'),
    'spine': ('spine-4', 'spine04'),
    'chest': ('spine-2', 'spine02'),
    'neck': ('neck', 'neck01'),
    'head': ('head', 'head'),
}
ARM = {
    'collar': ('clavicle', 'clavicle'),
    'shoulder': ('shoulder', 'upperarm01'),
    'elbow': ('elbow', 'lowerarm01'),
    'forearm': ('elbow', 'lowerarm02'),
    'wrist': ('hand', 'wrist'),
} | {
    f'{finger}{bone}': (f'finger-{number}-{bone}', f'finger{number}-{bone}')
    for number, finger in enumerate(FINGERS, 1)
    for bone in (1, 2, 3)
}
MARKERS = (
    {name: marker for name, (marker, _) in ARM.items()}
    | {f'{finger}4': f'finger-{number}-4' for number, finger in enumerate(FINGERS, 1)}
    | {'hip': 'upper-leg', 'knee': 'knee', 'ankle': 'ankle', 'eye': 'eye'}
    | {'big_toe': 'toe-1-3', 'small_toe': 'toe-5-4'}
)


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector, axis=-1, keepdims=True)


class Figure:
    """The mesh's vertices, followed by named markers such as the joints."""

    def __init__(self, data: Path) -> None:
        base, self.faces = read_mesh(data / '3dobjs/base.obj')
        groups = json.loads((data / 'mesh_metadata/basemesh_vertex_groups.json').read_bytes())

        def members(*names: str) -> np.ndarray:
            return np.concatenate([np.arange(a, b + 1) for name in names for a, b in groups[name]])

        cubes = {name: members(f'joint-{cube}') for name, (cube, _) in TRUNK.items() if cube}
        cubes['pelvis'] = members('joint-l-upper-leg', 'joint-r-upper-leg')
        for side in SIDES:
            cubes |= {f'{side}_{n}': members(f'joint-{side[0]}-{c}') for n, c in MARKERS.items()}
        self.markers = {name: index for index, name in enumerate(cubes, len(base))}
        self.joints = [self.markers[name] for name in JOINT_NAMES]

        bodies = read_adults(data / 'targets', base) * [0.1, -0.1, -0.1]
        centres = np.stack([bodies[:, cube].mean(axis=1) for cube in cubes.values()], axis=1)
        bodies = np.concatenate([bodies, centres], axis=1)
        bodies -= bodies[:, [self.markers['pelvis']]]
        weights = read_weights(data / 'rigs/standard', bodies.shape[1])
        for name, index in self.markers.items():
            owner = 'head' if name.endswith('eye') else name.replace('4', '3')
            weights[index, JOINT_NAMES.index(owner if owner in JOINT_NAMES else 'pelvis')] = 1
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
        self.points = Points(bodies[0], bodies[1:], weights)
        self.on_mesh = np.isin(np.arange(len(weights)), self.faces)
        self.eyeballs = members('helper-l-eye', 'helper-r-eye')

    def at(self, marker: str) -> np.ndarray:
        return self.points.rest[self.markers[marker]]

    def moved_by(self, *names: str) -> np.ndarray:
        """Each point's weight on these joints and on all that hang from them."""
        moved = np.isin(JOINT_NAMES, names)
        for joint, parent in enumerate(PARENTS[1:], 1):
            moved[joint] |= moved[parent]
        return self.points.weights[:, moved].sum(axis=1)

    def on_face(self) -> np.ndarray:
        """Every point in millimetres from between the eyes."""
        return 1000 * (self.points.rest - (self.at('left_eye') + self.at('right_eye')) / 2)

    def seen_from(self, *views: View) -> np.ndarray:
        renderer = Renderer(self.faces, Camera(900, 900, 4500), samples=1)
        rest = self.points.rest
        turned = (rest @ view_rotation(view).T.astype(rest.dtype) for view in views)
        return self.on_mesh & np.any([renderer.visible(v + [0, 0, 10]) for v in turned], axis=0)


def read_mesh(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """All the vertices, and the triangles of the body and the eyes."""
    vertices, quads, group = [], [], ''
    for kind, *fields in filter(None, map(str.split, path.read_text('utf-8').splitlines())):
        if kind == 'v':
            vertices.append(fields)
        elif kind == 'g':
            group = fields[0]
        elif kind == 'f' and group in ('body', 'helper-l-eye', 'helper-r-eye'):
            quads.append([int(field.split('/')[0]) - 1 for field in fields])
    return np.array(vertices, float), np.array(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def read_adults(targets: Path, base: np.ndarray) -> np.ndarray:
    """The mean body, then each shape direction. MakeHuman's "young" is 25 years old."""

    def mean(pattern: str) -> np.ndarray:
        offsets, paths = np.zeros_like(base), sorted(targets.glob(f'{pattern}.target.gz'))
        for rows in map(np.loadtxt, paths):
            offsets[rows[:, 0].astype(int)] += rows[:, 1:] / len(paths)
        return offsets

    def range_of(pattern: str) -> np.ndarray:
        return (mean(f'{pattern}-incr') - mean(f'{pattern}-decr')) / 2

    male, female = mean('macrodetails/*n-male-young'), mean('macrodetails/*n-female-young')
    weight = 'macrodetails/universal-*-young-averagemuscle-{}weight'
    directions = {
        'masculine': (male - female) / 2,
        'build': 0.75 * (mean(weight.format('max')) - mean(weight.format('min'))),
        'shoulders': range_of('torso/measure-shoulder-dist'),
        'torso_length': range_of('torso/measure-napetowaist-dist'),
        'arm_length': 1.5 * range_of('arms/measure-*arm-length'),
    }
    others = [directions.get(name, np.zeros_like(base)) for name in SHAPE_NAMES]
    return np.stack([base + (male + female) / 2, *others])


def read_weights(rigs: Path, count: int) -> np.ndarray:
    bones = json.loads((rigs / 'rig.default.json').read_bytes())
    ours = {bone: name for name, (_, bone) in TRUNK.items()}
    for side in SIDES:
        ours |= {f'{bone}.{side[0].upper()}': f'{side}_{name}' for name, (_, bone) in ARM.items()}
    weights = np.zeros((count, len(JOINT_NAMES)))
    for bone, pairs in json.loads((rigs / 'weights.default.json').read_bytes())['weights'].items():
        while bone not in ours:
            bone = bones[bone]['parent']
        for vertex, weight in pairs:
            weights[vertex, JOINT_NAMES.index(ours[bone])] += weight
    return weights


def add_size_directions(figure: Figure) -> None:
    sizes = [('head_size', 'head', 0.15), *(('hand_size', f'{s}_wrist', 0.2) for s in SIDES)]
    for name, joint, growth in sizes:
        offsets = growth * figure.moved_by(joint)[:, None] * (figure.points.rest - figure.at(joint))
        figure.points.directions[SHAPE_NAMES.index(name)] += offsets
