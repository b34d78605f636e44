"""The frozen teacher during the student's training."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmaction.registry import HOOKS, TRANSFORMS
from mmengine.dataset import Compose
from mmengine.dist import all_gather_object
from mmengine.hooks import Hook
from torch import Tensor

from mmslr.checkpoints import read_checkpoint, restore_model
from mmslr.compat.mmengine import restart_workers
from mmslr.engine.saving_runner import SavingRunner
from mmslr.engine.wrapped_datasets import dataset_parts
from mmslr.models.losses import SSDLoss
from mmslr.safety import InputError
from mmslr.structures import BLANK, FRONT, Clip, Vocabulary

# 29.97 and 30 frames/s pass as one rate, and so do 24 and 25.
_RATE_TOLERANCE = 0.05


@HOOKS.register_module()
class SSDHook(Hook):
    """Sequence-Level Soft-Target Distillation (equations 19–20).

    The teacher sees each side clip's twin in the anchor view, and its logits go to ``SSDLoss``.
    It belongs to this hook, so it is in neither the optimizer nor the student's checkpoint.

    Args:
        teacher: A checkpoint. By default the runner first trains one in ``WORK_DIR/teacher``. It
            must know all of the student's glosses, and work at its frame rate to within 5%.
        anchor: The view that the teacher knows.
        weight, temperature: λ and T.
        init_student: Start the student from the teacher's weights.
        teacher_options: Changes to the derived teacher's config, such as
            ``{'train_cfg.max_epochs': 20}``. The runner reads them from the config.
        cache_logits: Run the teacher once on each whole twin, and warp its logits to the student's
            frames. It then sees neither the student's change of speed nor its flip. The logits
            are made anew whenever training starts or resumes.
        teach_conv: Also distil into the 1D CNN's logits. The sequence model can match the teacher
            from context, and leave the features of a side view as they were.
        teach_anchor: Also distil on the anchor view's own clips, which needs ``cache_logits``.
            Otherwise CTC may put their spikes at other steps than the teacher puts a side clip's.
    """

    def __init__(
        self,
        teacher: str | Path | None = None,
        anchor: str = FRONT,
        weight: float = 40.0,
        temperature: float = 8.0,
        init_student: bool = False,
        teacher_options: Mapping[str, Any] | None = None,
        cache_logits: bool = False,
        teach_conv: bool = False,
        teach_anchor: bool = False,
    ) -> None:
        if teach_anchor and not cache_logits:
            raise InputError("The SSDHook's teach_anchor needs cache_logits=True. Set both.")
        self.teacher = teacher
        self.anchor = anchor
        self.loss = SSDLoss(weight, temperature, teach_conv)
        self.init_student = init_student
        self.cache_logits = cache_logits
        self.teach_anchor = teach_anchor
        self.teacher_model: Any = None
        self._cached: dict[str, Tensor] = {}

    def before_train(self, runner: SavingRunner) -> None:
        if self.teacher is None:
            return
        student = runner.recognizer
        checkpoint = read_checkpoint(self.teacher)
        self._check_rate(checkpoint.spec.fps, runner.spec.fps)
        self.teacher_model = restore_model(checkpoint).requires_grad_(False)
        self.teacher_model.to(student.data_preprocessor.device)
        self._classes = self._map_classes(student.vocabulary)
        student.head.losses.append(self.loss)
        self._stride = self.teacher_model.temporal_conv.step_map.stride
        datasets = dataset_parts(runner.train_dataloader.dataset)
        if self.cache_logits:
            _check_ids_differ(runner.train_dataloader.dataset.clips)
            for dataset in datasets:
                self._cached |= self._compute_twin_logits(runner, dataset, checkpoint.test_pipeline)
            self.teacher_model = None
        else:
            for dataset in datasets:
                dataset.bring_twins(self.anchor, checkpoint.test_pipeline)
            restart_workers(runner.train_loop)
        if self.init_student and runner.iter == 0:
            runner.start_from(checkpoint)

    def _check_rate(self, teacher: float | None, student: float | None) -> None:
        """A twin is read at the student's rate, so the teacher must have learnt at it too."""
        if teacher and student and not math.isclose(teacher, student, rel_tol=_RATE_TOLERANCE):
            raise InputError(
                f'{self.teacher}: the teacher works at {teacher:g} frames/s and the student at '
                f'{student:g}, so it would see every sign at the wrong speed. Set fps={teacher:g} '
                f'for the student, or use a teacher trained at {student:g}.'
            )

    def _map_classes(self, vocabulary: Vocabulary) -> list[int]:
        """The teacher's class for each of the student's."""
        known = self.teacher_model.vocabulary
        missing = [gloss for gloss in vocabulary.glosses if gloss not in known]
        if missing:
            raise InputError(
                f'{self.teacher}: the teacher lacks {len(missing)} glosses of the training split, '
                f'such as {", ".join(missing[:5])}. Use a teacher trained on this corpus.'
            )
        return [BLANK, *known.encode(vocabulary.glosses)]

    def _compute_twin_logits(
        self, runner: SavingRunner, dataset: Any, steps: list[dict[str, Any]]
    ) -> dict[str, Tensor]:
        """By each taught clip's id, the logits of its whole twin. The ranks share the work."""
        pipeline = Compose([TRANSFORMS.build(step) for step in steps])
        twins = dataset.twins_in(self.anchor)
        if self.teach_anchor:
            twins |= {clip.id: clip for clip in dataset.clips if clip.view == self.anchor}
        distinct = list({twin.id: twin for twin in twins.values()}.values())
        dataset.check_media(distinct, pipeline)
        runner.logger.info(f'Running the teacher once on each of {len(distinct)} clips.')
        own, spec = {}, dataset.spec
        for twin in distinct[runner.rank :: runner.world_size]:
            with dataset.naming(twin), runner.autocast():
                start = {'clip': twin, 'fps': spec.fps, 'model_layout': spec.layout}
                inputs = pipeline(start)['inputs']
                (whole,) = run_teacher(self.teacher_model, [inputs])
                own[twin.id] = whole[:, self._classes].cpu()
        logits = {name: value for share in all_gather_object(own) for name, value in share.items()}
        return {name: logits[twin.id] for name, twin in twins.items()}

    def before_train_iter(
        self, runner: SavingRunner, batch_idx: int, data_batch: Any = None
    ) -> None:
        for sample in data_batch['data_samples']:
            if (whole := self._cached.get(sample.id)) is not None:
                sample.teacher_logits = warp_logits(whole, sample.positions, self._stride)
        samples = [sample for sample in data_batch['data_samples'] if 'twin_inputs' in sample]
        if not samples:
            return
        twins = [sample.pop('twin_inputs') for sample in samples]
        with runner.autocast():
            for sample, logits in zip(samples, run_teacher(self.teacher_model, twins), strict=True):
                sample.teacher_logits = logits[:, self._classes]


