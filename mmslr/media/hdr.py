"""A phone's HDR video in the colours of an ordinary one."""

from functools import lru_cache
from threading import Lock

import av

# The transfer curves PQ and HLG, as H.273 numbers them.
_HDR_CURVES = (16, 18)
# With this intent, reference white becomes white and skin keeps its level. Highlights are clipped.
_TO_SDR = 'out_transfer=bt709:out_primaries=bt709:intent=relative_colorimetric'
_lock = Lock()


def is_hdr(frame: av.VideoFrame) -> bool:
    return frame.color_trc in _HDR_CURVES


def to_sdr(frame: av.VideoFrame) -> av.VideoFrame:
    with _lock:
        graph = _converter(frame.width, frame.height, frame.format.name, frame.color_trc)
        graph.vpush(frame)
        return graph.vpull()


# FFmpeg takes seconds to make its table of colours, so one serves all the clips of a kind.
@lru_cache(maxsize=8)
def _converter(width: int, height: int, pixels: str, curve: int) -> av.filter.Graph:
    graph = av.filter.Graph()
    graph.threads = 1  # Threads do not survive a fork.
    source = graph.add('buffer', f'video_size={width}x{height}:pix_fmt={pixels}:time_base=1/25')
    steps = graph.add('scale', _TO_SDR), graph.add('format', 'rgb24'), graph.add('buffersink')
    graph.link_nodes(source, *steps).configure()
    return graph
