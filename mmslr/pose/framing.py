"""How a camera shows the signer: where in the picture, how large, and from which side."""

import functools
import math
import threading
from collections import deque
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from mmslr.body import load_rig
from mmslr.body.camera import pelvis_view
from mmslr.media.footage import SAMPLES, Footage
from mmslr.pose.main_signer import SignerFinder
from mmslr.pose.model_files import mediapipe_files, model_folder
from mmslr.pose.networks import Networks, Region
from mmslr.pose.tracker import track_signer
from mmslr.safety import InputError
from mmslr.safety.notices import tell
from mmslr.structures import View
from mmslr.structures.framing import Box, Framing, SignerPlace

# Indices into MediaPipe's 33 body points.
_EARS, _SHOULDERS = [7, 8], [11, 12]
# In shoulder widths: the side of the body's region, and how far the hands work from the chest.
_REGION_SIDE, _SIGNING_REACH = 7.3, 0.7
# A smaller turn of the shoulders is the estimator's noise, or a signer's sway. It is a sine.
_LEAST_TURN = 0.2
_LIVE_INTERVAL, _LIVE_LOOKS = 0.5, 5  # seconds between two looks, and how many of them count
_LIVE_SLACK = 0.08  # of the window's size

_thread = threading.local()


def find_place(footage: Footage) -> SignerPlace | None:
    """The signer's usual place in some of the frames, if half of those show a body."""
    if (networks := own_networks()) is None:
        return None
    finder = SignerFinder.survey(networks, footage)
    seen = list(_places(finder, footage.samples.values()))
    places = [place for place in seen if place]
    return _median(places) if 2 * len(places) >= len(seen) else None


def find_view(footage: Footage) -> View | None:
    """Where the camera stands, by a fit of the body in a few frames."""
    if (networks := own_networks()) is None:
        return None
    few = footage.thinned(footage.fps * SAMPLES / len(footage))
    landmarks = track_signer(networks, few)
    if not landmarks.body_found.any():
        return None
    # Numba and SciPy take a second to load, which is spared where nothing is fitted.
    from mmslr.pose.fitting import fit_rig

    view = pelvis_view(fit_rig(load_rig(), landmarks, few.size, few.fps).angles[:, 0])
    return View(round(view.yaw), round(view.pitch))


class LiveFraming:
    """The window of a stream, which holds still until the signer has clearly moved."""

    def __init__(self, framing: Framing) -> None:
        self._framing = framing
        self._places: deque[SignerPlace] = deque(maxlen=_LIVE_LOOKS)
        self._looked_at = -math.inf
        self._window: Box | None = None

    def look(self, picture: np.ndarray, time: float) -> Box | None:
        """Take the newest picture, at ``time`` seconds, and give the window."""
        if time - self._looked_at < _LIVE_INTERVAL or (networks := own_networks()) is None:
            return self._window
        self._looked_at = time
        self._places += filter(None, _places(SignerFinder(networks), [picture]))
        if self._places:
            height, width = picture.shape[:2]
            wanted = self._framing.window(_median(self._places), (width, height))
            old, new = (np.array(box or (0, 0, width, height)) for box in (self._window, wanted))
            if (np.abs(new - old) > _LIVE_SLACK * np.tile(new[2:], 2)).any():
                self._window = wanted
        return self._window


def _places(finder: SignerFinder, pictures: Iterable[np.ndarray]) -> Iterable[SignerPlace | None]:
    found = None
    for picture in pictures:
        found = found and finder.networks.body(picture, found[2])
        found = found or finder.find_body(picture)
        yield _place_of(found[0], found[2], picture) if found else None


def _place_of(body: np.ndarray, region: Region, picture: np.ndarray) -> SignerPlace | None:
    left, right = body[_SHOULDERS]
    neck, span = (left + right) / 2, float(np.linalg.norm(left - right))
    height = neck[1] - body[_EARS, 1].mean()
    # In a close-up of hands, the network invents a body that lies any way up.
    if height < 0.2 * span or region.up[1] > -0.8:
        return None
    turn = (left[2] - right[2]) / span
    # From the side, the distance between the shoulders is a guess, and the trunk's length is not.
    width = (1 - turn**2) * span + turn**2 * region.side / _REGION_SIDE
    middle = neck[0] + (_SIGNING_REACH * width * turn if abs(turn) > _LEAST_TURN else 0)
    size = picture.shape[1::-1]
    return SignerPlace(*np.divide([middle, neck[1], width, height], size * 2))


def _median(places: Iterable[SignerPlace]) -> SignerPlace:
    return SignerPlace(*np.median(list(places), axis=0).tolist())


def own_networks() -> Networks | None:
    """Each thread has its own, since a network cannot run in two."""
    if not hasattr(_thread, 'networks'):
        files = network_files()
        _thread.networks = files and Networks(files)
    return _thread.networks


@functools.cache
def network_files() -> dict[str, Path] | None:
    """MediaPipe's networks, or ``None`` on a machine that cannot get them. It tries only once."""
    try:
        return mediapipe_files(model_folder())
    except InputError as error:
        tell(f'The signer cannot be looked for, so pictures are read as they are framed. {error}')
        return None
