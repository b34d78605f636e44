"""The base classes of your own streams. Register a subclass in MMAction2's ``TASK_UTILS``."""

from mmslr.recognition.streams import KeypointStream, PictureStream

__all__ = ['KeypointStream', 'PictureStream']
