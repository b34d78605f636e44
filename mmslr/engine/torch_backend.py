"""A torch model as the network of a ``Recognizer``. All arithmetic is left to the model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from torch import Tensor

from mmslr.checkpoints import Checkpoint, build_model, load_state, restore_model
from mmslr.decoding.calibration import META_KEY, Calibration
from mmslr.models.backbones import LandmarkEncoder
from mmslr.models.folding import fold_batch_norms
from mmslr.models.heads import CTCHead
from mmslr.models.packing import ClipPreprocessor
from mmslr.models.recognizers import CSLREnsembleRecognizer, CSLRRecognizer, ISLRRecognizer
from mmslr.models.recognizers.cslr import is_continuous
from mmslr.models.recognizers.ensembles import build_ensemble, class_probabilities
from mmslr.models.recognizers.members import is_ensemble
from mmslr.recognition.continuous import ContinuousEnsemble, ContinuousRecognizer
from mmslr.recognition.isolated import IsolatedRecognizer
from mmslr.recognition.networks import Classifier, FrameNetwork, Network, least_chunk
from mmslr.recognition.pipeline import Pipeline
from mmslr.recognition.recognizer import Recognizer
from mmslr.recognition.shipped_graphs import without_head
from mmslr.safety import InputError
from mmslr.structures.data_sample import PackedClips, SignDataSample, as_tensors
from mmslr.structures.frames import FrameLayer, Frames, as_array, count_frames, map_streams

Device = str | torch.device | None


def torch_recognizer(source: Checkpoint | Config, device: Device = None) -> Recognizer:
    """The recognizer of a checkpoint, or of an ensemble's config."""
    if isinstance(source, Config):
        if not is_ensemble(source.get('model')):
            raise InputError('Only an ensemble config names weights. Name WORK_DIR/best.pth.')
        return _ensemble(build_ensemble(source.model), device)
    config = source.part('model')
    if is_ensemble(config):
        return _ensemble(build_ensemble(config, source), device)
    if is_continuous(config):
        return _continuous(source, restore_model(source), device)
    return _isolated(source, restore_model(source), device)


def torch_embedder(checkpoint: Checkpoint, device: Device) -> Callable[[Sequence[Frames]], Any]:
    """A function from clips to their B×D features: an ``ISLRRecognizer`` without its classifier."""
    config, spec = checkpoint.part('model'), replace(checkpoint.spec, glosses=('',))
    is_isolated = not (is_continuous(config) or is_ensemble(config))
    model = build_model(config, spec) if is_isolated else None
    if not isinstance(model, ISLRRecognizer):
        raise InputError(
            f'{checkpoint.path} holds a {config["type"]}, and an encoder is an ISLRRecognizer, '
            'such as small/isolated_pretrained.py trains.'
        )
    del model.cls_head
    load_state(model, without_head(checkpoint.state_dict), checkpoint.path)
    model.eval().to(find_device(device))

    @torch.inference_mode()
    def embed(batch: Sequence[Frames]) -> np.ndarray:
        packed = model.data_preprocessor({'inputs': list(map(as_tensors, batch))})['inputs']
        return as_array(model.extract_feat(packed))

    return embed


def find_device(name: Device) -> torch.device:
    if name is None:
        return torch.device('cuda' if torch.cuda.is_available() else 'cpu')
    try:
        return torch.empty(0, device=name).device
    # A torch built without CUDA asserts.
    except (RuntimeError, AssertionError) as error:
        raise InputError(f'There is no device "{name}" here. Use cpu, or leave it out.') from error


def _continuous(checkpoint: Checkpoint, model: Any, device: Device) -> ContinuousRecognizer:
    fold_batch_norms(model)
    model.requires_grad_(False).to(find_device(device))
    spec = checkpoint.spec
    pipeline = Pipeline(checkpoint.test_pipeline, spec, checkpoint.path)
    recognizer = ContinuousRecognizer(spec, checkpoint.corpus_fps, pipeline, _network(model))
    recognizer.module = model
    return recognizer


