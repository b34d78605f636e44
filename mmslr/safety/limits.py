"""Bounds on input, far above real use, so that a wrong file is refused quickly."""

from mmslr.safety.errors import InputError

MAX_FRAME_SIDE = 8192
MAX_VIDEO_FRAMES = 2_000_000  # 11 hours at 50 frames/s
MAX_CLIP_FRAMES = 20_000  # held in memory at once, as one sample
MAX_SENTENCE_GLOSSES = 10_000
MAX_ALIGNMENT_CELLS = 250_000_000  # steps × known glosses: an hour with 10,000 of them
MAX_MANIFEST_ROWS = 2_000_000
MAX_TEXT_BYTES = 1 << 30
MAX_TENSOR_PICKLE_BYTES = 1 << 34  # the keypoints of a whole split, held in memory at once
MAX_MESH_BYTES = 1 << 26


def check_limit(value: float, limit: int, what: str, where: object) -> None:
    if value > limit:
        raise InputError(
            f'{where}: {value:,.0f} {what} is past the limit of {limit:,}. Split or reduce it.'
        )
