import json
import shutil
import zipfile
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from mmaction.registry import MODELS
from mmengine.config import Config
from mmengine.dataset import Compose, pseudo_collate
from mmengine.registry import DefaultScope

from mmslr.apis import evaluate_model, load_config, load_recognizer, save_ensemble
from mmslr.checkpoints import build_model, read_checkpoint, without_pretrained, write_checkpoint
from mmslr.evaluation.score_files import read_scores
from mmslr.media.videos import PyAVFrames
from mmslr.safety import InputError
from mmslr.structures import DataSpec, read_manifest, write_manifest
from tests.isolated.signs import GLOSSES, run

WEIGHTS = {'rgb_small': 0.2, 'rgb_base': 0.4, 'depth_small': 0.2, 'skeleton': 1}
ACROSS = {'rgb': 0.5, 'depth': 0.3, 'pose': 0.2}


def ensemble(members, **settings):
    config = load_config('_base_/ensemble', {'test_dataloader.num_workers': 0, **settings})
    config.model.members = members
    return config


@pytest.fixture(scope='module')
def config(trained):
    members = {
        name: {'checkpoint': str(trained[name]), 'weight': WEIGHTS[name]} for name in WEIGHTS
    }
    return ensemble(members, **{'model.modality_weights': ACROSS})


def scored(config, folder, manifest, checkpoint=None, **options):
    evaluate_model(load_config(config, {**options, 'work_dir': str(folder)}), checkpoint, manifest)
    scores = read_scores(folder / 'scores.npz')
    return scores.arranged(sorted(scores.ids), scores.glosses).probabilities


@pytest.fixture(scope='module')
def tested(config, signs_manifest, tmp_path_factory):
    """The folder of the ensemble's test, and its scores in the order of their ids."""
    folder = tmp_path_factory.mktemp('ensemble')
    return folder, scored(config, folder, signs_manifest)


@pytest.fixture(scope='module')
def clip(signs_manifest):
    return min(read_manifest(signs_manifest).split('test'), key=lambda clip: clip.id)


def test_from_a_release_to_the_answer(trained, signs_manifest, tmp_path, capsys):
    options = [f'model.members.{name}=None' for name in ('rgb_large', 'depth_large', 'depth_base')]
    options += [f'model.members.{name}.checkpoint={trained[name]}' for name in list(WEIGHTS)[:3]]
    flags = '--data', signs_manifest, '--work-dir', tmp_path, '--cfg-options', *options
    assert (
        run('test', 'isolated/ensemble_rgbd_mm_wlauslan', *flags, 'test_dataloader.num_workers=0')
        == 0
    )
    metrics = json.loads(capsys.readouterr().out)
    assert metrics == json.loads((tmp_path / 'metrics.json').read_text())
    for key in (
        'acc/top1/Kinect_L',
        'acc/mean1/ITW',
        'modality/rgb/acc/top1',
        'member/rgb_small/acc/top1',
    ):
        assert metrics[key] == 1
    assert '| all depth ' in (tmp_path / 'accuracy.md').read_text()

    (tmp_path / 'ids.txt').write_text('00401_kr\n00300_kl\n00302_kl\n00401_kl\n')
    flags = '--answer', tmp_path / 'answer.zip', '--order', tmp_path / 'ids.txt'
    assert run('ensemble', tmp_path / 'scores.npz', *flags) == 0
    with zipfile.ZipFile(tmp_path / 'answer.zip') as answer:
        assert answer.read('answer.txt').decode() == 'type\nBALL (ROUND)\nÉTÉ\ntype\n'


