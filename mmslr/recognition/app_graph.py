"""The ONNX file for an app: from MediaPipe's landmarks to signs. docs/recognition.md describes it.

A model that reads frame by frame is joined to three shipped graphs, from ``tools/app_steps.py``:

    landmarks -> ReadLandmarks -> the encoder -> AverageSpans -> the head -> NameSigns -> outputs

The body's z is not read, a hand's z may have any origin, and hands with no body may come in either
order. The graph searches all its frames at once, where ``Spotter`` settles each sign soon after its
end, so some captions differ. Its time and memory grow with the frames times the signs.
"""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from mmslr.checkpoints import Checkpoint
from mmslr.decoding.calibration import META_KEY as CALIBRATION
from mmslr.decoding.calibration import Calibration
from mmslr.recognition.onnx_files import cut_graph, set_metadata
from mmslr.recognition.onnx_models import INPUT, LOGITS, MEANS, TAGS, VECTORS, app_metadata
from mmslr.recognition.shipped_graphs import config_part, shipped_graph
from mmslr.safety import InputError
from mmslr.safety.notices import tell

# The test pipeline that the graph stands for.
_STEPS = ['OpenSignClip', 'LoadOwnKeypoints', 'SelectLandmarks', 'PackSignInputs']
# The type and the shape of each output.
_OUTPUTS: dict[str, tuple[int, list[str | int]]] = {
    'scores': (TensorProto.FLOAT, ['C']),
    'none_of_these': (TensorProto.FLOAT, [1]),
    'frame_signs': (TensorProto.INT32, ['T']),
    'frame_confidences': (TensorProto.FLOAT, ['T']),
    # These repeat the metadata, which onnxruntime-web cannot read.
    'glosses': (TensorProto.STRING, ['C']),
    'fps': (TensorProto.FLOAT, [1]),
}


def check_reads_landmarks(checkpoint: Checkpoint) -> None:
    """Refuse a model that an app's file cannot hold. Its weights are not looked at."""
    backbone = config_part(checkpoint, 'backbone').get('type')
    if backbone == 'SignEncoder':
        raise InputError(
            f'{checkpoint.path}: it has the earlier sign encoder, which cannot read landmarks. '
            'Teach its signs again, into a new file: `mmslr enroll VIDEOS --out new.pth`.'
        )
    is_isolated = backbone and checkpoint.config['model'].get('type') == 'ISLRRecognizer'
    is_plain = is_isolated and not config_part(checkpoint, 'temporal_model')
    if not (backbone == 'LandmarkEncoder' and is_plain and checkpoint.spec.fps):
        raise InputError(
            f'{checkpoint.path}: --landmarks is for signs from `mmslr enroll`, or a model from '
            '`mmslr train isolated_pretrained`. Export this one without it.'
        )
    steps = checkpoint.test_pipeline
    if [step.get('type') for step in steps] != _STEPS or (steps[0].get('stream') or {}).get('fit'):
        raise InputError(
            f'{checkpoint.path}: --landmarks needs the test pipeline {", ".join(_STEPS)}, with no '
            'fit, and this model has another. Export it without --landmarks.'
        )


def app_graph(checkpoint: Checkpoint, model: Any) -> Any:
    """The app's model with its metadata. ``model`` is the checkpoint's own ONNX model."""
    calibration = Calibration.read(checkpoint.meta.get(CALIBRATION), checkpoint.path)
    outputs = list(_OUTPUTS)
    if calibration is None:
        tell(
            f'{checkpoint.path} cannot say "none of these", so the file gives only scores, and '
            'cannot caption. For that, run `mmslr calibrate` first.'
        )
        calibration, outputs = Calibration(1.0, 0.0), ['scores', 'glosses', 'fps']

    encoder = cut_graph(model, [INPUT], [VECTORS, TAGS]).graph
    nodes = [
        _constant('temperature', calibration.temperature),
        _constant('none_logit', calibration.none_logit),
        _constant('fps', [checkpoint.spec.fps]),
        helper.make_node('Constant', [], ['glosses'], value_strings=checkpoint.spec.glosses),
        *shipped_graph('ReadLandmarks').graph.node,
        *encoder.node,
        *shipped_graph('AverageSpans').graph.node,
        _head_on_spans(model, encoder),
        *shipped_graph('NameSigns').graph.node,
    ]
    graph = helper.make_graph(
        nodes,
        'signs',
        [helper.make_tensor_value_info('landmarks', TensorProto.FLOAT, ['T', 75, 3])],
        [helper.make_tensor_value_info(name, *_OUTPUTS[name]) for name in outputs],
        model.graph.initializer,
    )
    whole = helper.make_model(graph, ir_version=model.ir_version, opset_imports=model.opset_import)
    app = cut_graph(whole, ['landmarks'], outputs)
    set_metadata(app, app_metadata(checkpoint))
    return app


def _head_on_spans(model: Any, encoder: Any) -> Any:
    """A node that runs the head on one frame's spans at a time, which bounds its memory."""
    head = cut_graph(model, [MEANS], [LOGITS]).graph
    # The outer graph has the weights, and any node that the encoder shares.
    shared = {name for node in encoder.node for name in node.output}
    nodes = [node for node in head.node if shared.isdisjoint(node.output)]
    body = helper.make_graph(nodes, 'head', head.input, head.output)
    return helper.make_node('Scan', ['span_means'], ['span_logits'], body=body, num_scan_inputs=1)


def _constant(name: str, value: Any) -> Any:
    tensor = numpy_helper.from_array(np.array(value, np.float32))
    return helper.make_node('Constant', [], [name], value=tensor)
