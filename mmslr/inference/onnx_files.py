"""An ONNX file on disk: whole, and with nothing in it that could touch another file."""

import hashlib
from pathlib import Path
from typing import Any

from mmslr.compat.onnx_messages import model_message
from mmslr.safety import InputError, atomic_path, replacing, require_extra

# The checksum is the file's last field, out of protobuf's order. So a program that saves the model
# again moves it, and only a change that no such program made counts as damage.
_SEAL = 'mmslr-sha256:'
_DIGITS = 64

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


def write_model(path: str | Path, model: Any) -> None:
    content = model.SerializeToString()
    seal = type(model)(doc_string=_SEAL + hashlib.sha256(content).hexdigest())
    with replacing(path), atomic_path(path) as partial:
        partial.write_bytes(content + seal.SerializeToString())


def read_model(path: Path) -> Any:
    message = model_message()
    if not path.is_file():
        raise InputError(f'{path}: no such file. Check the path.')
    try:
        content = path.read_bytes()
        model = message.FromString(content)
    except (OSError, require_extra('google.protobuf.message', 'onnx').DecodeError) as error:
        raise InputError(f'{path}: not an ONNX file, or a cut-off one. Copy it again.') from error
    seal_bytes = message(doc_string=_SEAL + '0' * _DIGITS).ByteSize()
    if content[:-_DIGITS].endswith(_SEAL.encode()):
        digest = hashlib.sha256(memoryview(content)[:-seal_bytes]).hexdigest()
        if digest.encode() != content[-_DIGITS:]:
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
    return node.op_type in _USUAL_OPERATORS or require_extra('onnx', 'onnx').defs.has(node.op_type)
