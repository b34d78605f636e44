"""Times MediaPipe Holistic on a video. It runs as a script, in an environment without mmslr."""

import json
import sys
import time


def main(video: str) -> None:
    import cv2
    from mediapipe.python.solutions.holistic import Holistic

    cv2.setNumThreads(0)
    with Holistic(model_complexity=1) as holistic:
        # The first frame loads the networks.
        holistic.process(cv2.VideoCapture(video).read()[1])
        start, hands, capture = time.process_time(), 0, cv2.VideoCapture(video)
        while (picture := capture.read()[1]) is not None:
            found = holistic.process(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))
            hands += bool(found.left_hand_landmarks) + bool(found.right_hand_landmarks)
        print(json.dumps({'seconds': time.process_time() - start, 'hands': hands}))


if __name__ == '__main__':
    main(sys.argv[1])
