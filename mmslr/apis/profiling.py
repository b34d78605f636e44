"""What a model costs: parameters, FLOPs and memory."""

import copy
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.dataset import Compose, pseudo_collate
from mmengine.device import get_device
from mmengine.optim import build_optim_wrapper
from mmengine.registry import DefaultScope
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

import mmslr.plugin  # noqa: F401
from mmslr.apis.configs import load_config
from mmslr.apis.excerpts import checkpoint_of, quick_data_spec, require_one_recognizer
from mmslr.apis.runs import use_corpus
from mmslr.checkpoints import build_model, without_pretrained
from mmslr.compat.torch import peak_mb, reset_peak
from mmslr.engine.base_runner import explaining_failures
from mmslr.engine.optimizers import for_this_device
from mmslr.engine.recipes import dataset_configs
from mmslr.models.backbones.winograd import WinogradConv2d
from mmslr.pose.keypoints import BODY_LAYOUT, PIXEL_LAYOUT
from mmslr.recognition.steps.loading import openers_of
from mmslr.recognition.streams import KeypointStream
from mmslr.safety import InputError
from mmslr.structures import Clip, DataSpec

_DEFAULT_GLOSSES = 1000
_MAX_FRAMES, _MAX_GLOSSES = 2000, 100_000


@dataclass
class Profile:
    """``parameters`` and ``flops`` are by part. FLOPs are those of one of a clip's ``views``.

    Memory is in MB, or ``None`` where it was not measured. On a CPU it is the whole process's, of
    which ``idle_mb`` was in use before the model was built.
    """

    inputs: dict[str, list[int]]
    views: int
    glosses: int
    parameters: dict[str, int]
    trainable_parameters: int
    flops: dict[str, int]
    device: str
    idle_mb: int | None
    recognition_mb: int | None
    training_mb: int | None = None
    batch_size: int | None = None

    def describe(self) -> str:
        shapes = (f'{name} {"×".join(map(str, shape))}' for name, shape in self.inputs.items())
        total = sum(self.flops.values())
        unit, size = ('G', 1e9) if total >= 1e9 else ('M', 1e6)
        rows = [(part, self.parameters[part], self.flops[part]) for part in self.parameters]
        rows.append(('total', sum(self.parameters.values()), total))
        lines = [f'One clip: {", ".join(shapes)}. {self.glosses:,} glosses.', '']
        lines.append(f'{"Part":<18}{"Parameters":>12}{unit + "FLOPs":>11}')
        lines += [f'{part:<18}{count:>12,}{flops / size:>11.2f}' for part, count, flops in rows]
        lines += ['', f'{self.trainable_parameters:,} parameters are trained.']
        lines.append(f'{total / 2 / size:.2f} {unit} multiply-adds, which many papers call FLOPs.')
        if self.views > 1:
            lines.append(f'That is for one view, and a test takes up to {self.views} of a clip.')
        if self.recognition_mb is not None:
            whole = f', of which {self.idle_mb:,} MB are Python and its libraries'
            where = f'the CPU{whole}' if self.device == 'cpu' else self.device
            lines += ['', f'Peak memory on {where}:']
            lines.append(f'{self.recognition_mb:>8,} MB to score the clip')
        if self.training_mb is not None:
            lines.append(f'{self.training_mb:>8,} MB to train on a batch of {self.batch_size}')
        return '\n'.join(lines)


def profile_model(
    config: str | Path | Config,
    data: str | Path | None = None,
    *,
    frames: int = 100,
    glosses: int | None = None,
    train_step: bool = False,
    checkpoint: str | Path | None = None,
) -> Profile:
    """Count a model's parameters and FLOPs, and measure its peak memory, on a clip of noise.

    Args:
        config: A config or a checkpoint. No weights are loaded.
        data: A corpus, for its glosses and its layout of keypoints.
        frames: The clip's length at the model's rate, before the test pipeline samples it.
        glosses: The size of the vocabulary. By default it is the corpus's, or 1000 without one.
        train_step: Also measure a training step on a batch of such clips, with no teacher.
        checkpoint: The checkpoint that ``config`` was loaded from, if any.
    """
    if not (0 < frames <= _MAX_FRAMES and 0 < (glosses or 1) <= _MAX_GLOSSES):
        raise InputError(f'A profile takes up to {_MAX_FRAMES} frames and {_MAX_GLOSSES} glosses.')
    cfg, checkpoint = load_config(config), checkpoint or checkpoint_of(config)
    require_one_recognizer(cfg, checkpoint)
    if train_step and not cfg.get('train_dataloader'):
        raise InputError("A training step needs a config. Name the run's config.py.")
    use_corpus(cfg, data)
    with explaining_failures(), DefaultScope.overwrite_default_scope('mmaction'):
        tested = dataset_configs(cfg, 'test_dataloader') or dataset_configs(cfg, 'train_dataloader')
        pipeline = Compose(tested[0].pipeline)
        has_corpus = checkpoint or data or _has_corpus(cfg)
        spec = quick_data_spec(cfg, checkpoint) if has_corpus else _default_spec(pipeline)
        spec = replace(spec, glosses=_numbered_glosses(glosses)) if glosses else spec
        try:
            return _measure(cfg, spec, pipeline, frames, train_step)
        except torch.OutOfMemoryError as error:
            raise InputError(
                f'That does not fit the GPU ({str(error).partition(". If")[0]}). Lower --frames, '
                'or train_dataloader.batch_size.'
            ) from error


def _has_corpus(cfg: Config) -> bool:
    manifests = [dataset.get('manifest') for dataset in dataset_configs(cfg, 'train_dataloader')]
    return all(manifest and Path(manifest).exists() for manifest in manifests)


