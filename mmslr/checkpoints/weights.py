"""Files of weights for torch: where a name points, and loading one without running code."""

import pickle
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import numpy as np
import torch
from mmengine.logging import HistoryBuffer
from mmengine.runner import checkpoint as mmengine_checkpoint
from mmengine.runner.checkpoint import CheckpointLoader, get_torchvision_models
from torch import Tensor

from mmslr.checkpoints.format import shipped_encoder
from mmslr.checkpoints.stored_config import TRUST_ADVICE, is_trusted
from mmslr.safety import InputError
from mmslr.safety.checksums import ARCHIVE_ERRORS, open_archive
from mmslr.safety.errors import require_extra

# The MS-DOS attribute that marks a member of a zip file as a folder.
_FOLDER_FLAG = 0x10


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
    """MMEngine logs what follows ``load_from_`` in a loader's name, so this needs its own."""
    return load_weights_file(filename, map_location)


def _load_url(url: str, model_dir: str | None = None, map_location: Any = 'cpu', **_: Any) -> Any:
    return load_weights_file(download_weights(url, model_dir), map_location)


def make_loading_safe() -> None:
    """Route MMEngine's local and downloaded checkpoints through ``load_weights_file``.

    MMEngine unpickles whatever a checkpoint holds, and executes the config text in its ``meta``.
    This can go when it does neither.
    """
    CheckpointLoader.register_scheme('', load_from_local, force=True)
    mmengine_checkpoint.load_url = _load_url


def fetch_pretrained(name: str) -> Path:
    """The local file of some weights, downloaded into the usual cache if need be.

    ``name`` is a file, a URL, ``torchvision://NAME`` or ``hf://REPOSITORY``. The weights that come
    with mmslr are ``mmslr://sign_encoder`` and ``mmslr://patch_resnet``.
    """
    if name == 'mmslr://sign_encoder':
        return shipped_encoder()
    if name == 'mmslr://patch_resnet':
        return shipped_encoder().with_name('patch_resnet.pth')
    if name.startswith('hf://'):
        return _fetch_from_hub(name.removeprefix('hf://'))
    if name.startswith('torchvision://'):
        urls = get_torchvision_models()
        if name.removeprefix('torchvision://') not in urls:
            raise InputError(f'{name}: torchvision has no such weights. Check the name.')
        name = urls[name.removeprefix('torchvision://')]
    return download_weights(name) if name.startswith(('http://', 'https://')) else Path(name)


def _fetch_from_hub(repository: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # The cache comes first: a node with no network would wait long for the hub to time out.
    if isinstance(cached := try_to_load_from_cache(repository, 'model.safetensors'), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, 'model.safetensors'))
    # The hub's client raises its HTTP library's errors as well as its own.
    except Exception as error:
        raise InputError(
            f'Cannot download {repository} from huggingface.co ({type(error).__name__}). Run '
            '`mmslr download CONFIG` on a machine that has a network and shares this cache, or '
            'set `pretrained` to the path of its model.safetensors.'
        ) from error


@CheckpointLoader.register_scheme('hf://', force=True)
def _load_from_hub(filename: str, map_location: Any = 'cpu') -> dict[str, Any]:
    return load_weights_file(fetch_pretrained(filename), map_location)


def load_pretrained(name: str) -> dict[str, Tensor]:
    content = load_weights_file(fetch_pretrained(name))
    return content.get('state_dict', content)


def timm_weights(name: str) -> str:
    """Where the weights of one of timm's models are, as ``hf://REPOSITORY``."""
    timm = require_extra('timm', 'timm')
    architecture = name.partition('.')[0]
    known = timm.list_pretrained(f'{architecture}.*')
    facts = timm.get_pretrained_cfg(name) if name in (architecture, *known) else None
    if not facts or not facts.hf_hub_id:
        raise InputError(
            f'timm has no weights named {name}. It has: {", ".join(known) or "none"}. Correct '
            'model.backbone.type, or leave out `pretrained`.'
        )
    return f'hf://{facts.hf_hub_id}'


def pretrained_names(config: Any) -> Iterator[str]:
    """Every set of starting weights that a config names."""
    if isinstance(config, list | tuple):
        for item in config:
            yield from pretrained_names(item)
    elif isinstance(config, Mapping):
        if config.get('type') == 'Pretrained':
            yield config['checkpoint']
        pretrained = config.get('pretrained')
        if isinstance(pretrained, str):
            yield pretrained
        elif pretrained is True and str(config.get('type')).startswith('torchvision.'):
            yield config['type'].replace('.', '://', 1)
        elif pretrained is True and str(config.get('type')).startswith('timm.'):
            yield timm_weights(config['type'].removeprefix('timm.'))
        yield from pretrained_names(list(config.values()))
