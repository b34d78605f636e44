"""Building a model from its config, loading its weights, and inspecting a component's config."""

import copy
import inspect
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from mmslr.checkpoints.format import Checkpoint
from mmslr.compat.mmaction import load_plugin
from mmslr.safety import InputError
from mmslr.structures import DataSpec

if TYPE_CHECKING:
    from mmengine.registry import Registry
    from torch import nn


def build_model(config: Mapping[str, Any], spec: DataSpec) -> 'nn.Module':
    """Build a recognizer, filling in what depends on the data.

    That is its ``vocabulary`` argument if it has one, and a ``num_classes`` or ``layout`` that
    one of its parts leaves as ``None``.
    """
    load_plugin()
    from mmaction.registry import MODELS
    from mmengine.registry import DefaultScope

    config = copy.deepcopy(dict(config))
    facts = {'num_classes': len(spec.glosses), 'layout': spec.layout}
    for part in config.values():
        if isinstance(part, dict):
            part.update({key: facts[key] for key in facts if key in part and part[key] is None})
    with DefaultScope.overwrite_default_scope('mmaction'):
        kind = MODELS.get(config['type']) if isinstance(config['type'], str) else config['type']
        if kind is not None and 'vocabulary' in inspect.signature(kind).parameters:
            config['vocabulary'] = spec.glosses
        return MODELS.build(config)


def load_state(model: 'nn.Module', state: Mapping[str, Any], where: object) -> None:
    """Load every weight or none: a model with a part left random would score in silence."""
    import torch

    wanted = model.state_dict()
    faults = {
        'lacks': [key for key in wanted if key not in state],
        'has no place in the model for': [key for key in state if key not in wanted],
        'has another shape for': [
            key for key in wanted if key in state and state[key].shape != wanted[key].shape
        ],
    }
    found = [
        f'{fault} {len(keys)} weights, such as {keys[0]}' for fault, keys in faults.items() if keys
    ]
    if found:
        raise InputError(
            f'{where} does not fit the model: it {"; it ".join(found)}. Use the config that it was '
            'trained with, or give the checkpoint itself as the config.'
        )
    model.load_state_dict({key: torch.as_tensor(value) for key, value in state.items()})


def restore_model(checkpoint: Checkpoint) -> 'nn.Module':
    """The trained model, in eval mode."""
    model = build_model(checkpoint.part('model'), checkpoint.spec)
    load_state(model, checkpoint.state_dict, checkpoint.path)
    return model.eval()


def component_class(config: Any, registry: 'Registry') -> Any:
    """The class that a component's config names, or ``None`` if the registry lacks it."""
    if not isinstance(config, Mapping):
        return type(config)
    named = config.get('type')
    return registry.get(named) if isinstance(named, str) else named


def builds(config: Mapping[str, Any], kind: type, registry: 'Registry') -> bool:
    """Whether a component's config names ``kind`` or a subclass of it."""
    found = component_class(config, registry)
    return isinstance(found, type) and issubclass(found, kind)


def listed(configs: Any) -> Iterable[Any]:
    """The configs in a setting that takes one component, a list of them, or none."""
    return [configs] if isinstance(configs, Mapping) else configs or ()
