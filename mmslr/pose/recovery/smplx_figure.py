"""Which vertex of an SMPL-X mesh is hand, face or clothing.

The SMPL-X model cannot be shipped, so the parts are found on the mesh itself: by distances along
its surface, which a pose hardly changes, from a few vertices whose numbers are published.
"""

import numpy as np
import scipy  # It loads each of its parts on first use.

from mmslr.body import load_rig
from mmslr.body.landmarks import FACE, FINGERTIPS, HANDS, NOSE, POINTS, WRISTS
from mmslr.body.rig import REGIONS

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


class SMPLXFigure:
    """The shipped rig's regions and colours, carried over to V×3 vertices in any pose."""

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
            trunk & (down > _HIPS), self._any('trousers'), self._any('top')
        )
        self.hips = _mean_of(trunk & (np.abs(down - _HIPS) < _BAND))
        self._points = {point: np.array([vertex]) for point, vertex in SKIN_POINTS.items()}
        for arm, tip, wrist, hand in zip(on_arms, starts[3:], WRISTS, HANDS, strict=True):
            before_tip = np.where(arm, from_nose[tip] - from_nose, np.inf)
            self._counterpart[before_tip < _FOREARM] = self._any('forearms')
            self._counterpart[before_tip < _HAND] = self._any('hands')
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

    def _any(self, region: str) -> int:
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
