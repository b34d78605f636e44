"""What a Python user calls. Each name loads its module, and so torch, on first use."""

import importlib
from typing import Any

_MODULES = {
    'CSLRInferencer': 'inferencer',
    'add_language_model': 'language_models',
    'GlossStream': '.inference.live',
    'LiveFrames': '.media.live',
    'browse_inputs': 'browsing',
    'calibrate_model': 'calibrating',
    'check_installation': 'doctor',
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
    'profile_model': 'profiling',
    'run_demo': 'demo',
    'run_study': 'study',
    'synthesize_views': 'synthesis',
    'load_isolated': 'recognition',
    'recognize_sign': 'recognition',
    'save_ensemble': 'ensembles',
    'train_model': 'runs',
    'write_report': 'reporting',
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(importlib.import_module(f'.{_MODULES[name]}', __name__), name)


def __dir__() -> list[str]:
    return __all__
