"""A camera that films invented signers, and two keypoint models that know their signs."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks._known_motion import draw_signer, film_of
from mmslr.apis import enroll_signs, load_config, train_model
from mmslr.body import load_rig
from mmslr.body.motion import rig_motion
from mmslr.generated.lexicon import Entry, invent_lexicon
from mmslr.generated.motion import perform, time_signs
from mmslr.generated.signers import Signer
from mmslr.media import write_video
from mmslr.structures import Clip, write_manifest
from mmslr.structures.glosses import TimedGloss

FPS, _HEIGHT, _MARGIN = 30, 480, 80  # with the margins, 640 pixels wide
_SIGNS, _SIGN_SECONDS, _REST_SECONDS = 6, 0.75, 1.5
_TRAINING_FPS = 12


def lexicon() -> list[Entry]:
    return invent_lexicon(_SIGNS, 0, np.random.default_rng(0))


def draw_sentences(number: int, length: int, seed: int = 0) -> list[list[Entry]]:
    entries, rng = lexicon(), np.random.default_rng(seed)
    return [[entries[i] for i in rng.permutation(_SIGNS)[:length]] for _ in range(number)]


def record(
    path: Path, sentences: Sequence[Sequence[Entry]], seed: int = 0, rest: float = _REST_SECONDS
) -> list[TimedGloss]:
    """Film one signer, who rests after each sentence, and give each sign's true span."""
    rng = np.random.default_rng(seed)
    signer = draw_signer(rng)
    motion: list[np.ndarray] = []
    truth = []
    for sentence in sentences:
        angles, boundaries = perform_sentence(sentence, signer, FPS, rng)
        times = ((len(motion) + boundaries) / FPS).tolist()
        truth += [TimedGloss(e.gloss, times[n], times[n + 1], 1.0) for n, e in enumerate(sentence)]
        motion += [*angles, *[angles[-1]] * round(rest * FPS)]
    pictures = film_of(signer, np.stack(motion), rng).stream(size=(_HEIGHT, _HEIGHT))
    wide = (cv2.copyMakeBorder(p, 0, 0, _MARGIN, _MARGIN, cv2.BORDER_REPLICATE) for p in pictures)
    write_video(path, wide, FPS)
    return truth


def perform_sentence(
    sentence: Sequence[Entry], signer: Signer, fps: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    boundaries = time_signs(len(sentence), signer, _SIGN_SECONDS * fps, rng)
    return perform([entry.sign for entry in sentence], signer, boundaries, rng), boundaries


def enrolled_model(folder: Path, quick: bool) -> Path:
    """Each sign, enrolled from films of other signers."""
    clips = []
    for number, entry in enumerate(lexicon()[:2] if quick else lexicon() * 3):
        clips.append(Clip(str(number), entry.gloss, video=folder / f'{number}.mp4'))
        record(folder / f'{number}.mp4', [[entry]], seed=1000 + number, rest=0)
    enroll_signs(clips, folder / 'signs.pth', device='cpu')
    return folder / 'signs.pth'


def continuous_model(folder: Path, quick: bool) -> Path:
    """The any-view recipe. To save time, it learns from exact bodies and not from films."""
    sentences, epochs = (4, 1) if quick else (160, 12)
    rng, clips = np.random.default_rng(1), []
    for number, sentence in enumerate(draw_sentences(sentences, length=3, seed=1)):
        signer = draw_signer(rng)
        angles, _ = perform_sentence(sentence, signer, _TRAINING_FPS, rng)
        state = film_of(signer, angles, rng).truth
        joints = rig_motion(load_rig(), state, np.ones(len(state), bool)).joints
        np.save(folder / f'{number}.npy', np.dstack([joints, np.ones_like(joints[..., 0])]))
        clips.append(
            Clip(
                id=str(number),
                gloss=' '.join(entry.gloss for entry in sentence),
                split='train' if number % 20 else 'dev',
                pose=folder / f'{number}.npy',
                layout='wholebody133:xyzc',
                fps=_TRAINING_FPS,
            )
        )
    write_manifest(folder / 'sentences.csv', clips)
    options = {
        'work_dir': str(folder / 'run'),
        'train_cfg.max_epochs': epochs,
        'train_cfg.val_interval': epochs,
        'randomness.seed': 0,
    }
    train_model(load_config('small/any_view_continuous', options), folder / 'sentences.csv')
    return folder / 'run' / 'best.pth'


@contextmanager
def broadcast(video: Path, paced: bool) -> Iterator[tuple[str, float]]:
    """Send a video through a pipe: once in real time, or else over and over as fast as it is read.

    Yields the stream's address, and the moment at which its first frame is due.
    """
    reading, writing = os.pipe()
    started = time.monotonic()
    sender = threading.Thread(target=_send, args=(video, writing, started if paced else None))
    sender.start()
    try:
        yield f'pipe:{reading}', started
    finally:
        os.close(reading)
        sender.join()


def _send(video: Path, pipe: int, started: float | None) -> None:
    with av.open(str(video)) as source, suppress(BrokenPipeError):
        [pictures] = source.streams.video
        with av.open(f'pipe:{pipe}', 'w', 'nut', {'flush_packets': '1'}) as sink:
            stream = sink.add_stream_from_template(pictures)
            for turn in range(1) if started else count():
                source.seek(0)
                for number, packet in enumerate(source.demux(pictures)):
                    if packet.pts is None or packet.dts is None:
                        continue
                    if started:
                        time.sleep(max(started + number / FPS - time.monotonic(), 0))
                    shift = turn * (pictures.duration or 0)
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    sink.mux(packet)
    os.close(pipe)
