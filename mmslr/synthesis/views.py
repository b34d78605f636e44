"""Which views to make, and how they are drawn (CanonSLR, section 3.2)."""

import hashlib
import itertools
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np

from mmslr.body.camera import view_rotation
from mmslr.body.motion import RecoveredClip
from mmslr.media.footage import Footage
from mmslr.pose.components import Component
from mmslr.safety import InputError
from mmslr.structures import FRONT, NAMED_VIEWS, View
from mmslr.structures.clips import FRONT_RENDERED, RANDOM_VIEW_LIMITS
from mmslr.synthesis.face_texture import FaceTexture
from mmslr.synthesis.look import observe_look
from mmslr.synthesis.new_view import NewView, Orbit

_MOST_RANDOM_VIEWS = 100

_SIDE_LIMITS = (16, 2048)

_USUAL_SIDE = 256
_MOST_VARIATION = 3


class PelvisRotation(Component):
    """Chooses the views, each a rigid rotation of the body (equations 2 and 3).

    Args:
        views: Names such as ``R45``, ``U30`` or ``L20D10``, up to 180° of yaw and 90° of pitch.
            ``Front`` is the real video and is never rendered, so name it alone to get only the
            random views.
        front_rendered: Add the frontal view that is rendered: a control, which tells the effect of
            the angle from that of rendering.
        random_views: How many more views each clip gets, at angles of its own within ±90° of yaw
            and ±30° of pitch.
        seed: Draws other random angles.
    """

    def __init__(
        self,
        views: Sequence[str] = NAMED_VIEWS,
        front_rendered: bool = False,
        random_views: int = 0,
        seed: int = 0,
    ) -> None:
        if not isinstance(random_views, int) or not 0 <= random_views <= _MOST_RANDOM_VIEWS:
            raise InputError(
                f'{random_views} is not a number of random views. Give 0 to {_MOST_RANDOM_VIEWS}.'
            )
        self._random_views, self._seed = random_views, seed
        names = [str(name) for name in views] if isinstance(views, list | tuple) else [str(views)]
        self.rotations: dict[str, np.ndarray] = {}
        for name in names + [FRONT_RENDERED] * front_rendered:
            if name.lower() == FRONT_RENDERED.lower():
                self.rotations[FRONT_RENDERED] = view_rotation(View())
            elif name.lower() != FRONT.lower() and (view := View.parse(name.upper())) != View():
                self.rotations[view.name] = view_rotation(view)
        if not self.rotations and not random_views:
            raise InputError(
                f'There is no view to make. Name one such as R45, or {FRONT_RENDERED}.'
            )

    def views_of(self, clip_id: str) -> list[str]:
        """The named views, then this clip's random ones. A larger number contains a smaller."""
        names = dict.fromkeys(self.rotations)
        for draw in itertools.count():
            if len(names) == len(self.rotations) + self._random_views:
                break
            # A hash gives the same angles with any library's random numbers.
            digest = hashlib.sha256(f'{self._seed}:{clip_id}:{draw}'.encode()).digest()
            turns = np.frombuffer(digest, '>u4')[:2] / 2**31 - 1
            view = View(*np.rint(turns * RANDOM_VIEW_LIMITS).tolist())
            if view != View():
                names[view.name] = None
        return list(names)

    def rotation(self, view: str) -> np.ndarray:
        """The 3×3 rotation of any of a clip's views."""
        return self.rotations[view] if view in self.rotations else view_rotation(View.parse(view))


class Shot(NamedTuple):
    """One frame: a picture and perhaps a depth picture for each view."""

    pictures: list[np.ndarray]
    depths: list[np.ndarray]


