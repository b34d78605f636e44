"""FLOPs against counts by hand, in multiply-adds."""

import json
import subprocess
import sys

import torch
from mmengine.model import BaseModel

from mmslr.apis import load_config, profile_model
from mmslr.apis.profiling import count_flops
from mmslr.checkpoints import build_model, read_checkpoint
from mmslr.cli.main import main
from mmslr.compat.torch import has_fast_bfloat16, peak_mb, reset_peak
from mmslr.models.backbones.winograd import WinogradConv2d
from mmslr.structures import DataSpec
from tests.isolated.signs import tiny_swin
from tests.tiny import shrunk, shrunk_flags


def test_canonslr_part_by_part():
    changes = {
        'model.backbone.base_channels': 64,
        'model.backbone.strides': (1, 2),
        'model.neck.stages': (2,),
        'test_dataloader.dataset.pipeline.2.crop_size': 32,
    }
    cfg = load_config('canonslr_custom', shrunk(**changes))
    conv = build_model(cfg.model, DataSpec(('A',))).backbone.layer1[0].conv1
    assert isinstance(conv, WinogradConv2d) and conv._pays_on(torch.zeros(1, 64, 8, 8))
    profile = profile_model(cfg, frames=12, glosses=9)

    stem = 16 * 16 * 64 * 3 * 49
    stage_1 = 8 * 8 * 64 * 2 * (64 * 9)
    stage_2 = 4 * 4 * 128 * (64 * 9 + 128 * 9 + 64)
    # 16 tokens: queries, keys and the graph's layer; then the scores, and both ways of the edges.
    tme = 16 * 128 * (64 + 64 + 128) + 16 * 16 * (64 + 128 + 128)
    # 12 frames with 6 copies at each end: 20 after a kernel of 5, pooled to 10, then 6, then 3.
    temporal = 20 * 16 * 128 * 5 + 6 * 16 * 16 * 5
    # 2 layers and 2 directions, with 4 gates of 8 units that read 16 inputs and 8 states.
    lstm = 3 * 2 * 2 * 4 * 8 * (16 + 8)
    assert profile.flops == {
        'backbone': 2 * 12 * (stem + stage_1 + stage_2),
        'necks': 2 * 12 * tme,
        'temporal_conv': 2 * temporal,
        'temporal_model': 2 * lstm,
        'head': 2 * 2 * 3 * 16 * 10,
    }
    assert profile.parameters['temporal_model'] == 2 * 2 * 4 * 8 * (16 + 8 + 2)
    assert profile.inputs == {'video': [12, 32, 32, 3]}
    assert torch.backends.mkldnn.enabled


def test_fused_swin_attention_for_one_view():
    options = {**tiny_swin(), 'model.backbone.window_size': (2, 4, 4)}
    profile = profile_model(load_config('isolated/swin_small_rgb_mm_wlauslan', options), glosses=5)
    # 4 frames of 16×16 are 2×4×4 tokens of width 8, all in one window.
    tokens, width = 32, 8
    patches = tokens * width * 3 * 2 * 4 * 4
    block = tokens * width * width * (3 + 1 + 4 + 4) + 2 * tokens * tokens * width
    assert profile.flops == {'backbone': 2 * (patches + 2 * block), 'cls_head': 2 * width * 5}
    assert profile.views == 12


def test_torchs_own_transformer_is_counted_too():
    class Model(BaseModel):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)

        def forward(self, inputs, mode):
            return self.layer(inputs)

    flops = count_flops(Model(), {'inputs': torch.ones(1, 5, 8)})
    assert flops['layer'] == 2 * (5 * 8 * (4 * 8 + 2 * 16) + 2 * 5 * 5 * 8)


def test_the_corpus_or_the_checkpoint_sizes_the_model(tiny_manifest, tiny_run, capsys):
    def figures(*arguments):
        assert main(['profile', '--frames', '16', '--json', *map(str, arguments)]) == 0
        return json.loads(capsys.readouterr().out)

    stored = figures(tiny_run / 'best.pth')
    weights = read_checkpoint(tiny_run / 'best.pth').state_dict
    learned = [
        w for name, w in weights.items() if not name.split('.')[-1].startswith(('run', 'num'))
    ]
    assert sum(stored['parameters'].values()) == sum(w.numel() for w in learned)
    planned = figures('canonslr_custom', '--data', tiny_manifest, '--train-step', *shrunk_flags())
    assert (planned['glosses'], planned['flops']) == (3, stored['flops'])
    assert planned['training_mb'] >= planned['idle_mb'] > 0 and planned['batch_size'] == 2
    assert main(['profile', str(tiny_run / 'best.pth'), '--train-step']) == 2


def test_a_keypoint_config_needs_no_corpus(capsys):
    assert main(['profile', 'small/isolated_pose', '--train-step']) == 0
    text = capsys.readouterr().out
    assert 'pose 16×133×3. 1,000 glosses' in text and 'to train on a batch of 16' in text
    assert main(['profile', 'small/isolated_pose', '--data', 'nowhere.csv']) == 2


def test_the_peak_outlasts_the_tensor():
    # In a new process: one that has trained keeps freed memory, and would give the tensor that.
    script = """
import torch
from mmslr.compat.torch import peak_mb, reset_peak
reset_peak('cpu')
before = peak_mb('cpu')
torch.ones(200 << 20, dtype=torch.uint8)
print(peak_mb('cpu') - before)
"""
    assert 150 <= int(subprocess.check_output([sys.executable, '-c', script])) <= 220


def test_apples_gpu_is_not_taken_for_cuda():
    reset_peak('mps')
    assert peak_mb('mps') is None and not has_fast_bfloat16('mps')
