"""A user's mistake ends before training, with status 2 and one line."""

import re
import shutil

import pytest

from mmslr.cli.main import main
from tests.tiny import shrunk_flags


@pytest.fixture
def refusal(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def refuse(*arguments):
        assert main(list(map(str, arguments))) == 2
        output = capsys.readouterr()
        assert not output.out and not list(tmp_path.glob('work_dirs/**/*.pth'))
        return output.err.splitlines()[-1]

    return refuse


@pytest.mark.parametrize(
    ('config', 'message'),
    [
        ('canonslr_pt14mv', r'data/pt14mv/manifest.csv: no such manifest.*mmslr prepare'),
        ('canonslr_custom', r'Pass --data MANIFEST'),
        ('canonslr_pt14', r'no such config. Did you mean canonslr_pt14mv'),
    ],
)
def test_a_missing_corpus_or_config(refusal, config, message):
    assert re.search(message, refusal('train', config))


@pytest.mark.parametrize(
    ('old', 'new', 'message'),
    [
        ('train4_Front.mp4', 'gone.mp4', r'train4_Front.*gone.mp4 does not exist'),
        ('dev0_R45.mp4', 'gone.mp4', r'dev0_R45.*gone.mp4 does not exist'),
        (',gloss,', ',words,', r'"gloss"'),
        (',train,', ',held,', r'split "train" is empty.*held'),
        ('.mp4,RED RED,', '.mp4,,', r'train3_Front.*no gloss'),
    ],
)
def test_a_fault_in_the_manifest(refusal, tiny_manifest, tmp_path, old, new, message):
    manifest = shutil.copytree(tiny_manifest.parent, tmp_path / 'corpus') / 'manifest.csv'
    manifest.write_text(manifest.read_text().replace(old, new))
    assert re.search(
        message, refusal('train', 'canonslr_custom', '--data', manifest, *shrunk_flags())
    )


@pytest.mark.parametrize(
    ('option', 'message'),
    [
        ('model.neck.topk=3', r"unexpected keyword argument 'topk'.*--cfg-options"),
        ('model.temporal_model.type=GRU2', r'GRU2 is not in .*--import'),
        ('custom_hooks.0.anchor=U30', r'no training clip has a twin in the anchor view U30'),
        ('custom_hooks.0.teacher=none.pth', r'none.pth: no such checkpoint'),
        ('val_evaluator.protocol=strict', r'strict'),
        ('top_k', r'KEY=VALUE'),
        ('model.neck.stages=[3,4', r'Close every bracket'),
    ],
)
def test_a_fault_in_the_options(refusal, tiny_manifest, option, message):
    flags = ['--data', tiny_manifest, *shrunk_flags(), option]
    assert re.search(message, refusal('train', 'canonslr_custom', *flags))


def test_a_checkpoint_of_another_model_is_never_scored(refusal, tiny_run, tiny_manifest):
    flags = ['--data', tiny_manifest, *shrunk_flags()]
    message = refusal('test', 'canonslr_custom', tiny_run / 'teacher' / 'best.pth', *flags)
    assert re.search(r'does not fit the model: it lacks 8 weights, such as necks.stage3', message)


def test_a_config_that_raises(refusal, tmp_path):
    (tmp_path / 'own.py').write_text("_base_ = 'mmslr::canonslr_custom.py'\n_base_.modle.neck = 1")
    assert re.search('own.py: the config does not load.*modle', refusal('train', 'own.py'))


def test_a_seed_that_numpy_would_refuse(capsys):
    with pytest.raises(SystemExit, match='2'):
        main(['train', 'canonslr_custom', '--seed', '-1'])
    assert '-1 is not a whole number from 0' in capsys.readouterr().err


def test_an_onnx_file_is_not_tested(refusal):
    assert 'Name the .pth file' in refusal('test', 'model.onnx')
