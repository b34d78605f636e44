"""Recognizing one sign with an isolated checkpoint or an ensemble."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.registry import DefaultScope

import mmslr.plugin  # noqa: F401
from mmslr.apis.configs import load_config
from mmslr.apis.inference.loading import find_device
from mmslr.checkpoints import Checkpoint, load_state, read_checkpoint
from mmslr.datasets.transforms import MemberInputs, OpenSignClip
from mmslr.media.frames import Box
from mmslr.models.recognizers import VSTEnsembleRecognizer
from mmslr.models.recognizers.ensemble import build_ensemble, is_ensemble
from mmslr.models.recognizers.ensemble.members import stored_member
from mmslr.safety import InputError
from mmslr.structures import Clip
from mmslr.structures.data_sample import SignDataSample
from mmslr.structures.timed_gloss import TimedGloss

File = str | os.PathLike[str]


@dataclass(frozen=True)
class IsolatedModel:
    """An ensemble with its pipeline. A single recognizer is an ensemble of one."""

    ensemble: VSTEnsembleRecognizer
    inputs: MemberInputs

    @property
    def columns(self) -> list[str]:
        """What it reads, of ``video``, ``depth`` and ``pose``, in that order."""
        needed = {opener.modality for opener in self.inputs.openers}
        return [column for column in ('video', 'depth', 'pose') if column in needed]


def is_isolated(checkpoint: Checkpoint) -> bool:
    model = checkpoint.config.get('model')
    return is_ensemble(model) or (isinstance(model, dict) and 'cls_head' in model)


def load_isolated(
    source: str | Path | Config | Checkpoint, device: str | torch.device | None = None
) -> IsolatedModel:
    """Load an isolated checkpoint, a saved ensemble, or the members of an ensemble config."""
    if isinstance(source, str | Path) and Path(source).suffix == '.pth':
        source = read_checkpoint(source)
    if not isinstance(source, Checkpoint):
        model = load_config(source).get('model')
        if not is_ensemble(model):
            raise InputError('Only an ensemble config names weights. Name WORK_DIR/best.pth.')
        ensemble = build_ensemble(model)
    elif is_ensemble(source.config.get('model')):
        ensemble = build_ensemble(source.part('model'), source)
    else:
        glosses = source.spec.glosses
        entry = stored_member(source).stored_entry(glosses)
        ensemble = VSTEnsembleRecognizer({'model': entry}, vocabulary=glosses)
        load_state(ensemble.members['model'], source.state_dict, source.path)
    with DefaultScope.overwrite_default_scope('mmaction'):
        inputs = MemberInputs(ensemble.pipeline[0]['members'])
    return IsolatedModel(ensemble.to(find_device(device)), inputs)


def describe_sign(model: IsolatedModel, video: File | Clip, **columns: object) -> Clip:
    """The manifest row that stands for a source. ``columns`` fill those that it leaves empty."""
    if not isinstance(video, Clip):
        columns = {**columns, model.columns[0]: video}
        video = Clip(os.fspath(video))
    members = model.ensemble.entries.values()
    defaults = {key: [getattr(member, key) for member in members] for key in ('fps', 'layout')}
    given: dict = {key: next(filter(None, values), None) for key, values in defaults.items()}
    for key, value in columns.items():
        if value is not None:
            given[key] = Path(value) if key in ('video', 'depth', 'pose') else value  # type: ignore[arg-type]
    empty = (key for key in given if given[key] is not None and getattr(video, key) in (None, ''))
    return replace(video, **{key: given[key] for key in empty})


@torch.inference_mode()
def recognize_sign(
    model: IsolatedModel,
    video: File | Clip,
    *,
    depth: File | None = None,
    pose: File | None = None,
    fps: float | None = None,
    box: Box | None = None,
    start: float | None = None,
    end: float | None = None,
    top_k: int = 5,
    min_confidence: float = 0.0,
) -> SignDataSample:
    """The likeliest glosses of a clip that shows one sign, best first.

    Args:
        video: A manifest's ``Clip``, or the file of the first of the model's ``columns``.
        depth, pose: The files of its other columns.
        fps: The rate of a folder or an array. The default is the model's.

    Returns:
        ``pred_glosses``; ``timed_glosses``, each with the whole span and its probability; and
        ``pred_score``, the probabilities of all of ``model.ensemble.spec.glosses``.
    """
    clip = describe_sign(
        model, video, depth=depth, pose=pose, fps=fps, box=box, start=start, end=end
    )
    if missing := [column for column in model.columns if getattr(clip, column) is None]:
        raise InputError(
            f'{clip.id}: the model also reads {" and ".join(missing)}. Give a manifest that has '
            f'the columns {", ".join(model.columns)}.'
        )
    # Whatever read the training corpus, a user's own file needs the reader that is exact.
    opened = {column: OpenSignClip(column, reader='pyav').open(clip) for column in model.columns}
    packed = model.inputs({'clip': clip, 'opened': opened})
    (sample,) = model.ensemble.test_step(pseudo_collate([packed]))

    timeline = opened[model.columns[0]].timeline
    span = round(clip.start or 0.0, 3), round(min(timeline.duration, clip.end or np.inf), 3)
    scores, glosses = sample.pred_score.numpy(), model.ensemble.spec.glosses
    best = np.argsort(-scores, kind='stable')[:top_k]
    timed = (TimedGloss(glosses[index], *span, round(float(scores[index]), 4)) for index in best)
    sample.timed_glosses = tuple(gloss for gloss in timed if gloss.confidence >= min_confidence)
    sample.pred_glosses = tuple(gloss.gloss for gloss in sample.timed_glosses)
    sample.video = str(getattr(clip, model.columns[0])) if isinstance(video, Clip) else clip.id
    sample.clip, sample.in_seconds = clip, timeline.fps is not None
    return sample
