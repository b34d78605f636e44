#!/usr/bin/env python
"""Make the README's animation: an invented sentence, recognized live while the camera circles.

The captions and the skeleton are what a ``GlossStream`` gives for these very pictures.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.spatial.transform import Rotation

from benchmarks import _camera
from benchmarks._known_motion import draw_signer, film_of
from mmslr.apis import GlossStream, load_recognizer
from mmslr.media.overlay import RIGHT_HAND, bones_over

_FPS, _WIDEST_YAW, _REST_FRAMES = 12, 60, 10
_WIDTH, _HEIGHT, _PANEL = 720, 360, (28, 31, 38)
_WHITE, _GREY = (245, 245, 245), (140, 146, 158)


def circling_film(seed: int) -> tuple[list[str], np.ndarray, Iterator[np.ndarray]]:
    """The true glosses, the camera's yaw in each frame, and the pictures."""
    rng = np.random.default_rng(seed)
    signer, [sentence] = draw_signer(rng), _camera.draw_sentences(1, length=6, seed=seed)
    angles, _ = _camera.perform_sentence(sentence, signer, _FPS, rng)
    angles = np.concatenate([angles, angles[[-1] * _REST_FRAMES]])
    yaws = np.linspace(-_WIDEST_YAW, _WIDEST_YAW, len(angles))
    turns = Rotation.from_euler('y', yaws[:, None], degrees=True)
    angles[:, 0] = (turns * Rotation.from_rotvec(angles[:, 0])).as_rotvec()
    return [entry.gloss for entry in sentence], yaws, film_of(signer, angles, rng).stream()


def draw(
    picture: np.ndarray, yaw: float, truth: Sequence[str], settled: Sequence[str], guess: str
) -> Image.Image:
    page = Image.new('RGB', (_WIDTH, _HEIGHT), _PANEL)
    page.paste(Image.fromarray(picture).resize((_HEIGHT, _HEIGHT), Image.Resampling.LANCZOS))
    pen, left = ImageDraw.Draw(page), _HEIGHT + 24
    small, large = ImageFont.load_default(15), ImageFont.load_default(26)

    # From above: the signer, and the camera on its way round.
    x, y, radius = (_HEIGHT + _WIDTH) / 2, 36, 90
    circle = (x - radius, y - radius, x + radius, y + radius)
    pen.arc(circle, 90 - _WIDEST_YAW, 90 + _WIDEST_YAW, _GREY, 2)
    camera = (x + radius * np.sin(np.radians(yaw)), y + radius * np.cos(np.radians(yaw)))
    pen.line([(x, y), camera], _GREY)
    pen.ellipse((x - 22, y - 7, x + 22, y + 7), _GREY)
    pen.circle((x, y), 9, _WHITE)
    pen.circle(camera, 7, RIGHT_HAND)
    pen.text((x, y + radius + 22), f'Camera at {abs(yaw):.0f}°', _GREY, small, anchor='mm')

    pen.text((left, 180), 'Recognized', _GREY, small)
    for number, gloss in enumerate([*settled, guess]):
        place = (left + 106 * (number % 3), 202 + 31 * (number // 3))
        pen.text(place, gloss, _WHITE if number < len(settled) else _GREY, large)
    pen.text((left, 302), 'Signed (invented signs, synthetic signer)', _GREY, small)
    pen.text((left, 324), '  '.join(truth), _GREY, small)
    return page


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('out', type=Path, metavar='FILE.webp')
    parser.add_argument('--checkpoint', help='default: train that of the `live` benchmark')
    parser.add_argument('--seed', type=int, default=1, help='of the signer and the sentence')
    args = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as scratch:
        checkpoint = args.checkpoint or _camera.continuous_model(Path(scratch), quick=False)
        stream = GlossStream(load_recognizer(checkpoint), skeleton=True)
    truth, yaws, pictures = circling_film(args.seed)
    settled: list[str] = []
    pages = []
    for number, (yaw, picture) in enumerate(zip(yaws, pictures, strict=True)):
        update = stream.push(picture, number / _FPS)
        settled += [gloss.gloss for gloss in update.settled]
        guess = update.tentative[0].gloss if update.tentative else ''
        assert update.points is not None
        shown = bones_over(picture, update.points)
        pages.append(draw(shown, yaw, truth, settled, guess))
    settled += [gloss.gloss for gloss in stream.finish().settled]
    pages.append(draw(shown, yaw, truth, settled, ''))
    milliseconds = [1000 // _FPS] * (len(pages) - 1) + [1500]
    pages[0].save(args.out, save_all=True, append_images=pages[1:], duration=milliseconds)
    print(f'Signed:     {" ".join(truth)}\nRecognized: {" ".join(settled)}')


if __name__ == '__main__':
    main()
