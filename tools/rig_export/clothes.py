"""Clothes and hair, made by reshaping the body."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist

from mmslr.body.normals import vertex_normals
from mmslr.body.rig import REGIONS
from rig_export.makehuman import Figure, unit


def ramp(values: np.ndarray, zero: float, one: float) -> np.ndarray:
    return np.clip((values - zero) / (one - zero), 0, 1)


def dress(figure: Figure, regions: np.ndarray) -> None:
    """Turn the torso into a loose top, the legs into trousers and the scalp into hair."""
    edges = figure.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).T
    adjacent = sparse.csr_array((np.ones(edges.shape[1]), edges), (len(regions),) * 2)
    neighbour_mean = sparse.diags_array(1 / np.maximum(adjacent.sum(axis=1), 1)) @ adjacent

    def within(*names: str) -> np.ndarray:
        return figure.on_mesh & np.isin(regions, [REGIONS.index(name) for name in names])

    def smooth(body: np.ndarray, share: np.ndarray, steps: int) -> None:
        for _ in range(steps):
            body += 0.6 * share[:, None] * (neighbour_mean @ body - body)

    height = -figure.points.rest[:, 1]
    cloth = within('top', 'trousers')
    trunk = cloth * (1 - ramp(figure.moved_by('left_shoulder', 'right_shoulder'), 0, 0.25))
    drape = trunk * ramp(height, -0.1, -0.03) * ramp(height, 0.47, 0.4)
    thickness = 0.012 * cloth + 0.01 * drape + 0.011 * within('hair') + 0.004 * within('forearms')
    for _ in range(2):
        thickness = neighbour_mean @ thickness

    points = figure.points
    torso = (trunk > 0.8) & (height > -0.2) & (height < 0.55)
    blur = np.exp(-cdist(points.rest[torso], points.rest[torso], 'sqeuclidean') / 0.045**2)
    bodies = np.stack([points.rest, *(points.rest + points.directions)])
    for body in bodies:
        blunted = (blur / blur.sum(axis=1, keepdims=True)) @ body[torso]
        hull = ConvexHull(blunted).equations
        smooth(body, trunk * ramp(height, -0.2, -0.1) * ramp(height, 0.47, 0.4), 60)
        # Cloth spans the hollows: move each vertex out from the spine to the convex hull.
        draped = np.flatnonzero(drape)
        spine = body[draped] * [0, 1, 0] + [0, 0, -0.03]
        outward = unit(body[draped] - spine)
        room = -(spine @ hull[:, :3].T + hull[:, 3]) / np.maximum(outward @ hull[:, :3].T, 1e-9)
        on_hull = spine + outward * room.min(axis=1, keepdims=True)
        body[draped] += drape[draped, None] * (on_hull - body[draped])
        smooth(body, cloth, 6)
        body += thickness[:, None] * vertex_normals(body, figure.faces)
    figure.points = replace(points, rest=bodies[0], directions=bodies[1:] - bodies[0])
