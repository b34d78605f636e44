"""Pictures of any triangle mesh, with no OpenGL. The axes are x right, y down and z away."""

from mmslr.body.camera import Camera
from mmslr.body.normals import vertex_normals
from mmslr.rendering.depth import encode_depth
from mmslr.rendering.renderer import Projection, Renderer
from mmslr.rendering.rotation import rotate_about, view_rotation

__all__ = [
    'Camera',
    'Projection',
    'Renderer',
    'encode_depth',
    'rotate_about',
    'vertex_normals',
    'view_rotation',
]
