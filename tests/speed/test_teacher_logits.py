import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from mmaction.registry import RUNNERS

from mmslr.apis import load_config
from mmslr.apis.runs import use_corpus
from mmslr.checkpoints import read_checkpoint, write_checkpoint
from mmslr.engine import SSDHook
from mmslr.engine.ssd_hook import warp_logits
from mmslr.media import write_video
from tests.tiny import FPS, film, shrunk


@pytest.mark.parametrize('frames', [1, 16, 18])
def test_a_clip_at_its_own_speed_keeps_its_logits(frames):
    logits = torch.randn(-(-frames // 4), 5)
    assert torch.equal(warp_logits(logits, np.arange(frames), 4), logits)


def test_each_step_takes_the_logits_at_the_middle_of_its_frames():
    # These logits state the time of their own step's middle.
    middles = torch.tensor([1.5, 5.5, 9.5, 13.5])[:, None]
    positions = np.array([0, 0, 1, 1, 2, 4, 5, 9, 10, 11, 11, 12, 14, 15, 15, 15])
    assert warp_logits(middles, positions, 4).flatten().tolist() == [1.5, 5, 11, 13.5]


def taught(manifest, teacher, work_dir, cache_logits):
    """By id, the logits that each training clip gets at its own speed, and whether twins load."""
    changes = {
        'train_dataloader__dataset__pipeline__1__scale_range': (1, 1),
        'train_dataloader__dataset__pipeline__4__flip_ratio': 0,
        'custom_hooks__0__teacher': str(teacher),
        'custom_hooks__0__cache_logits': cache_logits,
    }
    cfg = load_config('canonslr_custom', shrunk(work_dir=str(work_dir), **changes))
    use_corpus(cfg, manifest)
    runner = RUNNERS.build(cfg)
    hook = next(hook for hook in runner.hooks if isinstance(hook, SSDHook))
    hook.before_train(runner)
    logits, loads_twins = {}, False
    for batch in runner.train_dataloader:
        samples = batch['data_samples']
        loads_twins |= any('twin_inputs' in sample for sample in samples)
        hook.before_train_iter(runner, 0, batch)
        logits |= {each.id: each.teacher_logits for each in samples if 'teacher_logits' in each}
    return logits, loads_twins


def test_cached_logits_are_the_live_ones_and_follow_their_inputs(tiny_manifest, tiny_run, tmp_path):
    manifest = shutil.copytree(tiny_manifest.parent, tmp_path / 'corpus') / 'manifest.csv'
    teacher = shutil.copy(tiny_run / 'teacher' / 'best.pth', tmp_path)
    run = manifest, teacher, tmp_path / 'run'
    live, live_loads_twins = taught(*run, cache_logits=False)
    cached, cached_loads_twins = taught(*run, cache_logits=True)
    assert set(cached) == {'train0_R45', 'train0_L60', 'train1_R45'}
    torch.testing.assert_close(cached, live)
    assert live_loads_twins and not cached_loads_twins

    write_video(manifest.parent / 'train1_Front.mp4', film(['GREEN', 'GREEN']), FPS)
    checkpoint = read_checkpoint(teacher)
    turned = {'head.classifier.weight': -checkpoint.state_dict['head.classifier.weight']}
    write_checkpoint(teacher, replace(checkpoint, state_dict=checkpoint.state_dict | turned))
    again, _ = taught(*run, cache_logits=True)
    torch.testing.assert_close(again['train0_R45'], -cached['train0_R45'])
    assert not torch.allclose(again['train1_R45'], -cached['train1_R45'])
