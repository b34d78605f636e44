"""Signs that are taught one example at a time, and kept in a checkpoint."""

import os
import uuid
from collections import Counter
from pathlib import Path

from mmslr.apis.enrolling import enroll_signs
from mmslr.checkpoints import read_checkpoint
from mmslr.inference.enrolling.encoder import Encoder
from mmslr.inference.enrolling.examples import META_KEY, read_examples
from mmslr.safety import InputError, check_outputs, replacing
from mmslr.serving.limits import Refusal
from mmslr.serving.served import Served
from mmslr.structures import Clip


class Teacher:
    """Changes the checkpoint at ``path``, which need not exist yet, and has it served.

    Attributes:
        counts: How many examples each sign has.
    """

    def __init__(self, path: Path, served: Served) -> None:
        self.path, self._served = path, served
        self.counts: Counter[str] = Counter()
        _check_place(path)
        earlier = read_checkpoint(path) if path.exists() else None
        if earlier and META_KEY not in earlier.meta:
            raise InputError(f'{path} holds a trained model. Name another file with --teach.')
        self._encoder = Encoder(earlier, served.device)
        self._reload()

    def add(self, gloss: str, video: Path) -> None:
        clip = Clip(uuid.uuid4().hex, gloss, video=video)
        # This also caches the keypoints, so the lock below is held only for a moment.
        if not any(self._encoder.examples([clip])):
            raise InputError('No raised hand was seen. Keep the hands in view, and record again.')
        with self._served.building:
            enroll_signs([clip], self.path, add=self.path.exists(), device=self._served.device)
        self._reload()

    def remove(self, gloss: str) -> None:
        # Another program may have enrolled signs since.
        known = self._read_counts()
        if gloss not in known:
            raise Refusal(404, f'No sign "{gloss}" was taught. Check its spelling and capitals.')
        if len(known) == 1:
            with replacing(self.path):
                self.path.unlink()
        else:
            with self._served.building:
                enroll_signs(None, self.path, remove=[gloss], device=self._served.device)
        self._reload()

    def _read_counts(self) -> Counter[str]:
        examples = read_examples(read_checkpoint(self.path)) if self.path.exists() else []
        return Counter(example.gloss for example in examples)

    def _reload(self) -> None:
        if counts := self._read_counts():
            self._served.load(self.path)
        else:
            self._served.model = None
        self.counts = counts


def _check_place(path: Path) -> None:
    """Now, and not after somebody has recorded a sign."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.suffix != '.pth' or path.is_dir():
        raise InputError(f'{path}: taught signs are kept in a file whose name ends in .pth.')
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f'Cannot write {path}. Name another place with --teach.')
    check_outputs([path])
