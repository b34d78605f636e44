"""A fitted motion as a file, from which any view can be drawn with no new fit."""

from dataclasses import dataclass, replace
from pathlib import Path
from tokenize import TokenError

import numpy as np

from mmslr.body.camera import Camera
from mmslr.body.landmarks import POINTS, Landmarks
from mmslr.body.motion import FaceCrop, Look, Motion, RigState, rig_motion
from mmslr.body.rig import load_rig
from mmslr.safety import InputError, atomic_path
from mmslr.safety.checksums import ARCHIVE_ERRORS

_VERSION = 1


@dataclass(frozen=True, eq=False)
class KeptMotion:
    """The contents of a ``motion.npz``, which docs/formats.md describes."""

    state: RigState
    landmarks: Landmarks
    look: Look
    fps: float

    def motion(self) -> Motion:
        motion = rig_motion(load_rig(), self.state, self.landmarks.body_found)
        return replace(motion, look=self.look)

    def write(self, path: Path) -> None:
        state, landmarks, look = self.state, self.landmarks, self.look
        faces = [face or FaceCrop(b'', np.zeros(4, int)) for face in look.faces]
        with atomic_path(path) as partial:
            np.savez_compressed(
                partial,
                version=_VERSION,
                fps=self.fps,
                translation=state.translation,
                angles=state.angles,
                shape=state.shape,
                size=(state.camera.width, state.camera.height),
                focal=state.camera.focal,
                pixels=landmarks.pixels,
                confidence=landmarks.confidence,
                depth=landmarks.depth,
                colours=look.colours,
                room=look.room,
                blur=look.blur,
                seed=look.seed,
                face_corners=[face.corners for face in faces],
                face_lengths=[len(face.jpeg) for face in faces],
                face_bytes=np.frombuffer(b''.join(face.jpeg for face in faces), np.uint8),
            )

    @classmethod
    def read(cls, path: Path) -> 'KeptMotion':
        try:
            with np.load(path, allow_pickle=False) as file:
                if (version := int(file['version'])) != _VERSION:
                    raise InputError(
                        f'{path}: the motion is of version {version}, and this mmslr reads '
                        f'version {_VERSION}. Upgrade mmslr.'
                    )
                arrays = {name: np.asarray(file[name]) for name in file.files}
            for name, shape in _shapes(arrays).items():
                if arrays[name].shape != shape or arrays[name].dtype.kind not in 'fiu':
                    raise ValueError(f'{name} is not an array of numbers of the shape {shape}')
        except InputError:
            raise
        except (*ARCHIVE_ERRORS, KeyError, TypeError, TokenError, SyntaxError) as error:
            raise InputError(
                f'{path}: not a kept motion, or a damaged one ({error}). Run `mmslr synthesize` '
                'again.'
            ) from error
        width, height = arrays['size'].tolist()
        camera = Camera(width, height, float(arrays['focal']))
        jpegs = np.split(arrays['face_bytes'], np.cumsum(arrays['face_lengths'])[:-1])
        faces = [
            FaceCrop(jpeg.tobytes(), corners) if len(jpeg) else None
            for jpeg, corners in zip(jpegs, arrays['face_corners'], strict=True)
        ]
        return cls(
            RigState(arrays['translation'], arrays['angles'], arrays['shape'], camera),
            Landmarks(arrays['pixels'], arrays['confidence'], arrays['depth']),
            Look(
                arrays['colours'], arrays['room'], float(arrays['blur']), int(arrays['seed']), faces
            ),
            float(arrays['fps']),
        )


def _shapes(arrays: dict[str, np.ndarray]) -> dict[str, tuple[int, ...]]:
    rig, frames = load_rig(), len(arrays['angles'])
    return {
        'translation': (frames, 3),
        'angles': (frames, len(rig.joint_names), 3),
        'shape': (len(rig.shape_names),),
        'size': (2,),
        'pixels': (frames, POINTS, 2),
        'confidence': (frames, POINTS),
        'depth': (frames, POINTS),
        'colours': (len(rig.mesh), 3),
        'room': (*arrays['room'].shape[:2], 3),
        'face_corners': (frames, 4),
        'face_lengths': (frames,),
        'face_bytes': (int(arrays['face_lengths'].sum()),),
        **dict.fromkeys(('fps', 'focal', 'blur', 'seed'), ()),
    }