def test_the_recognizer_fuses_as_saved_scores_do(trained, signs_manifest, tested, tmp_path):
    clips = read_manifest(signs_manifest).clips
    alone = {}
    for index, (name, checkpoint) in enumerate(trained.items()):
        write_manifest(tmp_path / 'shuffled.csv', np.random.default_rng(index).permutation(clips))
        alone[name] = scored(checkpoint, tmp_path / name, tmp_path / 'shuffled.csv', checkpoint)
    rgb = (alone['rgb_small'] + 2 * alone['rgb_base']) / 3
    expected = 0.5 * rgb + 0.3 * alone['depth_small'] + 0.2 * alone['skeleton']
    np.testing.assert_allclose(tested[1], expected, atol=1e-5)

    across = '--modality-weights', *(f'{name}={weight}' for name, weight in ACROSS.items())
    for pattern, names, tolerance in (
        (tmp_path / 'NAME' / 'scores.npz', list(WEIGHTS), 1e-5),
        (tested[0] / 'members' / 'NAME.npz', list(WEIGHTS)[::-1], 0),
    ):
        files = [str(pattern).replace('NAME', name) for name in names]
        weights = '--weights', *map(WEIGHTS.get, names)
        assert run('ensemble', *files, *weights, *across, '--out', tmp_path / 'fused') == 0
        fused = read_scores(tmp_path / 'fused' / 'scores.npz').probabilities
        np.testing.assert_allclose(fused, tested[1], atol=tolerance, rtol=0)


def test_one_at_a_time_gives_the_same(config, signs_manifest, tested, tmp_path):
    np.testing.assert_array_equal(
        scored(config, tmp_path, signs_manifest, one_at_a_time=True), tested[1]
    )
    assert (tmp_path / 'accuracy.md').read_text() == (tested[0] / 'accuracy.md').read_text()


def test_one_checkpoint_is_enough(config, signs_manifest, tested, clip, tmp_path):
    config = load_config(config)
    for name, entry in config.model.members.items():
        entry.checkpoint = str(shutil.copy(entry.checkpoint, tmp_path / f'{name}.member'))
    config.dump(tmp_path / 'ensemble.py')
    saved = tmp_path / 'ensemble.pth'
    assert run('ensemble', tmp_path / 'ensemble.py', '--save', saved) == 0
    for path in tmp_path.glob('*.member'):
        path.unlink()
    np.testing.assert_allclose(scored(saved, tmp_path, signs_manifest, saved), tested[1], atol=1e-6)
    np.testing.assert_allclose(load_recognizer(saved)(clip).pred_score, tested[1][0], atol=1e-6)
    # Its config can still choose among the members.
    fewer = {f'model.members.{name}': None for name in list(WEIGHTS)[:3]}
    np.testing.assert_allclose(
        scored(config, tmp_path, signs_manifest, saved, one_at_a_time=True, **fewer),
        read_scores(tested[0] / 'members' / 'skeleton.npz')
        .arranged(read_scores(tmp_path / 'scores.npz').ids, GLOSSES)
        .probabilities,
    )


def test_a_checkpoint_cannot_make_a_config_file_run(trained, tmp_path):
    (tmp_path / 'member.py').write_text(f'open({str(tmp_path / "ran")!r}, "w").close()')
    save_ensemble(ensemble({'a': {'checkpoint': str(trained['skeleton'])}}), tmp_path / 'one.pth')
    content = torch.load(tmp_path / 'one.pth')
    stored = json.loads(content['mmslr']['config'])
    entry = {'checkpoint': str(trained['skeleton']), 'config': str(tmp_path / 'member.py')}
    stored['model']['members']['a'] = entry
    content['mmslr']['config'] = json.dumps(stored)
    torch.save(content, tmp_path / 'one.pth')
    with pytest.raises(InputError, match='would open another file'):
        load_recognizer(tmp_path / 'one.pth')
    assert not (tmp_path / 'ran').exists()


def test_each_video_is_decoded_once(config, clip, monkeypatch):
    model, decoded, decode = load_recognizer(config), Counter(), PyAVFrames.decode

    def counted(self, indices):
        decoded[self.path.name] += 1
        return decode(self, indices)

    monkeypatch.setattr(PyAVFrames, 'decode', counted)
    result = model(clip.video, depth=clip.depth, pose=clip.pose, top_k=2)
    assert decoded == {clip.video.name: 1, clip.depth.name: 1}
    best, second = result.timed_glosses
    assert best[:3] == (clip.gloss, 0, 0.16) and best.confidence > second.confidence
    # Keypoints can be found in the video, and depth cannot.
    with pytest.raises(InputError, match=r'also reads depth\. '):
        model(clip.video)


