import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.config import Config

from mmslr.apis import enroll_signs, export_onnx, load_config, load_recognizer, train_model
from mmslr.apis.enrolling import load_encoder
from mmslr.checkpoints import read_checkpoint, shipped_encoder, write_checkpoint
from mmslr.cli.main import main
from mmslr.evaluation.wer import align_levenshtein
from mmslr.pose.keypoints import BODY_LAYOUT
from mmslr.recognition.gallery import Example, Gallery, read_examples
from mmslr.recognition.steps.landmarks import as_keypoints
from mmslr.safety import InputError
from mmslr.structures import Clip, read_manifest
from tests.enrolling.conftest import GLOSSES, HANDS, SIGNS, hands_of, performances
from tests.tiny import ROOT, read_json

STORED = Path(__file__).parent / 'stored'
FLAGS = ['--layout', 'hands42:xyz', '--fps', '12']


def run(*words):
    return main(list(map(str, words)))


def scores(checkpoint, clips):
    model = load_recognizer(checkpoint)
    return np.stack([model(clip, **HANDS).pred_score for clip in clips])


def test_new_performances_are_recognized(enrolled, corpus, takes, tmp_path):
    best = scores(enrolled, np.concatenate(takes[4:])).argmax(axis=1)
    right = np.mean(best == np.tile(np.arange(SIGNS), 2))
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
    with pytest.raises(InputError, match='No sign "wrong"'):
        # The name is refused before any clip is read.
        enroll_signs([replace(late[0], pose=tmp_path / 'lost.npy')], out, remove=['wrong'])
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
    others = [model(clip, **HANDS) for clip in hands_of(performances(seed=6, signs=20))[0]]
    assert np.mean([bool(result.pred_glosses) for result in known]) > 0.7
    assert np.mean([not result.pred_glosses for result in others]) > 0.7
    for result in known:
        assert result.pred_score.sum() == pytest.approx(1, abs=1e-4)

    np.save(tmp_path / 'a.npy', takes[5, 0])
    flags = ['--out', tmp_path / 'a.json', '--sensitivity', 0, '--top-k', 2]
    assert run('recognize', enrolled, tmp_path / 'a.npy', *FLAGS, *flags) == 0
    printed = capsys.readouterr().out
    assert printed.startswith('(none of these)\t') and printed.count('SIGN') == 2
    (record,) = json.loads((tmp_path / 'a.json').read_text())
    assert record['glosses'] == [] and len(record['candidates']) == 2
    assert record['candidates'][0]['gloss'] == GLOSSES[0]


def test_a_wrong_take_or_a_second_name_leaves_the_other_signs_alone(corpus, takes, tmp_path):
    clips = list(read_manifest(corpus).split('train'))
    of_sign_0 = [clip for clip in read_manifest(corpus).split('dev') if clip.gloss == GLOSSES[0]]
    mistakes = [replace(of_sign_0[0], gloss=GLOSSES[1]), replace(of_sign_0[1], gloss='TWIN')]

    def answers(examples):
        enroll_signs(examples, tmp_path / 'a.pth', overwrite=True)
        model = load_recognizer(tmp_path / 'a.pth')
        return [model(clip, **HANDS) for clip in np.concatenate(takes[4:, 2:])]

    for before, after in zip(answers(clips), answers(clips + mistakes), strict=True):
        assert after.none_of_these == pytest.approx(before.none_of_these, abs=0.1)


@pytest.mark.parametrize('signs', [1, 200])
def test_one_example_each_is_enough_for_few_signs_or_many(signs, tmp_path):
    landmarks, encoder = performances(seed=7, signs=240, body=True), load_encoder()
    vectors = encoder.embed(list(torch.from_numpy(landmarks[0, :signs])))
    examples = [Example(f'{number:03}', '', '', vector) for number, vector in enumerate(vectors)]
    model = load_recognizer(encoder.with_signs(Gallery(examples)))

    def share_answered(clips):
        results = [model(as_keypoints(clip).points, layout=BODY_LAYOUT, fps=12) for clip in clips]
        return np.mean([bool(result.pred_glosses) for result in results])

    assert share_answered(np.concatenate(landmarks[1:, : min(signs, 10)])) >= 0.6
    assert share_answered(landmarks[1, 200:]) <= 0.25


