"""Which test pipelines and decoders are built without torch."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any, Literal, get_args, get_origin

import mmslr.datasets.transforms.caching
import mmslr.datasets.transforms.depth
import mmslr.datasets.transforms.landmarks
import mmslr.datasets.transforms.packing
import mmslr.datasets.transforms.picture_frame
import mmslr.datasets.transforms.sampling
import mmslr.datasets.transforms.signer_frame
import mmslr.datasets.transforms.signs
import mmslr.inference.stock_steps  # noqa: F401
from mmslr.compat.registries import REGISTRIES, TASK_UTILS
from mmslr.compat.without_torch import torch_is_loaded
from mmslr.decoding.decoders import OWN_DECODERS

# mmpose needs the plugin's safe loading of weights.
_NEED_TORCH_LATER = ('MMPoseEstimator',)

for _decoder in OWN_DECODERS.values():
    TASK_UTILS.stand_in(_decoder)  # type: ignore[type-var]


def import_components(config: Any) -> None:
    """Import the plugin, and so torch, unless all that ``config`` names is built without it."""
    if torch_is_loaded() or not all(map(_is_light, _components(config))):
        import mmslr.plugin  # noqa: F401


def _components(config: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(config, Mapping):
        if 'type' in config:
            yield config
        config = list(config.values())
    for part in config if isinstance(config, list | tuple) else ():
        yield from _components(part)


def _is_light(config: Mapping[str, Any]) -> bool:
    known = {name: kind for table in REGISTRIES for name, kind in table.module_dict.items()}
    arguments = dict(config)
    name = str(arguments.pop('type'))
    return name in known and name not in _NEED_TORCH_LATER and _takes(known[name], arguments)


def _takes(kind: type, arguments: Mapping[str, Any]) -> bool:
    """An argument that is annotated with ``Literal`` takes only those values."""
    signature = inspect.signature(kind)
    try:
        signature.bind(**arguments)
    except TypeError:
        return False
    return all(
        arguments[name] in get_args(parameter.annotation)
        for name, parameter in signature.parameters.items()
        if name in arguments and get_origin(parameter.annotation) is Literal
    )
