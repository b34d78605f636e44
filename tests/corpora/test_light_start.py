import subprocess
import sys

from tests.corpora.trees import put

SCRIPT = """
import contextlib, sys
from mmslr.cli.main import main

with contextlib.suppress(SystemExit):
    main(['--help'])
assert main(['prepare', 'phoenix2014', '.', '--allow-missing']) == 0
assert main(['score', 'data/phoenix2014/manifest.csv', 'hypotheses.txt']) == 0
import mmslr.corpora.checking, mmslr.corpora.pack, mmslr.evaluation.reports
import mmslr.evaluation.elan_scores
print(sorted({'torch', 'mmengine', 'mmaction'} & set(sys.modules)))
"""


def test_the_data_commands_start_without_torch(tmp_path):
    put(tmp_path / 'dev.corpus.csv', 'id|folder|signer|annotation\na|a|Signer01|A B\n')
    put(tmp_path / 'hypotheses.txt', 'a A')
    output = subprocess.check_output([sys.executable, '-c', SCRIPT], cwd=tmp_path, text=True)
    assert 'COMMAND' in output and 'WER 50.00%' in output
    assert output.splitlines()[-1] == '[]'
