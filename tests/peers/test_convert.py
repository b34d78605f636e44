"""``mmslr convert``, and what its result is good for."""

from fractions import Fraction

import cv2
import numpy as np
import pytest
import torch
from mmaction.registry import TRANSFORMS

from mmslr.apis import convert_checkpoint, load_config, train_model
from mmslr.checkpoints import read_checkpoint, restore_model
from mmslr.cli.main import main
from mmslr.media import ArrayFrames
from mmslr.safety import InputError
from mmslr.structures import Clip
from tests.peers.layouts import HIDDEN, PEERS, Equations, random_state, save_as_peer
from tests.tiny import read_json, shrunk, write_rows

GLOSSES = ('BLUE', 'GELB', 'GREEN', 'RED')


def _convert(folder, state, glosses=GLOSSES, *flags):
    checkpoint, vocabulary = save_as_peer(folder, state, glosses)
    out = f'--out={folder}/out.pth'
    return main(['convert', str(checkpoint), f'--vocabulary={vocabulary}', out, *flags])


@pytest.fixture(scope='module')
def corrnet(tmp_path_factory):
    folder = tmp_path_factory.mktemp('corrnet')
    assert _convert(folder, random_state('CorrNet', 5), GLOSSES, '--fps=25') == 0
    return folder / 'out.pth'


@pytest.mark.parametrize('name', PEERS)
@torch.no_grad()
def test_a_converted_model_follows_the_peers_equations_in_any_batch(name, tmp_path, capsys):
    state = random_state(name, 5)
    assert _convert(tmp_path, state) == 0
    assert f'{name.split()[0]} with 4 glosses' in capsys.readouterr().err
    model = restore_model(read_checkpoint(tmp_path / 'out.pth'))
    assert model.vocabulary.glosses == GLOSSES
    clips = [torch.randint(256, (frames, 36, 36, 3), dtype=torch.uint8) for frames in (9, 3)]
    outputs = model(**model.data_preprocessor({'inputs': clips}))
    for number, clip in enumerate(clips):
        for ours, wanted in zip(outputs, Equations(name, state).logits(clip), strict=False):
            torch.testing.assert_close(ours[number, : len(wanted)], wanted, atol=1e-4, rtol=0)


def test_it_resizes_as_the_peers_preprocessing_does(corrnet):
    frames = np.random.default_rng(0).integers(256, size=(1, 260, 210, 3), dtype=np.uint8)
    _, *steps = read_checkpoint(corrnet).test_pipeline
    decode = TRANSFORMS.build(steps[0])
    results = decode({'clip': Clip('a'), 'media': ArrayFrames(frames), 'frame_inds': [0]})
    wanted = cv2.resize(frames[0], (256, 256), interpolation=cv2.INTER_LANCZOS4)
    np.testing.assert_array_equal(results['imgs'][0], wanted)


def test_a_known_vocabulary_brings_its_rate_and_protocol(tmp_path):
    assert _convert(tmp_path, random_state('SMKD', 1116), [f'G{i}' for i in range(1115)]) == 0
    checkpoint = read_checkpoint(tmp_path / 'out.pth')
    assert checkpoint.spec.fps == 25 and checkpoint.spec.framing.aspect == 210 / 300
    assert checkpoint.part('test_evaluator')['protocol'] == 'phoenix2014t'


def test_recognize_and_test_agree_on_it(corrnet, tiny_manifest, tmp_path, capsys):
    video = tiny_manifest.with_name('test2_Front.mp4')
    assert main(['recognize', str(corrnet), str(video)]) == 0
    recognized = capsys.readouterr().out.strip()
    rows = [['a', video, recognized, 'test']]
    manifest = write_rows(tmp_path / 'm.csv', 'id video gloss split', rows)
    flags = [f'--data={manifest}', f'--work-dir={tmp_path}']
    assert (
        main(['test', str(corrnet), *flags, '--cfg-options', 'test_dataloader.num_workers=0']) == 0
    )
    assert recognized and read_json(tmp_path / 'metrics.json')['wer'] == 0


