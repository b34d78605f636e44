"""What a stream of your own subclasses. Register it in MMAction2's ``TASK_UTILS``."""

from mmslr.recognition.streams import KeypointStream, PictureStream

__all__ = ['KeypointStream', 'PictureStream']
