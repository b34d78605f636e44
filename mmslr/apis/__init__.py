"""What a Python user calls. Each name loads its module, and so torch, on first use."""

import importlib
from typing import Any

_MODULES = {
    'CSLRInferencer': 'inference.inferencer',
    'convert_checkpoint': 'convert',
    'estimate_poses': 'pose',
    'download_models': 'downloads',
    'evaluate_model': 'runs',
    'export_onnx': 'export.writing',
    'fuse_score_files': 'score_fusion',
    'inference_recognizer': 'inference.recognition',
    'init_recognizer': 'inference.loading',
    'load_config': 'configs',
    'plan_study': 'study',
    'prepare_corpus': 'prepare',
    'run_demo': 'demo',
    'run_study': 'study',
    'synthesize_views': 'synthesis',
    'load_isolated': 'isolated',
    'recognize_sign': 'isolated',
    'save_ensemble': 'ensembles',
    'train_model': 'runs',
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(importlib.import_module(f'{__name__}.{_MODULES[name]}'), name)
