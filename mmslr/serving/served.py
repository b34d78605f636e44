"""The model that a server offers, and the signs that it is taught."""

import uuid
from collections import Counter
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from mmslr import apis
from mmslr.apis.enrolling import enroll_signs, load_encoder, read_signs
from mmslr.pose.model_files import mediapipe_files, model_folder
from mmslr.recognition.gallery import read_examples
from mmslr.recognition.live import GlossStream
from mmslr.recognition.outputs import as_record
from mmslr.safety import InputError
from mmslr.safety.cache import version_of
from mmslr.safety.notices import tell
from mmslr.safety.outputs import can_write_file
from mmslr.serving.limits import Refusal
from mmslr.serving.uploads import NAME
from mmslr.structures import Clip

if TYPE_CHECKING:
    from mmslr.recognition.recognizer import Recognizer


class Served:
    """A model, or none yet. Teaching puts another in its place while streams are running.

    Attributes:
        building: Held while components are built, as MMEngine has one scope for all threads.
        follows_body: False if the networks that find a skeleton could not be had.
    """

    def __init__(self, model: 'Recognizer | None' = None, device: str | None = None) -> None:
        self.model, self.device, self.building = model, device, Lock()
        self.follows_body = True

    def fetch_body_networks(self) -> None:
        """Call this at the start, so that no request causes a download."""
        try:
            mediapipe_files(model_folder())
        except InputError as error:
            if self.model is None or 'pose' in self.model.columns:
                raise
            self.follows_body = False
            tell(f'The page will show no skeleton. {error}')

    def load(self, checkpoint: str | Path) -> None:
        with self.building:
            model = apis.load_recognizer(checkpoint, self.device)
        if 'depth' in model.columns:
            raise InputError(
                f'{checkpoint} reads depth, and a server gets video alone. Use `mmslr recognize`.'
            )
        self.model = model

    def describe(self) -> dict[str, Any]:
        if (model := self.model) is None:
            return {'ready': False, 'kind': None, 'vocabulary_size': 0, 'spots': False}
        return {
            'ready': True,
            'kind': 'continuous' if model.reads_sentences else 'isolated',
            'vocabulary_size': len(model.spec.glosses),
            'spots': _can_spot(model),
        }

    def required_model(self) -> 'Recognizer':
        if (model := self.model) is None:
            raise Refusal(409, 'No sign has been taught yet. Teach one first.')
        return model

    def recognize(self, video: Path, **options: Any) -> dict[str, Any]:
        """Not thread-safe: a model has one estimator for all files."""
        return as_record(self.required_model()(video, **options)) | {'video': NAME}

    def stream(self, model: 'Recognizer | None', **options: Any) -> GlossStream:
        with self.building:
            return GlossStream(model, **options)


def _can_spot(model: 'Recognizer') -> bool:
    try:
        model.check_spotting()
    except InputError:
        return False
    return True


class Teacher:
    """Enrolls signs one example at a time in the checkpoint at ``path``, and serves the result.

    The file need not exist yet, and other programs may change it.

    Attributes:
        counts: How many examples each sign has.
    """

    def __init__(self, path: Path, served: Served) -> None:
        self.path, self._served = path, served
        self.counts: Counter[str] = Counter()
        self._version: object = None
        self._reading = Lock()
        _check_place(path)
        self.refresh()

    def refresh(self) -> None:
        """Serve the file as it is now."""
        with self._reading:
            if (version := version_of(self.path)) == self._version:
                return
            examples = read_examples(read_signs(self.path)) if self.path.exists() else []
            if examples:
                self._served.load(self.path)
            else:
                self._served.model = None
            self.counts, self._version = Counter(one.gloss for one in examples), version

    def add(self, gloss: str, video: Path) -> None:
        clip = Clip(uuid.uuid4().hex, gloss, video=video)
        with self._served.building:
            earlier = read_signs(self.path) if self.path.exists() else None
            encoder = load_encoder(earlier, self._served.device)
        # This also caches the keypoints, so the lock below is held only for a moment.
        if not any(encoder.examples([clip])):
            raise InputError('No raised hand was seen. Keep the hands in view, and record again.')
        self._enroll([clip], add=self.path.exists())

    def remove(self, gloss: str) -> None:
        self.refresh()
        if gloss not in self.counts:
            raise Refusal(404, f'No sign "{gloss}" was taught. Check its spelling and capitals.')
        self._enroll(None, remove=[gloss])

    def _enroll(self, clips: list[Clip] | None, **options: Any) -> None:
        with self._served.building:
            enroll_signs(clips, self.path, device=self._served.device, **options)
        self.refresh()


def _check_place(path: Path) -> None:
    """Refuse a path that cannot be written before anybody has recorded a sign."""
    if path.suffix != '.pth' or path.is_dir():
        raise InputError(f'{path}: taught signs are kept in a file whose name ends in .pth.')
    if not can_write_file(path):
        raise InputError(f'Cannot write {path}. Name another place with --teach.')
