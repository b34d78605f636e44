"""Keeping a machine's folders out of a checkpoint, which people share."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmslr.safety.cache import CacheEntry
from mmslr.safety.checksums import text_digest

_HIDDEN = '...'
_SECRET_ADDRESS = re.compile(r'https?://.*[@?]')
# A component in these parts of a config needs its files to run, unless they have one of these keys.
_TESTED_PARTS = ('model', 'test_dataloader', 'test_evaluator', 'test_cfg')
_TRAINING_FILES = ('manifest', 'pretrained', 'init_cfg', 'text')


def hide_folder(value: Any) -> Any:
    """An absolute path, or an address with a secret, as its last name behind a digest of it all."""
    text = str(value) if isinstance(value, str | Path) else ''
    if not (os.path.isabs(text) or _SECRET_ADDRESS.match(text)):
        return value
    return f'{_HIDDEN}{text_digest(text)[:8]}/{Path(text.partition("?")[0]).name}'


def without_folders(config: Any, key: str = '', is_needed: bool = False) -> Any:
    """A copy of a config, with every path hidden that the model and its test can do without.

    The user's own cache remembers where each manifest is, for ``find_corpus``.
    """
    is_needed = (is_needed or key in _TESTED_PARTS) and key not in _TRAINING_FILES
    if isinstance(config, Mapping):
        return {name: without_folders(item, name, is_needed) for name, item in config.items()}
    if isinstance(config, list | tuple):
        return type(config)(without_folders(item, key, is_needed) for item in config)
    stored = config if is_needed else hide_folder(config)
    if key == 'manifest' and stored != config and not find_corpus(stored):
        CacheEntry('corpora', stored).write({'path': str(config)})
    return stored


def find_corpus(stored: Any) -> Any:
    """The manifest that a checkpoint names, or ``None`` if it was hidden by another user."""
    if not str(stored).startswith(_HIDDEN):
        return stored
    return (CacheEntry('corpora', stored).read() or {}).get('path')