def _isolated(checkpoint: Checkpoint, model: Any, device: Device) -> IsolatedRecognizer:
    model.to(find_device(device))
    spec = checkpoint.spec
    network = Classifier(
        scores=lambda frames: class_probabilities(model, _collate([frames]), 1)[0],
        logits=partial(_logits, model),
        frames=_frame_network(model, spec.fps),
    )
    pipeline = Pipeline(checkpoint.test_pipeline, spec, checkpoint.path)
    calibration = Calibration.read(checkpoint.meta.get(META_KEY), checkpoint.path)
    recognizer = IsolatedRecognizer(spec, checkpoint.corpus_fps, pipeline, network, calibration)
    recognizer.module = model
    return recognizer


def _ensemble(model: Any, device: Device) -> Recognizer:
    model.to(find_device(device))
    is_of_sentences = isinstance(model, CSLREnsembleRecognizer)
    recognizer = _sentence_ensemble(model, device) if is_of_sentences else _sign_ensemble(model)
    recognizer.module = model
    return recognizer


def _sentence_ensemble(model: Any, device: Device) -> Recognizer:
    shares = {name: share for name, share in model.shares.items() if share}
    members = [
        _continuous(model.entries[name].as_checkpoint(), model.members[name], device)
        for name in shares
    ]
    return ContinuousEnsemble(members, list(shares.values()), model.spec.view_errors)


def _sign_ensemble(model: Any) -> Recognizer:
    @torch.inference_mode()
    def scores(by_member: Any) -> np.ndarray:
        batch = pseudo_collate([{'inputs': by_member, 'data_samples': SignDataSample()}])
        return as_array(model.test_step(batch)[0].pred_score)

    # Each member has its own rate and layout, so these only stand in for what an input lacks.
    members = model.entries.values()
    corpus_fps = next((member.fps for member in members if member.fps), None)
    spec = replace(model.spec, layout=next((m.layout for m in members if m.layout), None))
    pipeline = Pipeline(model.pipeline, spec, 'The ensemble')
    return IsolatedRecognizer(spec, corpus_fps, pipeline, Classifier(scores))


# The networks of isolated signs.


def _collate(batch: Sequence[Frames]) -> Any:
    return pseudo_collate([{'inputs': as_tensors(frames)} for frames in batch])['inputs']


def _logits(model: Any, batch: Sequence[Frames]) -> np.ndarray:
    """B×C, each the mean over a clip's views."""
    seen = []
    # MMAction2's recognizers return only the softmax of what their head gives.
    with model.cls_head.register_forward_hook(lambda *call: seen.append(call[-1])):
        class_probabilities(model, _collate(batch), len(batch))
    by_view = as_array(seen[-1])
    return by_view.reshape(len(batch), -1, by_view.shape[-1]).mean(axis=1)


def _frame_network(model: Any, rate: float | None) -> FrameNetwork | None:
    """``None`` for an isolated model that reads only whole clips."""
    if type(model) is not ISLRRecognizer or model.temporal_model or not rate:
        return None
    if not isinstance(encoder := model.backbone, LandmarkEncoder):
        return None

    @torch.inference_mode()
    def read(landmarks: np.ndarray) -> list[np.ndarray]:
        return [as_array(part[0]) for part in encoder.describe(_to_device(model, landmarks)[None])]

    @torch.inference_mode()
    def classify(means: np.ndarray) -> np.ndarray:
        return as_array(model.cls_head(_to_device(model, means)))

    return FrameNetwork(read, classify, rate, encoder.reach, encoder.ahead)


# The network of sentences.


