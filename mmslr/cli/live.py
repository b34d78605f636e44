"""``mmslr recognize --live``."""

import argparse
import json
import math
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from mmslr.cli.recognize import announce, named_model, timed_line
from mmslr.media import ArrayFrames, open_frames
from mmslr.media.ffmpeg import video_writer
from mmslr.media.live import LiveFrames, source_name, tick_at
from mmslr.recognition.live import GlossStream, Update
from mmslr.recognition.outputs import Outputs
from mmslr.recognition.recognizer import Result
from mmslr.safety import InputError
from mmslr.safety.notices import tell
from mmslr.structures import Clip
from mmslr.structures.glosses import TimedGloss

_SECONDS_BETWEEN_WARNINGS = 10
_HANGUP = getattr(signal, 'SIGHUP', None) or getattr(signal, 'SIGBREAK', None)


def recognize_live(args: argparse.Namespace) -> None:
    """Print each gloss once it is settled. However the stream ends, the files are written."""
    _check_arguments(args)
    model = named_model(args)
    stream = GlossStream(model, args.min_confidence, sensitivity=args.sensitivity)
    frames = LiveFrames(args.live, stream.rate, args.fps)
    file = Path(args.live) if Path(args.live).is_file() and not args.live.isdecimal() else None
    clip = Clip(source_name(args.live), video=file)
    outputs = Outputs(args.out, [clip], args.into, args.tier, args.font, [args.checkpoint])
    console = _Console(args.json, frames)
    with ExitStack() as stack:
        stack.enter_context(_stopping_on_signals(frames.stop))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        record = _LiveRecord(clip, stream.rate, folder if outputs.has_video else None)

        def take(update: Update) -> None:
            if args.out or args.into:
                record.glosses += update.settled
            console.show(update)

        try:
            for picture, seconds in _chosen_frames(frames, args):
                record.add(picture, seconds)
                take(stream.push(picture, seconds))
        finally:
            try:
                take(stream.finish())
            finally:
                # The files come first, since the console may be what failed.
                result = record.finish()
                written = outputs.add(result) + outputs.finish() if result else []
                console.close()
                announce(written)


def _chosen_frames(
    frames: LiveFrames, args: argparse.Namespace
) -> Iterator[tuple[np.ndarray, float]]:
    """The frames within --start and --end, cropped to --box."""
    for picture, seconds in frames:
        if args.end is not None and seconds >= args.end:
            break
        if seconds >= (args.start or 0):
            yield ArrayFrames(picture[None]).read([0], args.box)[0], seconds


@contextmanager
def _stopping_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """The first signal ends the stream between two frames. A second one ends the program."""
    earlier = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, handler)

    def handle(*_: object) -> None:
        restore()
        stop()

    def hang_up(*_: object) -> None:
        # The terminal has gone, and writing to it would fail.
        for output in terminals:
            os.dup2(os.open(os.devnull, os.O_WRONLY), output)
        stop()

    with ExitStack() as stack:
        stack.callback(restore)
        for number in earlier:
            signal.signal(number, handle)
        # A closed terminal can send this twice. Under nohup it is ignored, and stays so.
        if _HANGUP and signal.getsignal(_HANGUP) != signal.SIG_IGN:
            terminals = list(filter(os.isatty, (1, 2)))
            stack.callback(signal.signal, _HANGUP, signal.signal(_HANGUP, hang_up))
        yield


class _Console:
    """Settled glosses go to standard output. A terminal also shows the guess, on its last line."""

    def __init__(self, as_json: bool, frames: LiveFrames) -> None:
        self._as_json, self._frames = as_json, frames
        self._reported, self._reported_at = 0, -math.inf
        self._has_started = False

    def show(self, update: Update) -> None:
        self._write_guess('')
        if update.time and not self._has_started:
            self._has_started = True
            tell('Recognizing. Press Ctrl-C to stop.')
        for gloss in update.settled:
            as_json = json.dumps(gloss._asdict(), ensure_ascii=False)
            print(as_json if self._as_json else timed_line(gloss), flush=True)
        if update.time >= self._reported_at + _SECONDS_BETWEEN_WARNINGS and self._report_skips():
            self._reported_at = update.time
        self._write_guess(' '.join([*(gloss.gloss for gloss in update.tentative), '…']))

    def close(self) -> None:
        self._write_guess('')
        self._report_skips()

    def _report_skips(self) -> bool:
        new = self._frames.dropped - self._reported
        if new:
            self._reported += new
            tell(f'Skipped {new} frame(s) to keep up with the source.')
        return bool(new)

    def _write_guess(self, text: str) -> None:
        if sys.stderr.isatty():
            # Half of the width, since a character may take two columns.
            fitting = text[-(shutil.get_terminal_size().columns // 2) :]
            print(f'\r\x1b[K{fitting}', end='', file=sys.stderr, flush=True)


def _check_arguments(args: argparse.Namespace) -> None:
    if args.videos:
        raise InputError('--live takes the place of videos. Give one or the other.')
    for flag in ('glosses', 'split', 'layout', 'encoding', 'n-best', 'cameras'):
        if getattr(args, flag.replace('-', '_')) not in (None, False):
            raise InputError(f'--{flag} is for files, and not for --live. Leave it out.')
    if any(out.lower().endswith('.npz') for out in args.out):
        raise InputError('A live stream keeps no features. Record it, and recognize the video.')


class _LiveRecord:
    """Keeps a stream's glosses, and with a ``folder`` its pictures, to save as a file's result.

    Attributes:
        glosses: Add the settled ones here.
    """

    def __init__(self, clip: Clip, rate: float, folder: Path | None = None) -> None:
        self.glosses: list[TimedGloss] = []
        self._clip, self._rate = clip, rate
        self._video = folder / 'live.mp4' if folder else None
        self._writing, self._frames = ExitStack(), 0

    def add(self, picture: np.ndarray, seconds: float) -> None:
        """The picture is repeated for the frames skipped before it, so that times stay correct."""
        stop = tick_at(seconds, self._rate) + 1
        if self._video:
            if not self._frames:
                self._write = self._writing.enter_context(video_writer(self._video, self._rate))
            for _ in range(self._frames, stop):
                self._write(picture)
        self._frames = stop

    def finish(self) -> Result | None:
        """What ``Outputs`` takes, or ``None`` if no picture came."""
        self._writing.close()
        if not self._frames:
            return None
        media = open_frames(self._video) if self._video else None
        return Result(tuple(self.glosses), self._clip.id, self._clip, media=media)
