"""From a recording to its glosses, with no torch.

    source --> frames or keypoints --> NumPy steps --> network --> decoder --> Result
    recognizer       streams          pipeline, steps  networks    decoding    recognizer

A ``Recognizer`` wires these: ``isolated`` for single signs, ``continuous`` for sentences. Its
network runs on ONNX Runtime (``onnx_models``) or on torch (``mmslr.engine.torch_backend``).
``live`` feeds the same parts with frames that are still coming, and ``encoder`` and ``gallery``
enroll new signs. ``mmslr.apis.load_recognizer`` opens any of them.
"""
