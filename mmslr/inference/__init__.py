"""From a recording of any length to timed glosses.

``loading`` opens any checkpoint, ensemble or ONNX file as a ``Recognizer``. That opens its input
as a ``Recording``, which yields frames in blocks. A continuous one's ``Network`` turns them into
frame features, in chunks, and those into logits, in windows. ``Outputs`` saves the result.
``live`` does the same for frames that are still coming.
"""