def test_recognize_prints_the_top_glosses(config, trained, clip, tmp_path, capsys):
    assert run('recognize', trained['rgb_small'], clip.video, '--top-k', 2) == 0
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 2 and lines[0].startswith(f'{clip.gloss}\t')
    save_ensemble(config, tmp_path / 'all.pth')
    write_manifest(tmp_path / 'clips.csv', [clip])
    assert run('recognize', tmp_path / 'all.pth', tmp_path / 'clips.csv', '--json') == 0
    (record,) = json.loads(capsys.readouterr().out)
    assert record['glosses'][0]['gloss'] == clip.gloss
    assert sum(gloss['confidence'] for gloss in record['glosses']) == pytest.approx(1, abs=1e-3)


def test_a_single_checkpoint_recognizes_as_it_tests(trained, tested, clip):
    for name, file in (('depth_small', clip.depth), ('skeleton', clip.pose)):
        scores = read_scores(tested[0] / 'members' / f'{name}.npz')
        found = load_recognizer(trained[name])(file).pred_score
        np.testing.assert_allclose(
            found, scores.probabilities[scores.ids.index(clip.id)], atol=1e-6
        )


@pytest.mark.parametrize('one_at_a_time', [False, True])
def test_other_vocabularies_are_refused(trained, signs_manifest, tmp_path, one_at_a_time):
    other = read_checkpoint(trained['rgb_base'])
    other.spec = replace(other.spec, glosses=(*GLOSSES[:2], 'OTHER'))
    write_checkpoint(tmp_path / 'other.pth', other)
    members = {
        'a': {'checkpoint': trained['rgb_small']},
        'b': {'checkpoint': tmp_path / 'other.pth'},
    }
    with pytest.raises(InputError, match='"b" has the gloss "OTHER", and "a" does not'):
        scored(ensemble(members, one_at_a_time=one_at_a_time), tmp_path, signs_manifest)


@pytest.mark.parametrize(
    'members, message',
    [
        ({}, 'needs members'),
        ({'a': {'checkpoint': 'lost.pth'}}, 'member "a": lost.pth: no such checkpoint'),
        ({'a': {'checkpoint': 'a.pth', 'weigth': 1}}, 'has checkpoint, weigth'),
        ({'../a': {'checkpoint': 'a.pth'}}, 'cannot name a member'),
    ],
)
def test_a_faulty_member_gets_a_message(members, message):
    with pytest.raises(InputError, match=message):
        load_recognizer(ensemble(members))


def test_missing_depth_stops_the_test_before_it_starts(config, clip, tmp_path):
    write_manifest(tmp_path / 'm.csv', [replace(clip, depth=None)])
    with pytest.raises(InputError, match=f'"{clip.id}".*its depth cell is empty'):
        scored(config, tmp_path, tmp_path / 'm.csv')


def stock_member(folder, model, pipeline, labels):
    """One of MMAction2's own recognizers with random weights, and its entry."""
    torch.manual_seed(0)
    with DefaultScope.overwrite_default_scope('mmaction'):
        network, steps = MODELS.build(model).eval(), Compose(pipeline)
    Config({'model': model, 'test_dataloader': {'dataset': {'pipeline': pipeline}}}).dump(
        folder / 'stock.json'
    )
    torch.save({'state_dict': network.state_dict()}, folder / 'stock.pth')
    (folder / 'labels.txt').write_bytes(('\ufeff' + ' \r\n'.join(labels) + '\r\n\r\n').encode())
    names = {'config': 'stock.json', 'checkpoint': 'stock.pth', 'labels': 'labels.txt'}

    @torch.no_grad()
    def predict(sample):
        return network.test_step(pseudo_collate([steps(sample)]))[0].pred_score

    return {key: str(folder / name) for key, name in names.items()}, predict


