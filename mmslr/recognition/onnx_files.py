"""ONNX files and graphs: reading one safely, writing one, cutting it and running it."""

import functools
import importlib.util
import os
import runpy
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from mmslr.safety import InputError, atomic_path, replacing
from mmslr.safety.checksums import SEAL_BYTES, seal, seal_holds
from mmslr.safety.workers import own_cores

# The seal is the file's last field, its doc_string, out of protobuf's order. A program that saves
# the model again moves it, so only a change that no such program made counts as damage.
_SEAL_HEADER = b'\x32' + bytes([SEAL_BYTES])

# The fields that hold only numbers, names and structure. Among the others are paths to weights.
_HARMLESS_FIELDS = {
    'ModelProto': 'ir_version opset_import producer_name producer_version domain model_version '
    'graph',
    'OperatorSetIdProto': 'domain version',
    'StringStringEntryProto': 'key value',
    'GraphProto': 'node initializer input output value_info',
    'NodeProto': 'input output op_type domain attribute',
    'AttributeProto': 'type f i s t g floats ints strings',
    'TensorProto': 'dims data_type data_location raw_data float_data double_data int32_data '
    'int64_data uint64_data',
    'ValueInfoProto': 'type',
    'TypeProto': 'tensor_type sequence_type denotation',
    'Sequence': 'elem_type',
    'Tensor': 'elem_type shape',
    'TensorShapeProto': 'dim',
    'Dimension': 'dim_value dim_param denotation',
}
_LABELS = ('name', 'doc_string', 'metadata_props')
# Standard operators that the shipped models use. Asking onnx about any other takes a second or two.
_USUAL_OPERATORS = """
    Abs Add And ArgMax AveragePool BatchNormalization Cast Clip Concat Constant ConstantOfShape Conv
    CumSum DequantizeLinear Div Einsum Equal Erf Exp Expand Flatten Floor Gather GatherElements
    GatherND Gemm GlobalAveragePool Greater GreaterOrEqual GRU Identity If LayerNormalization Less
    LessOrEqual Log LogSoftmax LSTM MatMul Max MaxPool Min Mod Mul Neg NonZero Not Or Pad Pow
    QuantizeLinear Range Reciprocal ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
    Relu Reshape ScatterElements ScatterND Shape Sigmoid Slice Softmax Split Sqrt Squeeze Sub Tanh
    Tile TopK Transpose Unsqueeze Where
""".split()  # noqa: SIM905


@functools.cache
def model_message() -> Any:
    """``onnx.ModelProto``. Importing all of onnx takes most of a second, in ml_dtypes."""
    package: Any = importlib.util.find_spec('onnx')
    return runpy.run_path(str(Path(package.origin).with_name('onnx_ml_pb2.py')))['ModelProto']


def write_model(path: str | Path, model: Any) -> None:
    with replacing(path), atomic_path(path) as partial:
        partial.write_bytes(model.SerializeToString())
        seal(partial, _SEAL_HEADER)


def set_metadata(model: Any, metadata: Mapping[str, str]) -> None:
    del model.metadata_props[:]
    for key, value in metadata.items():
        model.metadata_props.add(key=key, value=value)


def read_model(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f'{path}: no such file. Check the path.')
    try:
        model = model_message().FromString(path.read_bytes())
    except (OSError, DecodeError) as error:
        raise InputError(f'{path}: not an ONNX file, or a cut-off one. Copy it again.') from error
    if seal_holds(path, _SEAL_HEADER) is False:
        raise InputError(f'{path}: the file is damaged. Copy it again, or export it again.')
    if found := _first_unknown(model):
        raise InputError(
            f'{path}: it has {found}, which could reach beyond the file, so it is refused. '
            '`mmslr export` writes one file of standard operators.'
        )
    return model


def _first_unknown(model: Any) -> str | None:
    """The first field or operator that is not known to be harmless, at any depth."""
    pending = [model]
    while pending:
        part = pending.pop()
        kind = part.DESCRIPTOR.name
        if kind == 'NodeProto' and not _is_standard(part):
            return f'the operator {part.op_type!r} of the domain {part.domain!r}'
        for field, value in part.ListFields():
            if field.name not in (*_HARMLESS_FIELDS[kind].split(), *_LABELS):
                return f'the field {field.name} in a {kind}'
            if field.message_type:
                pending.extend([value] if hasattr(value, 'ListFields') else value)
    return None


def _is_standard(node: Any) -> bool:
    if node.domain:
        return False
    if node.op_type in _USUAL_OPERATORS:
        return True
    return importlib.import_module('onnx').defs.has(node.op_type)


def cut_graph(model: Any, inputs: Sequence[str], outputs: Sequence[str]) -> Any:
    """The part of a model between some tensors, without the slow import of ``onnx.utils``."""
    graph, needed, nodes = model.graph, set(outputs), []
    for node in reversed(graph.node):
        if any(name and name in needed and name not in inputs for name in node.output):
            nodes.append(node)
            needed.update(_tensors_read(node))
    described = {info.name: info for info in (*graph.value_info, *graph.input, *graph.output)}
    part = type(model)(ir_version=model.ir_version, opset_import=model.opset_import)
    part.graph.name = graph.name
    part.graph.node.extend(reversed(nodes))
    part.graph.input.extend(described[name] for name in inputs)
    part.graph.output.extend(described[name] for name in outputs)
    part.graph.initializer.extend(tensor for tensor in graph.initializer if tensor.name in needed)
    return part


def _tensors_read(node: Any) -> Iterator[str]:
    """The names of a node's inputs, and of those in the branches of an ``If`` or a loop's body."""
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _tensors_read(inner)


def choose_device(device: object) -> str:
    """``cpu``, or ``cuda`` (untested). onnxruntime-gpu finds CUDA's libraries through torch."""
    has_cuda = 'CUDAExecutionProvider' in _runtime().get_available_providers()
    kind = str(device).partition(':')[0] if device else None
    if has_cuda and kind in (None, 'cuda'):
        import torch

        if torch.cuda.is_available():
            return 'cuda'
    if kind not in (None, 'cpu'):
        raise InputError(
            f'ONNX Runtime has no {kind} here. Use --device cpu, or for CUDA install '
            'onnxruntime-gpu.'
        )
    return 'cpu'


def open_session(model: Any, device_type: str = 'cpu') -> Any:
    options = _runtime().SessionOptions()
    options.intra_op_num_threads = _threads()
    options.log_severity_level = 3
    # The layers' sessions take turns, and an idle one must not hold a core.
    options.add_session_config_entry('session.intra_op.allow_spinning', '0')
    providers = ['CUDAExecutionProvider'] * (device_type == 'cuda') + ['CPUExecutionProvider']
    return _runtime().InferenceSession(model.SerializeToString(), options, providers)


def _threads() -> int:
    wanted = os.environ.get('OMP_NUM_THREADS', '')
    return int(wanted) if wanted.isdecimal() else own_cores()


def _runtime() -> Any:
    import onnxruntime

    # For a program that imported it before mmslr, too early for ORT_DISABLE_TELEMETRY.
    onnxruntime.disable_telemetry_events()
    return onnxruntime
