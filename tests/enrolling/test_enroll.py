import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from mmengine.config import Config

from mmslr.apis import enroll_signs, export_onnx, load_config, load_recognizer, train_model
from mmslr.checkpoints import read_checkpoint, shipped_encoder, write_checkpoint
from mmslr.cli.main import main
from mmslr.inference.enrolling.encoder import Encoder
from mmslr.inference.enrolling.examples import Example, read_examples
from mmslr.inference.enrolling.gallery import Gallery
from mmslr.safety import InputError
from mmslr.structures import read_manifest
from tests.enrolling.conftest import GLOSSES, HANDS, SIGNS, performances
from tests.tiny import read_json

STORED = Path(__file__).parent / 'stored'
FLAGS = ['--layout', 'hands42:xyz', '--fps', '15']


def run(*words):
    return main(list(map(str, words)))


def scores(checkpoint, clips):
    model = load_recognizer(checkpoint)
    return np.stack([model(clip, **HANDS).pred_score for clip in clips])


def test_new_performances_are_recognized_by_the_nearest_mean(enrolled, corpus, takes, tmp_path):
    manifest, encoder = read_manifest(corpus), Encoder()
    examples, queries = (encoder.vectors(manifest.split(name)) for name in ('train', 'dev'))
    means = examples.reshape(4, SIGNS, -1).mean(axis=0)
    nearest = (queries @ means.T / np.linalg.norm(means, axis=1)).argmax(axis=1)
    assert list(scores(enrolled, np.concatenate(takes[4:])).argmax(axis=1)) == list(nearest)

    right = np.mean(nearest == np.tile(np.arange(SIGNS), 2))
    assert right > 0.8
    assert run('test', enrolled, '--data', corpus, '--work-dir', tmp_path) == 0
    assert read_json(tmp_path / 'metrics.json')['acc/top1'] == pytest.approx(right)


def test_a_folder_gives_what_its_manifest_does(enrolled, corpus, takes, tmp_path, capsys):
    folder = shutil.copytree(corpus.parent / 'train', tmp_path / 'signs')
    for litter in ('SIGN0/Thumbs.db', 'SIGN0/._0.npy', 'notes.txt'):
        (folder / litter).write_text('x')
    assert run('enroll', folder, '--out', tmp_path / 'a.pth', *FLAGS) == 0
    printed = capsys.readouterr()
    assert 'knows 6 signs, from 24 examples' in printed.out and 'of 24 are recog' in printed.out
    assert 'notes.txt (1 in all)' in printed.err
    np.testing.assert_allclose(
        scores(tmp_path / 'a.pth', takes[5]), scores(enrolled, takes[5]), 0.01
    )


def test_signs_are_added_and_removed_without_their_files(enrolled, corpus, takes, tmp_path):
    out, clips = tmp_path / 'a.pth', read_manifest(corpus).split('train')
    early = shutil.copytree(corpus.parent / 'train', tmp_path / 'early')
    shutil.rmtree(early / 'SIGN5')
    (early / 'SIGN4').rename(early / 'WRONG')
    enroll_signs(early, out, **HANDS)
    shutil.rmtree(early)
    late = [clip for clip in clips if clip.gloss in GLOSSES[4:]]
    with pytest.raises(InputError, match='20 other examples.*--add'):
        enroll_signs(late, out)
    with pytest.raises(InputError, match='No sign "wrong"'):
        enroll_signs(None, out, remove=['wrong'])
    enroll_signs(late, out, add=True)
    assert run('enroll', '--out', out, '--remove', 'WRONG') == 0
    np.testing.assert_allclose(scores(out, takes[5]), scores(enrolled, takes[5]), 0.01)


def test_leaving_one_out_agrees_with_enrolling_the_rest():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(3, 5))[np.arange(14) % 3] + 1.5 * random.normal(size=(14, 5))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    examples = [Example('ABC'[n % 3], str(n), '', vector) for n, vector in enumerate(vectors)]
    mistakes = []
    for held in examples:
        rest = Gallery([example for example in examples if example is not held])
        if (found := rest.glosses[(rest.means @ held.vector).argmax()]) != held.gloss:
            mistakes.append((held.gloss, found))
    tested, confusions = Gallery(examples).leave_one_out()
    assert tested == 14 and mistakes
    assert {c[:2]: c.times for c in confusions} == {m: mistakes.count(m) for m in mistakes}


