"""Name the sign in some landmarks: python recognize.py app.onnx landmarks.npy THEIR_FPS"""

import sys

import numpy as np
import onnxruntime

model, landmarks = onnxruntime.InferenceSession(sys.argv[1]), np.load(sys.argv[2])
fps = float(model.get_modelmeta().custom_metadata_map['fps'])
frames = np.arange(0, len(landmarks), float(sys.argv[3]) / fps).astype(int)  # at the model's rate
feed = {'landmarks': landmarks[frames].astype(np.float32)}
glosses, scores, none = model.run(['glosses', 'scores', 'none_of_these'], feed)
print(glosses[scores.argmax()] if none[0] <= 0.5 else 'none of these')
