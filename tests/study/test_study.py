import shlex
import shutil

import pytest

from mmslr.apis import load_config
from mmslr.apis.study import find_configs
from mmslr.checkpoints import read_checkpoint
from mmslr.cli.main import main
from mmslr.engine.recipes import ssd_options
from tests.tiny import ROOT, read_json, shrunk_flags

STUDIES = ROOT / 'tools' / 'studies'
TABLE3 = STUDIES / 'generated_table3'
SMALL = [
    '--cfg-options',
    'train_cfg.max_epochs=1',
    'param_scheduler=[]',
    'model.backbone.base_channels=8',
    'generated_corpus.signs=2',
    'generated_corpus.sentence_length=(2,2)',
    'generated_corpus.train.sentences=2',
    'generated_corpus.dev.sentences=1',
    'generated_corpus.test.sentences=1',
]


def study(folder, *words):
    return main(['study', *map(str, words), '--work-dir', str(folder)])


def write_times(folder):
    files = [*folder.rglob('*.pth'), *folder.rglob('metrics.json')]
    return {path: path.stat().st_mtime_ns for path in files}


@pytest.fixture(scope='module')
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp('study')
    configs = (TABLE3, STUDIES / 'generated_beyond')
    assert study(folder, *configs, '--seeds', 0, '--yaw-sweep', *SMALL) == 0
    return folder


def test_every_row_is_scored_and_one_teacher_serves_them_all(finished):
    rows = read_json(finished / 'results.json')['rows']
    names = 'baseline ssd tme tme_ssd random_angles teacher_start teacher'
    assert [row['name'] for row in rows] == names.split()
    assert len(list(finished.rglob('best.pth'))) == 7
    assert all('wer/R90' in row['metrics'][0] and 'wer/L75' in row['sweeps'][0] for row in rows)
    table = (finished / 'table.md').read_text('utf-8')
    assert 'synthetic' in table
    assert r'tme\_ssd &' in (finished / 'table.tex').read_text('utf-8')
    changes = [line.split('|')[2].strip() for line in table.split('\n\n')[2].splitlines()[2:]]
    wers = [row['metrics'][0]['wer'] for row in rows]
    assert changes == [f'{wer - wers[0]:+.1f}' for wer in wers[1:-1]]
    assert {path.name for path in finished.glob('*.png')} == {'wer_by_epoch.png', 'wer_by_yaw.png'}


def test_finished_runs_are_skipped_even_after_a_move(finished, tmp_path, capsys):
    folder = shutil.copytree(finished, tmp_path / 'moved')
    before = write_times(folder)
    assert study(folder, TABLE3, '--seeds', 0, *SMALL) == 0
    assert write_times(folder) == before
    assert capsys.readouterr().out == (folder / 'table.md').read_text('utf-8')


def test_a_changed_config_is_trained_and_scored_again(finished, tmp_path):
    folder = shutil.copytree(finished, tmp_path / 'changed')
    before = write_times(folder)
    assert study(folder, TABLE3 / 'tme.py', '--seeds', 0, *SMALL, 'model.neck.top_k=2') == 0
    run = folder / 'runs/tme/seed_0'
    after = write_times(folder)
    assert all(after[run / f] != before[run / f] for f in ('best.pth', 'scores/test/metrics.json'))


def test_printed_commands_train_teachers_first(tiny_manifest, tmp_path, capsys):
    folder = tmp_path / "it's a $study"
    configs = [f'studies/pt14mv_table3/{name}' for name in ('baseline', 'ssd')]
    flags = shrunk_flags(train_cfg__max_epochs=1)
    words = [*configs, '--seeds', 3, '--data', tiny_manifest, *flags]
    for expected in (['teachers', 'runs/baseline'], ['runs/ssd'], []):
        capsys.readouterr()
        assert study(folder, *words, '--print-commands') == 0
        commands = [shlex.split(line) for line in capsys.readouterr().out.splitlines()]
        for command, place in zip(commands, expected, strict=True):
            assert command[2].startswith(str(folder / place))
            assert main(command[1:]) == 0
    before = write_times(folder)
    assert study(folder, *words) == 0
    assert before.items() < write_times(folder).items()
    assert 'protocol phoenix2014t' in capsys.readouterr().out


