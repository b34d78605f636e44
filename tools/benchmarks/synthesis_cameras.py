"""The 3D error of the default estimator and fit on a real person, against calibrated cameras.

Each camera's video is fitted alone, and compared with the estimator's points as triangulated from
all of them. Errors are taken from between the shoulders, with no rescaling or turning. The fit was
tuned on the sample data's four-camera recording, so errors on others are likely larger.

``signer-frame-disagreement`` is the distance between the same joint of two cameras' bodies, after
and before each is turned to face the camera.
"""

from itertools import combinations

import numpy as np

from benchmarks import Options
from benchmarks._timing import Row, row
from benchmarks._triangulation import read_cameras, triangulate
from mmslr.body import load_rig
from mmslr.body.landmarks import ELBOWS, FINGERTIPS, SHOULDERS, WRISTS
from mmslr.body.motion import rig_motion
from mmslr.media import open_frames
from mmslr.media.footage import Footage
from mmslr.pose.estimators import LiteRTEstimator
from mmslr.pose.fitting import fit_rig
from mmslr.pose.keypoints import BODY_LAYOUT
from mmslr.recognition.steps.keypoints import to_signer_frame
from mmslr.safety import InputError
from mmslr.structures import Layout

_WRIST_AIM = 7.0  # centimetres


def run(options: Options) -> list[Row]:
    if options.cameras is None:
        raise InputError('it needs --cameras, a folder of synchronized videos with cameras.json.')
    cameras, estimator, rig = read_cameras(options.cameras), LiteRTEstimator(), load_rig()
    frames = np.arange(3) if options.quick else None
    films = [Footage(open_frames(camera.video), frames) for camera in cameras]
    seen = [estimator.estimate(film) for film in films]
    world = triangulate(cameras, seen)

    figures, bodies = {}, []
    for camera, film, landmarks in zip(cameras, films, seen, strict=True):
        state = fit_rig(rig, landmarks, film.size, film.fps)
        motion = rig_motion(rig, state, landmarks.body_found)
        bodies.append(motion.joints - motion.joints[:, SHOULDERS].mean(1, keepdims=True))
        # From between the shoulders, with nothing rescaled or turned.
        errors = 100 * (motion.joints - camera.sees(world))
        errors -= errors[:, SHOULDERS].mean(1, keepdims=True)
        wrists = errors[:, WRISTS]
        fingertips = errors[:, FINGERTIPS].reshape(-1, 2, 5, 3) - wrists[:, :, None]
        measured = {
            'wrist_cm': np.nanmean(np.linalg.norm(wrists, axis=-1)),
            'depth_bias_cm': np.nanmean(wrists[..., 2]),
            'fingertip_from_wrist_cm': np.nanmean(np.linalg.norm(fingertips, axis=-1)),
            'yaw': motion.camera_view.yaw,
            'pitch': motion.camera_view.pitch,
        }
        figures[camera.video.stem] = {key: round(float(v), 2) for key, v in measured.items()}
    wrist = float(np.mean([camera['wrist_cm'] for camera in figures.values()]))
    summary = {'wrist_cm': round(wrist, 2), 'cameras': figures}
    before = _disagreement(bodies)
    for body in bodies:
        to_signer_frame(body, np.ones(body.shape[:2], bool), Layout.parse(BODY_LAYOUT))
    after = _disagreement(bodies)
    ratio = after['wrists_cm'] / before['wrists_cm']
    return [
        row('synthesis-real-wrist-error', wrist / _WRIST_AIM, 1.0, at_most=True, **summary),
        row('signer-frame-disagreement', ratio, 1.0, at_most=True, before=before, after=after),
    ]


def _disagreement(bodies: list[np.ndarray]) -> dict[str, float]:
    """The mean distance between the same joint of two cameras' bodies."""
    gaps = 100 * np.linalg.norm([one - other for one, other in combinations(bodies, 2)], axis=-1)
    joints = {'elbows_cm': ELBOWS, 'wrists_cm': WRISTS, 'fingertips_cm': FINGERTIPS}
    return {name: round(float(gaps[..., some].mean()), 1) for name, some in joints.items()}
