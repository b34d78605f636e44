"""Sign language recognition that holds up when the camera moves.

This import is light. ``import mmslr.plugin`` registers the components with MMAction2.
"""

__version__ = '0.1.0'
