"""Camera positions and their names."""

import re
from dataclasses import dataclass

from mmslr.safety import InputError

FRONT = 'Front'
# The avatar from the front: a control, and so no side view.
FRONT_RENDERED = 'FrontRendered'
FRONTAL_VIEWS = (FRONT, FRONT_RENDERED)
# The result of several cameras together, which is neither frontal nor from the side.
POOLED = 'Pooled'
NAMED_VIEWS = (FRONT, 'R90', 'L60', 'R45', 'L30', 'D30', 'U30')
RANDOM_VIEW_LIMITS = (90, 30)  # of yaw and of pitch, to either side

_NAME = re.compile(r'(?:([RL])(\d+(?:\.\d+)?))?(?:([UD])(\d+(?:\.\d+)?))?')


@dataclass(frozen=True)
class View:
    """Where the camera stands, in degrees: toward the signer's own right, and above."""

    yaw: float = 0.0
    pitch: float = 0.0

    @classmethod
    def parse(cls, name: str) -> 'View':
        """Read a name such as ``Front``, ``R45``, ``U30`` or ``L20D10``."""
        if name == FRONT:
            return cls()
        match = _NAME.fullmatch(name)
        if not name or not match or float(match[2] or 0) > 180 or float(match[4] or 0) > 90:
            raise InputError(
                f'"{name}" is not a view. Write Front, or R or L with a yaw up to 180 and U or D '
                'with a pitch up to 90, such as R45, U30 or L20D10.'
            )
        yaw, pitch = float(match[2] or 0), float(match[4] or 0)
        return cls(-yaw if match[1] == 'L' else yaw, -pitch if match[3] == 'D' else pitch)

    @property
    def name(self) -> str:
        yaw = f'{"R" if self.yaw > 0 else "L"}{abs(self.yaw):g}' if self.yaw else ''
        pitch = f'{"U" if self.pitch > 0 else "D"}{abs(self.pitch):g}' if self.pitch else ''
        return yaw + pitch or FRONT
