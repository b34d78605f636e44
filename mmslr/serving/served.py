"""The model that a server offers."""

import sys
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from mmslr import apis
from mmslr.inference.live import GlossStream
from mmslr.inference.outputs import as_record
from mmslr.pose.model_files import mediapipe_files, model_folder
from mmslr.safety import InputError, require_extra
from mmslr.serving.limits import Refusal
from mmslr.serving.uploads import NAME

if TYPE_CHECKING:
    from mmslr.inference.recognizer import Recognizer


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
        """At the start, so that no request causes a download."""
        try:
            require_extra('ai_edge_litert', 'serve')
            mediapipe_files(model_folder())
        except InputError as error:
            if self.model is None or 'pose' in self.model.columns:
                raise
            self.follows_body = False
            print(f'The page will show no skeleton. {error}', file=sys.stderr)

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
        """One at a time: a model has one estimator for all files."""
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
