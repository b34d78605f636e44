import re

import pytest

from mmslr.cli.main import main


def test_the_help_lists_every_command_once_under_its_job(capsys):
    with pytest.raises(SystemExit):
        main(['--help'])
    text = capsys.readouterr().out
    with pytest.raises(SystemExit):
        main(['unknown'])
    commands = re.findall(r'\w+', capsys.readouterr().err.partition('choose from')[2])

    assert len(commands) > 20 and re.findall(r'^  ([a-z]+) ', text, re.M) == commands
    assert re.search(r'\nannotate recordings:\n  segment .*\n  search .*\n\n', text)
    assert max(map(len, text.splitlines())) <= 80
