"""The pages that are made from the docstrings."""

import runpy

import mmslr.apis
from tests.docs.components import COMPONENTS
from tests.tiny import ROOT

TOOL = runpy.run_path(str(ROOT / 'tools' / 'write_reference.py'))
PAGES = TOOL['pages']


def test_they_are_up_to_date():
    stale = [path.name for path, text in PAGES().items() if path.read_text('utf-8') != text]
    assert not stale, 'Run tools/write_reference.py, and commit the pages.'


def test_they_leave_out_only_the_internal_components():
    api, components = PAGES().values()
    assert dir(mmslr.apis) == sorted(mmslr.apis.__all__) and 'train_model' in dir(mmslr.apis)
    assert [name for name in dir(mmslr.apis) if f'\n### {name}\n' not in api] == []
    assert {name for name in COMPONENTS if f'**[{name}]' not in components} == TOOL['INTERNAL']
    assert '- `top_k=4`: How many matches' in components


def test_the_api_starts_with_loading_and_calling_a_model():
    api, _ = PAGES().values()
    assert api.index('`load_recognizer(') < api.index('`model(source') < api.index('## The rest')
