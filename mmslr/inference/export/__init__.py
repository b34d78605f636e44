"""A continuous recognizer as one ONNX file."""
