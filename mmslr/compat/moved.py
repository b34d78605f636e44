"""The import paths of earlier releases, which keep working. New code uses the new ones."""

# ruff: noqa: E501 (a row of the table stays on one line)

import importlib
import sys
from collections.abc import Sequence
from functools import partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from operator import attrgetter
from types import ModuleType
from typing import Any

# Paths start below `mmslr`. A package takes its modules along, unless they have a row of their own.
# A name that left its module, or changed, is written `module:name`.
MOVED = {
    'apis.configs:find_config': 'structures.config_files:find_config',
    'apis.export': 'inference.export',
    'apis.inference': 'inference',
    'apis.inference.inferencer': 'apis.inferencer',
    'apis.inference.loading:init_recognizer': 'apis.recognition:init_recognizer',
    'apis.inference.network:Layer': 'structures.frame_layer:FrameLayer',
    'apis.inference.network:Network': 'inference.continuous:ContinuousRecognizer',
    'apis.inference.onnx_network:describe_network': 'inference.onnx_network:describe_model',
    'apis.inference.onnx_network:onnx_network': 'inference.loading:load_recognizer',
    'apis.inference.recognition': 'apis.recognition',
    'apis.inference.recognition:Sentence': 'inference.recognizer:Sentence',
    'apis.inference.recognition:is_batch': 'inference.recognizer:is_batch',
    'apis.inference.recognition:pair_with_glosses': 'inference.recognizer:pair_with_glosses',
    'apis.inference.recognition:recognize': 'apis.recognition:inference_recognizer',
    'apis.inference.recording:Source': 'inference.recognizer:Source',
    'apis.isolated': 'apis.recognition',
    'apis.isolated:IsolatedModel': 'inference.isolated:IsolatedRecognizer',
    'checkpoints.members': 'models.recognizers.ensemble.members',
    'checkpoints.stock_pipelines': 'models.recognizers.ensemble.stock_pipelines',
    'compat.loading:TRUST_VARIABLE': 'safety.trust:TRUST_VARIABLE',
    'corpora.release:some': 'safety.notices:some',
    'corpora.sign_folders': 'structures.sign_folders',
    'corpora.workers': 'safety.guarded_pool',
    'datasets.samplers:Draw': 'datasets.samplers:SeededIndex',
    'datasets.transforms.normalization:hands_to_swap': 'structures.skeletons:hands_to_swap',
    'engine.ensembles': 'models.recognizers.ensemble.building',
    'engine.recipes:resume_file': 'engine.resuming:resume_file',
    'engine.stages': 'engine.prerequisites',
    'media.series:list_files': 'structures.listing:list_files',
    'models.recognizers.ensemble:fusion_of': 'models.recognizers.ensemble.recognizer:fusion_of',
    'models.recognizers.ensemble:named_members': 'models.recognizers.ensemble.recognizer:named_members',
    'synthesis.batch.pose_job:pose_stages': 'synthesis.batch.pose_job:pose_components',
    'synthesis.body': 'body',
    'synthesis.child': 'pose.child',
    'synthesis.estimators': 'pose.estimators',
    'synthesis.estimators.main_signer:Cast': 'pose.estimators.main_signer:SignerFinder',
    'synthesis.fitting': 'pose.fitting',
    'synthesis.footage': 'media.footage',
    'synthesis.generated': 'generated',
    'synthesis.landmarks': 'body.landmarks',
    'synthesis.model_files': 'pose.model_files',
    'synthesis.motion': 'body.motion',
    'synthesis.motion:Take': 'body.motion:RecoveredClip',
    'synthesis.pipeline:recipe': 'pose.components:decisive_settings',
    'synthesis.quality': 'pose.quality',
    'synthesis.recovery': 'pose.recovery',
    'synthesis.rendering': 'rendering',
    'synthesis.rendering.camera': 'body.camera',
    'synthesis.rendering.shading:vertex_normals': 'body.normals:vertex_normals',
    'synthesis.shards': 'safety.shards',
    'synthesis.stages': 'pose.components',
    'synthesis.stages:Stage': 'pose.components:Component',
    'synthesis.stages:StageT': 'pose.components:ComponentT',
    'synthesis.stages:build_stage': 'pose.components:build_component',
    'synthesis.views.colours': 'rendering.colours',
    'synthesis.views.face_texture': 'rendering.face_texture',
    'synthesis.views.framing': 'rendering.framing',
    'synthesis.workers': 'safety.worker_pool',
}


def keep_old_imports() -> None:
    sys.meta_path.insert(0, _OldPaths())


def moved_attribute(path: str) -> Any:
    """An attribute that now lives in a part of its object, as ``part.name``. It can be set too."""
    part, name = path.split('.')
    return property(attrgetter(path), lambda self, value: setattr(getattr(self, part), name, value))


def _new_module(old: str) -> str | None:
    """Where a module has gone, by its own row or else by that of its nearest package."""
    package = old
    while package and package not in MOVED:
        package = package.rpartition('.')[0]
    return f'mmslr.{MOVED[package]}{old.removeprefix(package)}' if package else None


def _find_name(old: str, name: str) -> Any:
    if f'{old}:{name}' in MOVED:
        module, new_name = MOVED[f'{old}:{name}'].split(':')
        return getattr(importlib.import_module(f'mmslr.{module}'), new_name)
    if new := _new_module(old):
        return getattr(importlib.import_module(new), name)
    raise AttributeError(f'module mmslr.{old} has no attribute {name!r}')


class _Forwarding(Loader):
    """Makes a module that looks up in the table whatever it does not define."""

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = ModuleType(spec.name)
        vars(module)['__getattr__'] = partial(_find_name, spec.name.removeprefix('mmslr.'))
        return module

    def exec_module(self, module: ModuleType) -> None:
        """A module that has moved has no code of its own."""


class _ForwardingSource(SourceFileLoader):
    create_module = _Forwarding.create_module  # type: ignore[assignment]


class _OldPaths(MetaPathFinder):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not fullname.startswith('mmslr.'):
            return None
        old = fullname.removeprefix('mmslr.')
        if new := _new_module(old):
            is_package = hasattr(importlib.import_module(new), '__path__')
            return ModuleSpec(fullname, _Forwarding(), is_package=is_package)
        if any(row.startswith(f'{old}:') for row in MOVED):
            spec = importlib.machinery.PathFinder.find_spec(fullname, path)
            if spec and spec.origin:
                spec.loader = _ForwardingSource(fullname, spec.origin)
            return spec
        return None
