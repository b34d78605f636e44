"""New views, or keypoint files, for a video or for a corpus."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from mmengine.config import Config

from mmslr.apis.configs import load_config
from mmslr.pose.components import decisive_settings
from mmslr.safety import InputError, replacing, write_text
from mmslr.safety.workers import Shard
from mmslr.structures import FRONT, Clip
from mmslr.synthesis.jobs import finish_jobs, refuse_gaps, refuse_namesakes, report
from mmslr.synthesis.pipeline import Pipeline
from mmslr.synthesis.plan import draw_sample, frontal_clips, listed_clips, plan_views
from mmslr.synthesis.pose_job import PoseJob, pose_components
from mmslr.synthesis.sources import Paths, Sources, claim_folder, clip_folder
from mmslr.synthesis.view_job import ViewJob, write_quality

DEFAULT_CONFIG = 'synthesis/open'


def synthesize_views(
    source: Paths,
    out: str | Path,
    config: str | Path | Config = DEFAULT_CONFIG,
    *,
    ids: str | Path | None = None,
    preview: bool = False,
    overwrite: bool = False,
    workers: int = 1,
    shard: Shard | None = None,
    encoding: str | None = None,
    fps: float | None = None,
) -> Path | None:
    """Write ``out/<id>/<view>.mp4`` for some videos, or for the config's sample of a manifest.

    ``ids`` is a file that lists the clips in place of that sample. The result is the new manifest,
    or ``None`` while other shards are at work.
    """
    cfg, out = load_config(config), Path(os.path.abspath(out))
    pipeline, sources = Pipeline(cfg.to_dict()), Sources.read(source, out, encoding, fps)
    chosen = _choose_clips(sources, cfg, ids, encoding)
    plan = plan_views(sources.clips, chosen, pipeline.rotate.views_of)
    # A video that is named by itself gets a complete set of views, whatever its fit.
    alone = sources.manifest is None
    jobs = [
        ViewJob(
            clip,
            clip_folder(out, clip),
            pipeline,
            views=[FRONT] * alone + plan[clip.id],
            keep_poor=alone or clip.split != 'train',
            preview=preview,
            overwrite=overwrite,
        )
        for clip in chosen
        if plan[clip.id]
    ]
    settings = {
        'recipe': decisive_settings(pipeline.picture_components),
        'views': list(pipeline.rotate.rotations),
        'random_views': cfg.rotate.get('random_views', 0),
        'quality': asdict(pipeline.limits),
        'sample': 'listed' if ids or alone else cfg.get('sample', 'all'),
        'seed': cfg.get('seed', 0),
    }
    files = [job.folder / name for job in jobs for name in job.files(job.views)]
    sources.check_outputs(out, files)
    refuse_namesakes(jobs if alone else [])
    claim_folder(out / 'synthesis.json', settings, overwrite)
    _write_sample(out / 'sample.txt', chosen, ids)

    results = finish_jobs(jobs, pipeline.picture_components, shard or Shard.of_launcher(), workers)
    if results is None:
        return None
    done = list(zip(jobs, results, strict=True))
    write_quality(out / 'quality.csv', done)
    rows = [row for job, result in done for row in job.rows(result)]
    manifest = sources.write_result(out, rows if alone else [*sources.clips, *rows])
    counts = Counter(job.status(result) for job, result in done)
    summary = ', '.join(f'{count} {status}' for status, count in counts.items())
    report(f'Clips: {summary or "all have these views already"}. See {out / "quality.csv"}.')
    # Training can do without a clip. An evaluation must not lose one to an error that has a fix.
    lacking = [(job, result) for job, result in done if not job.has_views(result)]
    gaps = [
        (job.clip, job.fault(result))
        for job, result in lacking
        if alone or (job.keep_poor and 'error' in result)
    ]
    refuse_gaps(gaps, manifest)
    return manifest


def estimate_poses(
    source: Paths,
    out: str | Path,
    config: str | Path | Config = DEFAULT_CONFIG,
    *,
    three_d: bool = False,
    overwrite: bool = False,
    workers: int = 1,
    shard: Shard | None = None,
    encoding: str | None = None,
    fps: float | None = None,
) -> Path | None:
    """Write ``out/<id>/pose.npy`` with the estimator of a synthesis config.

    The points are in pixels or, with ``three_d``, in metres from the pelvis. The result is the new
    manifest, or ``None`` while other shards are at work.
    """
    pipeline, out = Pipeline(load_config(config).to_dict()), Path(os.path.abspath(out))
    sources = Sources.read(source, out, encoding, fps)
    components = pose_components(pipeline, three_d)
    recordings = defaultdict(list)
    for clip in sources.clips:
        if clip.video:
            recordings[clip.video, clip.box, clip.fps, clip.pixel_aspect].append(clip)
    if not recordings:
        raise InputError(f'{sources.manifest}: no row has a video. Fill in the video column.')
    jobs = [
        PoseJob(spans[0], clip_folder(out, spans[0]), pipeline, spans, three_d, overwrite=overwrite)
        for spans in recordings.values()
    ]
    sources.check_outputs(out, [job.folder / name for job in jobs for name in job.wanted_files({})])
    refuse_namesakes([] if sources.manifest else jobs)
    claim_folder(
        out / 'pose.json', {'recipe': {'3d': three_d, **decisive_settings(components)}}, overwrite
    )

    results = finish_jobs(jobs, components, shard or Shard.of_launcher(), workers)
    if results is None:
        return None
    done = list(zip(jobs, results, strict=True))
    rows = {row.id: row for job, result in done for row in job.rows(result)}
    manifest = sources.write_result(out, [rows.get(clip.id, clip) for clip in sources.clips])
    refuse_gaps(
        [(job.clip, result['error']) for job, result in done if 'error' in result], manifest
    )
    return manifest


def fetch_models(config: str | Path | Config = DEFAULT_CONFIG) -> list[Path]:
    """Cache every file that a synthesis config needs, so that it then runs with no network."""
    components = Pipeline(load_config(config).to_dict()).picture_components.values()
    return list(
        dict.fromkeys(path for component in components for path in component.fetch_model_files())
    )


def _write_sample(path: Path, chosen: Sequence[Clip], ids: str | Path | None) -> None:
    text = ''.join(f'{clip.id}\n' for clip in chosen)
    if path.is_file() and (path.read_bytes() == text.encode() or (ids and path.samefile(ids))):
        return
    with replacing(path):
        write_text(path, text)


def _choose_clips(
    sources: Sources, cfg: Config, ids: str | Path | None, encoding: str | None
) -> Sequence[Clip]:
    clips = frontal_clips(sources.clips)
    if not clips:
        raise InputError(
            f'{sources.manifest}: no row has a video whose view is {FRONT}. Name the frontal '
            f'camera {FRONT} in the view column.'
        )
    if ids:
        clips = listed_clips(clips, Path(ids), encoding)
    elif sources.manifest:
        clips = draw_sample(clips, cfg.get('sample', 'all'), cfg.get('seed', 0))
    if not clips:
        raise InputError(
            f'{sources.manifest}: the sample is empty. By default it is drawn from train, '
            'dev and test; pass --sample all, or list some clips with --ids.'
        )
    return clips
