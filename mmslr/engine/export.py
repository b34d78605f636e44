"""A torch model as one ONNX graph, for clips of any length."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from mmaction.models import Recognizer3D
from torch import Tensor, nn

from mmslr.checkpoints import Checkpoint
from mmslr.engine.quantization import quantize
from mmslr.engine.torch_backend import length_of, torch_recognizer
from mmslr.models.backbones.video_swin import VideoSwinBackbone
from mmslr.models.packing import edge_padded_indices
from mmslr.models.recognizers import ISLRRecognizer
from mmslr.recognition.continuous import ContinuousRecognizer
from mmslr.recognition.isolated import IsolatedRecognizer
from mmslr.recognition.onnx_files import open_session, set_metadata
from mmslr.recognition.onnx_models import (
    FEATURES,
    FRAMES_VERSION,
    INPUT,
    ISOLATED_VERSION,
    LOGITS,
    MEANS,
    PADDED_FEATURES,
    PADDED_INPUT,
    TAGS,
    VECTORS,
    VIEWS_VERSION,
    layer_borders,
    name_tensors,
    sentence_metadata,
    sign_metadata,
)
from mmslr.recognition.steps.loading import file_stream
from mmslr.safety import InputError
from mmslr.safety.notices import tell
from mmslr.structures import Clip
from mmslr.structures.data_sample import PackedClips, as_tensors
from mmslr.structures.frames import Frames, count_frames, join_frames, map_streams, take_frames


def export_checkpoint(checkpoint: Checkpoint, int8_clips: Sequence[Clip] | None = None) -> Any:
    """The ONNX model with its metadata. With ``int8_clips`` to calibrate on, it is quantized."""
    model, path = torch_recognizer(checkpoint, 'cpu'), checkpoint.path
    if isinstance(model, IsolatedRecognizer):
        if int8_clips:
            raise InputError(f'{path}: an isolated model has no int8 form. Leave out --int8.')
        exported, metadata = _export_classifier(model, checkpoint)
    elif isinstance(model, ContinuousRecognizer):
        if isinstance(getattr(model.module, 'backbone', None), VideoSwinBackbone):
            raise InputError(
                f"{path}: Video Swin's windows depend on a clip's length, and an ONNX file must "
                "take any. Recognize with the checkpoint, or train on timm's Swin instead."
            )
        if model.network.predict:
            tell(
                'This model overrides `forward` or `predict`. The file holds what gives its '
                'logits, and they will be searched by `head.decoder`.'
            )
        exported, metadata = _trace_model(model, path), sentence_metadata(checkpoint, model.network)
        if int8_clips:
            exported = quantize(exported, model, int8_clips)
    else:
        raise InputError(f'{path}: an ONNX file holds one model. Export a member instead.')
    set_metadata(exported, metadata)
    return exported


def _export_classifier(model: IsolatedRecognizer, stored: Checkpoint) -> tuple[Any, dict[str, str]]:
    module, by_frames = model.module, model.network.frames
    if len(model.openers) == 1 and isinstance(module, ISLRRecognizer):
        facts = {'reach': by_frames.reach, 'ahead': by_frames.ahead} if by_frames else {}
        version = FRAMES_VERSION if by_frames else ISOLATED_VERSION
        return _trace_classifier(model, stored.path), sign_metadata(stored, version, **facts)
    if len(model.openers) == 1 and isinstance(module, Recognizer3D):
        average_clips = module.cls_head.average_clips or 'prob'
        metadata = sign_metadata(stored, VIEWS_VERSION, average_clips=average_clips)
        return _trace_view_classifier(model, stored.path), metadata
    raise InputError(
        f'{stored.path}: of isolated models, an ISLRRecognizer or a 3D network such as Video Swin '
        'is exported, if it reads one stream. Of an ensemble, export each member.'
    )


class _WholeClip(nn.Module):
    """The logits and features of one clip, then each tensor at which the graph will be cut."""

    def __init__(self, model: ContinuousRecognizer) -> None:
        super().__init__()
        # The exporter finds the weights through this.
        self.model = model.module
        self.network = model.network

    def forward(self, frames: Frames) -> dict[str, Tensor]:
        network = self.network
        if not network.layers:
            return {LOGITS: network.classify(frames)}
        rows = edge_padded_indices(length_of(frames), network.step_map)[0][0]
        found: dict[str, Any] = {}
        x = frames
        if network.edge_copies == 'frames':
            x = found[PADDED_INPUT] = take_frames(frames, rows)
        borders = layer_borders(len(network.layers), network.edge_copies)
        for layer, border in zip(network.layers, borders[1:], strict=True):
            x = found[border] = map_streams(_copy, layer.function(x))
        if FEATURES in found:
            found[PADDED_FEATURES] = take_frames(x, rows)
        else:
            real = torch.arange(count_frames(frames)) + network.step_map.margin
            found[FEATURES] = take_frames(x, real)
        tensors = {LOGITS: network.classify(found[PADDED_FEATURES]), FEATURES: found[FEATURES]}
        for border, x in found.items():
            tensors |= name_tensors(border, x)
        return tensors


def _copy(x: Tensor) -> Tensor:
    """A tensor at which the graph can be cut.

    The exporter would otherwise merge the transposes on both sides of a cut, and give one name to
    a stream that a layer passes on unchanged. It would drop a clone.
    """
    return torch.cat([x])


class OneSign(nn.Module):
    """The logits of one clip."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, frames: Frames) -> dict[str, Tensor]:
        frames = self.model.data_preprocessor({'inputs': [frames]})['inputs'].frames
        return {LOGITS: self.model(PackedClips(frames, length_of(frames)))}