def _default_spec(pipeline: Compose) -> DataSpec:
    """For a config with no corpus. The layout is that of the keypoints that mmslr estimates."""
    streams = [opener.stream for opener in openers_of(pipeline)]
    is_fitted = any(getattr(stream, 'fit', None) for stream in streams)
    has_points = any(isinstance(stream, KeypointStream) for stream in streams)
    layout = (BODY_LAYOUT if is_fitted else PIXEL_LAYOUT) if has_points else None
    return DataSpec(_numbered_glosses(_DEFAULT_GLOSSES), layout=layout)


def _numbered_glosses(count: int) -> tuple[str, ...]:
    return tuple(f'G{number:06}' for number in range(count))


def _noise_sample(pipeline: Compose, spec: DataSpec, frames: int) -> dict[str, Any]:
    """One labelled sample, as a dataset gives it."""
    clip = Clip('noise', layout=spec.layout or '', fps=25)
    streams = [opener.stream for opener in openers_of(pipeline)]
    opened = {s.name: s.open(clip, s.example(frames, spec.layout)) for s in streams}
    label = min(1, len(spec.glosses) - 1)
    start = {'clip': clip, 'opened': opened, 'fps': None, 'model_layout': spec.layout}
    return pipeline({**start, 'label': label})


def _measure(
    cfg: Config, spec: DataSpec, pipeline: Compose, frames: int, train_step: bool
) -> Profile:
    device = get_device()
    reset_peak(device)
    idle = peak_mb(device)
    sample = _noise_sample(pipeline, spec, frames)
    model: Any = build_model(without_pretrained(cfg.model), spec).to(device)
    parameters = {
        name: sum(weights.numel() for weights in part.parameters())
        for name, part in model.named_children()
    }
    trainable = sum(weights.numel() for weights in model.parameters() if weights.requires_grad)

    reset_peak(device)
    with torch.no_grad():
        model.eval().test_step(pseudo_collate([sample]))
    recognition = peak_mb(device)

    # MMAction2's recognizers take views×C×T×H×W, and train on one view.
    views = len(sample['inputs']) if getattr(sample['inputs'], 'ndim', 0) == 5 else 1
    if views > 1:
        sample['inputs'] = sample['inputs'][:1].clone()
    batch_size = cfg.train_dataloader.get('batch_size', 1) if train_step else None
    training = _training_peak(cfg, model, [sample] * batch_size) if batch_size else None

    # Last, since what the plain kernels leave on the heap would count as the model's.
    flops = count_flops(model, pseudo_collate([sample]))
    parts = [name for name in parameters if parameters[name] or flops.get(name)]
    inputs = sample['inputs']
    streams = inputs if isinstance(inputs, dict) else {openers_of(pipeline)[0].stream.name: inputs}
    return Profile(
        inputs={name: list(stream.shape) for name, stream in streams.items()},
        views=views,
        glosses=len(spec.glosses),
        parameters={name: parameters[name] for name in parts},
        trainable_parameters=trainable,
        flops={name: flops.get(name, 0) for name in parts},
        device=device if device != 'cuda' else torch.cuda.get_device_name(),
        idle_mb=idle,
        recognition_mb=recognition,
        training_mb=training,
        batch_size=batch_size,
    )


def _training_peak(cfg: Config, model: Any, samples: list[dict[str, Any]]) -> int | None:
    optim_wrapper = build_optim_wrapper(model, for_this_device(cfg.optim_wrapper))
    reset_peak(get_device())
    # The optimizer's state appears at the end of the first step.
    for _ in range(2):
        model.train().train_step(pseudo_collate(samples), optim_wrapper)
    return peak_mb(get_device())


@torch.no_grad()
def count_flops(recognizer: Any, batch: dict[str, Any]) -> dict[str, int]:
    """The FLOPs of ``test_step`` in each child of the recognizer. A multiply-add is two.

    Convolutions and matrix products count as they are defined, whichever kernel computes them.
    """
    model, flops = _with_direct_convolutions(recognizer), Counter[str]()
    counter = FlopCounterMode(display=False)
    current = ''

    # The counter's own breakdown follows `forward`, and a backbone is called stage by stage.
    def switch_to(part: str, *_: object) -> None:
        nonlocal current
        flops[current or part] += counter.get_total_flops() - flops.total()
        current = part

    for name, child in model.named_children():
        for module in child.modules():
            module.register_forward_pre_hook(partial(switch_to, name))
    with _without_fused_kernels(), counter:
        model.test_step(batch)
    switch_to('')
    return dict(flops)


def _with_direct_convolutions(recognizer: nn.Module) -> Any:
    """A copy on the CPU, in eval mode."""
    model = copy.deepcopy(recognizer).cpu().eval()
    for module in model.modules():
        if isinstance(module, WinogradConv2d):
            module.__class__ = nn.Conv2d  # type: ignore[assignment]
    return model


@contextmanager
def _without_fused_kernels() -> Iterator[None]:
    """torch's counter counts no FLOPs for a CPU's fused LSTM and attention kernels."""
    mha, mkldnn = torch.backends.mha, torch.backends.mkldnn
    with sdpa_kernel(SDPBackend.MATH), ExitStack() as restore:
        restore.callback(mha.set_fastpath_enabled, mha.get_fastpath_enabled())
        restore.callback(setattr, mkldnn, 'enabled', mkldnn.enabled)
        mha.set_fastpath_enabled(False)
        mkldnn.enabled = False  # type: ignore[assignment]
        yield
