"""An endless supply of invented signing, as batches of simulated landmarks for pretraining.

B is signs or clips, N the signs of a clip, and T frames. Lengths are in metres and angles in
radians. Until a clip is filmed, its hands are the strong and the weak one, each with axes of its
own from between the shoulders: x toward its own side, y down and z back. So equal numbers give
mirror images.
"""

from mmslr.generated.endless.filming import film
from mmslr.generated.endless.sentences import Style, sign_sentences
from mmslr.generated.endless.signs import draw_signs

__all__ = ['Style', 'draw_signs', 'film', 'sign_sentences']