class ViewRenderer(Component, ABC):
    """The base class of the components that draw new views."""

    depth: bool

    @abstractmethod
    def render(self, recovered: RecoveredClip, rotations: Sequence[np.ndarray]) -> Iterator[Shot]:
        """Yield each frame of the body, in the view of each 3×3 rotation."""

    @abstractmethod
    def frontal(self, recovered: RecoveredClip) -> Callable[[np.ndarray], np.ndarray]:
        """A function that gives a source picture the size and framing of the rendered views."""

    def pixel_aspect(self, footage: Footage) -> float | None:
        """The pixel aspect ratio of the views, or ``None`` if their pixels are square."""
        return None


class MatchedRenderer(ViewRenderer):
    """The mesh in the source's room, through the source's lens, at its scale and in its framing.

    Args:
        size: The shorter side in pixels, or a width and a height to stretch the pictures to. By
            default they have the source's size, reduced to a shorter side of 256.
        background: An RGB colour in place of the room.
        depth: Also make depth pictures.
        variation: Scales how far each view's distance, lens, aim and room differ from the
            source's. With 0, they are the source's.
    """

    def __init__(
        self,
        size: int | Sequence[int] | None = None,
        background: Sequence[int] | None = None,
        depth: bool = False,
        variation: float = 1.0,
    ) -> None:
        if size is not None:
            _whole_numbers('size', size, 2, *_SIDE_LIMITS)
        if not isinstance(variation, int | float) or not 0 <= variation <= _MOST_VARIATION:
            raise InputError(
                f'render.variation is {variation}. Give a number from 0 to {_MOST_VARIATION}.'
            )
        self._size, self.depth, self._variation = size, bool(depth), variation
        self._background = None
        if background is not None:
            self._background = _whole_numbers('background', background, 3, 0, 255)

    def picture_size(self, footage: Footage) -> tuple[int, int]:
        if isinstance(self._size, Sequence):
            return self._size[0], self._size[1]
        width, height = footage.stored_size
        scale = (self._size or min(width, height, _USUAL_SIDE)) / min(width, height)
        if scale == 1:
            return width, height
        # Even sides allow the usual chroma subsampling.
        return 2 * round(width * scale / 2), 2 * round(height * scale / 2)

    def pixel_aspect(self, footage: Footage) -> float | None:
        width, height = self.picture_size(footage)
        aspect = (footage.size[0] / width) / (footage.size[1] / height)
        return round(aspect, 4) if abs(aspect - 1) > 0.01 else None

    def frontal(self, recovered: RecoveredClip) -> Callable[[np.ndarray], np.ndarray]:
        size = self.picture_size(recovered.footage)
        return partial(cv2.resize, dsize=size, interpolation=cv2.INTER_AREA)

    def render(self, recovered: RecoveredClip, rotations: Sequence[np.ndarray]) -> Iterator[Shot]:
        footage, landmarks, motion = recovered
        look = motion.look or observe_look(recovered)
        if self._background:
            look = replace(look, room=np.full_like(look.room, self._background))
        orbit, size = Orbit.of(motion, footage.fps), self.picture_size(footage)
        views = []
        for rotation in rotations:
            # A view is the same whichever others are made with it.
            angles = zlib.crc32(np.rint(1000 * rotation).astype(np.int16).tobytes())
            rng = np.random.default_rng([look.seed, angles])
            placement = orbit.placement(rotation, self._variation, rng)
            views.append(NewView(motion.figure.faces, look, placement, size, self._variation, rng))

        face = FaceTexture(motion, landmarks)
        for frame, posed in enumerate(motion.posed(np.arange(len(footage)))):
            projection = face.project(frame, posed, look.faces[frame])
            pictures = [view.picture(frame, posed, projection) for view in views]
            depths = [view.depth_picture() for view in views] if self.depth else []
            yield Shot(pictures, depths)


def _whole_numbers(name: str, value: Any, count: int, low: int, high: int) -> list[int]:
    values = list(value) if isinstance(value, list | tuple) else [value] * count
    if len(values) != count or not all(isinstance(v, int) and low <= v <= high for v in values):
        raise InputError(
            f'render.{name} is {value}. Give {count} whole numbers from {low} to {high}.'
        )
    return values
