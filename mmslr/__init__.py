"""Sign language recognition that holds up when the camera moves.

This import is light. ``import mmslr.plugin`` registers the components with MMAction2.
"""

import os

# These libraries report their use to their makers, unless told otherwise before they load.
os.environ.setdefault('ORT_DISABLE_TELEMETRY', '1')
os.environ.setdefault('HF_HUB_DISABLE_TELEMETRY', '1')

__version__ = '0.1.0'
