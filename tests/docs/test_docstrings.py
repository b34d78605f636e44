"""``help()`` of a component says how to use it."""

import inspect
import re

import pytest
from mmcv.transforms import BaseTransform

from mmslr.recognition.steps import Step
from tests.docs.components import COMPONENTS

TRANSFORMS = [name for name, kind in COMPONENTS.items() if issubclass(kind, BaseTransform | Step)]


@pytest.mark.parametrize('name', COMPONENTS)
def test_a_component_documents_each_argument_and_no_other(name):
    text = inspect.cleandoc(vars(COMPONENTS[name])['__doc__'])
    section = text.partition('\nArgs:\n')[2].partition('\n\n')[0]
    entries = re.findall(r'^    ([\w*][\w*, ]*): \S', section, re.M)
    documented = {argument.strip(' *') for entry in entries for argument in entry.split(',')}
    assert documented == set(inspect.signature(COMPONENTS[name]).parameters)


@pytest.mark.parametrize('name', TRANSFORMS)
def test_a_transform_lists_the_keys_that_it_needs_and_leaves(name):
    text = ' '.join(COMPONENTS[name].__doc__.lower().split())
    assert re.search(r'needs [^.]*``', text) and re.search(r'(adds|changes|leaves) [^.]*``', text)
