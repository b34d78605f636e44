"""Load weights without running code.

MMEngine unpickles whatever a checkpoint holds, and executes the config text in its ``meta``.
This can go when it does neither.
"""

import pickle
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import numpy as np
import torch
from mmengine.logging import HistoryBuffer
from mmengine.runner import checkpoint as mmengine_checkpoint

from mmslr.safety import InputError
from mmslr.safety.archives import ARCHIVE_ERRORS, open_archive
from mmslr.safety.trust import TRUST_ADVICE, is_trusted

_FOLDER_FLAG = 0x10


def _statistic(owner: object, name: str) -> Any:
    """Stands in for ``getattr``, by which a stock checkpoint names its log statistics."""
    if owner is not HistoryBuffer or name not in ('min', 'max', 'current', 'mean'):
        raise pickle.UnpicklingError('GLOBAL builtins.getattr')
    return getattr(HistoryBuffer, name)


def _harmless_globals() -> list[Any]:
    """What stock checkpoints hold beside tensors: log histories and numpy's numbers."""
    makers = {'_reconstruct': np.zeros(0).__reduce__()[0], 'scalar': np.int8().__reduce__()[0]}
    return [
        HistoryBuffer,
        (_statistic, 'builtins.getattr'),
        np.ndarray,
        np.dtype,
        *{type(np.dtype(code)) for code in '?bBhHiIlLqQefdU'},
        *[
            (maker, f'numpy.{core}.multiarray.{name}')
            for name, maker in makers.items()
            for core in ('core', '_core')
        ],
    ]


def load_weights_file(filename: str | Path, map_location: Any = 'cpu') -> dict[str, Any]:
    """Read a ``.pth`` or ``.safetensors`` file as data."""
    path = Path(filename).expanduser()
    if not path.is_file():
        raise InputError(f'{path}: no such checkpoint. Check the path.')
    try:
        if path.suffix == '.safetensors':
            from safetensors.torch import load_file

            return load_file(path)
        with torch.serialization.safe_globals(_harmless_globals()):
            content = torch.load(path, map_location or 'cpu', weights_only=not is_trusted())
    # A damaged pickle can raise nearly anything.
    except Exception as error:
        if needed := re.search(r'GLOBAL ([\w.]+)', str(error)):
            raise InputError(
                f'{path}: loading it would run {needed[1]}, so it is refused. {TRUST_ADVICE}'
            ) from error
        raise InputError(f'{path}: not a checkpoint, or a cut-off one. Copy it again.') from error
    _check_intact(path)
    if not isinstance(content, dict):
        raise InputError(f'{path}: not a checkpoint, since it holds a {type(content).__name__}.')
    if isinstance(content.get('meta'), dict):
        content['meta'].pop('config', None)
        content['meta'].pop('cfg', None)
    hub = content.get('message_hub')
    if isinstance(hub, dict) and isinstance(hub.get('runtime_info'), dict):
        hub['runtime_info'].pop('cfg', None)
    return content


def _check_intact(path: Path) -> None:
    """torch saves a zip file with a checksum for each tensor, and does not test them itself."""
    with path.open('rb') as file:
        if file.read(2) != b'PK':
            return
    try:
        with open_archive(path) as archive:
            # torch leaves a tensor unread, and so random, if its entry is marked as a folder.
            is_folder = [m.external_attr & _FOLDER_FLAG and m.file_size for m in archive.infolist()]
            is_intact = not any(is_folder) and archive.testzip() is None
    except ARCHIVE_ERRORS:
        is_intact = False
    if not is_intact:
        raise InputError(f'{path}: the checkpoint is damaged. Copy it again.')


def download_weights(url: str, folder: str | None = None) -> Path:
    """The file in torch's cache, fetched if it is not there."""
    path = Path(folder or Path(torch.hub.get_dir(), 'checkpoints'), Path(urlparse(url).path).name)
    if not path.is_file():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            torch.hub.download_url_to_file(url, str(path))
        except OSError as error:
            raise InputError(
                f'Cannot download {url} ({error}). Save it as {path}, or run `mmslr download '
                'CONFIG` on a machine that has a network and shares this cache.'
            ) from error
    return path


def load_from_local(filename: str, map_location: Any = 'cpu') -> dict[str, Any]:
    return load_weights_file(filename, map_location)


def _load_url(url: str, model_dir: str | None = None, map_location: Any = 'cpu', **_: Any) -> Any:
    return load_weights_file(download_weights(url, model_dir), map_location)


def make_loading_safe() -> None:
    """Route MMEngine's local and downloaded checkpoints through ``load_weights_file``."""
    # MMEngine logs what follows load_from_ in a loader's name.
    mmengine_checkpoint.CheckpointLoader.register_scheme('', load_from_local, force=True)
    mmengine_checkpoint.load_url = _load_url