def test_no_hand_is_no_example_and_no_sign(enrolled, corpus, tmp_path, capsys):
    at_rest = np.zeros((24, 133, 3), np.float32)
    at_rest[:, [0, 5, 6]] = [(100, 50, 1), (140, 100, 1), (60, 100, 1)]
    at_rest[:, 91:] = np.random.default_rng(0).uniform((90, 240, 1), (110, 260, 1), (42, 3))
    np.save(tmp_path / 'rest.npy', at_rest)
    clip = Clip('rest', 'REST', pose=tmp_path / 'rest.npy', layout='wholebody133:xyc', fps=12)
    with pytest.raises(InputError, match='No raised hand.*rest'):
        enroll_signs([clip], tmp_path / 'a.pth')
    gallery = enroll_signs([clip, *read_manifest(corpus).split('dev')], tmp_path / 'a.pth')
    assert gallery.glosses == tuple(GLOSSES) and 'not enrolled: rest' in capsys.readouterr().err

    model = load_recognizer(enrolled)
    result = model(clip, sensitivity=1)
    assert (result.pred_glosses, result.reason) == ((), 'no raised hand was seen')
    assert model(clip, spot=True, sensitivity=1).pred_glosses == ()


def test_a_later_encoder_reads_the_examples_without_their_files(corpus, takes, tmp_path):
    later = read_checkpoint(shipped_encoder())
    later.state_dict['backbone.out.weight'] *= torch.linspace(-2, 2, 256)[:, None]
    write_checkpoint(tmp_path / 'later.pth', later)
    folder = shutil.copytree(corpus.parent / 'train', tmp_path / 'signs')
    enroll_signs(folder, tmp_path / 'a.pth', **HANDS)
    enroll_signs(folder, tmp_path / 'b.pth', encoder=tmp_path / 'later.pth', **HANDS)
    shutil.rmtree(folder)
    assert (
        run('enroll', '--out', tmp_path / 'a.pth', '--add', '--encoder', tmp_path / 'later.pth')
        == 0
    )
    again, anew = (Gallery(read_examples(read_checkpoint(tmp_path / f'{n}.pth'))) for n in 'ab')
    np.testing.assert_allclose(again.vectors, anew.vectors, atol=1e-3)


def test_an_exported_file_holds_no_keypoints_paths_or_signers(corpus, tmp_path):
    clips = [replace(c, signer='SIGNER', source='SOURCE') for c in read_manifest(corpus).clips]
    enroll_signs(clips, tmp_path / 'a.pth')
    export_onnx(tmp_path / 'a.pth', tmp_path / 'a.onnx')
    keypoints = read_examples(read_checkpoint(tmp_path / 'a.pth'))[0].keypoints
    point = keypoints[keypoints[..., 3] > 0][0].tobytes()
    kept, exported = ((tmp_path / name).read_bytes() for name in ('a.pth', 'a.onnx'))
    for private in (b'SIGNER', b'SOURCE', point):
        assert private in kept and private not in exported
    for folder in (corpus.parent, tmp_path, ROOT):
        assert bytes(folder) not in exported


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