@torch.no_grad()
def run_teacher(teacher: Any, clips: Sequence[Tensor]) -> list[Tensor]:
    """S×C logits for each of a pipeline's outputs."""
    outputs = teacher(**teacher.data_preprocessor({'inputs': list(clips)}))
    return [logits[:steps] for logits, steps in zip(outputs.logits, outputs.lengths, strict=True)]


def warp_logits(logits: Tensor, positions: np.ndarray, stride: int) -> Tensor:
    """From a whole clip's S×C logits to those of its frames at ``positions``.

    Each new step takes the logits at the middle of its ``stride`` frames, interpolated linearly.
    """
    # A last step that is short of frames is still centred as a whole one.
    beyond = positions[-1] + 1 + np.arange(-len(positions) % stride)
    middles = np.append(positions, beyond).reshape(-1, stride).mean(axis=1)
    steps = torch.from_numpy((middles - (stride - 1) / 2) / stride).clamp(0, len(logits) - 1)
    before, after = logits[steps.floor().long()], logits[steps.ceil().long()]
    return torch.lerp(before, after, steps.frac().to(logits)[:, None])


def _check_ids_differ(clips: list[Clip]) -> None:
    by_id: dict[str, Clip] = {}
    for clip in clips:
        if by_id.setdefault(clip.id, clip) != clip:
            raise InputError(
                f'Two training manifests have a clip "{clip.id}", and cached logits go by id. '
                "Rename one, or set the SSDHook's cache_logits=False."
            )
