"""``load_recognizer``."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from mmslr.checkpoints import Checkpoint
from mmslr.compat.collector import loading_torch
from mmslr.compat.without_torch import put_off_import, torch_is_loaded
from mmslr.inference.devices import find_device
from mmslr.inference.onnx_network import open_onnx
from mmslr.inference.recognizer import Recognizer

if TYPE_CHECKING:
    import torch
    from mmengine.config import Config

# A program that uses torch may go on to build mmslr's components by name.
if torch_is_loaded():
    import mmslr.plugin  # noqa: F401
else:
    put_off_import('mmslr.plugin')


def load_recognizer(
    source: 'str | Path | Config | Checkpoint', device: 'str | torch.device | None' = None
) -> Recognizer:
    """Open a checkpoint of any kind, an ensemble's config, or an exported ``.onnx`` file.

    It runs on a GPU if there is one. Call the result on a file, an array or a manifest's row.
    An ONNX file on a CPU does not load torch, unless its pipeline has a step that needs it.
    """
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == '.onnx':
        if device and device != 'cpu':
            device = find_device(device).type
        return open_onnx(Path(source), str(device) if device else None)
    with loading_torch():
        from mmslr.inference.torch_loading import load_torch_recognizer

        return load_torch_recognizer(source, device)
