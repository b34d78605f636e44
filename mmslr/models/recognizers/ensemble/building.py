"""An ensemble from its config, or from the one checkpoint that it was saved as."""

from collections.abc import Mapping
from typing import Any

from mmaction.registry import MODELS
from mmengine.registry import DefaultScope

from mmslr.checkpoints import Checkpoint, load_state
from mmslr.models.recognizers.ensemble.members import is_ensemble, named_members
from mmslr.safety import InputError


def ensemble_config(model: Mapping[str, Any], saved: object = None) -> dict[str, Any]:
    """With a ``saved`` ensemble, ``model`` only chooses among its members and weighs them."""
    members = named_members(model['members'])
    if saved is None:
        return {**model, 'members': members}
    if not isinstance(saved, Checkpoint) or not is_ensemble(saved.config.get('model')):
        raise InputError(
            'An ensemble config names the checkpoints of its members. Leave out CHECKPOINT, or '
            'give one that `mmslr ensemble CONFIG --save FILE` wrote.'
        )
    stored = saved.part('model', 'members')
    for name, entry in members.items():
        if name not in stored:
            raise InputError(f'{saved.path} has no member "{name}". It has {", ".join(stored)}.')
        members[name] = {**stored[name], 'weight': entry.get('weight', 1.0)}
    return {**model, 'members': members, 'vocabulary': saved.spec.glosses}


def build_ensemble(model: Mapping[str, Any], saved: object = None) -> Any:
    """An ``Ensemble`` of the kind that ``model`` names."""
    with DefaultScope.overwrite_default_scope('mmaction'):
        ensemble = MODELS.build(ensemble_config(model, saved))
    if isinstance(saved, Checkpoint):
        prefixes = tuple(f'members.{name}.' for name in ensemble.members)
        state = {key: value for key, value in saved.state_dict.items() if key.startswith(prefixes)}
        load_state(ensemble, state, saved.path)
    return ensemble
