"""The changes that a teaching server makes to its file of signs, and undoing them."""

import uuid
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from threading import RLock
from typing import NamedTuple

import numpy as np

from mmslr.annotation.corrections import Corrections
from mmslr.apis.enrolling import write_signs
from mmslr.checkpoints.arrays import load_arrays
from mmslr.checkpoints.format import parse_checkpoint
from mmslr.recognition.encoder import Encoder
from mmslr.recognition.gallery import META_KEY as EXAMPLES
from mmslr.recognition.gallery import Example, distinct, missing_from, read_examples
from mmslr.recognition.signs import NO_RAISED_HAND, EnrolledSigns
from mmslr.safety import InputError
from mmslr.safety.notices import counted
from mmslr.safety.outputs import can_write_file, locked
from mmslr.serving.exports import checked_gloss
from mmslr.serving.limits import Limits, Refusal, refuse_above
from mmslr.serving.served import Served
from mmslr.serving.uploads import check_landmarks
from mmslr.structures import Clip

_MOST_TO_UNDO = 50

# From the signs as they are to all their examples afterwards, and the words for that change.
_Edit = Callable[[EnrolledSigns], tuple[Sequence[Example], str | None]]


class _Change(NamedTuple):
    """Only what changed is kept, so that undoing it spares the takes that came later."""

    words: str
    removed: list[Example]
    added_ids: set[str]
    # From a renamed sign's new name to its old one, which its later takes get too.
    old_names: dict[str, str]


