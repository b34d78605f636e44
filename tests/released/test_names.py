"""What a release offered is still there.

Each line of a list is a kind, a name, and its arguments or flags. Never change a list: add another
for a new release.
"""

import inspect
import pkgutil
import re
from pathlib import Path

import pytest

from mmslr.cli.main import main
from mmslr.compat.moved import MOVED
from tests.released.components import COMPONENTS
from tests.tiny import ROOT


def released(kind):
    for path in Path(__file__).parent.glob('names_*.txt'):
        for line in path.read_text('utf-8').splitlines():
            if line.startswith(f'{kind} '):
                name, _, arguments = line.removeprefix(f'{kind} ').partition(': ')
                yield name, set(arguments.split())


def resolve(name):
    """As ``from package import name`` does, and then as attributes."""
    package, attributes = re.fullmatch(r'([a-z_.]+)\.([A-Z].*|\w+)', name).groups()
    return pkgutil.resolve_name(f'{package}:{attributes}')


@pytest.mark.parametrize(('kind', 'find'), [('python', resolve), ('component', COMPONENTS.get)])
def test_a_name_takes_the_arguments_that_it_took(kind, find):
    names = dict(released(kind))
    assert len(names) > 50
    for name, arguments in names.items():
        found = find(name)
        assert found is not None, name
        assert not arguments or arguments <= set(inspect.signature(found).parameters), name


def test_a_command_takes_the_flags_that_it_took(capsys):
    for command, flags in released('command'):
        with pytest.raises(SystemExit) as stop:
            main([*command.split()[1:], '--help'])
        offered = set(re.findall(r'-[-\w]+', capsys.readouterr().out))
        assert stop.value.code == 0 and flags <= offered, command


def test_configs_and_tools_are_where_they_were():
    assert [name for name, _ in released('file') if not (ROOT / name).is_file()] == []


def test_an_old_path_gives_the_very_object_of_the_new_one():
    for old, new in MOVED.items():
        found, wanted = (pkgutil.resolve_name(f'mmslr.{path}') for path in (old, new))
        if ':' in old:
            assert found is wanted, old
        else:
            names = [name for name, value in vars(wanted).items() if callable(value)]
            assert all(getattr(found, name) is getattr(wanted, name) for name in names), old
