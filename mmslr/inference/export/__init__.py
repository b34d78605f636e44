"""A continuous recognizer as one ONNX file."""

# MMAction2's models do not import without it.
import mmslr.plugin  # noqa: F401
