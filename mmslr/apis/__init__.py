"""What a Python user calls. Each name loads its module, and so torch, on first use."""

import importlib
from typing import Any

_MODULES = {
    'CSLRInferencer': 'inferencer',
    'calibrate_model': 'calibrating',
    'convert_checkpoint': 'convert',
    'enroll_signs': 'enrolling',
    'estimate_poses': 'pose',
    'download_models': 'downloads',
    'evaluate_model': 'runs',
    'export_onnx': '.inference.export.writing',
    'fuse_score_files': 'score_fusion',
    'inference_recognizer': 'recognition',
    'init_recognizer': 'recognition',
    'load_config': 'configs',
    'load_recognizer': '.inference.loading',
    'plan_study': 'study',
    'prepare_corpus': 'prepare',
    'pretrain_encoder': 'pretraining',
    'run_demo': 'demo',
    'run_study': 'study',
    'synthesize_views': 'synthesis',
    'load_isolated': 'recognition',
    'recognize_sign': 'recognition',
    'save_ensemble': 'ensembles',
    'train_model': 'runs',
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(importlib.import_module(f'.{_MODULES[name]}', __name__), name)
