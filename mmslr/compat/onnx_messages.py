"""``import onnx`` takes over a second, nearly all of it in ml_dtypes, which mmslr never uses.

Reading a file needs only the protobuf messages that the package ships. This can go when onnx loads
ml_dtypes on first use.
"""

import functools
import importlib.util
import runpy
from pathlib import Path
from typing import Any

from mmslr.safety import require_extra


@functools.cache
def model_message() -> Any:
    """``onnx.ModelProto``"""
    require_extra('google.protobuf.message', 'onnx')
    package: Any = importlib.util.find_spec('onnx') or require_extra('onnx', 'onnx').__spec__
    return runpy.run_path(str(Path(package.origin).with_name('onnx_ml_pb2.py')))['ModelProto']
