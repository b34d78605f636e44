#!/usr/bin/env python
"""How well enrolled signs are recognized on real signing, by the roads that users take.

DATA holds the sets wlasl_videos, include, aec, wlasl_hands and phoenix2014t, which
docs/results.md describes. The figures are percentages, unless a row says otherwise.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from measure_recognition import wer
from mmslr.apis import GlossStream, load_recognizer
from mmslr.apis.enrolling import load_encoder
from mmslr.cli.main import main as mmslr
from mmslr.media import open_frames
from mmslr.recognition.gallery import Example, Gallery
from mmslr.recognition.recognizer import Recognizer
from mmslr.recognition.takes import TakeCutter
from mmslr.safety.errors import NobodyFound
from mmslr.structures import Clip, read_manifest
from mmslr.structures.glosses import TimedGloss

Rows = Iterator[tuple[str, float]]

_CAMERA_RATE, _JPEG_QUALITY = 12, 80
_SIDE_VIEWS = ('R45', 'L75')


class Trials:
    """Each public method measures some rows of the table."""

    def __init__(self, data: Path, work_dir: Path, encoder: str | None) -> None:
        self._data, self._work_dir, self._encoder = data, work_dir, load_encoder(encoder)

    def live(self) -> Rows:
        clips = self._read('wlasl_videos/signs.csv')
        examples = self._examples(clips)
        exact, untaught = [], []
        for clip in clips:
            others = [example for example in examples if example.signer != clip.signer]
            exact.append(caption(self._enroll(others), clip) == [clip.gloss])
            other_signs = [example for example in others if example.gloss != clip.gloss]
            untaught.append(bool(caption(self._enroll(other_signs), clip)))
        yield 'wlasl_videos live, each signer left out: the exact caption', percent(exact)
        yield "The same, with the clip's sign not taught: any caption", percent(untaught)

    def takes(self) -> Rows:
        clips = self._read('wlasl_videos/signs.csv')
        cut = [(clip, cut_takes(clip)) for clip in clips]
        whole = [(clip, takes[0]) for clip, takes in cut if len(takes) == 1]
        yield 'wlasl_videos live: the number of clips that give one take', len(whole)
        yield 'The same: that give several', sum(len(takes) > 1 for _, takes in cut)
        taken = [self._encoder.from_landmarks(clip, take) for clip, take in whole]
        filmed = self._examples([clip for clip, _ in whole])
        for name, examples in (('takes', list(filter(None, taken))), ('videos', filmed)):
            ranks = []
            for clip, _ in whole:
                others = [example for example in examples if example.signer != clip.signer]
                ranks.append(ranks_of(self._enroll(others), [clip])[0])
            yield (
                f'Those, taught as {name}, each signer left out: top-1',
                percent(np.equal(ranks, 1)),
            )

    def doubts(self) -> Rows:
        examples = self._examples(self._read('include/signs.csv', 'dev'))
        rng = np.random.default_rng(0)
        glosses = sorted({example.gloss for example in examples})
        good, stray = list[bool](), list[bool]()
        for _ in range(100):
            *signs, other = rng.permutation(glosses)[:11]
            shuffled = [examples[row] for row in rng.permutation(len(examples))]
            takes = [t for sign in signs for t in [e for e in shuffled if e.gloss == sign][:3]]
            wrong = next(e for e in shuffled if e.gloss == other)._replace(gloss=signs[0])
            *others, last = Gallery([*takes, wrong]).doubts()
            good += map(any, others)
            stray.append(any(last))
        yield 'include, 10 signs of 3 takes: good takes that are pointed out', percent(good)
        yield "The same: an untaught sign among a sign's takes", percent(stray)

    def spotting(self) -> Rows:
        clips = self._read('wlasl_videos/signs.csv')
        model = self._enroll(self._examples(clips))
        found = [clip.gloss in model(clip, spot=True).pred_glosses for clip in clips]
        yield 'wlasl_videos: examples that are spotted in their own clip', percent(found)

        videos = sorted((self._data / 'phoenix2014t/clips').glob('*.mp4'))
        alarms = sum(len(model(video, spot=True).pred_glosses) for video in videos)
        minutes = sum(open_frames(video).timeline.times[-1] for video in videos) / 60
        yield 'PHOENIX, another language: false alarms a minute', alarms / minutes

    def include(self) -> Rows:
        examples = self._examples(self._read('include/signs.csv', 'train'))
        clips, model = self._read('include/signs.csv', 'dev'), self._enroll(examples)
        right = [model(clip).pred_glosses[:1] == (clip.gloss,) for clip in clips]
        yield 'include: answered and right', percent(right)

        glossed = []
        for gloss in model.spec.glosses:
            without = self._enroll([example for example in examples if example.gloss != gloss])
            glossed += [bool(without(clip).pred_glosses) for clip in clips if clip.gloss == gloss]
        yield 'include, each sign left out: untaught signs that get a gloss', percent(glossed)

        sentences = self._read('include/sentences.csv')
        yield 'include sentences: WER', spotting_wer(model, sentences)
        yield 'The same, after the first 30', spotting_wer(model, sentences[30:])

    def aec(self) -> Rows:
        taught = self._read('aec/signs.csv', 'train')
        known = {clip.gloss for clip in taught}
        clips = [clip for clip in self._read('aec/signs.csv', 'dev') if clip.gloss in known]
        ranks = ranks_of(self._enroll(self._examples(taught)), clips)
        yield 'aec dev signs whose gloss is in train: top-1', percent(ranks <= 1)
        yield 'The same: top-5', percent(ranks <= 5)

    def dictionary(self) -> Rows:
        taught = self._read('wlasl_hands/signs.csv', 'train')
        shuffled = [taught[row] for row in np.random.default_rng(0).permutation(len(taught))]
        model = self._enroll(self._examples(list({c.gloss: c for c in shuffled}.values())))
        ranks = ranks_of(model, self._read('wlasl_hands/signs.csv', 'dev'))
        yield 'wlasl_hands, one example of each sign: mean reciprocal rank', np.mean(1 / ranks)

    def side(self) -> Rows:
        manifest = self._work_dir / 'views/manifest.csv'
        if not manifest.is_file():
            words = [self._data / 'wlasl_videos/signs.csv', '--out', manifest.parent]
            words += ['--sample', 'all', '--views', *_SIDE_VIEWS]
            mmslr(['synthesize', *map(str, words), '--cfg-options', 'render.size=384'])
        clips = read_manifest(manifest).clips
        examples = self._examples(self._read('wlasl_videos/signs.csv'))
        for view in dict.fromkeys(clip.view for clip in clips):
            ranks: list[float] = []
            for signer in {clip.signer for clip in clips}:
                model = self._enroll([one for one in examples if one.signer != signer])
                own = [clip for clip in clips if (clip.signer, clip.view) == (signer, view)]
                ranks.extend(ranks_of(model, own))
            yield (
                f'wlasl_videos at {view}, each signer left out: top-1',
                percent(np.equal(ranks, 1)),
            )

    def _read(self, manifest: str, split: str | None = None) -> list[Clip]:
        clips = read_manifest(self._data / manifest).clips
        return [clip for clip in clips if split in (None, clip.split)]

    def _examples(self, clips: Sequence[Clip]) -> list[Example]:
        return [example for example in self._encoder.examples(clips) if example]

    def _enroll(self, examples: Sequence[Example]) -> Recognizer:
        return load_recognizer(self._encoder.with_signs(Gallery(examples)))


def caption(model: Recognizer, clip: Clip) -> list[str]:
    """The settled glosses of a video that is sent as the camera page sends a camera's frames."""
    assert clip.video
    stream, settled = GlossStream(model), list[TimedGloss]()
    for number, jpeg in enumerate(camera_frames(clip.video)):
        picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
        settled += stream.push(picture, number / _CAMERA_RATE).settled
    return [sign.gloss for sign in (*settled, *stream.finish().settled)]