def _network(model: CSLRRecognizer) -> Network:
    """The model runs in chunks, unless a subclass overrides a method that takes whole clips."""
    network = Network(
        layers=[],
        classify=partial(_classify_whole, model),
        decoder=_HeadDecoder(model.head),
        step_map=model.temporal_conv.step_map,
        edge_copies=None,
        chunk=least_chunk(model.data_preprocessor.device.type),
        whole=True,
    )
    own_head = _overrides(model.head, CTCHead, 'predict')
    if own_head or _overrides(model, CSLRRecognizer, 'test_step', 'forward', 'predict'):
        network.predict = partial(_predict, model)
        return network
    own_preprocessor = _overrides(model.data_preprocessor, ClipPreprocessor, 'forward')
    if own_preprocessor or _overrides(model, CSLRRecognizer, 'extract_feat'):
        return network
    network.whole = _overrides(model, CSLRRecognizer, 'encode_frames')
    encode = FrameLayer(type(model).__name__, lambda *x: model.encode_frames(PackedClips(*x)), None)
    network.layers = _layers(model, [encode] if network.whole else model.frame_layers())
    network.classify, network.edge_copies = partial(_classify, model), model.edge_copies
    return network


class _HeadDecoder:
    """Calls the head's current decoder, since a user may replace that of a loaded model."""

    def __init__(self, head: Any) -> None:
        self._head = head

    def __call__(self, log_probs: np.ndarray) -> list[int]:
        return self._head.decoder(log_probs)

    def __getattr__(self, name: str) -> Any:
        if name not in ('n_best', 'language_model'):
            raise AttributeError(name)
        return getattr(self._head.decoder, name)


def length_of(clip: Frames) -> Tensor:
    """The ``lengths`` of a batch of one. Unlike ``len``, it stays variable in an exported graph."""
    return torch.ones(count_frames(clip), dtype=torch.long).sum(dim=0, keepdim=True)


def _overrides(part: object, base: type, *methods: str) -> bool:
    return any(getattr(type(part), name) is not getattr(base, name) for name in methods)


def _layers(model: CSLRRecognizer, parts: Sequence[Any]) -> list[FrameLayer]:
    """Each part that looks at neighbouring frames stands alone, so that only it repeats work."""
    groups = [[parts[0]]]
    for part in parts[1:]:
        if part.reach == 0 and (groups[-1][0].reach == 0 or part is parts[-1]):
            groups[-1].append(part)
        else:
            groups.append([part])

    @torch.no_grad()
    def run(group: list[FrameLayer], x: Any) -> Frames:
        x, lengths = (
            _prepare(model, x) if group is groups[0] else (_to_device(model, x), length_of(x))
        )
        for part in group:
            x = part.function(x, lengths)
        return x

    return [FrameLayer(group[0].name, partial(run, group), group[0].reach) for group in groups]


def _prepare(model: CSLRRecognizer, frames: Frames) -> PackedClips:
    frames = model.data_preprocessor({'inputs': [_to_device(model, frames)]})['inputs'].frames
    return PackedClips(frames, length_of(frames))


@torch.no_grad()
def _classify(model: CSLRRecognizer, features: Any) -> Tensor:
    features = _to_device(model, features)
    return model.head(*model.encode_steps(features[None], length_of(features))).logits[0]


@torch.no_grad()
def _predict(model: CSLRRecognizer, frames: Frames) -> Sequence[str]:
    batch = {'inputs': [_to_device(model, frames)], 'data_samples': [SignDataSample()]}
    return model.test_step(batch)[0].pred_glosses


@torch.no_grad()
def _classify_whole(model: CSLRRecognizer, frames: Frames) -> Tensor:
    return model(_prepare(model, frames)).logits[0]


def _to_device(model: Any, frames: Frames) -> Frames:
    """Arrays become tensors on the model's device. Tensors stay as they are."""

    def convert(x: Any) -> Any:
        is_array = isinstance(x, np.ndarray)
        return torch.as_tensor(x, device=model.data_preprocessor.device) if is_array else x

    return map_streams(convert, frames)
