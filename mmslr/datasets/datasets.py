"""A split of a manifest as a dataset, of sentences or of isolated signs."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from mmaction.registry import DATASETS, TRANSFORMS
from mmengine.dataset import BaseDataset, Compose

from mmslr.datasets.keypoint_transforms import SimulateCamera
from mmslr.datasets.packing import MemberInputs
from mmslr.datasets.samplers import SeededIndex
from mmslr.decoding.fusion import pipeline_modality
from mmslr.media import Keypoints
from mmslr.pose.framing import network_files
from mmslr.recognition.framing import reframed
from mmslr.recognition.steps.loading import openers_of, packed_streams
from mmslr.safety import InputError
from mmslr.structures import Clip, DataSpec, Vocabulary, read_manifest
from mmslr.structures.held_out import choose_dev, lacks_dev, marked, with_dev
from mmslr.structures.manifest import split_name

# Opening a few dozen clips finds a corpus's usual frame rate; opening all would take minutes.
_CLIPS_TO_PROBE = 32


class ManifestDataset(BaseDataset):
    """One split of a manifest. Its pipeline starts from ``clip`` and the model's ``fps``.

    Args:
        manifest: Its path or a folder of signs, which ``--data`` sets.
        pipeline: The configs of the transforms.
        split: The rows with this in their ``split`` cell.
        views: Keep only these views.
        encoding: The manifest's, if it is not UTF-8.
        default_fps: The rate of frame folders and arrays that have none in the manifest.
        spec: The model's glosses and frame rate, which the runner supplies. By default they
            come from this split.
        test_mode: Clips need no label.
        indices: Keep only these clips, or this many, as in MMEngine.
        held_out: Where the manifest has no dev split: the fingerprints of the training clips that
            serve as one, which the runner supplies.
    """

    # Whether a whole gloss cell is one label.
    isolated = False

    def __init__(
        self,
        manifest: str | Path | None,
        pipeline: Sequence[Any],
        split: str = 'train',
        views: Sequence[str] | str | None = None,
        encoding: str | None = None,
        default_fps: float | None = None,
        spec: DataSpec | None = None,
        test_mode: bool = False,
        indices: int | Sequence[int] | None = None,
        held_out: Sequence[str] | None = None,
    ) -> None:
        if manifest is None:
            raise InputError('This config names no corpus. Pass --data MANIFEST, or --data FOLDER.')
        self.manifest = read_manifest(manifest, encoding, default_fps)
        if held_out:
            self.manifest = with_dev(self.manifest, marked(self.manifest.clips, held_out))
        elif split_name(split) == 'dev' and lacks_dev(self.manifest):
            self.manifest = with_dev(self.manifest, choose_dev(self.manifest.clips, self.isolated))
        self.split = split
        self.split_clips = self.manifest.split(split)
        self.views = [views] if isinstance(views, str) else views
        super().__init__(
            pipeline=list(pipeline),
            test_mode=test_mode,
            indices=indices,
            serialize_data=False,
            # MMEngine would put a random sample in the place of one that fails.
            max_refetch=0,
        )
        self._model_layout = spec.layout if spec else None
        self.check_media(self.clips, self.pipeline)
        self.spec = spec or self._describe()
        if self.spec.framing:
            # Before the loader's workers start, which would each fetch them.
            network_files()

    @property
    def clips(self) -> list[Clip]:
        return [item['clip'] for item in self.data_list]

    def labels(self, clip: Clip) -> Sequence[str]:
        """The vocabulary's entries that make up a clip's label."""
        raise NotImplementedError

    def load_data_list(self) -> list[dict[str, Any]]:
        clips = [clip for clip in self.split_clips if not self.views or clip.view in self.views]
        if not clips:
            found = ', '.join(sorted({clip.view for clip in self.split_clips}))
            raise InputError(
                f'{self.manifest.path}: the split "{self.split}" has no clip in the view '
                f'{" or ".join(self.views or ())}. Its views are: {found}. Name one of those.'
            )
        unlabelled = next((clip for clip in clips if not clip.gloss), None)
        if unlabelled and not self.test_mode:
            raise InputError(
                f'{self.manifest.path}: {unlabelled.where} has no gloss to train on. Label it, '
                'or move it to another split.'
            )
        return [{'clip': clip} for clip in clips]

    def get_data_info(self, idx: int) -> dict[str, Any]:
        return {**self.data_list[idx], 'fps': self.spec.fps, 'model_layout': self.spec.layout}

    def prepare_data(self, idx: int) -> dict[str, Any]:
        results = self.get_data_info(idx)
        if self.spec.framing and results['clip'].video:
            results['clip'] = reframed(results['clip'], self.spec.framing)
        return self.pipeline(results)

    def get_cat_ids(self, idx: int) -> list[Any]:
        """What ``ClassBalancedDataset`` counts."""
        return list(self.labels(self.data_list[idx]['clip']))

    def __getitem__(self, idx: int) -> dict[str, Any]:
        if isinstance(idx, SeededIndex):
            idx.seed_generators()
        with self.naming(self.data_list[idx]['clip']):
            return super().__getitem__(idx)

    @contextmanager
    def naming(self, clip: Clip) -> Iterator[None]:
        """Put the manifest and the clip's row before the message of an ``InputError``."""
        try:
            yield
        except InputError as error:
            raise InputError(f'{self.manifest.path}, {clip.where}: {error}') from error

    def check_media(self, clips: Sequence[Clip], pipeline: Compose) -> None:
        """Stop now, and not an hour into the epoch, if a file is missing. Then prepare streams."""
        for stream in (opener.stream for opener in openers_of(pipeline)):
            paths = ((clip, getattr(clip, stream.source_column(clip))) for clip in clips)
            missing = [(clip, path) for clip, path in paths if path is None or not path.exists()]
            if missing:
                clip, path = missing[0]
                column = stream.source_column(clip)
                fault = f'{path} does not exist' if path else f'its {column} cell is empty'
                raise InputError(
                    f'{self.manifest.path}, {clip.where}: {fault}. {len(missing)} of {len(clips)} '
                    f'clips lack their {column}. Paths are relative to the manifest; '
                    '`mmslr check` lists every problem.'
                )
            stream.expect_layout(self._model_layout)
            try:
                stream.prepare(clips)
            except InputError as error:
                raise InputError(f'{self.manifest.path}, {error}') from error

    def _describe(self) -> DataSpec:
        glosses = tuple(sorted({gloss for clip in self.split_clips for gloss in self.labels(clip)}))
        rates: Counter[float] = Counter()
        layouts: Counter[str] = Counter()
        clips = self.clips
        for number, opener in enumerate(openers_of(self.pipeline)):
            for clip in clips[:: -(-len(clips) // _CLIPS_TO_PROBE)]:
                with self.naming(clip):
                    media = opener.open(clip)
                if number == 0 and media.timeline.fps:
                    rates[round(media.timeline.fps, 6)] += 1
                if isinstance(media, Keypoints):
                    layouts[str(media.model_layout)] += 1
        return DataSpec(
            glosses,
            fps=max(rates, key=rates.__getitem__, default=None),
            layout=max(layouts, key=layouts.__getitem__, default=None),
            streams=packed_streams(self.pipeline),
        )

    def fingerprint(self) -> str:
        """Changes with the rows and the sizes of their files, but not when the corpus moves."""
        digest = hashlib.sha256(repr(self.spec).encode())
        for clip in self.clips:
            paths = [opener.stream.path(clip) for opener in openers_of(self.pipeline)]
            sizes = [path.stat().st_size for path in paths if path.is_file()]
            row = (clip.id, clip.gloss, clip.view, clip.source, clip.start, clip.end, clip.box)
            digest.update(repr((row, clip.fps, sizes)).encode())
        return digest.hexdigest()


@DATASETS.register_module()
class ContinuousSignDataset(ManifestDataset):
    """Adds ``glosses`` to a pipeline's input and, in training, their classes as ``label``.

    Args:
        args, kwargs: Those of ``ManifestDataset``.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._twins: dict[str, Clip] = {}
        self._twin_pipeline = Compose([])

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.spec.glosses)

    def labels(self, clip: Clip) -> Sequence[str]:
        return clip.glosses

    def twins_in(self, view: str) -> dict[str, Clip]:
        """By id, for each clip in another view: its twin, the same source's clip in ``view``.

        Where the pipeline simulates a camera, a clip in this view is its own twin.
        """
        anchors = {clip.source: clip for clip in self.split_clips if clip.view == view}
        others = (clip for clip in self.clips if clip.view != view)
        twins = {clip.id: anchors[clip.source] for clip in others if clip.source in anchors}
        if any(isinstance(step, SimulateCamera) for step in self.pipeline.transforms):
            twins |= {clip.id: clip for clip in self.clips if clip.view == view}
        return twins

    def bring_twins(self, view: str, pipeline: Sequence[Any]) -> None:
        """From now on, a sample carries its twin in ``view`` as ``twin_inputs``.

        The twin goes through ``pipeline`` at the sample's own times, and is flipped if it was.
        """
        self._twins = self.twins_in(view)
        self._twin_pipeline = Compose([TRANSFORMS.build(step) for step in pipeline])
        self.check_media(list(self._twins.values()), self._twin_pipeline)

    def get_data_info(self, idx: int) -> dict[str, Any]:
        info = super().get_data_info(idx)
        info['glosses'] = info['clip'].glosses
        if not self.test_mode:
            info['label'] = self.vocabulary.encode(info['glosses'])
        return info

    def prepare_data(self, idx: int) -> dict[str, Any]:
        packed = super().prepare_data(idx)
        sample = packed['data_samples']
        if twin := self._twins.get(sample.id):
            moments = {'positions': sample.positions, 'mirrored': sample.flip}
            facts = {'clip': twin, 'fps': self.spec.fps, 'model_layout': self.spec.layout}
            twin_packed = self._twin_pipeline({**facts, **moments})
            sample.twin_inputs = twin_packed['inputs']
        return packed


@DATASETS.register_module()
class IsolatedSignDataset(ManifestDataset):
    """The whole gloss cell is one label. Adds it as ``glosses`` and its class as ``label``.

    Args:
        manifest, pipeline, kwargs: Those of ``ManifestDataset``.
        allow_unknown: Count a clip as an error if the model lacks its gloss, instead of stopping.
    """

    isolated = True

    def __init__(
        self,
        manifest: str | Path | None,
        pipeline: Sequence[Any],
        *,
        allow_unknown: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(manifest, pipeline, **kwargs)
        self._classes = {gloss: index for index, gloss in enumerate(self.spec.glosses)}
        unknown = [clip for clip in self.clips if clip.gloss and clip.gloss not in self._classes]
        if unknown and not (allow_unknown and self.test_mode):
            raise InputError(
                f'{self.manifest.path}, {unknown[0].where}: the gloss "{unknown[0].gloss}" is not '
                f'in the training split ({len(unknown)} of {len(self)} clips have such a gloss). '
                "Correct it, or set the dataset's allow_unknown=True to count them as errors."
            )
        # The runner hands these to the metric.
        self._metainfo.update(
            classes=self.spec.glosses,
            split=self.split_clips[0].split,
            modality=pipeline_modality(pipeline),
        )

    def labels(self, clip: Clip) -> Sequence[str]:
        return (clip.gloss,) if clip.gloss else ()

    def get_data_info(self, idx: int) -> dict[str, Any]:
        info = super().get_data_info(idx)
        info['glosses'] = self.labels(info['clip'])
        if info['clip'].gloss in self._classes:
            info['label'] = self._classes[info['clip'].gloss]
        return info

    def check_media(self, clips: Sequence[Clip], pipeline: Compose) -> None:
        super().check_media(clips, pipeline)
        for step in pipeline.transforms:
            if isinstance(step, MemberInputs):
                super().check_media(clips, Compose(step.every_opener))
