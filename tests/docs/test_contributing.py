"""The walk through adding a component, step by step."""

import re
import shlex
from pathlib import Path

import pytest
from mmaction.registry import TRANSFORMS

from mmslr.cli.main import main
from tests.docs import test_docstrings, test_examples
from tests.engine import quick
from tests.tiny import ROOT

PAGE = ROOT / 'CONTRIBUTING.md'
TEXT = PAGE.read_text('utf-8')
COMPONENT, TEST, CONFIG = re.findall(r'^```python\n(.*?)^```', TEXT, re.M | re.S)


@pytest.fixture
def component():
    names = {'__name__': 'joint_dropout'}
    exec(COMPONENT, names)
    yield names['DropJoints']
    del TRANSFORMS.module_dict['DropJoints']


def test_its_docstring_meets_the_rules(component, monkeypatch):
    monkeypatch.setitem(test_docstrings.COMPONENTS, 'DropJoints', component)
    test_docstrings.test_a_component_documents_each_argument_and_no_other('DropJoints')
    test_docstrings.test_a_transform_lists_the_keys_that_it_needs_and_leaves('DropJoints')


def test_its_test_passes(component):
    names = {}
    exec(TEST, names)
    names['test_it_hides_its_share_of_whole_joints']()


def test_its_config_is_browsed_and_trained(component, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quick.write_corpus(Path('corpus'))
    Path('dropout.py').write_text(CONFIG)
    for line in re.findall(r'^mmslr (.*)', TEXT, re.M):
        assert main(shlex.split(line)) == 0
    assert Path('browse.png').is_file()
    assert 'DropJoints' in Path('work_dirs/dropout/config.py').read_text()


def test_its_links_lead_somewhere():
    test_examples.test_links_lead_somewhere(PAGE)
