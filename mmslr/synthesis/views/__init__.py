"""A recovered body from new cameras (CanonSLR, section 3.2)."""

from mmslr.synthesis.views.matched_renderer import MatchedRenderer
from mmslr.synthesis.views.mesh_renderer import MeshRenderer, ViewRenderer
from mmslr.synthesis.views.pelvis_rotation import FRONT_RENDERED, PelvisRotation

__all__ = ['FRONT_RENDERED', 'MatchedRenderer', 'MeshRenderer', 'PelvisRotation', 'ViewRenderer']
