"""Measure `mmslr recognize` on a corpus whose signs' true frames are known.

SPANS is a table of id (a clip's, or its source's), gloss, first_frame and end_frame.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from benchmarks._gloss_times import score_timing
from mmslr.apis import GlossStream, inference_recognizer, init_recognizer
from mmslr.evaluation.wer import align_levenshtein
from mmslr.media import open_frames, write_video
from mmslr.recognition.recognizer import Recognizer
from mmslr.structures import FRONT, Clip, read_manifest
from mmslr.structures.glosses import TimedGloss
from mmslr.structures.tables import read_table

_REST_SECONDS, _REST_CLIPS, _SENSOR_NOISE = 60, 8, 2


def read_spans(path: Path, clips: Sequence[Clip], fps: float) -> list[list[TimedGloss]]:
    spans = defaultdict(list)
    for _, row in read_table(path, ('id', 'gloss', 'first_frame', 'end_frame')).rows():
        start, end = int(row['first_frame']) / fps, int(row['end_frame']) / fps
        spans[row['id']].append(TimedGloss(row['gloss'], start, end, 1.0))
    return [spans[clip.id] or spans[clip.source] for clip in clips]


def wer(pairs: Iterable[tuple[Sequence[str], Sequence[str]]]) -> float:
    edits = [edit for pair in pairs for edit in align_levenshtein(*pair)]
    return 100 * sum(e.kind != 'correct' for e in edits) / sum(bool(e.reference) for e in edits)


def order_without_repeats(sentences: Sequence[Sequence[str]]) -> list[int]:
    """Their own order, but one that starts with the gloss just signed waits for the next turn."""
    order, waiting = [0], list(range(1, len(sentences)))
    while waiting:
        fitting = (index for index in waiting if sentences[index][0] != sentences[order[-1]][-1])
        order.append(next(fitting, waiting[0]))
        waiting.remove(order[-1])
    return order


def false_glosses_per_minute(
    model: Recognizer, videos: Sequence[np.ndarray], fps: float, min_confidence: float
) -> float:
    """Each video's first frame is held, with a camera's noise."""
    random, count = np.random.default_rng(0), 0
    chosen = videos[:: -(-len(videos) // _REST_CLIPS)]
    for video in chosen:
        noise = random.normal(0, _SENSOR_NOISE, (round(_REST_SECONDS * fps), *video.shape[1:]))
        still = (video[0] + noise).clip(0, 255).astype(np.uint8)
        result = inference_recognizer(model, still, fps=fps, min_confidence=min_confidence)
        count += len(result.pred_glosses)
    return 60 * count / (_REST_SECONDS * len(chosen))


def recognize_live(model: Recognizer, video: np.ndarray, fps: float) -> list[str]:
    stream = GlossStream(model)
    updates = [stream.push(frame, number / fps) for number, frame in enumerate(video)]
    return [gloss.gloss for update in [*updates, stream.finish()] for gloss in update.settled]


def measure(model: Recognizer, clips: Sequence[Clip], spans: Path) -> dict[str, object]:
    sources = [open_frames(clip.video or '', fps=clip.fps) for clip in clips]
    videos, fps = [np.stack(list(s.stream())) for s in sources], sources[0].timeline.fps or 1
    truth, sentences = read_spans(spans, clips, fps), [clip.glosses for clip in clips]
    at_rest = [video for video, signs in zip(videos, truth, strict=True) if signs[0].start > 0]
    recognized = inference_recognizer(model, list(clips))
    aligned = inference_recognizer(model, list(clips), sentences)
    with tempfile.TemporaryDirectory() as folder:

        def recognize_file(frames: np.ndarray, rate: float) -> Sequence[str]:
            write_video(Path(folder, 'video.mp4'), frames, rate)
            return inference_recognizer(model, Path(folder, 'video.mp4')).pred_glosses

        def joined_wer(order: Sequence[int]) -> float:
            found = recognize_file(np.concatenate([videos[index] for index in order]), fps)
            return wer([([gloss for index in order for gloss in sentences[index]], found)])

        joined = joined_wer(range(len(clips))), joined_wer(order_without_repeats(sentences))
        copies = [
            recognize_file(video[(np.arange(len(video) * 25 / fps) * fps / 25).astype(int)], 25)
            for video in videos
        ]
    live = [recognize_live(model, video, fps) for video in videos]
    live_joined = recognize_live(model, np.concatenate(videos), fps)
    return {
        'wer': wer(zip(sentences, (result.pred_glosses for result in recognized), strict=True)),
        'wer_joined': joined[0],
        'wer_joined_without_new_repeats': joined[1],
        'wer_at_25_fps': wer(zip(sentences, copies, strict=True)),
        'wer_live': wer(zip(sentences, live, strict=True)),
        'wer_live_joined': wer([([gloss for one in sentences for gloss in one], live_joined)]),
        'recognized': score_timing(truth, [result.timed_glosses for result in recognized]),
        'aligned': score_timing(truth, [result.timed_glosses for result in aligned]),
        'false_glosses_per_minute': {
            f'confidence>={least}': false_glosses_per_minute(model, at_rest, fps, least)
            for least in (0, 0.5)
            if at_rest
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ('checkpoint', 'manifest', 'spans'):
        parser.add_argument(name, type=Path, metavar=name.upper())
    parser.add_argument('--split', default='dev')
    parser.add_argument('--view', default=FRONT)
    args = parser.parse_args()
    clips = [c for c in read_manifest(args.manifest).split(args.split) if c.view == args.view]
    print(json.dumps(measure(init_recognizer(args.checkpoint), clips, args.spans), indent=2))


if __name__ == '__main__':
    main()
