"""Keypoint files for a video, or for a corpus."""

import os
from collections import defaultdict
from pathlib import Path

from mmengine.config import Config

from mmslr.apis.configs import load_config
from mmslr.apis.synthesis import DEFAULT_CONFIG
from mmslr.pose.components import decisive_settings
from mmslr.safety import InputError
from mmslr.safety.shards import Shard
from mmslr.synthesis.batch.folder import claim_folder, clip_folder
from mmslr.synthesis.batch.jobs import finish_jobs, refuse_gaps, refuse_namesakes
from mmslr.synthesis.batch.pose_job import PoseJob, pose_components
from mmslr.synthesis.batch.sources import Paths, Sources
from mmslr.synthesis.pipeline import Pipeline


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
    sources, components = (
        Sources.read(source, out, encoding, fps),
        pose_components(pipeline, three_d),
    )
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