def test_other_signs_and_rest_are_none_of_these(enrolled, takes, tmp_path, capsys):
    model = load_recognizer(enrolled)
    known = [model(clip, **HANDS) for clip in np.concatenate(takes[4:])]
    others = [model(clip, **HANDS) for clip in performances(seed=6, signs=20)[0]]
    assert np.mean([bool(result.pred_glosses) for result in known]) > 0.7
    assert np.mean([not result.pred_glosses for result in others]) > 0.7
    for result in known:
        assert result.pred_score.sum() == pytest.approx(1, abs=1e-4)

    still = takes[0, 0][takes[0, 0].any(axis=(1, 2))][:1].repeat(30, axis=0)
    np.save(tmp_path / 'still.npy', still)
    out = ['--out', tmp_path / 'a.json', '--out', tmp_path / 'a.srt']
    assert run('recognize', enrolled, tmp_path / 'still.npy', *FLAGS, *out) == 0
    assert capsys.readouterr().out.startswith('(none of these)\t')
    (record,) = json.loads((tmp_path / 'a.json').read_text())
    assert record['glosses'] == [] and record['none_of_these'] > 0.5


def test_it_exports_and_joins_an_ensemble(enrolled, takes, tmp_path):
    export_onnx(enrolled, tmp_path / 'signs.onnx')
    members = {name: {'checkpoint': str(enrolled)} for name in 'ab'}
    ensemble = Config({'model': {'type': 'VSTEnsembleRecognizer', 'members': members}})
    for other in (tmp_path / 'signs.onnx', ensemble):
        np.testing.assert_allclose(scores(other, takes[5]), scores(enrolled, takes[5]), atol=1e-4)
    exported, own = (
        load_recognizer(p)(takes[5, 0], **HANDS) for p in (tmp_path / 'signs.onnx', enrolled)
    )
    assert exported.none_of_these == pytest.approx(own.none_of_these, abs=1e-3)


@pytest.mark.parametrize('recipe', ['isolated_pretrained', 'isolated_pose'])
def test_a_trained_model_encodes_exports_and_is_calibrated(recipe, corpus, takes, tmp_path):
    options = {'work_dir': str(tmp_path), 'train_cfg.max_epochs': 2}
    train_model(load_config(f'small/{recipe}', options), corpus)
    best = tmp_path / 'best.pth'
    if recipe == 'isolated_pretrained':
        key = 'backbone.merge.weight'
        tuned, shipped = (read_checkpoint(p).state_dict[key] for p in (best, shipped_encoder()))
        assert 0 < (tuned - shipped).abs().max() < 0.01
    with pytest.raises(InputError, match='holds a trained model'):
        enroll_signs(corpus, best)
    assert enroll_signs(corpus, tmp_path / 'signs.pth', encoder=best).glosses == tuple(GLOSSES)

    with pytest.raises(InputError, match='mmslr calibrate'):
        load_recognizer(best)(takes[5, 0], spot=True)
    assert run('calibrate', best, '--data', corpus) == 0
    calibrated = tmp_path / 'best.calibrated.pth'
    assert 0 < load_recognizer(calibrated)(takes[5, 0]).none_of_these < 1
    assert list(scores(calibrated, takes[5]).argmax(1)) == list(scores(best, takes[5]).argmax(1))
    export_onnx(best, tmp_path / 'a.onnx')
    np.testing.assert_allclose(scores(tmp_path / 'a.onnx', takes[5]), scores(best, takes[5]), 0.01)


def test_mistakes_are_named(corpus, tiny_run, tmp_path):
    with pytest.raises(InputError, match='knows no signs. Run `mmslr enroll`'):
        load_recognizer(shipped_encoder())
    with pytest.raises(InputError, match='an encoder is an ISLRRecognizer'):
        enroll_signs(corpus, tmp_path / 'a.pth', encoder=tiny_run / 'best.pth')
    with pytest.raises(InputError, match='holds no examples'):
        enroll_signs(tmp_path, tmp_path / 'a.pth')
    with pytest.raises(InputError):
        enroll_signs(corpus, corpus, overwrite=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize('entry', ['examples', 'calibration'])
def test_an_entry_of_a_later_version_is_refused(entry, enrolled, tmp_path):
    checkpoint = read_checkpoint(enrolled)
    checkpoint.meta[entry]['version'] += 1
    write_checkpoint(tmp_path / 'a.pth', checkpoint)
    with pytest.raises(InputError, match='Upgrade mmslr'):
        load_recognizer(tmp_path / 'a.pth'), read_examples(read_checkpoint(tmp_path / 'a.pth'))


@pytest.mark.parametrize('name', ['enrolled_1.pth', 'isolated_3.onnx'])
def test_a_stored_file_gives_its_stored_result(name):
    result = load_recognizer(STORED / name)(np.load(STORED / 'hands.npy'), **HANDS)
    expected = read_json(STORED / 'result.json')
    assert result.none_of_these == pytest.approx(expected['none_of_these'], abs=2e-3)
    np.testing.assert_allclose(result.pred_score, expected['pred_score'], atol=1e-3)


def test_a_stored_file_still_takes_new_signs(corpus, tmp_path):
    out = shutil.copy(STORED / 'enrolled_1.pth', tmp_path / 'a.pth')
    assert enroll_signs(corpus, out, add=True).glosses == ('ONE', *GLOSSES, 'TWO')
