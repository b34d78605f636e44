"""Video files, frame folders and keypoint files."""

from mmslr.media.array_files import write_keypoints
from mmslr.media.frames import ArrayFrames, FrameSource
from mmslr.media.keypoints import Keypoints, array_keypoints, read_keypoints
from mmslr.media.opening import open_frames
from mmslr.media.writing import write_video

__all__ = [
    'ArrayFrames',
    'FrameSource',
    'Keypoints',
    'array_keypoints',
    'open_frames',
    'read_keypoints',
    'write_keypoints',
    'write_video',
]
