"""The model that a server offers."""

from pathlib import Path
from threading import Lock
from typing import Any

from mmslr import apis
from mmslr.apis.enrolling import open_signs, read_signs
from mmslr.checkpoints.format import peek_at_checkpoint
from mmslr.pose.model_files import mediapipe_files, model_folder
from mmslr.recognition.gallery import META_KEY as EXAMPLES
from mmslr.recognition.outputs import as_record
from mmslr.recognition.recognizer import Recognizer
from mmslr.recognition.signs import EnrolledSigns
from mmslr.safety import InputError
from mmslr.safety.cache import version_of
from mmslr.safety.checksums import digest
from mmslr.safety.notices import tell
from mmslr.serving.limits import Refusal
from mmslr.serving.uploads import NAME


class Served:
    """A model, or none yet. Teaching puts another in its place while streams are running.

    Attributes:
        building: Held while components are built, as MMEngine has one scope for all threads.
        signs: The examples, if the model is a file of enrolled signs.
        revision: It changes with the model, so that a page can tell when to ask again.
        follows_body: False if the networks that find a skeleton could not be had.
    """

    def __init__(self, device: str | None = None) -> None:
        self.device, self.building = device, Lock()
        self.model: Recognizer | None = None
        self.signs: EnrolledSigns | None = None
        self.revision, self.follows_body = '', True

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
        path = Path(checkpoint)
        revision = _revision_of(path)
        shapes = peek_at_checkpoint(path) if path.suffix == '.pth' else None
        if shapes and EXAMPLES in shapes.meta and shapes.spec.glosses:
            self.load_signs(path)
            return
        with self.building:
            model = apis.load_recognizer(checkpoint, self.device)
        self._offer(model, path, revision, None)

    def load_signs(self, path: Path) -> None:
        """A file that does not exist yet has no signs."""
        revision = _revision_of(path)
        with self.building:
            signs = open_signs(read_signs(path) if path.exists() else None, self.device)
        self._offer(signs.model, path, revision, signs)

    def is_serving(self, path: Path) -> bool:
        """Whether the model is what the file holds now."""
        return self.revision == _revision_of(path)

    def _offer(
        self, model: Recognizer | None, path: Path, revision: str, signs: EnrolledSigns | None
    ) -> None:
        if model and 'depth' in model.columns:
            raise InputError(
                f'{path} reads depth, and a server gets video alone. Use `mmslr recognize`.'
            )
        self.model, self.signs, self.revision = model, signs, revision

    def describe(self) -> dict[str, Any]:
        facts = {
            'revision': self.revision,
            'enrolled': self.signs is not None,
            'cuts_takes': self.signs is not None and self.signs.encoder.reads_keypoints,
        }
        if (model := self.model) is None:
            return facts | {'ready': False, 'kind': None, 'vocabulary_size': 0, 'spots': False}
        return facts | {
            'ready': True,
            'kind': 'continuous' if model.reads_sentences else 'isolated',
            'vocabulary_size': len(model.spec.glosses),
            'spots': _can_spot(model),
        }

    def required_model(self) -> Recognizer:
        if (model := self.model) is None:
            raise Refusal(409, 'No sign has been taught yet. Teach one first.')
        return model

    def recognize(self, video: Path, **options: Any) -> dict[str, Any]:
        """Not thread-safe: a model has one estimator for all files."""
        return as_record(self.required_model()(video, **options)) | {'video': NAME}


def _can_spot(model: Recognizer) -> bool:
    try:
        model.check_spotting()
    except InputError:
        return False
    return True


def _revision_of(path: Path) -> str:
    return digest([str(path), version_of(path)])[:16]
