"""The server's limits, and how it refuses a request that is past them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mmslr.safety import InputError


@dataclass(frozen=True)
class Limits:
    """``GET /health`` states them, and docs/serving.md explains each."""

    uploads: int = 4
    upload_bytes: int = 200_000_000
    upload_seconds: float = 600
    video_seconds: float = 300
    video_frames: int = 18_000
    video_side: int = 4096
    errands: int = 16
    sessions: int = 4
    frame_bytes: int = 2_000_000
    frame_side: int = 1920
    idle_seconds: float = 30
    example_seconds: float = 15
    examples: int = 5000
    gloss_characters: int = 100
    record_bytes: int = 1_000_000


class Refusal(InputError):
    """An ``InputError`` with an HTTP status. Any other ``InputError`` is a 422."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def status_of(error: InputError) -> int:
    return error.status if isinstance(error, Refusal) else 422


def refuse_above(value: float, limit: float, what: str) -> None:
    if value > limit:
        raise Refusal(413, f'That is past the limit of {limit:,.0f} {what}. Split or reduce it.')


class Places:
    """Limits how many jobs of one kind run at once. Only the event loop may use it."""

    def __init__(self, count: int, what: str) -> None:
        self.taken, self._count, self._what = 0, count, what

    @contextmanager
    def take(self) -> Iterator[None]:
        if self.taken >= self._count:
            raise Refusal(503, f'The server is busy with other {self._what}. Try again shortly.')
        self.taken += 1
        try:
            yield
        finally:
            self.taken -= 1
