import json

import numpy as np
import pytest
import torch

from mmslr.apis import evaluate_model, export_onnx, load_config, load_recognizer
from mmslr.apis.language_models import add_language_model
from mmslr.checkpoints import build_model, read_checkpoint
from mmslr.cli.main import main
from mmslr.decoding.language_model import LanguageModelOptions, NGram, count_grams
from mmslr.engine.language_models import Posteriors, Trial, tune
from mmslr.engine.recipes import fingerprint
from mmslr.evaluation.wer import Transcript
from mmslr.safety import InputError
from mmslr.structures import DataSpec, Vocabulary, read_manifest
from tests.engine import quick

OPTION = 'model.head.decoder.language_model'
# Of the training sentences "A B", "B A", "A", "B" and "A C", whose side view does not count.
BIGRAMS = '0 1 3,0 2 2,1 0 2,1 2 1,1 3 1,2 0 2,2 1 1,3 0 1'


def fitted(path):
    decoder = read_checkpoint(path).config['model']['head']['decoder']
    return decoder['language_model']['fitted']


def predictions(config, checkpoint, folder, options=()):
    evaluate_model(load_config(config, {'work_dir': str(folder), **dict(options)}), checkpoint)
    rows = (folder / 'predictions.ctm').read_text().splitlines()
    return {row.split()[4] for row in rows}, len(rows)


def test_tuning_gives_a_language_model_just_the_say_that_helps():
    ngram = NGram(count_grams([[1]] * 9, 2), 3)

    def tuned(reference, **options):
        clip = Posteriors(np.log([[1e-6, 0.3, 0.7]]), Transcript('1', reference, ()))
        trial = Trial([clip], Vocabulary('AB'))
        model = tune(ngram, LanguageModelOptions(**options), trial)
        return model.weight, trial.wer(model)

    # The n-gram finds A about 200 times as likely, and the clip has B at odds of 7 to 3.
    assert tuned(('A',)) == (0.2, 0)
    assert tuned(('B',)) == (0, 0)
    assert tuned(('B',), weight=1) == (1, 100)


def test_a_resumed_student_and_its_teacher_end_with_theirs(corpus, student_run, tmp_path):
    options = {OPTION: {'order': 2}, 'custom_hooks': [quick.TEACHER]}
    quick.train(corpus, tmp_path, **options)
    first = fitted(tmp_path / 'best.pth')
    assert first['counts'] == fitted(tmp_path / 'teacher/best.pth')['counts'] == BIGRAMS
    quick.assert_same_weights(tmp_path / 'best.pth', student_run / 'best.pth')

    best = quick.train(corpus, tmp_path, resume='latest', train_cfg__max_epochs=4, **options)
    assert fitted(best)['counts'] == BIGRAMS
    record = json.loads((tmp_path / 'run.json').read_text())
    figures = record['language_model']
    assert figures['wer_without'] == min(epoch['wer'] for epoch in record['history'])
    assert (
        evaluate_model(load_config(best, {'work_dir': str(tmp_path)}), best)['wer']
        == figures['wer']
    )
    written = [file for file in tmp_path.rglob('*') if file.suffix in ('.log', '.py', '.json')]
    assert not [file for file in written if BIGRAMS in file.read_text()]


@pytest.fixture(scope='module')
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp('text') / 'text.txt'
    path.write_text('C B C\n' * 50)
    return path


def test_an_added_one_decides_in_test_recognition_and_onnx(corpus, student_run, text, tmp_path):
    out = tmp_path / 'lm.pth'
    flags = ['--text', str(text), '--weight', '5', '--out', str(out)]
    assert main(['lm', str(student_run / 'best.pth'), *flags]) == 0
    clip = read_manifest(corpus).split('dev')[0]
    export_onnx(out, tmp_path / 'lm.onnx')
    for file in (out, tmp_path / 'lm.onnx'):
        assert load_recognizer(file)(clip).pred_glosses == ('C', 'B', 'C')

    plain = quick.config(corpus, tmp_path)
    assert predictions(plain, out, tmp_path) == ({'B', 'C'}, 9)
    assert predictions(out, out, tmp_path, {OPTION: None}) != ({'B', 'C'}, 9)

    add_language_model(out, tmp_path / 'again.pth', corpus, order=2)
    assert fitted(tmp_path / 'again.pth')['counts'] == BIGRAMS


def test_a_run_without_validation_counts_a_text_with_the_given_weight(corpus, text, tmp_path):
    changes = dict.fromkeys(('val_cfg', 'val_dataloader', 'val_evaluator'))
    options = {'order': 1, 'text': str(text)}
    with pytest.raises(InputError, match='no validation'):
        quick.train(corpus, tmp_path, **changes, **{OPTION: options})
    assert not list(tmp_path.glob('*.pth'))
    stored = fitted(quick.train(corpus, tmp_path, **changes, **{OPTION: {**options, 'weight': 2}}))
    assert (stored['counts'], stored['weight'], stored['bonus']) == ('0 50,2 50,3 100', 2, 0)


def test_another_text_makes_another_run(corpus, tmp_path):
    path = tmp_path / 'text.txt'
    cfg, identities = quick.config(corpus, tmp_path, **{OPTION: {'text': str(path)}}), set()
    for content in ('A B', 'B A', 'A B'):
        path.write_text(content)
        identities.add(fingerprint(cfg))
    assert len(identities) == 2


def test_the_small_recipe_judges_each_step_by_its_own_frames():
    cfg = load_config('small/continuous_pose_lm')
    model = build_model(cfg.model, DataSpec(('A', 'B'), 25.0, 'hands42:xyz')).eval()
    points = torch.randn(40, 42, 3)
    changed = torch.cat([points[:30], torch.randn(10, 42, 3)])
    one, other = (
        model(**model.data_preprocessor({'inputs': [x]})).logits for x in (points, changed)
    )
    assert torch.equal(one[0, :10], other[0, :10]) and not torch.equal(one[0, -1], other[0, -1])