def cut_takes(clip: Clip) -> list[np.ndarray]:
    """The takes of a video that is sent so, with its first and last frame held for a second."""
    assert clip.video
    frames, stream, cutter, takes = camera_frames(clip.video), GlossStream(None), TakeCutter(), []
    for number, jpeg in enumerate(frames[:1] * _CAMERA_RATE + frames + frames[-1:] * _CAMERA_RATE):
        picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
        time = stream.push(picture, number / _CAMERA_RATE).time
        assert stream.body is not None
        if (take := cutter.push(stream.body, time)) and take.landmarks is not None:
            takes.append(take.landmarks)
    return takes


def camera_frames(video: Path, offset: float = 0.0) -> list[bytes]:
    """A video as JPEG frames at the camera's rate, from ``offset`` seconds on."""
    frames = open_frames(video)
    times = frames.timeline.times
    moments = np.arange(offset, times[-1], 1 / _CAMERA_RATE)
    pictures = frames.read(np.searchsorted(times, moments, side='right') - 1)
    quality = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
    return [cv2.imencode('.jpg', rgb[..., ::-1], quality)[1].tobytes() for rgb in pictures]


def ranks_of(model: Recognizer, clips: Sequence[Clip]) -> np.ndarray:
    """The place of each clip's gloss among its candidates, from 1. It is inf if it is not there."""
    ranks = []
    for clip in clips:
        try:
            glosses = [one.gloss for one in model(clip, top_k=len(model.spec.glosses)).candidates]
        except NobodyFound:
            glosses = []
        ranks.append(glosses.index(clip.gloss) + 1 if clip.gloss in glosses else np.inf)
    return np.array(ranks)


def spotting_wer(model: Recognizer, sentences: Sequence[Clip]) -> float:
    return wer((clip.glosses, model(clip, spot=True).pred_glosses) for clip in sentences)


def percent(flags: Sequence[bool] | np.ndarray) -> float:
    return 100 * float(np.mean(flags))


def build_parser() -> argparse.ArgumentParser:
    trials = [name for name in vars(Trials) if not name.startswith('_')]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('data', type=Path)
    parser.add_argument('--only', nargs='+', choices=trials, default=trials)
    parser.add_argument('--encoder', help='a checkpoint (default: the shipped one)')
    parser.add_argument(
        '--work-dir', type=Path, default='work_dirs/enrolling', help='keeps the side views'
    )
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    args = build_parser().parse_args(argv)
    trials = Trials(args.data, args.work_dir, args.encoder)
    for name in args.only:
        for row, figure in getattr(trials, name)():
            print(f'{row}\t{figure:.3g}', flush=True)


if __name__ == '__main__':
    main()
