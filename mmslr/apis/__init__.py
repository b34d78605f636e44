"""What a Python user calls. Each name loads its module on first use, and torch only if it must."""

from typing import Any

from mmslr.components import find_class

_MODULES = {
    'apis.annotating': ('segment_recording',),
    'apis.browsing': ('browse_inputs',),
    'apis.calibrating': ('calibrate_model',),
    'apis.configs': ('load_config',),
    'apis.convert': ('convert_checkpoint',),
    'apis.demo': ('run_demo',),
    'apis.doctor': ('check_installation',),
    'apis.downloads': ('download_models',),
    'apis.enrolling': ('check_sign', 'enroll_signs'),
    'apis.ensembles': ('save_ensemble',),
    'apis.inferencer': ('CSLRInferencer',),
    'apis.language_models': ('add_language_model',),
    'apis.prepare': ('prepare_corpus',),
    'apis.profiling': ('profile_model',),
    'apis.recognition': (
        'export_onnx',
        'inference_recognizer',
        'init_recognizer',
        'load_recognizer',
    ),
    'apis.reporting': ('write_report',),
    'apis.runs': ('evaluate_model', 'pretrain_encoder', 'train_model'),
    'apis.score_fusion': ('fuse_score_files',),
    'apis.searching': ('search_signs',),
    'apis.study': ('plan_study', 'run_study'),
    'apis.synthesis': ('estimate_poses', 'synthesize_views'),
    'media.live': ('LiveFrames',),
    'recognition.live': ('GlossStream',),
    'recognition.recognizer': ('Result',),
}
__all__ = [name for names in _MODULES.values() for name in names]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return find_class(name, _MODULES)


def __dir__() -> list[str]:
    return __all__
