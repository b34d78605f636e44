#!/usr/bin/env python
"""How well a recording is annotated on real signing, before and after learning from ELAN files.

DATA holds the sets aec and wlasl_videos, which docs/results.md describes. The figures are
percentages, unless a row says otherwise.
"""

import argparse
import csv
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from joined_videos import join_by_signer
from mmslr.annotation.corrections import Corrections
from mmslr.annotation.segments import segment_track
from mmslr.annotation.suggestions import SUGGESTIONS, suggest_glosses
from mmslr.annotation.tracks import Track, prepare_tracks, recording_at
from mmslr.apis import enroll_signs, segment_recording
from mmslr.apis.enrolling import open_signs, read_signs
from mmslr.evaluation.boundaries import matched_boundaries
from mmslr.media.elan.writing import ElanFile
from mmslr.recognition.signs import EnrolledSigns
from mmslr.structures import read_manifest
from mmslr.structures.glosses import TimedGloss
from mmslr.structures.sign_landmarks import RATE

Rows = Iterator[tuple[str, float]]
# The annotated signs of each video.
Videos = Mapping[Path, Sequence[TimedGloss]]

# When each clip's hands leave their rest and are back. It is model-labelled, from a picture of
# every tenth of a second, without keypoints.
_SIGNING = Path(__file__).with_name('wlasl_signing.csv')
_SHARES = {'a quarter': 4, 'a half': 2, 'all': 1}
_EVEN_CUTS = (1 / 5, 1 / 3, 1 / 2)  # seconds


def learning(data: Path, work_dir: Path) -> Rows:
    train, dev = (_aec(data, split) for split in ('train', 'dev'))
    untaught = open_signs(None)
    tracks = {video: Track(recording_at(video), untaught.encoder) for video in dev}
    prepare_tracks((track, 0, track.frames) for track in tracks.values())

    counts = Counter(sign.gloss for signs in train.values() for sign in signs)
    glosses = [sign.gloss for signs in dev.values() for sign in signs]
    is_known = np.isin(glosses, list(counts))
    commonest = np.isin(glosses, [gloss for gloss, _ in counts.most_common(SUGGESTIONS)])
    yield 'aec dev: signs whose gloss is in train', 100 * is_known.mean()
    yield 'Of those, top-5 by chance', 100 * SUGGESTIONS / len(counts)
    yield 'Of those, top-5 of the commonest glosses', 100 * commonest[is_known].mean()
    for step in _EVEN_CUTS:
        cuts = {video: np.arange(step, dev[video][-1].end - 0.1, step).tolist() for video in dev}
        yield from _boundary_rows(f'A cut every {step:.2f} s', dev, cuts)
    yield from _boundary_rows('Nothing learned', dev, _cuts(tracks, untaught))

    files = []
    for video, signs in train.items():
        files.append(work_dir / 'aec' / f'{video.stem}.eaf')
        ElanFile(files[-1], video).write(signs)
    for share, step in _SHARES.items():
        out = work_dir / f'aec_{step}.pth'
        out.unlink(missing_ok=True)
        enroll_signs(files[::step], out, tiers=['mmslr'])
        enrolled, name = open_signs(read_signs(out)), f'From {share} of train'
        proposals = []
        for video, signs in dev.items():
            spans = [(sign.start, sign.end) for sign in signs]
            proposals += suggest_glosses(tracks[video], spans, enrolled)
        pairs = list(zip(glosses, proposals, strict=True))
        for top in (1, SUGGESTIONS):
            right = np.array([gloss in one.suggestions[:top] for gloss, one in pairs])
            yield f'{name}: top-{top} of those', 100 * right[is_known].mean()
        filled = [gloss == one.gloss for gloss, one in pairs if one.gloss]
        yield f'{name}: of all dev signs, filled in', 100 * len(filled) / len(pairs)
        yield f'{name}: of those filled in, right', 100 * sum(filled) / max(len(filled), 1)
        yield from _boundary_rows(name, dev, _cuts(tracks, enrolled))


def signing(data: Path, work_dir: Path) -> Rows:
    with _SIGNING.open(encoding='utf-8', newline='') as file:
        labels = {
            row['id']: (float(row['start']), float(row['end'])) for row in csv.DictReader(file)
        }
    clips = join_by_signer(
        read_manifest(data / 'wlasl_videos/signs.csv').clips, work_dir / 'joined'
    )
    found = {video: segment_recording(video) for video in {clip.video for clip in clips} if video}
    true, right, signs = [], [], 0
    for clip in sorted(clips, key=lambda clip: clip.id):
        assert clip.video and clip.start is not None and clip.end
        times = np.arange(clip.start + 0.02, clip.end, 0.04)
        marked = np.zeros(len(times), bool)
        for signer in found[clip.video]:
            for start, end in signer.signing or ():
                marked |= (start <= times) & (times < end)
            signs += sum(clip.start <= (s.start + s.end) / 2 < clip.end for s in signer.signs)
        start, end = np.add(labels[clip.id], clip.start)
        true.append((start <= times) & (times < end))
        right.append(marked == true[-1])
    yield 'wlasl_videos, joined: frames that are signing', 100 * np.concatenate(true).mean()
    yield 'Frames rightly marked as signing or rest', 100 * np.concatenate(right).mean()
    yield 'The same, in the half that was not tuned on', 100 * np.concatenate(right[1::2]).mean()
    yield 'The number of spans proposed for one sign', signs / len(clips)


def _aec(data: Path, split: str) -> Videos:
    videos = defaultdict(list)
    for clip in read_manifest(data / 'aec/signs.csv').split(split):
        assert clip.video and clip.end
        videos[clip.video].append(TimedGloss(clip.gloss, clip.start or 0.0, clip.end, 1.0))
    return videos


def _cuts(tracks: Mapping[Path, Track], enrolled: EnrolledSigns) -> dict[Path, list[float]]:
    boundaries, cuts = Corrections.read(enrolled.encoder.checkpoint).boundaries, {}
    for video, track in tracks.items():
        signs = segment_track(track, enrolled.encoder, boundaries, (0, track.frames)).signs
        edges = {frame for sign in signs for frame in sign} - {0, track.frames}
        cuts[video] = [frame / RATE for frame in sorted(edges)]
    return cuts


def _boundary_rows(name: str, videos: Videos, cuts: Mapping[Path, list[float]]) -> Rows:
    """In the videos of several signs. A video's two ends are given, so they do not count."""
    matched = true = proposed = 0
    for video, signs in videos.items():
        if inner := [(one.end + following.start) / 2 for one, following in pairwise(signs)]:
            matched += matched_boundaries(inner, cuts[video])
            true, proposed = true + len(inner), proposed + len(cuts[video])
    yield f'{name}: F1 of the boundaries', 200 * matched / (true + proposed)
    yield f'{name}: the number of cuts for one boundary', proposed / true


def build_parser() -> argparse.ArgumentParser:
    trials = ['learning', 'signing']
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('data', type=Path)
    parser.add_argument('--only', nargs='+', choices=trials, default=trials)
    parser.add_argument(
        '--work-dir',
        type=Path,
        default='work_dirs/annotating',
        help='keeps the files that it makes',
    )
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    args = build_parser().parse_args(argv)
    for name in args.only:
        trial = learning if name == 'learning' else signing
        for row, figure in trial(args.data, args.work_dir):
            print(f'{row}\t{figure:.3g}', flush=True)


if __name__ == '__main__':
    main()
