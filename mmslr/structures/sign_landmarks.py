"""What the sign encoder reads, and how it tags each frame.

Its landmarks are T×49×4, at 12 frames a second. A point is x to the right, y down, z away, all in
one unit, and 1 if it was found. A point that was not found is all zeros, and so is z in 2D.
"""

from mmslr.structures.layouts import LEFT_HAND, RIGHT_HAND

RATE = 12.0

# Each point's joint of COCO-WholeBody.
JOINTS = (0, 5, 6, 7, 8, 9, 10, *LEFT_HAND, *RIGHT_HAND)
# Each pair is the signer's left, then right.
NOSE, SHOULDERS, ELBOWS, WRISTS = 0, slice(1, 3), slice(3, 5), slice(5, 7)
BODY, HANDS = slice(0, 7), slice(7, 49)
# The points of a hand whose mean is the middle of its palm.
PALM = [0, 5, 9, 17]

# A hand this many shoulder widths below the shoulders is at rest.
REST_LINE = 1.0
# Shoulders look narrow from the side, so their width is taken as at least this many times the
# height of the nose above them.
WIDTH_PER_NECK = 1.4

# A frame lies between signs, is the first of a sign, or is a later one.
BETWEEN, BEGINS, INSIDE = range(3)
