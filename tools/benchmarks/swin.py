"""Testing Video Swin-S on a clip of 32×224×224, against MMAction2's in float32.

Both have the same weights. ``swin`` is one clip in float32, and ``swin-everything`` the same in
bfloat16 if the device has it. ``swin-short-video`` is one run on four identical clips.
"""

from dataclasses import replace
from typing import Any

import torch
from mmaction.registry import MODELS
from mmaction.structures import ActionDataSample
from mmengine.registry import DefaultScope

import mmslr.plugin  # noqa: F401
from benchmarks import Options
from benchmarks._timing import Row, row, time_interleaved
from mmslr.compat.torch import has_fast_bfloat16


def run(options: Options) -> list[Row]:
    stock = _recognizer('Recognizer3D', 'SwinTransformer3D', options)
    fused = _recognizer('VSTRecognizer', 'FusedSwinTransformer3D', options)
    fused.load_state_dict(stock.state_dict())
    size = (4, 32, 32) if options.quick else (32, 224, 224)
    clip = torch.randn(1, 1, 3, *size, device=options.device)
    bfloat16 = has_fast_bfloat16(options.device)

    @torch.no_grad()
    def predict(model: Any, clips: torch.Tensor, mixed: bool = False) -> None:
        with torch.autocast(torch.device(options.device).type, torch.bfloat16, enabled=mixed):
            model.predict(clips, [ActionDataSample()])

    jobs = {'stock': lambda: predict(stock, clip), 'fused': lambda: predict(fused, clip)}
    if bfloat16:
        jobs['mixed'] = lambda: predict(fused, clip, mixed=True)
    one = time_interleaved(jobs, options)
    best = one['mixed' if bfloat16 else 'fused']

    # The recipe's four test clips are identical for a video of 63 frames or fewer.
    four = clip.repeat(1, 4, 1, 1, 1, 1)
    jobs = {'stock': lambda: predict(stock, four), 'fused': lambda: predict(fused, four, bfloat16)}
    short = time_interleaved(jobs, replace(options, repeats=1), warm_up=False)
    base = one['stock']
    return [
        row('swin', base.seconds / one['fused'].seconds, 1.4, stock=base, fused=one['fused']),
        row(
            'swin-everything',
            base.seconds / best.seconds,
            2.5,
            stock=base,
            fused=best,
            bfloat16=bfloat16,
        ),
        row(
            'swin-short-video',
            short['stock'].seconds / short['fused'].seconds,
            2.5,
            stock=short['stock'],
            fused=short['fused'],
            bfloat16=bfloat16,
        ),
    ]


def _recognizer(kind: str, backbone: str, options: Options) -> Any:
    config = {
        'type': kind,
        'backbone': {'type': backbone, 'arch': 'tiny' if options.quick else 'small'},
        'cls_head': {'type': 'I3DHead', 'in_channels': 768, 'num_classes': 3215},
        # One clip at a time, so that four need no more memory than one.
        'test_cfg': {'max_testing_views': 1},
    }
    with DefaultScope.overwrite_default_scope('mmaction'):
        return MODELS.build(config).to(options.device).eval()
