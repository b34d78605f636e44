"""Every command of the docs is run on tiny stand-ins or, where that cannot be, parsed."""

import os
import re
import runpy
from pathlib import Path

import pytest

from mmslr.apis import load_config
from mmslr.cli._runs import parse_cfg_options
from mmslr.cli.main import build_parser, main
from tests.docs.pages import commands, mmslr_arguments
from tests.tiny import ROOT, shrunk_flags

OTHER_PROGRAMS = {'make', 'pip', 'sctk', 'mim', 'sbatch', 'git', 'cd', 'source'}
# Each of these is run by the tests named beside it.
PARSED_ONLY = {
    r'dist_|slurm_|torchrun|srun': 'tests/tools',
    r'^mmslr download': 'tests/tools',
    r'^mmslr prepare (?!elan lab|manifest)': 'tests/corpora',
    r'^mmslr (synthesize|pose)': 'tests/synthesis',
    r'^mmslr convert|load_from=corrnet': 'tests/peers',
    r'any_view|runs/any': 'tests/any_view',
    r'^mmslr (enroll|calibrate|pretrain)|signs\.(pth|onnx)|--spot': 'tests/enrolling',
    r'isolated|ensemble|rgbd\.pth|runs/signs': 'tests/isolated',
    r'\bdemo\b|\bstudy\b|generated/| (mv|loop)/': 'tests/study',
    r'train.*(MMSLR_SAMPLE_DATA|--resume)': 'tests/engine',
}
SMALL = [
    '--cfg-options',
    'model.backbone.pretrained=None',
    'model.backbone.base_channels=4',
    'train_cfg.max_epochs=1',
]


def shrinking_flags(arguments):
    if arguments[0] == 'generate':
        return ['--sentences', '1', '1', '1', '--workers', '1']
    if arguments[0] in ('check', 'prepare') and 'elan' not in arguments:
        return ['--workers', '1']
    if arguments[0] in ('train', 'test') and not arguments[1].endswith('.pth'):
        return SMALL if 'small/' in arguments[1] else shrunk_flags(train_cfg__max_epochs=1)
    return []


def check_other_program(words):
    if words[0] == 'tools/benchmark.py':
        tool = runpy.run_path(str(ROOT / words[0]))
        assert set(tool['build_parser']().parse_args(words[1:]).names) <= set(tool['NAMES'])
    elif words[0] == 'make':
        assert re.search(rf'^{words[1]}:', (ROOT / 'Makefile').read_text(), re.M)
    else:
        assert words[0] in OTHER_PROGRAMS or (ROOT / words[0]).is_file()


@pytest.mark.parametrize(('page', 'words'), list(commands()))
def test_a_command(page, words, request):
    arguments = mmslr_arguments(words)
    if arguments is None:
        return check_other_program(words)
    options = build_parser().parse_args(arguments)
    assert not words[0].startswith('tools/') or os.access(ROOT / words[0], os.X_OK)

    line = ' '.join(words)
    if any(re.search(pattern, line) for pattern in PARSED_ONLY):
        config = str(getattr(options, 'config', None) or 'none.pth')
        if not config.endswith('.pth') and (Path(config).parent.name or '.' not in config):
            assert load_config(config, parse_cfg_options(options.cfg_options))
        return None
    if 'MMSLR_SAMPLE_DATA' in line:
        request.getfixturevalue('sample_data')
    request.getfixturevalue('workspace')
    assert main([*map(os.path.expandvars, arguments), *shrinking_flags(arguments)]) == 0


def test_what_is_only_parsed_has_tests_of_its_own():
    assert all(list((ROOT / folder).glob('test_*.py')) for folder in PARSED_ONLY.values())
