"""The tool that measures annotation, on a few of the real videos."""

import csv

from mmslr.structures.glosses import TimedGloss
from tests.tiny import write_rows
from tools import measure_annotating


def keep_rows(source, target, wanted):
    with source.open(encoding='utf-8', newline='') as file:
        rows = [row for row in csv.DictReader(file) if wanted(row)]
    for row in rows:
        row['video'] = source.parent / row['video']
    target.parent.mkdir(parents=True)
    write_rows(target, ' '.join(rows[0]), [row.values() for row in rows])


def test_real_signing_is_told_from_rest(sample_data, tmp_path, capsys):
    name = 'wlasl_videos/signs.csv'
    keep_rows(sample_data / name, tmp_path / name, lambda row: row['signer'] == '28')
    measure_annotating.main([str(tmp_path), '--only', 'signing', '--work-dir', str(tmp_path)])
    share, right, *_ = (float(line.split('\t')[1]) for line in capsys.readouterr().out.splitlines())
    assert 30 < share < 75 and right > 92


def test_only_the_boundaries_between_signs_are_scored():
    signs = [TimedGloss('A', start, start + 1, 1.0) for start in range(4)]
    videos, cuts = {'a': signs, 'b': signs[:1]}, {'a': [1.05, 2.5], 'b': [0.5]}
    (_, f1), (_, ratio) = measure_annotating._boundary_rows('', videos, cuts)
    assert (f1, ratio) == (2 * 100 / (3 + 2), 2 / 3)
