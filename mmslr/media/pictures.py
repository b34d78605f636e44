"""A decoded frame as a player would show it."""

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from mmslr.media.depth import depth_picture
from mmslr.media.hdr import is_hdr, to_sdr


def upright_picture(
    frame: av.VideoFrame,
    size: tuple[int, int],
    turn: tuple[int, int, int, int],
    reformatter: VideoReformatter,
) -> np.ndarray:
    """H×W×3 RGB, scaled to ``size`` and then turned by the display matrix ``turn``."""
    if is_hdr(frame):
        frame = to_sdr(frame)
    is_depth = frame.format.name.startswith('gray16')
    pixels = 'gray16le' if is_depth else 'rgb24'
    # A forked worker hangs in a conversion once its parent has made one with threads.
    picture = reformatter.reformat(frame, *size, pixels, threads=1).to_ndarray()
    if is_depth:
        picture = depth_picture(picture)
    a, b, c, d = turn
    upright = picture[::d, ::a] if a else picture.swapaxes(0, 1)[::b, ::c]
    return np.ascontiguousarray(upright)