def test_parallel_jobs_learn_what_serial_ones_do(finished, tmp_path):
    shutil.copytree(finished / 'corpora', tmp_path / 'corpora')
    assert study(tmp_path, TABLE3 / 'baseline.py', '--seeds', 0, 1, '--jobs', 2, *SMALL) == 0

    serial, parallel, other = (
        read_checkpoint(folder / f'runs/baseline/seed_{seed}/best.pth').state_dict
        for folder, seed in ((finished, 0), (tmp_path, 0), (tmp_path, 1))
    )
    key = 'head.classifier.weight'
    assert parallel[key].allclose(serial[key], atol=1e-4)
    assert not parallel[key].allclose(other[key], atol=1e-2)


def test_the_other_ablations_run(finished, tmp_path):
    folder = shutil.copytree(finished, tmp_path / 'ablations')
    names = ('placement/stage_1', 'lambda/lambda_80', 'anchor/anchor_l60')
    assert study(folder, *(STUDIES / f'generated_{n}.py' for n in names), '--seeds', 0, *SMALL) == 0
    rows = {row['name']: row for row in read_json(folder / 'results.json')['rows']}
    assert len(list((folder / 'teachers').iterdir())) == 2
    assert 'wer/L60' in rows['teacher of anchor_l60']['histories'][0][0]
    assert 'wer/L60' not in rows['teacher']['histories'][0][0]


@pytest.mark.parametrize('corpus', ['pt14mv', 'generated', 'long_tail'])
def test_each_shipped_variant_changes_what_its_name_says(corpus):
    def read(name):
        folder = ROOT / 'configs' / 'studies' if corpus == 'pt14mv' else STUDIES
        configs = find_configs([folder / f'{corpus}_{name}'])
        return {name: load_config(path) for name, path in configs.items()}

    for name, cfg in read('table3').items():
        assert bool(cfg.model.get('neck')) == ('tme' in name)
        assert bool(ssd_options(cfg)) == ('ssd' in name)
    for name, cfg in read('placement').items():
        assert cfg.model.neck.stages == tuple(map(int, name.split('_')[1:]))
    for name, cfg in read('lambda').items():
        assert ssd_options(cfg)['weight'] == int(name.removeprefix('lambda_'))
    for name, cfg in read('anchor').items():
        assert name == f'anchor_{ssd_options(cfg)["anchor"].lower()}'


@pytest.mark.parametrize(
    ('change', 'flags', 'message'),
    [
        ("test_evaluator = dict(protocol='plain')", [], 'one protocol'),
        ("test_dataloader = dict(dataset=dict(views=['Front']))", [], 'different clips'),
        ("test_evaluator = dict(type='AccMetric')", [], 'WERMetric'),
        ('', ['--yaw-sweep'], 'generated_corpus'),
        ('', ['--seeds', '-1'], 'seeds'),
    ],
)
def test_mistakes_are_refused_before_training(
    change, flags, message, tiny_manifest, tmp_path, capsys
):
    baseline = ROOT / 'configs/studies/pt14mv_table3/baseline.py'
    (other := tmp_path / 'other.py').write_text(f'_base_ = {str(baseline)!r}\n{change}\n')
    assert study(tmp_path / 'out', baseline, other, '--data', tiny_manifest, *flags) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / 'out').exists()


def test_rows_need_configs_with_names_of_their_own(tmp_path, capsys):
    assert study(tmp_path, TABLE3, 'studies/pt14mv_table3') == 2
    assert 'both be the row "baseline"' in capsys.readouterr().err
    assert study(tmp_path, tmp_path) == 2
    assert 'holds no config' in capsys.readouterr().err


def test_a_work_dir_that_is_a_file_is_named(tiny_manifest, capsys):
    assert study(tiny_manifest, 'studies/pt14mv_table3/baseline', '--data', tiny_manifest) == 2
    assert 'another --work-dir' in capsys.readouterr().err


@pytest.mark.parametrize('faithful', ['canonslr_pt14mv', 'generated/canonslr'])
def test_a_recommended_config_only_changes_the_start(faithful):
    expected = load_config(faithful, {'custom_hooks.0.init_student': True, 'work_dir': 'same'})
    recommended = load_config(f'{faithful}_recommended', {'work_dir': 'same'})
    assert recommended.to_dict() == expected.to_dict()
