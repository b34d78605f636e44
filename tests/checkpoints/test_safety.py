"""Harmless marker payloads: a file that would create the marker must be refused."""

import inspect
import os
import re

import pytest
import torch
from mmengine.logging import HistoryBuffer
from mmengine.runner.checkpoint import CheckpointLoader

import mmslr.plugin  # noqa: F401
from mmslr.apis import load_config
from mmslr.checkpoints import read_checkpoint, restore_model, without_pretrained, write_checkpoint
from mmslr.checkpoints.stored_config import (
    TRUST_VARIABLE,
    _registered_components,
    file_arguments,
    is_harmless,
    vet_config,
)
from mmslr.cli.main import main
from mmslr.safety import InputError
from mmslr.structures.config_files import shipped_configs
from tests.checkpoints.test_stored_formats import CHECKPOINT


class Payload:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return os.mkdir, (str(self.marker),)


@pytest.fixture
def marker(tmp_path, monkeypatch):
    """A folder that importing ``payload_module`` creates too."""
    marker = tmp_path / 'marker'
    (tmp_path / 'payload_module.py').write_text(f'import os\nos.mkdir({str(marker)!r})\n')
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv(TRUST_VARIABLE, '')
    return marker


def score(path):
    return main(['test', str(path), '--work-dir', str(path.parent / 'out')])


def with_part(part, value, folder):
    """A checkpoint with another metric, one more step of its pipeline, or a part of its model."""
    checkpoint = read_checkpoint(CHECKPOINT)
    if part == 'metric':
        checkpoint.config['test_evaluator'] = value
    elif part == 'step':
        checkpoint.config['test_dataloader']['dataset']['pipeline'].append(value)
    else:
        checkpoint.config['model'][part] = value
    write_checkpoint(folder / 'x.pth', checkpoint)
    return folder / 'x.pth'


def test_a_pickled_call_needs_the_flag(tiny_run, tmp_path, marker, capsys):
    content = torch.load(tiny_run / 'best.pth')
    torch.save({**content, 'extra': Payload(marker)}, tmp_path / 'x.pth')
    assert score(tmp_path / 'x.pth') == 2
    assert '--trust-checkpoint' in capsys.readouterr().err
    with pytest.raises(InputError, match='mkdir'):
        CheckpointLoader.load_checkpoint(str(tmp_path / 'x.pth'))
    assert not marker.exists()

    main(['recognize', str(tmp_path / 'x.pth'), 'none.mp4', '--trust-checkpoint'])
    assert marker.exists()


@pytest.mark.parametrize(
    ('part', 'value'),
    [
        ('neck', {'type': 'payload_module.Neck'}),
        ('neck', [[['type', 'payload_module.Neck']]]),
        ('backbone', {'type': 'STGCN', 'graph_cfg': {}, 'gcn_norm': 'payload_module.Norm'}),
        ('backbone', {'type': 'UniFormerHead', 'channel_map': 'payload.pkl'}),
        ('step', {'type': 'RandomResize', 'scale': 8, 'resize_type': 'payload_module.Resize'}),
        ('members', {'a': {'checkpoint': 'file://payload.pth'}}),
        ('step', {'type': 'os.mkdir', 'path': 'marker'}),
    ],
)
def test_a_stored_config_cannot_import_or_unpickle(
    tmp_path, marker, monkeypatch, capsys, part, value
):
    monkeypatch.chdir(tmp_path)
    assert score(with_part(part, value, tmp_path)) == 2
    assert 'its config' in capsys.readouterr().err and not marker.exists()


