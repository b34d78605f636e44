"""Films each utterance of a generated corpus, and writes the corpus to a folder."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from mmslr.body import Points, load_rig
from mmslr.body.camera import Camera, view_rotation
from mmslr.generated.lexicon import Sign
from mmslr.generated.script import Utterance, corpus_lexicon, utterance, write_script
from mmslr.generated.spec import CorpusSpec
from mmslr.media import write_video
from mmslr.safety import InputError, atomic_path, replacing, write_json
from mmslr.safety.notices import Progress
from mmslr.safety.workers import run_jobs
from mmslr.structures import FRONT, NAMED_VIEWS, Clip, View, write_manifest
from mmslr.structures.tables import write_table
from mmslr.synthesis.renderer import Renderer, encode_depth

_KEYPOINT_LAYOUT = 'wholebody133:xyz'

# Every camera aims at the middle of the signing space, given from the base of the neck, and sees
# this many metres across there. The frame is tight, since the hands need every pixel.
_AIM = np.array([0, 0.03, -0.2])
_DISTANCE, _FIELD = 1.8, 0.68
_DEPTH_REACH = 0.5  # metres before and behind the aim
_LARGEST_FOR_COARSE_MESH = 96
_BATCH_FRAMES = 64

# Raise this whenever the same spec would give other clips than before.
_GENERATOR_VERSION = 1

_DEPTH_CRF = 8  # a grey level is 4 mm, so depth needs gentler compression than colour

_SIDE, _CAPTION = 224, 24  # pixels, in the picture of the seven views


def generate_corpus(out: str | Path, spec: CorpusSpec, workers: int = 1) -> Path:
    """Write whatever the folder still lacks, and give the path of its manifest."""
    folder = Path(out).absolute()
    claim_folder(folder, spec)
    script = write_script(spec)
    clips = [_clips(folder, spec, utterance) for utterance in script]
    jobs = [
        partial(_write_clips, utterance, missing, spec)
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


class Studio:
    """Films an utterance in square pictures of ``size`` pixels.

    ``distance`` scales how far away the cameras stand. Their lens stays the same.
    """

    def __init__(self, utterance: Utterance, size: int, distance: float = 1.0) -> None:
        self._distance = distance * _DISTANCE
        self.rig = load_rig('coarse' if size <= _LARGEST_FOR_COARSE_MESH else 'fine')
        self.camera = Camera(size, size, focal=size * _DISTANCE / _FIELD)
        signer = utterance.signer
        self._shape = signer.shape
        self._transforms = self.rig.transforms(utterance.angles(), signer.shape)
        self._aim = self.rig.joints.shaped(signer.shape)[self.rig.joint('neck')] + _AIM
        self._colours, self._background = signer.colours(self.rig), signer.background(size)
        self._renderer = Renderer(self.rig.faces, self.camera)

    def locate(self, points: Points, view: View) -> np.ndarray:
        """Where N points of the rig truly are: T×N×3, in metres from the camera of ``view``."""
        rotation = view_rotation(view)
        transforms = rotation @ self._transforms
        transforms[..., 3] += (0, 0, self._distance) - rotation @ self._aim
        return points.skin(transforms, self._shape)

    def pictures(self, view: View) -> Iterator[np.ndarray]:
        return self._film(view, self._picture)

    def depth_pictures(self, view: View) -> Iterator[np.ndarray]:
        return self._film(view, self._depth_picture)

    def keypoints(self, view: View) -> np.ndarray:
        """T×133×3, hidden or not. x and y are pixels, and z is on their scale, 0 at the aim."""
        points = self.locate(self.rig.landmarks['wholebody133'], view)
        depth = (points[..., 2:] - self._distance) * self.camera.focal / self._distance
        return np.concatenate([self.camera.project(points), depth], axis=-1).astype(np.float32)

    def _film(self, view: View, draw: Callable[[np.ndarray], np.ndarray]) -> Iterator[np.ndarray]:
        # In batches: taking turns with a video encoder at every frame makes both much slower.
        vertices = self.locate(self.rig.mesh, view)
        for first in range(0, len(vertices), _BATCH_FRAMES):
            yield from [draw(frame) for frame in vertices[first : first + _BATCH_FRAMES]]

    def _picture(self, vertices: np.ndarray) -> np.ndarray:
        return self._renderer.render(vertices, self._colours, self._background)

    def _depth_picture(self, vertices: np.ndarray) -> np.ndarray:
        self._picture(vertices)
        near, far = self._distance - _DEPTH_REACH, self._distance + _DEPTH_REACH
        return encode_depth(self._renderer.depth(), near, far)


def claim_folder(folder: Path, spec: CorpusSpec) -> None:
    """Record ``spec`` in an empty folder, or check that it matches, so that corpora never mix."""
    path = folder / 'corpus.json'
    record = {'synthetic': True, 'generator_version': _GENERATOR_VERSION, **asdict(spec)}
    remedy = 'Choose another folder, or delete this one.'
    if not path.is_file():
        if any(folder.glob('[!.]*')):
            raise InputError(
                f'{folder}: this holds other files, and no generated corpus. Name a new folder.'
            )
        write_json(path, record)
        return
    try:
        found = _flat(json.loads(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise InputError(f'{path}: not readable ({error}). {remedy}') from error
    # Older corpora do not record these settings, and were made with their defaults.
    found = {f'{split}.distance': 1.0 for split in spec.splits} | found
    found = {'zipf': 0.0, 'grammar': 0.0} | found
    wanted = _flat(json.loads(json.dumps(record)))
    changes = [
        f'{name} is {found.get(name)} there, not {value}'
        for name, value in wanted.items()
        if found.get(name) != value
    ]
    if changes:
        listed = '; '.join(changes[:5])
        raise InputError(f'{folder}: this corpus has other settings ({listed}). {remedy}')


def _flat(value: Any, name: str = '') -> dict[str, Any]:
    if not isinstance(value, dict):
        return {name.lstrip('.'): value}
    return {k: v for key, part in value.items() for k, v in _flat(part, f'{name}.{key}').items()}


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
            layout=_KEYPOINT_LAYOUT if spec.keypoints else '',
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


def _write_clips(utterance: Utterance, clips: list[Clip], spec: CorpusSpec) -> int:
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


def write_views_picture(path: str | Path, spec: CorpusSpec) -> None:
    """A PNG of the middle of the corpus's first sign, in the paper's seven views."""
    first = utterance(spec, 'train', 0)
    studio, moment = Studio(first, _SIDE), int(first.boundaries[:2].mean())
    sheet = Image.new('RGB', (_SIDE * len(NAMED_VIEWS), _SIDE + _CAPTION), 'white')
    for column, name in enumerate(NAMED_VIEWS):
        picture = next(islice(studio.pictures(View.parse(name)), moment, None))
        sheet.paste(Image.fromarray(picture), (column * _SIDE, 0))
        middle = ((column + 0.5) * _SIDE, _SIDE + _CAPTION / 2)
        ImageDraw.Draw(sheet).text(
            middle, f'{name} (synthetic)', 'black', anchor='mm', font_size=15
        )
    with replacing(path), atomic_path(path) as partial_path:
        sheet.save(partial_path, 'PNG')