@pytest.mark.parametrize('recipe', ['isolated_pretrained', 'any_view_isolated', 'isolated_pose'])
def test_a_trained_model_encodes_exports_and_is_calibrated(recipe, corpus, takes, tmp_path):
    options = {'work_dir': str(tmp_path), 'train_cfg.max_epochs': 2}
    train_model(load_config(f'small/{recipe}', options), corpus)
    best = tmp_path / 'best.pth'
    if recipe == 'isolated_pretrained':
        key = 'backbone.out.weight'
        tuned, shipped = (read_checkpoint(p).state_dict[key] for p in (best, shipped_encoder()))
        assert 0 < (tuned - shipped).abs().max() < 0.01
    with pytest.raises(InputError, match='holds a trained model'):
        enroll_signs(corpus, best)
    assert enroll_signs(corpus, tmp_path / 'signs.pth', encoder=best).glosses == tuple(GLOSSES)

    load_recognizer(best).check_spotting()
    assert run('calibrate', best, '--data', corpus) == 0
    calibrated = tmp_path / 'best.calibrated.pth'
    by_hand, by_default = (
        load_recognizer(p)(takes[5, 0]).none_of_these for p in (calibrated, best)
    )
    assert 0 < by_hand < 1 and by_default == pytest.approx(by_hand, abs=1e-3)
    assert list(scores(calibrated, takes[5]).argmax(1)) == list(scores(best, takes[5]).argmax(1))
    export_onnx(best, tmp_path / 'a.onnx')
    np.testing.assert_allclose(scores(tmp_path / 'a.onnx', takes[5]), scores(best, takes[5]), 0.01)


def test_the_sentence_recipe_learns_sentences_from_single_signs(corpus, takes, tmp_path):
    options = {'work_dir': str(tmp_path), 'train_cfg.val_interval': 30, 'randomness.seed': 0}
    train_model(load_config('small/any_view_continuous', options), corpus)
    found = load_recognizer(tmp_path / 'best.pth')(np.concatenate(takes[5]), **HANDS).pred_glosses
    edits = align_levenshtein(GLOSSES, found)
    assert sum(edit.kind != 'correct' for edit in edits) <= 2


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


@pytest.mark.parametrize(
    ('name', 'result'),
    [
        ('enrolled_1.pth', 'result.json'),
        ('isolated_3.onnx', 'result.json'),
        ('enrolled_2.pth', 'result_2.json'),
        ('isolated_5.onnx', 'result_2.json'),
    ],
)
def test_a_stored_file_gives_its_stored_result(name, result):
    found = load_recognizer(STORED / name)(
        np.load(STORED / 'hands.npy'), layout='hands42:xyz', fps=15
    )
    expected = read_json(STORED / result)
    assert found.none_of_these == pytest.approx(expected['none_of_these'], abs=2e-3)
    np.testing.assert_allclose(found.pred_score, expected['pred_score'], atol=1e-3)


@pytest.mark.parametrize('name', ['enrolled_1.pth', 'enrolled_2.pth'])
def test_a_stored_file_still_takes_new_signs(name, corpus, tmp_path):
    out = shutil.copy(STORED / name, tmp_path / 'a.pth')
    assert enroll_signs(corpus, out, add=True).glosses == ('ONE', *GLOSSES, 'TWO')


def test_only_stored_keypoints_are_read_again(tmp_path):
    old, new = (shutil.copy(STORED / f'enrolled_{version}.pth', tmp_path) for version in (1, 2))
    gallery = enroll_signs(None, new, add=True, encoder='mmslr://sign_encoder')
    assert gallery.glosses == ('ONE', 'TWO') and gallery.vectors.shape[1] == 256
    with pytest.raises(InputError, match='kept no keypoints'):
        enroll_signs(None, old, add=True, encoder='mmslr://sign_encoder')


def test_an_onnx_file_is_enrolled_at_once_and_loses_no_sign(tmp_path):
    hands, out = Path(__file__).with_name('stored') / 'hands.npy', tmp_path / 'signs.onnx'
    one, other = ([Clip(name, name, pose=hands, layout='hands42:xyz', fps=12)] for name in 'AB')
    enroll_signs(one, out)
    for options, remedy in (({}, 'may hold other examples'), ({'add': True}, 'keeps no examples')):
        with pytest.raises(InputError, match=remedy):
            enroll_signs(other, out, **options)
    assert load_recognizer(out).spec.glosses == ('A',)
    enroll_signs(other, out, overwrite=True)
    assert load_recognizer(out).spec.glosses == ('B',)
