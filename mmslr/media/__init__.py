"""Video files, frame folders and keypoint files."""

from mmslr.media.ffmpeg import write_video
from mmslr.media.footage import open_frames
from mmslr.media.frames import ArrayFrames, FrameSource
from mmslr.media.keypoint_files import write_keypoints
from mmslr.media.keypoints import Keypoints, array_keypoints, read_keypoints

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
