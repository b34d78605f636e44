"""SignGraph as its paper has it. ``test_convert`` has the form of its authors' code."""

import numpy as np
import torch

from mmslr.apis import convert_checkpoint, export_onnx, load_config, load_recognizer
from mmslr.checkpoints import (
    Checkpoint,
    build_model,
    read_checkpoint,
    restore_model,
    write_checkpoint,
)
from mmslr.models.necks import SignGraphNeck
from mmslr.structures import DataSpec
from tests.peers.graphs import sign_graphs
from tests.peers.layouts import WIDTHS, Equations, random_state, save_as_peer
from tests.tiny import shrunk


@torch.no_grad()
def test_the_nearest_pairs_join_frames_and_no_edge_joins_clips(tmp_path):
    state, converted = random_state('SignGraph', 3), tmp_path / 'out.pth'
    convert_checkpoint(*save_as_peer(tmp_path, state, ('A', 'B')), converted)
    neck = SignGraphNeck(WIDTHS[2], neighbours=3, pairs=5).eval()
    neck.load_state_dict(restore_model(read_checkpoint(converted)).necks.after(3)[0].state_dict())
    equations, lengths = Equations('SignGraph', state), [4, 1, 3]
    x = torch.randn(sum(lengths), WIDTHS[2], 3, 4)
    outputs = neck(x, torch.tensor(lengths)).split(lengths)
    for clip, ours in zip(x.split(lengths), outputs, strict=True):
        wanted = sign_graphs(equations, 3, clip.transpose(0, 1)[None], pairs=5, nearest=True)
        torch.testing.assert_close(ours, wanted[0].transpose(0, 1), atol=1e-4, rtol=0)


@torch.no_grad()
def test_no_frame_is_seen_from_beyond_its_reach():
    torch.manual_seed(0)
    neck, lengths = SignGraphNeck(8, pairs=6).double().eval(), torch.tensor([13])
    x = torch.randn(13, 8, 3, 3, dtype=torch.float64)
    changed = x.clone()
    changed[6] = 5 * torch.randn(8, 3, 3)
    differs = (neck(x, lengths) - neck(changed, lengths)).abs().flatten(1).amax(dim=1) > 1e-12
    assert differs.nonzero().flatten().tolist() == list(range(6 - neck.reach, 7 + neck.reach))


def test_both_forms_export(tmp_path):
    necks = [
        {'type': 'SignGraphNeck', 'stages': 1, 'pairs': 3, 'fixed_pairs': True},
        {'type': 'SignGraphNeck', 'stages': 2, 'pairs': 3},
    ]
    options = shrunk(model__neck=necks, model__backbone__strides=(2, 2))
    config, spec = load_config('peers/signgraph', options).to_dict(), DataSpec(('A', 'B'), 25.0)
    torch.manual_seed(0)
    state = build_model(config['model'], spec).state_dict()
    paths = tmp_path / 'a.pth', tmp_path / 'a.onnx'
    write_checkpoint(paths[0], Checkpoint(state, config, spec))
    export_onnx(*paths)
    frames = np.random.default_rng(0).integers(256, size=(9, 40, 40, 3), dtype=np.uint8)
    logits = [load_recognizer(path)(frames, keep_features=True).logits for path in paths]
    np.testing.assert_allclose(*logits, atol=1e-4)
