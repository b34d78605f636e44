import socket
from collections import Counter

from mmslr.cli.main import main
from mmslr.structures import read_manifest
from tests.tiny import read_json


def test_the_quick_demo_runs_offline_and_only_once(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket.socket, 'connect', None)
    assert main(['demo', '--quick']) == 0
    first = capsys.readouterr()
    folder = tmp_path / 'work_dirs/demo_quick'

    rows = [line.split('|')[1:-1] for line in first.out.splitlines() if line.startswith('|')]
    table = {view.strip(): wers for view, *wers in rows}
    for column, stage in enumerate(('teacher', 'student')):
        metrics = read_json(folder / stage / 'scores/test/metrics.json')
        for view, key in (('R90', 'wer/R90'), ('Side views', 'wer/side'), ('All', 'wer')):
            assert float(table[view][column]) == round(metrics[key], 1)
    assert 'synthetic' in first.out and 'Signed:' in first.out
    assert (tmp_path / first.out.splitlines()[-1].split(': ')[1]).is_file()
    assert first.err.count('Training: 100%') >= 2
    log = next((folder / 'student').glob('*/*.log')).read_text('utf-8')
    assert 'loss_ssd' in log and 'TMENeck' in log

    assert main(['demo', '--quick']) == 0
    second = capsys.readouterr()
    assert second.out == first.out
    assert not any(step in second.err for step in ('Generating', 'Training', 'Testing'))


def test_the_closed_loop_trains_on_synthesized_views_and_tests_on_filmed_ones(tmp_path, capsys):
    assert main(['demo', '--quick', '--synthesize', '--work-dir', str(tmp_path)]) == 0
    assert 'upper bound' not in capsys.readouterr().out
    (manifest,) = tmp_path.glob('views_*/manifest.csv')
    side = [clip for clip in read_manifest(manifest).clips if clip.view != 'Front']
    kinds = Counter((clip.split, clip.motion_file is not None) for clip in side)
    assert kinds == {('train', True): 6, ('dev', False): 6, ('test', False): 6}
    assert 'loss_ssd' in next((tmp_path / 'student').glob('*/*.log')).read_text('utf-8')
