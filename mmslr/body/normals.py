"""Vertex normals, in a module of their own since Numba is slow to import."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, fastmath=True, error_model='numpy')
def vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """V×3 outward unit normals of V×3 vertices, weighted by the faces' areas."""
    normals = np.zeros(vertices.shape, np.float32)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        x, y, z = vertices[a, 0], vertices[a, 1], vertices[a, 2]
        ux, uy, uz = vertices[b, 0] - x, vertices[b, 1] - y, vertices[b, 2] - z
        vx, vy, vz = vertices[c, 0] - x, vertices[c, 1] - y, vertices[c, 2] - z
        for vertex in (a, b, c):
            normals[vertex, 0] += uy * vz - uz * vy
            normals[vertex, 1] += uz * vx - ux * vz
            normals[vertex, 2] += ux * vy - uy * vx
    for vertex in range(len(normals)):
        x, y, z = normals[vertex, 0], normals[vertex, 1], normals[vertex, 2]
        scale = 1 / np.sqrt(x * x + y * y + z * z + np.float32(1e-30))
        for axis in range(3):
            normals[vertex, axis] *= scale
    return normals
