"""Folders in SMPLer-X's format. Their mesh is the rig, with SMPL-X's count and numbering."""

import json
from functools import cache

import numpy as np
from scipy.spatial import KDTree

from mmslr.body import load_rig
from mmslr.pose.smplerx import SKIN_POINTS, VERTICES
from tests.synthesis.stand_ins import pointing

RIG = load_rig()


@cache
def topology():
    """The three of the rig's vertices that each new one averages, and the new faces."""
    count = len(RIG.mesh)
    split, whole = np.split(RIG.faces, [VERTICES - count])
    parents = np.vstack([np.arange(count).repeat(3).reshape(-1, 3), split])
    middles = np.arange(count, VERTICES)
    fans = [np.c_[split[:, i], split[:, (i + 1) % 3], middles] for i in range(3)]
    marks = RIG.landmarks['wholebody133'].rest[list(SKIN_POINTS)]
    rest = RIG.mesh.rest[parents].mean(1)
    anchors = []
    for nearest in KDTree(rest).query(marks, k=4)[1]:
        anchors.append(next(vertex for vertex in nearest if vertex not in anchors))
    order, numbers = np.empty(VERTICES, int), list(SKIN_POINTS.values())
    order[numbers] = anchors
    order[np.setdiff1d(range(VERTICES), numbers)] = np.setdiff1d(range(VERTICES), anchors)
    return parents[order], np.argsort(order)[np.vstack([whole, *fans])]


def body(wave=0.0):
    """V×3 from the pelvis, with the left arm raised by ``wave``."""
    angles = pointing().angles.copy()
    angles[0, RIG.joint('left_shoulder'), 0] += wave
    return RIG.pose(RIG.mesh, angles, pointing().shape)[0][topology()[0]].mean(1)


def write_person(folder, frame, vertices, person=0, distance=40.0, left=0.0):
    """As in a picture of 400 pixels, through the long lens that SMPLer-X gives each crop."""
    name, drift = f'{frame:05d}_{person}', 0.03 * distance - 1.2
    placed, focal = vertices + (drift, 0.36, distance), 360 * distance
    meta = {
        'focal': [focal, focal],
        'princpt': [200 + left - 360 * drift, 200],
        'bbox': [50 + left, 0, 300, 400],
    }
    for part in ('mesh', 'meta', 'smplx'):
        (folder / part).mkdir(parents=True, exist_ok=True)
    lines = ''.join(f'v {x:.5f} {y:.5f} {z:.5f}\n' for x, y, z in placed.tolist())
    (folder / 'mesh' / f'{name}.obj').write_text(lines + _face_lines())
    (folder / 'meta' / f'{name}.json').write_text(json.dumps(meta))
    np.savez(folder / 'smplx' / name, transl=[[drift, 0.7, distance]])


@cache
def _face_lines():
    return ''.join(f'f {a}/{a} {b}/{b} {c}/{c}\n' for a, b, c in (topology()[1] + 1).tolist())
