"""``export_onnx``."""

import logging
from pathlib import Path
from typing import Any

from mmaction.models import Recognizer3D
from mmengine.logging import print_log

from mmslr.checkpoints import Checkpoint, read_checkpoint
from mmslr.inference.continuous import ContinuousRecognizer
from mmslr.inference.export.quantization import quantize
from mmslr.inference.export.tracing import trace_classifier, trace_model, trace_view_classifier
from mmslr.inference.isolated import IsolatedRecognizer
from mmslr.inference.loading import load_recognizer
from mmslr.inference.onnx_files import write_model
from mmslr.inference.onnx_isolated import describe_classifier
from mmslr.inference.onnx_network import describe_model
from mmslr.inference.outputs import files_of
from mmslr.models.recognizers import ISLRRecognizer
from mmslr.models.recognizers.ensemble import is_ensemble
from mmslr.safety import InputError, check_outputs, require_extra
from mmslr.structures import Manifest, read_manifest

_OWN_DECODING = (
    'This model overrides `forward` or `predict`. The file holds what gives its logits, and they '
    'will be searched by `head.decoder`.'
)


def export_onnx(
    checkpoint: str | Path,
    out: str | Path,
    int8: bool = False,
    data: str | Path | Manifest | None = None,
) -> None:
    """Write one file for any clip length, with the vocabulary and preprocessing in its metadata.

    ``int8`` quantizes the backbone, and needs a manifest as ``data`` to calibrate on: its training
    clips or, if it has none, all of them.
    """
    onnx = require_extra('onnx', 'onnx')
    require_extra('onnxruntime', 'onnx')
    if Path(out).suffix.lower() != '.onnx':
        raise InputError(f'{out}: the name must end in .onnx.')
    if int8 != (data is not None):
        raise InputError('--int8 and --data MANIFEST go together: int8 is calibrated on its clips.')
    manifest = read_manifest(data) if isinstance(data, str | Path) else data
    calibration = [manifest.path, *files_of(manifest.clips)] if manifest else []
    check_outputs([out], [checkpoint, *calibration])
    stored = read_checkpoint(checkpoint)
    model = load_recognizer(stored, 'cpu')
    if isinstance(model, IsolatedRecognizer):
        if int8:
            raise InputError(f'{checkpoint}: an isolated model has no int8 form. Leave out --int8.')
        exported, metadata = _export_classifier(model, stored)
        onnx.helper.set_model_props(exported, metadata)
        return write_model(out, exported)
    if not isinstance(model, ContinuousRecognizer):
        raise InputError(f'{checkpoint}: an ONNX file holds one model. Export a member instead.')
    if model.network.predict:
        print_log(_OWN_DECODING, 'current', level=logging.WARNING)
    exported = trace_model(model)
    if manifest:
        training = [clip for clip in manifest.clips if clip.split == 'train']
        exported = quantize(exported, model, training or manifest.clips or manifest.split('train'))
    onnx.helper.set_model_props(exported, describe_model(model))
    write_model(out, exported)


def _export_classifier(model: IsolatedRecognizer, stored: Checkpoint) -> tuple[Any, dict[str, str]]:
    module, is_single = model.module, not is_ensemble(stored.part('model'))
    if is_single and len(model.openers) == 1:
        if isinstance(module, ISLRRecognizer):
            metadata = describe_classifier(stored, network=model.frame_network)
            return trace_classifier(model, stored.path), metadata
        if isinstance(module, Recognizer3D):
            metadata = describe_classifier(stored, module.cls_head.average_clips or 'prob')
            return trace_view_classifier(model, stored.path), metadata
    raise InputError(
        f'{stored.path}: of isolated models, an ISLRRecognizer or a 3D network such as Video Swin '
        'is exported, if it reads one stream. Of an ensemble, export each member.'
    )
