"""The flags that are added to a command of the docs, so that it takes a moment."""

import re

from mmslr.cli.main import main
from tests.isolated.signs import loaders, tiny_swin
from tests.peers.layouts import HIDDEN
from tests.tiny import shrunk


def _options(*dicts):
    merged = {key: value for each in dicts for key, value in each.items()}
    return ['--cfg-options', *(f'{key}={value}' for key, value in merged.items())]


_BRIEF = {**loaders(persistent_workers=False), 'train_cfg.max_epochs': 1}
_NARROW = {'model.backbone.pretrained': None, 'model.backbone.base_channels': 4}
# A flag holds no dict, so the workspace gives each size of Swin these widths and depths.
SWIN_SIZE = {'embed_dims': 8, 'depths': [2], 'num_heads': [2]}
_SWIN = {key: value for key, value in tiny_swin().items() if not isinstance(value, dict)}
_SWIN_MODEL = {key: value for key, value in _SWIN.items() if key.startswith('model.')}
_CONVERTED = {
    'model.backbone.depth': 18,
    'model.backbone.base_channels': 16,
    'model.temporal_conv.channels': HIDDEN,
}
_ONE_WORKER = ['--workers', '1']

# The first pattern that matches the command counts.
_FLAGS = {
    r'^generate': [*_ONE_WORKER, '--signs', '2', '--size', '64', '--sentences', '2', '1', '1'],
    r'^synthesize.*--sample all': [*_ONE_WORKER, *_options({'render.size': 32})],
    r'^synthesize.*\.csv': [*_ONE_WORKER, '--sample', '1/0/0', *_options({'render.size': 32})],
    r'^synthesize': [*_ONE_WORKER, *_options({'render.size': 32})],
    r'^(check|pose|prepare(?! elan))': _ONE_WORKER,
    # The size of a real vocabulary tells its corpus, and so its frame rate.
    r'^convert': ['--fps', '25'],
    r'^(?!train|test|profile|study)|^\w+ \S+\.pth|--print-commands': [],
    r'^test.*ensemble': _options({'test_dataloader.num_workers': 0}),
    r'swin_\w+_mm_wlauslan': _options(_SWIN, _BRIEF),
    r'isolated_video': _options(_SWIN_MODEL, {'model.backbone.frozen_stages': -1}, _BRIEF),
    r'generated/': _options({'custom_hooks.0.teacher_options': None}, _BRIEF),
    r'any_view|pose|skeleton|isolated': _options(_BRIEF),
    r'small/': _options(_NARROW, _BRIEF),
    r'load_from=corrnet': _options(shrunk(), _CONVERTED, _BRIEF),
    r'^study': ['--seeds', '0', *_options(shrunk(), _BRIEF)],
    r'': _options(shrunk(), _BRIEF),
}


def shrinking_flags(arguments):
    line = ' '.join(arguments)
    return next(flags for pattern, flags in _FLAGS.items() if re.search(pattern, line))


def run_small(arguments):
    assert main([*arguments, *shrinking_flags(arguments)]) == 0, ' '.join(arguments)
