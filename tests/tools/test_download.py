import functools
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import torch

from mmslr.checkpoints import read_checkpoint
from mmslr.checkpoints.weights import pretrained_names
from mmslr.cli.main import main
from mmslr.models.backbones import FrameResNet
from mmslr.pose.estimators import LiteRTEstimator
from tests.tiny import shrunk_flags


def test_a_config_trains_after_its_server_is_gone(tiny_manifest, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv('TORCH_HOME', str(tmp_path / 'cache'))
    monkeypatch.setenv('no_proxy', '127.0.0.1')
    start = FrameResNet(depth=10, base_channels=4).state_dict()
    torch.save(start, tmp_path / 'start.pth')
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(('127.0.0.1', 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f'http://127.0.0.1:{server.server_port}/start.pth'
        flags = shrunk_flags(model__backbone__pretrained=url, model__backbone__frozen_stages=0)
        status = main(['download', 'baseline_phoenix2014t', *flags])
        server.shutdown()
    cached = tmp_path / 'cache' / 'hub' / 'checkpoints' / 'start.pth'
    assert status == 0 and capsys.readouterr().out.split()[0] == str(cached)

    train = ['train', 'baseline_phoenix2014t', '--data', str(tiny_manifest), *flags]
    assert main([*train, '--work-dir', str(tmp_path / 'run')]) == 0
    trained = read_checkpoint(tmp_path / 'run' / 'best.pth').state_dict
    assert torch.equal(trained['backbone.conv1.weight'], start['conv1.weight'])

    cached.unlink()
    assert main([*train, '--work-dir', str(tmp_path / 'again')]) == 2
    assert 'mmslr download CONFIG' in capsys.readouterr().err


def test_every_way_to_name_starting_weights_is_found():
    config = {
        'backbone': {'type': 'torchvision.resnet50', 'pretrained': True},
        'necks': [{'init_cfg': {'type': 'Pretrained', 'checkpoint': 'neck.pth'}}],
        'other': {'pretrained': 'hf://a/b'},
    }
    assert list(pretrained_names(config)) == ['torchvision://resnet50', 'neck.pth', 'hf://a/b']


def test_a_recipe_that_finds_keypoints_or_the_signer_gets_its_networks(
    tmp_path, monkeypatch, capsys
):
    network = tmp_path / 'hand.tflite'
    monkeypatch.setattr(LiteRTEstimator, 'fetch_model_files', lambda self: [network])
    for name in ('small/continuous_pose', 'demo'):
        assert main(['download', name]) == 0
        assert capsys.readouterr().out == ''
    for name in ('small/any_view_graph', 'generated/baseline'):
        assert main(['download', name]) == 0
        assert capsys.readouterr().out.split() == [str(network)]
