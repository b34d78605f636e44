"""What continuous and isolated datasets share."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmengine.dataset import BaseDataset, Compose

from mmslr.datasets.samplers import SeededIndex
from mmslr.datasets.transforms.loading import openers_of
from mmslr.datasets.transforms.packing import packed_streams
from mmslr.media import Keypoints
from mmslr.safety import InputError
from mmslr.structures import Clip, DataSpec, read_manifest
from mmslr.structures.cells import split_name
from mmslr.structures.held_out import choose_dev, lacks_dev, marked, with_dev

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
        held_out: Where the manifest has no dev split: the marks of the training clips that serve
            as one, which the runner supplies.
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
        """Say which row an error is about."""
        try:
            yield
        except InputError as error:
            raise InputError(f'{self.manifest.path}, {clip.where}: {error}') from error

    def check_media(self, clips: Sequence[Clip], pipeline: Compose) -> None:
        """Stop now, and not an hour into the epoch, if a file is missing. Compute what is not."""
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
