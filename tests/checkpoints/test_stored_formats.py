"""Files that a release wrote. Never write them again: add another for a new version."""

from pathlib import Path

import numpy as np
import pytest
import torch

from mmslr.apis import load_recognizer
from mmslr.checkpoints import read_checkpoint, restore_model
from mmslr.cli.main import main
from mmslr.structures import DataSpec
from tests.inference import colours
from tests.tiny import film, read_json, shrunk_flags

STORED = Path(__file__).with_name('stored')
CHECKPOINT = STORED / 'version_1.pth'


@torch.no_grad()
def test_version_1_gives_the_logits_that_it_gave():
    import mmslr.plugin  # noqa: F401

    checkpoint = read_checkpoint(CHECKPOINT)
    assert checkpoint.spec == DataSpec(('BLUE', 'GREEN', 'RED'), 25.0, None)
    model = restore_model(checkpoint)
    batch = model.data_preprocessor({'inputs': [torch.from_numpy(film(['RED', 'BLUE']))]})
    expected = torch.tensor(read_json(STORED / 'version_1_logits.json'))
    torch.testing.assert_close(model(**batch).logits[0], expected, rtol=0, atol=1e-4)


def test_version_1_is_tested_from_its_own_config(tiny_manifest, tmp_path):
    flags = ['--data', str(tiny_manifest), '--work-dir', str(tmp_path)]
    assert main(['test', str(CHECKPOINT), *flags]) == 0
    assert read_json(tmp_path / 'metrics.json')['reference_glosses'] == 9


def test_version_1_resumes(tiny_manifest, tmp_path):
    flags = ['--data', str(tiny_manifest), '--work-dir', str(tmp_path), '--resume', str(CHECKPOINT)]
    options = shrunk_flags(model__backbone__base_channels=2, model__temporal_conv__channels=8)
    more = ['model.neck.key_channels=4', 'train_cfg.max_epochs=3']
    assert main(['train', 'canonslr_custom', *flags, *options, *more]) == 0
    resumed, stored = read_checkpoint(tmp_path / 'epoch_3.pth'), read_checkpoint(CHECKPOINT)
    assert resumed.meta['history'][:2] == stored.meta['history']
    assert resumed.training_state['optimizer']['state'][0]['step'] == pytest.approx(18)


@pytest.mark.parametrize(
    ('name', 'streams'),
    [('version_1.onnx', ()), ('version_2.onnx', ('video',)), ('version_2.pth', ('video',))],
)
def test_the_hand_set_model_gives_the_known_glosses_in_each_format(name, streams):
    model = load_recognizer(STORED / name, 'cpu')
    assert model.spec.streams == streams
    assert colours.timed(model(colours.film(colours.SENTENCE)).timed_glosses) == colours.TIMED


def test_an_exported_video_swin_gives_the_scores_that_it_gave():
    noise = np.random.RandomState(0).randint(256, size=(20, 4, 6, 3)).astype(np.uint8)
    scores = load_recognizer(STORED / 'views_4.onnx', 'cpu')(noise).pred_score
    np.testing.assert_allclose(scores, [0, 0.66615, 0.33385], atol=1e-3)
