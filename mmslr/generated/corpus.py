"""A generated corpus as files."""

from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from mmslr.generated.folder import claim_folder
from mmslr.generated.phonology import Sign
from mmslr.generated.script import Utterance, corpus_lexicon, write_script
from mmslr.generated.spec import CorpusSpec
from mmslr.generated.studio import KEYPOINT_LAYOUT, Studio
from mmslr.media import write_video
from mmslr.safety import atomic_path
from mmslr.safety.progress import Progress
from mmslr.safety.worker_pool import run_jobs
from mmslr.structures import FRONT, Clip, View, write_manifest
from mmslr.structures.tables import write_table

_DEPTH_CRF = 8  # a grey level is 4 mm, so depth needs gentler compression than colour


def generate_corpus(out: str | Path, spec: CorpusSpec, workers: int = 1) -> Path:
    """Write whatever the folder still lacks, and give the path of its manifest."""
    folder = Path(out).absolute()
    claim_folder(folder, spec)
    script = write_script(spec)
    clips = [_clips(folder, spec, utterance) for utterance in script]
    jobs = [
        partial(_film, utterance, missing, spec)
        for utterance, twins in zip(script, clips, strict=True)
        if (missing := [clip for clip in twins if not _is_filmed(clip)])
    ]
    if jobs:
        total = sum(map(len, clips))
        done = total - sum(len(job.args[1]) for job in jobs)
        with closing(Progress('Generating synthetic clips', total, done)) as progress:
            for filmed in run_jobs(jobs, workers):
                done += filmed
                progress.show(done, f'{done:,} of {total:,}')

    if not (signs := folder / 'signs.csv').exists():
        rows = ((e.gloss, *e.sign, e.partner, e.contrast) for e in corpus_lexicon(spec))
        write_table(signs, ('gloss', *Sign._fields, 'partner', 'contrast'), rows)
    if not (spans := folder / 'spans.csv').exists():
        write_table(spans, ('id', 'gloss', 'first_frame', 'end_frame'), _spans(script, clips))
    if not (manifest := folder / 'manifest.csv').exists():
        write_manifest(manifest, (clip for twins in clips for clip in twins))
    return manifest


def _clips(folder: Path, spec: CorpusSpec, utterance: Utterance) -> list[Clip]:
    ids = [utterance.id if view == FRONT else f'{utterance.id}_{view}' for view in utterance.views]
    return [
        Clip(
            id=name,
            gloss=' '.join(entry.gloss for entry in utterance.entries),
            split=utterance.split,
            view=view,
            source=utterance.id,
            video=folder / 'video' / f'{name}.mp4',
            depth=folder / 'depth' / f'{name}.mp4' if spec.depth else None,
            pose=folder / 'pose' / f'{name}.npy' if spec.keypoints else None,
            layout=KEYPOINT_LAYOUT if spec.keypoints else '',
            fps=float(spec.fps),
            signer=utterance.signer.name,
            extra={'origin': 'synthetic'},
        )
        for name, view in zip(ids, utterance.views, strict=True)
    ]


def _spans(script: list[Utterance], clips: list[list[Clip]]) -> list[tuple[str, ...]]:
    return [
        (clip.id, entry.gloss, *map(str, utterance.boundaries[index : index + 2]))
        for utterance, twins in zip(script, clips, strict=True)
        for clip in twins
        for index, entry in enumerate(utterance.entries)
    ]


def _is_filmed(clip: Clip) -> bool:
    return all(path.is_file() for path in (clip.video, clip.depth, clip.pose) if path)


def _film(utterance: Utterance, clips: list[Clip], spec: CorpusSpec) -> int:
    studio = Studio(utterance, spec.size, spec.splits[utterance.split].distance)
    for clip in clips:
        view = View.parse(clip.view)
        if clip.video:
            write_video(clip.video, studio.pictures(view), spec.fps)
        if clip.depth:
            write_video(clip.depth, studio.depth_pictures(view), spec.fps, _DEPTH_CRF)
        if clip.pose:
            with atomic_path(clip.pose) as partial_path:
                np.save(partial_path, studio.keypoints(view))
    return len(clips)