@pytest.mark.parametrize(
    ('part', 'value'),
    [
        ('metric', {'type': 'ANetMetric', 'dump_config': {'out': 'marker'}}),
        ('metric', {'type': 'mmengine.DumpResults', 'out_file_path': 'marker'}),
        ('metric', {'metrics': [{'type': 'ReportVQA', 'file_path': 'marker'}]}),
        ('step', {'type': 'OpenCVInit'}),
        ('step', {'type': 'RandomResize', 'scale': 8, 'resize_type': 'LoadImageFromFile'}),
        ('step', {'type': 'ReplaceGreenScreen', 'backgrounds': 'marker'}),
        ('backbone', {'type': 'SMPLerX'}),
        ('backbone', {'type': 'OmniResNet', 'pretrain_2d': 'marker'}),
        ('backbone', {'type': 'torchvision.maskrcnn_resnet50_fpn'}),
        ('members', {'a': {'checkpoint': 'marker'}}),
    ],
)
def test_a_stored_config_touches_no_other_file(part, value, tmp_path, marker, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert score(with_part(part, value, tmp_path)) == 2
    assert 'its config' in capsys.readouterr().err and not marker.exists()


def test_a_trusted_config_may_name_any_registered_component(monkeypatch):
    monkeypatch.setenv(TRUST_VARIABLE, '1')
    assert vet_config({'type': 'ANetMetric', 'dump_config': {'out': 'x'}}, 'x.pth') is None


def test_no_harmless_component_of_ours_has_an_unmarked_file_argument():
    # `pretrained` is blanked, and a test reads its manifest.
    suspect = re.compile(r'(^|_)(path|file|dir|folder|root|checkpoint|url|font)s?($|_)')
    ours = {c for found in _registered_components().values() for c in found}
    ours = {c for c in ours if c.__module__.startswith('mmslr.') and is_harmless(c)}
    assert len(ours) > 30
    for component in ours:
        named = set(filter(suspect.search, inspect.signature(component).parameters))
        assert named - {'drop_path_rate'} <= file_arguments(component), component


def test_what_any_shipped_config_would_store_is_allowed():
    configs = [load_config(path) for path in shipped_configs().glob('[!_]*/**/*.py')]
    configs += [load_config(path) for path in shipped_configs().glob('*.py')]
    trainable = [cfg.to_dict() for cfg in configs if cfg.get('train_dataloader')]
    assert len(trainable) > 90
    keys = ('model', 'test_dataloader', 'test_evaluator', 'test_cfg')
    vet_config(without_pretrained([[cfg[key] for key in keys] for cfg in trainable]), 'shipped')


def test_stored_imports_scopes_and_downloads_are_ignored(tiny_run, tmp_path, marker):
    content = torch.load(tiny_run / 'best.pth')
    content['mmslr']['config'] = (
        content['mmslr']['config']
        .replace('{', '{"custom_imports": {"imports": ["payload_module"]}, ', 1)
        .replace('"pretrained": null', '"pretrained": "none.pth", "_scope_": "payload_module"')
    )
    assert content['mmslr']['config'].count('payload_module') == 2
    torch.save(content, tmp_path / 'x.pth')
    restore_model(read_checkpoint(tmp_path / 'x.pth')).init_weights()
    assert score(tmp_path / 'x.pth') == 0 and not marker.exists()


def test_a_stock_checkpoint_loads_without_the_config_text_that_mmengine_would_run(tmp_path):
    stock = {
        'state_dict': {'w': torch.ones(2)},
        'meta': {'epoch': 3, 'cfg': 'import os', 'config': 'import os'},
        'message_hub': {'log_scalars': {'loss': HistoryBuffer([1.0, 3.0], [1, 1])}},
    }
    torch.save(stock, tmp_path / 'stock.pth')
    loaded = CheckpointLoader.load_checkpoint(str(tmp_path / 'stock.pth'))
    assert loaded['meta'] == {'epoch': 3}
    assert loaded['message_hub']['log_scalars']['loss'].mean() == 2


@pytest.mark.parametrize('share', [0, 0.01, 0.5, 0.999])
def test_a_cut_off_file_is_named(tiny_run, tmp_path, share):
    whole = (tiny_run / 'best.pth').read_bytes()
    (tmp_path / 'x.pth').write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(InputError, match='x.pth: not a checkpoint, or a cut-off one'):
        read_checkpoint(tmp_path / 'x.pth')


def test_a_later_format_asks_for_an_upgrade(tiny_run, tmp_path):
    content = torch.load(tiny_run / 'best.pth')
    content['mmslr']['format_version'] += 1
    torch.save(content, tmp_path / 'x.pth')
    with pytest.raises(InputError, match='Upgrade mmslr'):
        read_checkpoint(tmp_path / 'x.pth')