def test_fine_tuning_with_tme_keeps_the_shared_rows_and_it_teaches(
    corrnet, tiny_manifest, tmp_path
):
    folder = tiny_manifest.parent
    rows = [
        ['a', folder / 'train0_Front.mp4', 'RED ZINC', 'Front', 'a'],
        ['b', folder / 'train0_R45.mp4', 'RED GREEN', 'R45', 'a'],
    ]
    options = shrunk(
        model__backbone__depth=18,
        model__backbone__base_channels=16,
        model__temporal_conv__channels=HIDDEN,
        model__neck=[{'type': 'CorrelationNeck'}, {'type': 'TMENeck'}],
        train_cfg__max_epochs=1,
        optim_wrapper__optimizer__lr=0,
        load_from=str(corrnet),
        work_dir=str(tmp_path / 'tuned'),
    )
    config = load_config('peers/corrnet', options)
    config.val_cfg = config.val_dataloader = config.val_evaluator = None
    manifest = write_rows(tmp_path / 'm.csv', 'id video gloss view source', rows)
    tuned, start = read_checkpoint(train_model(config, manifest)), read_checkpoint(corrnet)
    assert tuned.spec.glosses == ('GREEN', 'RED', 'ZINC')
    classifiers = [checkpoint.state_dict['head.classifier.weight'] for checkpoint in (tuned, start)]
    assert torch.equal(classifiers[0][:3], classifiers[1][[0, 3, 4]])
    key = 'necks.stage3.CorrelationNeck.project.weight'
    assert torch.equal(tuned.state_dict[key], start.state_dict[key])

    rows[0][2] = 'RED GREEN'
    write_rows(manifest, 'id video gloss view source', rows)
    config.work_dir = str(tmp_path / 'taught')
    config.custom_hooks = [{'type': 'SSDHook', 'teacher': str(corrnet)}]
    train_model(config, manifest)
    assert not (tmp_path / 'taught' / 'teacher').exists()
    assert 'loss_ssd' in next((tmp_path / 'taught').rglob('*.log')).read_text()


@pytest.mark.parametrize(
    ('changes', 'message'),
    [
        ({'conv2d.extra.weight': torch.zeros(1)}, 'VAC has no part for its conv2d.extra.weight'),
        ({'conv2d.bn1.bias': None}, "nothing for VAC's backbone.bn1.bias"),
        ({'conv2d.bn1.bias': torch.zeros(7)}, 'conv2d.bn1.bias has the shape (7,)'),
        ({'classifier.weight': None}, 'it has no classifier.weight'),
        ({'classifier.weight': torch.zeros(9, HIDDEN)}, 'has 8 glosses, but'),
    ],
)
def test_every_key_is_accounted_for(tmp_path, capsys, changes, message):
    state = {k: v for k, v in (random_state('VAC', 5) | changes).items() if v is not None}
    assert _convert(tmp_path, state) == 2
    assert message in capsys.readouterr().err and not (tmp_path / 'out.pth').exists()


def test_neither_file_may_name_code(tmp_path):
    checkpoint, vocabulary = save_as_peer(tmp_path, random_state('VAC', 5), GLOSSES)
    torch.save({'model_state_dict': Fraction(1, 2)}, tmp_path / 'code.pt')
    np.save(tmp_path / 'code.npy', {'A': [Fraction(1), 1]})
    for files in ((tmp_path / 'code.pt', vocabulary), (checkpoint, tmp_path / 'code.npy')):
        with pytest.raises(InputError, match='would run fractions.Fraction'):
            convert_checkpoint(*files, tmp_path / 'out.pth')


@pytest.mark.parametrize('entries', [{'A': [1, 1], 'B': [3, 1]}, {'A': 1}, {1: [1, 1]}])
def test_a_vocabulary_of_another_form_is_refused(tmp_path, entries):
    np.save(tmp_path / 'other.npy', entries)
    with pytest.raises(InputError, match='not a dict of gloss'):
        convert_checkpoint(tmp_path / 'peer.pt', tmp_path / 'other.npy', tmp_path / 'out.pth')
