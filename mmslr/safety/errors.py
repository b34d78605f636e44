"""Refusing bad input: the error that a user can mend, and the limits on size."""

import importlib
from types import ModuleType

# Bounds on input, far above real use, so that a wrong file is refused quickly.
MAX_FRAME_SIDE = 8192
MAX_VIDEO_FRAMES = 2_000_000  # 11 hours at 50 frames/s
MAX_CLIP_FRAMES = 20_000  # held in memory at once, as one sample
MAX_SENTENCE_GLOSSES = 10_000
MAX_ALIGNMENT_CELLS = 250_000_000  # steps × known glosses: an hour with 10,000 of them
MAX_MANIFEST_ROWS = 2_000_000
MAX_TEXT_BYTES = 1 << 30
MAX_TENSOR_PICKLE_BYTES = 1 << 34  # the keypoints of a whole split, held in memory at once
MAX_MESH_BYTES = 1 << 26


class InputError(ValueError):
    """A mistake in a file, config or argument. The message names the place and the remedy.

    The commands print it with no traceback and exit with status 2.
    """


class NobodyFound(InputError):
    """A span of keypoints in which every point is missing."""


def require_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f'This needs {error.name}, from the "{extra}" extra. '
            f'In the mmslr checkout, run: pip install ".[{extra}]"'
        ) from error


def full_install_needed(module: str) -> InputError:
    return InputError(
        f'This needs {module}, which the light install leaves out. For the whole of mmslr, run '
        'this in its checkout, in a new environment: pip install ".[all]"'
    )


def check_limit(value: float, limit: int, what: str, where: object) -> None:
    if value > limit:
        raise InputError(
            f'{where}: {value:,.0f} {what} is past the limit of {limit:,}. Split or reduce it.'
        )
