import re

import pytest

from mmslr.cli.main import main
from mmslr.safety import InputError
from mmslr.structures.config_files import find_config
from tests.tiny import ROOT

CONFIGS = ROOT / 'configs'


def listed(capsys, *words):
    assert main(['configs', *words]) == 0
    lines = filter(None, capsys.readouterr().out.splitlines())
    return {name: text.strip() for name, _, text in (line.partition(' ') for line in lines)}


def test_every_config_has_a_line_from_its_first_comment(capsys):
    lines = listed(capsys)
    shipped = {path for path in CONFIGS.rglob('*.py') if '/_' not in str(path.relative_to(ROOT))}
    assert set(map(find_config, lines)) == shipped
    assert [name for name, text in lines.items() if not text] == []
    assert lines['canonslr_custom'] == 'CanonSLR at full size on a corpus of your own'
    assert re.fullmatch(r'SEN \(Hu et al., AAAI 2023\): .* block', lines['peers/sen'])


def test_words_narrow_the_list(capsys):
    assert list(listed(capsys, 'small/', 'vac', 'SIZE')) == ['small/vac']
    assert main(['configs', 'nothing-like-it']) == 2


@pytest.mark.parametrize(
    ('name', 'path'),
    [
        ('isolated_pretrained', 'small/isolated_pretrained.py'),
        ('continuous_pose.py', 'small/continuous_pose.py'),
        ('pt14mv_table1/vac', 'studies/pt14mv_table1/vac.py'),
        ('sign_encoder', 'sign_encoder.py'),
    ],
)
def test_a_name_needs_only_what_makes_it_unique(name, path):
    assert find_config(name) == CONFIGS / path


@pytest.mark.parametrize(
    ('name', 'message'),
    [
        ('vac', 'configs have this name. Write one of small/vac, peers/vac'),
        ('isolated_pretrain', 'Did you mean small/isolated_pretrained'),
        ('mine/isolated_pose.py', 'no such config'),
        ('runtime', 'no such config.*`mmslr configs`'),
    ],
)
def test_any_other_name_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        find_config(name)
