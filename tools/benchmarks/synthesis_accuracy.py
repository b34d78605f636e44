"""The 3D error of the default estimator and fit, on synthetic films of known motion.

The rig is filmed at 400×400 from 1 to 3 m, through a lens that the fit is not told, as 12 invented
signers. Errors of the wrists and fingertips are taken from between the shoulders, with no rescaling
or turning. In 15 more films a hand touches the face or the other hand, and the gap between the
recovered skins is measured. The figure that is filmed is the one that is fitted, so errors on real
people are larger.
"""

import numpy as np

from benchmarks import Options
from benchmarks._known_motion import (
    TOUCHES,
    Film,
    contact_gap,
    hand_errors,
    signing,
    touching,
)
from benchmarks._timing import Row, row
from mmslr.body import load_rig
from mmslr.body.motion import RigState
from mmslr.media.footage import Footage
from mmslr.pose.estimators import LiteRTEstimator, PoseEstimator
from mmslr.pose.fitting import fit_rig

_WRIST_AIM, _CONTACT_AIM = 5.0, 1.5  # centimetres
# The fit's settings were chosen on the seeds from 100.
_SIGNERS, _TOUCHERS = 12, 3


def run(options: Options) -> list[Row]:
    estimator = LiteRTEstimator()
    films = [signing(0, signs=1)] if options.quick else map(signing, range(_SIGNERS))
    errors = [hand_errors(film, _recover(estimator, film)) for film in films]
    figures = {
        part: _summary(100 * np.concatenate([film[part] for film in errors]))
        for part in ('wrist', 'fingertip')
    }
    touches, signers = (TOUCHES[:1], 1) if options.quick else (TOUCHES, _TOUCHERS)
    gaps = {
        touch: [
            round(100 * contact_gap(_recover(estimator, touching(touch, seed)), touch), 1)
            for seed in range(index * signers, (index + 1) * signers)
        ]
        for index, touch in enumerate(touches)
    }
    wrist, widest = figures['wrist']['mean_cm'], max(map(max, gaps.values()))
    return [
        row('synthesis-wrist-error', wrist / _WRIST_AIM, 1.0, at_most=True, **figures),
        row('synthesis-contact-gap', widest / _CONTACT_AIM, 1.0, at_most=True, gaps_cm=gaps),
    ]


def _recover(estimator: PoseEstimator, film: Film) -> RigState:
    footage = Footage(film)
    return fit_rig(load_rig(), estimator.estimate(footage), footage.size, footage.fps)


def _summary(errors: np.ndarray) -> dict[str, float]:
    """Statistics of T×N×3 errors in centimetres."""
    lengths = np.linalg.norm(errors, axis=-1)
    figures = {
        'mean_cm': lengths.mean(),
        'median_cm': np.median(lengths),
        'p90_cm': np.percentile(lengths, 90),
        'across_cm': np.linalg.norm(errors[..., :2], axis=-1).mean(),
        'depth_cm': np.abs(errors[..., 2]).mean(),
    }
    return {'frames': len(errors), **{k: round(float(v), 2) for k, v in figures.items()}}
