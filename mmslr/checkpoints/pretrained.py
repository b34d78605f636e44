"""The weights that a config starts from: a file, a URL, ``torchvision://`` or ``hf://``.

``mmslr://sign_encoder`` and ``mmslr://patch_resnet`` name the weights that come with mmslr.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mmengine.runner.checkpoint import CheckpointLoader, get_torchvision_models
from torch import Tensor

from mmslr.checkpoints.stored_config import without_pretrained as without_pretrained
from mmslr.compat.loading import download_weights, load_weights_file
from mmslr.safety import InputError


def shipped_encoder() -> Path:
    """The checkpoint of the sign encoder that was pretrained on generated signs."""
    return Path(__file__).parent / 'assets' / 'sign_encoder.pth'


def fetch_pretrained(name: str) -> Path:
    """The local file of some weights, downloaded into the usual cache if need be."""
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


def pretrained_names(config: Any) -> Iterator[str]:
    """Every set of starting weights that a config names."""
    if isinstance(config, list | tuple):
        for item in config:
            yield from pretrained_names(item)
    elif isinstance(config, Mapping):
        if config.get('type') == 'Pretrained':
            yield config['checkpoint']
        if isinstance(config.get('pretrained'), str):
            yield config['pretrained']
        elif config.get('pretrained') is True and str(config.get('type')).startswith(
            'torchvision.'
        ):
            yield config['type'].replace('.', '://', 1)
        yield from pretrained_names(list(config.values()))
