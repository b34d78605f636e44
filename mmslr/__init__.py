"""Sign language recognition that holds up when the camera moves.

This import is light. ``import mmslr.plugin`` registers the components with MMAction2.
"""

from mmslr.compat.moved import keep_old_imports

__version__ = '0.1.0'

keep_old_imports()