class Teacher:
    """Keeps taught signs in the checkpoint at ``path``, and serves the result.

    The file need not exist yet, and other programs may change it.
    """

    def __init__(self, path: Path, served: Served, limits: Limits) -> None:
        # Check the path now, so that no recorded sign is lost to it.
        if path.suffix != '.pth' or path.is_dir():
            raise InputError(f'{path}: taught signs are kept in a file whose name ends in .pth.')
        if not can_write_file(path):
            raise InputError(f'Cannot write {path}. Name another place with --teach.')
        self.path, self._served, self._limits = path, served, limits
        self._changes: deque[_Change] = deque(maxlen=_MOST_TO_UNDO)
        self._lock = RLock()
        served.load_signs(path)

    @property
    def signs(self) -> EnrolledSigns:
        assert self._served.signs
        return self._served.signs

    @property
    def last_change(self) -> str | None:
        """What ``undo`` would undo."""
        return next((change.words for change in reversed(self._changes.copy())), None)

    def refresh(self) -> None:
        """Serve the file as it is now."""
        # Every request asks, and need not wait for a change that is still being made.
        if self._served.is_serving(self.path):
            return
        with self._lock:
            if not self._served.is_serving(self.path):
                encoder = self.signs.encoder
                self._served.load_signs(self.path)
                # One encoder's vectors mean nothing to another.
                if not encoder.is_encoder_of(self.signs.encoder.checkpoint):
                    self._changes.clear()

    def checked_name(self, typed: str) -> str:
        gloss = checked_gloss(typed)
        refuse_above(len(gloss), self._limits.gloss_characters, 'characters in a gloss')
        return gloss

    def add(self, gloss: str, take: Path | np.ndarray) -> Example:
        """``take`` is a video or its landmarks. Returns the example as it is stored."""
        clip = Clip(uuid.uuid4().hex, gloss, video=take if isinstance(take, Path) else None)

        def read(encoder: Encoder) -> Example:
            if isinstance(take, Path):
                [example] = encoder.examples([clip])
            else:
                example = encoder.from_landmarks(clip, take)
            if example is None:
                raise InputError(NO_RAISED_HAND)
            return example

        # The slow work comes first, so that the file is locked only for a moment.
        encoder = self.signs.encoder
        example = read(encoder)

        def edit(signs: EnrolledSigns) -> tuple[list[Example], None]:
            nonlocal example
            if not encoder.is_encoder_of(signs.encoder.checkpoint):
                example = read(signs.encoder)
            example = _renamed(example, signs.spelling(gloss))
            return [*signs.examples, example], None

        signs = self._change(edit)
        # A take that was there already is stored only once.
        return signs.nearest(example, example.gloss)

    def take_back(self, take_id: str) -> None:
        def edit(signs: EnrolledSigns) -> tuple[list[Example], str]:
            gloss = find_take(signs, take_id).gloss
            kept = [example for example in signs.examples if example.id != take_id]
            return kept, f'Took back a take of {gloss}.'

        self._change(edit)

    def remove(self, gloss: str) -> None:
        def edit(signs: EnrolledSigns) -> tuple[list[Example], str]:
            takes = counted(len(_takes_of(signs, gloss)), 'take')
            kept = [example for example in signs.examples if example.gloss != gloss]
            return kept, f'Removed {gloss}, with its {takes}.'

        self._change(edit)

    def rename(self, gloss: str, typed: str) -> None:
        """The name of another sign merges the two."""

        def edit(signs: EnrolledSigns) -> tuple[list[Example], str | None]:
            takes, name = _takes_of(signs, gloss), signs.spelling(typed)
            # The user may be correcting the sign's own capitals.
            name = typed if name == gloss else name
            if name == gloss:
                return list(signs.examples), None
            others = [example for example in signs.examples if example.gloss != gloss]
            is_merged = bool(signs.examples_of(name))
            words = f'Merged {gloss} into {name}.' if is_merged else f'Renamed {gloss} to {name}.'
            return others + [_renamed(take, name) for take in takes], words

        self._change(edit)

    def load(self, file: Path) -> None:
        """Add the examples of another file of signs. Nothing else of it is used."""
        try:
            stored = parse_checkpoint(load_arrays(file), file)
            given = read_examples(stored) if EXAMPLES in stored.meta else []
        except InputError as error:
            raise Refusal(415, f'That is not a whole file of taught signs ({error})') from error
        if not given:
            raise Refusal(415, 'That file holds no taught signs.')
        refuse_above(len(given), self._limits.examples, 'takes')
        for example in given:
            _check_loaded(example)

        def edit(signs: EnrolledSigns) -> tuple[list[Example], str]:
            new = [_renamed(one, signs.spelling(self.checked_name(one.gloss))) for one in given]
            have_keypoints = all(example.keypoints is not None for example in new)
            if have_keypoints and signs.encoder.reads_keypoints:
                new = [signs.encoder.read_again(example) for example in new]
            elif not signs.encoder.is_encoder_of(stored):
                raise InputError(
                    'Those signs belong to another encoder, and this one cannot read their takes. '
                    'To use them, start `mmslr serve --teach` on that file.'
                )
            examples = distinct([*signs.examples, *_absent(new, signs.examples)])
            return examples, f'Loaded {counted(len(examples) - len(signs.examples), "new take")}.'

        self._change(edit)

    def undo(self) -> None:
        with self._lock:
            self.refresh()
            if not self._changes:
                raise Refusal(409, 'There is nothing to undo.')
            change = self._changes[-1]

            def edit(signs: EnrolledSigns) -> tuple[list[Example], None]:
                kept = [one for one in signs.examples if one.id not in change.added_ids]
                kept = [_renamed(one, change.old_names.get(one.gloss, one.gloss)) for one in kept]
                if change.added_ids:
                    return change.removed + kept, None
                # A removed sign may have been taught again, in other capitals.
                restored = [_renamed(one, signs.spelling(one.gloss)) for one in change.removed]
                return kept + restored, None

            self._change(edit)
            self._changes.pop()

    def _change(self, edit: _Edit) -> EnrolledSigns:
        """Apply an edit to the file as it is by now. One with words can be undone."""
        # Through a link, it is the linked file that changes.
        file = self.path.resolve()
        with self._lock, locked(file):
            self.refresh()
            before = self.signs
            examples, words = edit(before)
            if len(examples) > max(self._limits.examples, len(before.examples)):
                raise Refusal(409, f'The limit is {self._limits.examples:,} takes. Remove some.')
            is_new = not file.exists()
            write_signs(file, before.encoder, examples, Corrections.read(before.encoder.checkpoint))
            # The token would be of no use if other users could read the keypoints here.
            if is_new:
                with suppress(OSError):
                    file.chmod(0o600)
            self._served.load_signs(self.path)
            if words:
                after = self.signs.by_id
                removed = [example for example in before.examples if example.id not in after]
                added_ids = after.keys() - before.by_id.keys()
                old, new = ({one.gloss for one in side.examples} for side in (before, self.signs))
                old_names = dict(zip(new - old, old - new, strict=False))
                self._changes.append(_Change(words, removed, added_ids, old_names))
            return self.signs


def find_take(signs: EnrolledSigns, take_id: str) -> Example:
    if take_id not in signs.by_id:
        raise Refusal(404, 'That take is gone. It may have been changed in another tab.')
    return signs.by_id[take_id]


def _takes_of(signs: EnrolledSigns, gloss: str) -> list[Example]:
    if not (takes := signs.examples_of(gloss)):
        raise Refusal(404, f'No sign "{gloss}" was taught. Check its spelling and capitals.')
    return takes


def _renamed(example: Example, gloss: str) -> Example:
    return example._replace(gloss=gloss)


def _absent(given: list[Example], present: Sequence[Example]) -> list[Example]:
    """The examples that are new, by content: a sign may have been renamed since its download."""
    nameless = [[_renamed(example, '') for example in side] for side in (present, given)]
    vectors = {example.vector.tobytes() for example in missing_from(*nameless)}
    return [example for example in given if example.vector.tobytes() in vectors]


def _check_loaded(example: Example) -> None:
    """One damaged example would spoil the scores of every sign."""
    has_texts = all(isinstance(text, str) for text in example[:3])
    is_unit = example.vector.ndim == 1 and abs(np.linalg.norm(example.vector) - 1) < 1e-2
    if not (has_texts and is_unit):
        raise InputError('The examples in that file are damaged. Download it again.')
    if example.keypoints is not None:
        check_landmarks(example.keypoints)
