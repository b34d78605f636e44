"""Save a video's T×75×3 landmarks, and print their rate: python find_landmarks.py VIDEO OUT.npy"""

import sys

import cv2
import mediapipe
import numpy as np


def in_pixels(part, count, width, height):
    if part is None:
        return np.full((count, 3), np.nan)
    # MediaPipe gives z on the scale of x.
    return [(point.x * width, point.y * height, point.z * width) for point in part.landmark]


video, frames = cv2.VideoCapture(sys.argv[1]), []
with mediapipe.solutions.holistic.Holistic() as holistic:
    while (picture := video.read()[1]) is not None:
        height, width = picture.shape[:2]
        found = holistic.process(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))
        body = in_pixels(found.pose_landmarks, 33, width, height)
        left = in_pixels(found.left_hand_landmarks, 21, width, height)
        right = in_pixels(found.right_hand_landmarks, 21, width, height)
        frames.append(np.concatenate([body, left, right]))
if not frames:
    sys.exit(f'{sys.argv[1]} is not a video that OpenCV reads.')
np.save(sys.argv[2], np.array(frames, np.float32))
print(video.get(cv2.CAP_PROP_FPS))
