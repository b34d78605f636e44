"""The handshapes, by their usual names in sign phonology, and how one changes into another.

``HANDSHAPES`` has the angles of ``mmslr.generated.endless``. ``RIG_HANDSHAPES`` has eight of the
shapes as angles of the rig, for filmed corpora.
"""

import numpy as np

# In degrees: the bend at the knuckle, and at the middle joint.
_FINGERS = {
    '|': (3, 4),  # straight
    '/': (40, 5),  # leaning
    '-': (70, 12),  # flat: bent at the knuckle alone
    '(': (22, 38),  # curved
    'o': (45, 58),  # round, to meet the thumb
    '?': (8, 78),  # hooked
    'e': (25, 105),  # curled
    '.': (75, 100),  # closed
}
_SPREADS = {
    'together': (-1, 0, 1, 2),
    'apart': (14, 1, -12, -28),
    'forked': (14, -12, -5, -8),
    'crossed': (-14, 10, 0, 0),
}
_THUMBS = {
    'out': (45, 15, 55, 10, 68, 0),
    'hooked': (45, 18, 35, 22, -15, 15),
    'beside': (30, 20, 8, 15, 3, 5),
    'across': (15, 42, -42, 35, -75, 0),
    'over': (22, 40, -10, 42, -60, 15),
    'between': (22, 30, -5, 30, -15, 15),
    'opposed': (28, 50, 18, 55, 5, 40),
    'touching': (18, 43, -5, 40, -22, 30),
    'middle': (12, 45, -18, 42, -32, 30),
}

# The fingers from the index on, their spread, the thumb, and how common the shape is. A few
# unmarked shapes make up most of any lexicon.
_HANDSHAPES = {
    'B': ('||||', 'together', 'beside', 9),
    'open B': ('||||', 'together', 'out', 8),
    'closed B': ('||||', 'together', 'across', 3),
    'bent B': ('----', 'together', 'beside', 3),
    'bent open B': ('----', 'together', 'out', 2),
    'curved B': ('((((', 'together', 'beside', 3),
    'flat C': ('////', 'together', 'opposed', 1.5),
    '5': ('||||', 'apart', 'out', 8),
    'curved 5': ('((((', 'apart', 'out', 3),
    'claw': ('????', 'apart', 'hooked', 2.5),
    '4': ('||||', 'apart', 'across', 1.5),
    'C': ('((((', 'together', 'opposed', 4),
    'O': ('oooo', 'together', 'touching', 2.5),
    'flat O': ('----', 'together', 'touching', 3.5),
    'E': ('eeee', 'together', 'across', 1),
    'S': ('....', 'together', 'over', 6),
    'A': ('....', 'together', 'beside', 4),
    'open A': ('....', 'together', 'out', 4),
    'T': ('o...', 'together', 'between', 1),
    'M': ('ooo.', 'together', 'across', 0.5),
    '1': ('|...', 'together', 'over', 12),
    'bent 1': ('-...', 'together', 'over', 1.5),
    'D': ('|ooo', 'together', 'middle', 1.2),
    'X': ('?...', 'together', 'over', 3),
    'closed X': ('e...', 'together', 'between', 1.5),
    'L': ('|...', 'together', 'out', 2),
    'bent L': ('?...', 'together', 'hooked', 1),
    'baby C': ('(...', 'together', 'opposed', 1),
    'G': ('/...', 'together', 'opposed', 1.5),
    'baby O': ('o...', 'together', 'touching', 2),
    'U': ('||..', 'together', 'over', 3),
    'open U': ('||..', 'together', 'out', 0.7),
    'bent U': ('--..', 'together', 'over', 0.7),
    'flat N': ('--..', 'together', 'touching', 0.5),
    'R': ('||..', 'crossed', 'over', 1.2),
    'V': ('||..', 'forked', 'over', 3),
    'bent V': ('??..', 'forked', 'over', 1.7),
    'K': ('|-..', 'forked', 'between', 1.7),
    '3': ('||..', 'forked', 'out', 1),
    'bent 3': ('??..', 'forked', 'hooked', 0.5),
    'W': ('|||.', 'apart', 'across', 0.8),
    'F': ('o|||', 'apart', 'touching', 3.5),
    'open F': ('/|||', 'apart', 'opposed', 0.6),
    '8': ('|o||', 'apart', 'middle', 0.5),
    'open 8': ('|-||', 'apart', 'out', 1.7),
    '7': ('||o|', 'apart', 'middle', 0.2),
    'I': ('...|', 'together', 'over', 1.3),
    'Y': ('...|', 'apart', 'out', 2.2),
    'horns': ('|..|', 'apart', 'over', 0.4),
    'ILY': ('|..|', 'apart', 'out', 0.4),
}
# Within a sign, the selected fingers open, close, bend or spread. Each pair goes either way.
_CHANGES = {
    '5': ('flat O', 'S', 'claw', 'A', 'O', '8', 'F'),
    'curved 5': ('flat O', 'S'),
    'open B': ('bent open B', 'open A'),
    'B': ('bent B',),
    'flat C': ('flat O',),
    'C': ('S', 'O'),
    '1': ('X', 'bent 1', 'S'),
    'L': ('baby O', 'bent L'),
    'G': ('baby O',),
    'V': ('bent V', 'U', 'S'),
    'U': ('bent U',),
    'open U': ('flat N',),
    '3': ('bent 3', 'flat N'),
    'open F': ('F',),
    'open 8': ('8',),
    'open A': ('closed X',),
}
_BASES = {'open B': 6, 'B': 6, 'S': 3, '1': 2, '5': 1.5, 'C': 1, 'A': 0.7, 'O': 0.5, 'curved B': 1}


