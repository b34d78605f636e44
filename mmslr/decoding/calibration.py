"""Calibrated confidence, with a probability of "none of these". N is clips, C glosses."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import scipy  # It loads each of its parts on first use.

from mmslr.decoding.probabilities import expit, logsumexp, softmax
from mmslr.safety import InputError

META_KEY, _VERSION = 'calibration', 1
UNKNOWN = -1
# With fewer clips of known signs, the temperature is too noisy to fit.
LEAST_KNOWN_CLIPS = 5
# With too few known clips, this is the target probability of "none" for an unknown sign.
_SHARE_OF_NONE = 0.75


@dataclass(frozen=True)
class Calibration:
    """A softmax over a model's logits and one more, for "none of these".

    Attributes:
        temperature: Every logit is divided by it.
        none_logit: The logit of "none of these", on the model's own scale.
    """

    temperature: float
    none_logit: float

    def stored(self) -> dict[str, float]:
        """Its entry in a checkpoint's ``meta``."""
        return {'version': _VERSION, **asdict(self)}

    @classmethod
    def read(cls, stored: Any, where: object) -> 'Calibration | None':
        if stored is None:
            return None
        version, values = _VERSION, (0.0, 0.0)
        with suppress(KeyError, TypeError, ValueError):
            version = int(stored['version'])
            values = float(stored['temperature']), float(stored['none_logit'])
        if version > _VERSION:
            raise InputError(f'{where}: a later version of mmslr calibrated it. Upgrade mmslr.')
        if values[0] > 0 and np.isfinite(values).all():
            return cls(*values)
        raise InputError(f'{where}: its calibration is damaged. Copy it again.')

    def probabilities(self, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """N×C gloss probabilities given a known sign, and N probabilities of "none of these"."""
        return softmax(logits / self.temperature), expit(self.log_odds_of_none(logits))

    def log_odds_of_none(self, logits: np.ndarray) -> np.ndarray:
        return self.none_logit / self.temperature - logsumexp(logits / self.temperature)


def fit_calibration(
    logits: np.ndarray, classes: np.ndarray, guess: Calibration, prior_std: float
) -> Calibration:
    """The likeliest calibration, if a clip is as often an unknown sign as a known one.

    Each clip also stands in for an unknown sign, with the logit of its own gloss taken away.

    Args:
        logits: N×C, of clips that the model did not learn from. A clip's own gloss may have -inf,
            and it then serves only as an unknown sign.
        classes: The true class of each clip, or ``UNKNOWN``.
        guess: The mean of the prior. With few clips, the result stays near it.
        prior_std: The prior's standard deviation of ``none_logit``.
    """
    rows = np.flatnonzero(classes != UNKNOWN)
    own, others = np.full(len(logits), -np.inf), logits.astype(float)
    own[rows] = others[rows, classes[rows]]
    others[rows, classes[rows]] = -np.inf
    is_known, has_rivals = np.isfinite(own), np.isfinite(others).any(axis=1)
    has_known = is_known.sum() >= LEAST_KNOWN_CLIPS

    def calibration(steps: np.ndarray) -> Calibration:
        temperature = guess.temperature * np.exp(steps[0] * has_known)
        return Calibration(float(temperature), float(guess.none_logit + prior_std * steps[1]))

    def cost(steps: np.ndarray) -> float:
        tried = calibration(steps)
        none, true = tried.none_logit / tried.temperature, own / tried.temperature
        rivals = scipy.special.logsumexp(others / tried.temperature, axis=1)
        rest = np.logaddexp(rivals, none)
        if has_known:
            of_known = (np.logaddexp(rest, true) - true)[is_known].sum()
            total = of_known + (rest - none)[has_rivals].sum() * is_known.mean()
        else:
            total = (rest - _SHARE_OF_NONE * none - (1 - _SHARE_OF_NONE) * rivals)[has_rivals].sum()
        return (total + steps @ steps / 2) / len(logits)

    with np.errstate(divide='ignore', invalid='ignore'):
        best = scipy.optimize.minimize(cost, np.zeros(2), bounds=[(-5, 5), (None, None)])
    return calibration(best.x)
