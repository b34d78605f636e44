# It turns off ONNX Runtime's usage reports, before these tests import that directly.
import mmslr  # noqa: F401