def _angles(fingers: str, spread: str, thumb: str) -> np.ndarray:
    bends = np.array([_FINGERS[finger] for finger in fingers])
    return np.radians([*np.column_stack([_SPREADS[spread], bends]).ravel(), *_THUMBS[thumb]])


NAMES = tuple(_HANDSHAPES)
HANDSHAPES = np.array([_angles(*shape[:3]) for shape in _HANDSHAPES.values()], np.float32)
HANDSHAPE_WEIGHTS = np.array([shape[3] for shape in _HANDSHAPES.values()])
BASE_WEIGHTS = np.array([_BASES.get(name, 0) for name in NAMES])
CHANGES = np.array(
    [(NAMES.index(one), NAMES.index(other)) for one in _CHANGES for other in _CHANGES[one]]
)
RELAXED = np.radians([4, 20, 25, 0, 25, 32, -3, 28, 36, -8, 28, 36, 33, 25, 18, 22, 10, 15])


# The shapes of filmed corpora, by the plain names that their labels use.
_FILMED = {
    'fist': 'S',
    'flat': 'B',
    'spread': '5',
    'index': '1',
    'vee': 'V',
    'ell': 'L',
    'wye': 'Y',
    'cup': 'C',
}
# In radians: the three bends of a finger, and how far each straight finger spreads.
_RIG_BENDS = {'.': (1.45, 1.75, 0.9), '(': (0.45, 0.8, 0.5)}
_RIG_SPREADS = {
    'together': (-0.05, 0, 0.05, 0.1),
    'apart': (0.3, 0.03, -0.22, -0.45),
    'forked': (0.3, -0.2, 0, 0),
    'alone': (0, 0, 0, -0.4),
}
# The three angles at the thumb's base, and the bends of its other two joints.
_RIG_THUMBS = {
    'out': ((-0.2, -0.35, 0), -0.1, -0.2),
    'beside': ((0.5, -0.3, 0), 0.3, 0.1),
    'opposed': ((0.35, 0.45, 0), 0.2, 0.4),
    'over': ((0.55, 0.25, 0), 0.8, 0.8),
}


def _rig_angles(fingers: str, spread: str, thumb: str) -> np.ndarray:
    """15×3: three angles for each joint, from the thumb to the little finger."""
    angles = np.zeros((5, 3, 3))
    angles[0, 0], angles[0, 1, 0], angles[0, 2, 0] = _RIG_THUMBS[thumb]
    spreads = _RIG_SPREADS['alone' if fingers.count('|') == 1 else spread]
    for joints, finger, sideways in zip(angles[1:], fingers, spreads, strict=True):
        if finger == '|':
            joints[0, 1] = sideways
        else:
            joints[:, 0] = _RIG_BENDS[finger]
    return angles.reshape(15, 3)


RIG_HANDSHAPES = {name: _rig_angles(*_HANDSHAPES[shape][:3]) for name, shape in _FILMED.items()}