class FrameByFrame(OneSign):
    """The logits of one clip, and the vector and tag of each frame that spotting needs."""

    def forward(self, frames: Frames) -> dict[str, Tensor]:
        vectors, tags = self.model.backbone.describe(frames[None])
        means = vectors.mean(dim=1)
        return {
            LOGITS: self.model.cls_head(means),
            VECTORS: vectors[0],
            TAGS: tags[0],
            MEANS: means,
        }


class _OneView(nn.Module):
    """One crop of one of the clips that a ``Recognizer3D`` is tested on, C×T×H×W."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, view: Tensor) -> dict[str, Tensor]:
        batch = self.model.data_preprocessor({'inputs': [view[None]], 'data_samples': None})
        features, options = Recognizer3D.extract_feat(self.model, batch['inputs'], test_mode=True)
        return {LOGITS: self.model.cls_head(features, **options)}


@torch.no_grad()
def _trace_model(model: ContinuousRecognizer, path: object) -> Any:
    """The ONNX model, checked against torch at a length other than the one it was traced at."""
    stride = model.network.step_map.stride
    examples = [_example(model, frames) for frames in (stride + 1, 3 * stride + 2)]
    named_axes = {FEATURES: {0: 'T'}, LOGITS: {0: 'S'}}
    exported = trace(_WholeClip(model).eval(), examples, named_axes, path)
    # A user of the file wants two outputs. The cuts need only their names and types.
    exported.graph.value_info.extend(exported.graph.output[2:])
    del exported.graph.output[2:]
    return exported


@torch.no_grad()
def _trace_classifier(model: IsolatedRecognizer, path: object) -> Any:
    """The ONNX model of an ``ISLRRecognizer`` that reads one stream."""
    stream = file_stream(model.columns[0])
    examples = [_inputs_of(model, stream.example(frames, model.spec.layout)) for frames in (5, 14)]
    if not model.network.frames:
        return trace(OneSign(model.module).eval(), examples, {LOGITS: {}}, path)
    named_axes = {LOGITS: {0: 'N'}, MEANS: {0: 'N'}, VECTORS: {0: 'T'}, TAGS: {0: 'T'}}
    return trace(FrameByFrame(model.module).eval(), examples, named_axes, path)


@torch.no_grad()
def _trace_view_classifier(model: IsolatedRecognizer, path: object) -> Any:
    """The ONNX model of a ``Recognizer3D``, whose views all have one shape."""
    noise = file_stream(model.columns[0]).example(14, None)
    square, upright = (_inputs_of(model, film)[0] for film in (noise[:5], noise[:, :, :192]))
    if square.shape != upright.shape:
        raise InputError(
            f'{path}: its test pipeline gives each video a shape of its own, and an exported 3D '
            'network takes one. Sample a fixed number of frames, and crop them.'
        )
    module = _OneView(model.module).eval()
    # Folding would store each window's position bias, which outweighs the weights.
    return trace(module, [square, upright], {INPUT: {}, LOGITS: {}}, path, fold_constants=False)


def _inputs_of(model: IsolatedRecognizer, array: np.ndarray) -> Frames:
    recording = model.open(array, fps=model.corpus_fps)
    return model.pipeline(recording.clip, recording.opened).frames


def trace(
    module: nn.Module,
    examples: list[Frames],
    named_axes: Mapping[str, Mapping[int, str]],
    path: object,
    fold_constants: bool = True,
) -> Any:
    buffer, (traced, other) = io.BytesIO(), map(as_tensors, examples)
    inputs, expected = name_tensors(INPUT, other), module(other)
    axes = {
        **{name: {0: f'{name}_length'} for name in expected},
        **{name: {0: 'T'} for name in inputs},
        **named_axes,
    }
    try:
        with warnings.catch_warnings():
            # Tracing always warns. The comparison with torch below finds the real faults.
            warnings.simplefilter('ignore')
            # The newer exporter fixes the time axis at max_pool1d and at the LSTM.
            torch.onnx.export(
                module,
                # The empty dict keeps several streams from being taken for keyword arguments.
                (traced, {}),
                buffer,  # type: ignore[arg-type]
                input_names=list(inputs),
                output_names=list(expected),
                dynamic_axes=axes,
                opset_version=17,
                do_constant_folding=fold_constants,
                dynamo=False,
            )
        exported = onnx.load_from_string(buffer.getvalue())
        feed = {tensor.name: inputs[tensor.name].numpy() for tensor in exported.graph.input}
        [logits] = open_session(exported).run([LOGITS], feed)
        np.testing.assert_allclose(logits, expected[LOGITS].numpy(), rtol=1e-2, atol=1e-2)
    # The exporter and ONNX Runtime each raise errors of their own.
    except Exception as error:
        raise InputError(
            f'{path}: a part of this model does not export for every length '
            f'({str(error).strip().splitlines()[0][:300]}). In a part of your own, use x.shape[0] '
            'for len(x), and keep lengths in tensors.'
        ) from error
    return exported


def _example(model: ContinuousRecognizer, frames: int) -> Frames:
    """Noise through the test pipeline, which decides the size of the graph's input."""
    noise = {name: file_stream(name).example(frames, model.spec.layout) for name in model.columns}
    recording = model.open(noise.pop(model.columns[0]), fps=model.spec.fps, **noise)
    return join_frames(*model.blocks(recording))