def test_mmaction2s_video_recognizer_is_a_member_given_its_labels(trained, clip, tmp_path):
    model = {
        'type': 'Recognizer2D',
        'backbone': {'type': 'MobileNetV2', 'widen_factor': 0.25},
        'cls_head': {
            'type': 'TSNHead',
            'num_classes': 3,
            'in_channels': 1280,
            'average_clips': 'score',
        },
        'data_preprocessor': {'type': 'ActionDataPreprocessor', 'mean': [9, 8, 7], 'std': [2] * 3},
    }
    pipeline = [
        {'type': 'DecordInit'},
        {'type': 'SampleFrames', 'clip_len': 1, 'num_clips': 2, 'test_mode': True},
        {'type': 'DecordDecode'},
        {'type': 'FormatShape', 'input_format': 'NCHW'},
        {'type': 'PackActionInputs'},
    ]
    entry, predict = stock_member(tmp_path, model, pipeline, GLOSSES[::-1])
    logits = predict({'filename': str(clip.video), 'start_index': 0, 'modality': 'RGB'})
    members = {'tsn': entry, 'swin': {'checkpoint': str(trained['rgb_small']), 'weight': 0}}
    save_ensemble(ensemble(members), tmp_path / 'both.pth')
    found = load_recognizer(tmp_path / 'both.pth')(clip).pred_score
    np.testing.assert_allclose(found, logits.softmax(0).flip(0), atol=1e-5)

    with pytest.raises(InputError, match='also give the member its `config`, and `labels`'):
        load_recognizer(ensemble({'tsn': {**entry, 'labels': None}}))
    (tmp_path / 'labels.txt').write_text('A\nB\n')
    with pytest.raises(InputError, match='has 2 glosses, and the model has 3 classes'):
        load_recognizer(ensemble({'tsn': entry}))


def test_mmaction2s_skeleton_recognizer_is_a_member_too(clip, tmp_path):
    backbone = {'type': 'STGCN', 'graph_cfg': {'layout': 'coco'}, 'num_stages': 2}
    head = {'type': 'GCNHead', 'num_classes': 3, 'in_channels': 64}
    pipeline = [
        {'type': 'PreNormalize2D'},
        {'type': 'GenSkeFeat', 'dataset': 'coco', 'feats': ['j']},
        {'type': 'UniformSampleFrames', 'clip_len': 6, 'test_mode': True},
        {'type': 'PoseDecode'},
        {'type': 'FormatGCNInput', 'num_person': 2},
        {'type': 'PackActionInputs'},
    ]
    model = {'type': 'RecognizerGCN', 'backbone': backbone, 'cls_head': head}
    entry, predict = stock_member(tmp_path, model, pipeline, GLOSSES)
    points = np.load(clip.pose)[None, :, :17, :2]
    sample = {'keypoint': points, 'keypoint_score': np.ones((1, 4, 17), np.float32)}
    expected = predict({**sample, 'total_frames': 4, 'img_shape': (32, 40)})
    found = load_recognizer(ensemble({'gcn': entry}))(clip).pred_score
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize('modality', ['rgb', 'depth'])
@pytest.mark.parametrize('size, width', [('small', 96), ('base', 128), ('large', 192)])
def test_a_full_size_config_runs(size, width, modality):
    config = load_config(f'isolated/swin_{size}_{modality}_mm_wlauslan')
    for loader in (config.train_dataloader, config.val_dataloader, config.test_dataloader):
        assert loader.dataset.pipeline[0].modality == modality.replace('rgb', 'video')
    spec = DataSpec(tuple(map(str, range(3215))))
    model = build_model(without_pretrained(config.model.to_dict()), spec).eval()
    assert (model.backbone.embed_dims, model.backbone.depths) == (width, [2, 2, 18, 2])
    with torch.no_grad():
        logits = model(torch.randn(1, 1, 3, 4, 32, 32), stage='head')
    assert logits.shape == (1, 3215) and logits.isfinite().all()
