"""Fusing an ensemble's scores within each modality and then across them, and naming modalities."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mmslr.safety import InputError

_PAPER_WEIGHTS = {'rgb': 0.65, 'depth': 0.35}
_FIT_ROUNDS = 500

# The modality of an ensemble's own scores.
FUSED = 'fused'
_MODALITY_NAMES = {'video': 'rgb', 'depth': 'depth', 'pose': 'pose'}


@dataclass(frozen=True)
class Fusion:
    """A weighted mean of probabilities (equations 5–7). Only the ratios of the weights matter.

    Attributes:
        modalities, weights: Of each member, by its name. A weight counts within its modality.
        modality_weights: By default the paper's for RGB with depth, and otherwise equal.
    """

    modalities: Mapping[str, str]
    weights: Mapping[str, float]
    modality_weights: Mapping[str, float]

    @classmethod
    def of(
        cls,
        modalities: Mapping[str, str],
        weights: Mapping[str, float],
        modality_weights: Mapping[str, float] | None = None,
    ) -> 'Fusion':
        """Check the weights, and scale each level's to a sum of 1."""
        present = list(dict.fromkeys(modalities.values()))
        if not modality_weights:
            is_paper = set(present) == set(_PAPER_WEIGHTS)
            modality_weights = _PAPER_WEIGHTS if is_paper else dict.fromkeys(present, 1.0)
        if missing := [name for name in present if name not in modality_weights]:
            raise InputError(
                f'The modality "{missing[0]}" has no weight. Give one to each of: '
                f'{", ".join(present)}.'
            )
        shares: dict[str, float] = {}
        for modality in present:
            shares |= shares_of({n: weights[n] for n, m in modalities.items() if m == modality})
        return cls(
            modalities, shares, shares_of({name: modality_weights[name] for name in present})
        )

    @classmethod
    def fit(cls, modalities: Mapping[str, str], true_scores: Mapping[str, np.ndarray]) -> 'Fusion':
        """The weights under which the true glosses are most likely, found by EM.

        ``true_scores`` has each member's probability for the true gloss of each clip.
        """
        names = sorted(modalities)
        likelihoods = np.stack([true_scores[name] for name in names]).astype(float) + 1e-12
        mixture = np.full(len(names), 1 / len(names))
        for _ in range(_FIT_ROUNDS):
            # The floor keeps the weights within a useless modality defined.
            mixture = (mixture * (likelihoods / (mixture @ likelihoods)).mean(axis=1)).clip(1e-30)
        weights = dict(zip(names, mixture.tolist(), strict=True))
        totals = {
            modality: sum(weights[name] for name in names if modalities[name] == modality)
            for modality in modalities.values()
        }
        return cls.of(modalities, weights, totals)

    def __call__(
        self, scores: Mapping[str, np.ndarray]
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """From each member's probabilities to those of each modality and of the ensemble."""
        by_modality = {
            modality: _weighted_sum(
                {name: scores[name] for name, own in self.modalities.items() if own == modality},
                self.weights,
            )
            for modality in self.modality_weights
        }
        return by_modality, _weighted_sum(by_modality, self.modality_weights)


def shares_of(weights: Mapping[str, float]) -> dict[str, float]:
    """Check the weights, and scale them to a sum of 1."""
    values = weights.values()
    if not all(isinstance(v, int | float) and 0 <= v < math.inf for v in values) or not any(values):
        listed = ', '.join(f'{name}={value!r}' for name, value in weights.items())
        raise InputError(f'The weights {listed} must be numbers of 0 or more, and not all 0.')
    return {name: value / math.fsum(values) for name, value in weights.items()}


def _weighted_sum(scores: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    # In the order of the names, so that the members' order cannot change even the last bit.
    return np.asarray(sum(weights[name] * scores[name] for name in sorted(scores)))


def as_probabilities(scores: np.ndarray) -> np.ndarray:
    """A recognizer's scores for a clip, C or clips×C, as C probabilities.

    MMAction2's heads give probabilities or logits, by their ``average_clips``. A second softmax
    would flatten the former.
    """
    scores = np.atleast_2d(scores).astype(np.float32)
    if not np.isfinite(scores).all():
        raise InputError('The model gives scores that are not finite. Check its weights and input.')
    if scores.min() < 0 or np.abs(scores.sum(axis=1) - 1).max() > 0.02:
        scores = np.exp(scores - scores.max(axis=1, keepdims=True))
        scores /= scores.sum(axis=1, keepdims=True)
    return scores.mean(axis=0)


def pipeline_modality(pipeline: Sequence[Mapping[str, Any]]) -> str:
    """What an isolated model reads, under the name that an ensemble groups its members by.

    It is ``rgb``, ``depth``, ``pose``, ``rgbd`` for four channels, or ``fused`` for an ensemble.
    Several streams are joined, as in ``rgb+pose``.
    """
    kinds = [step['type'] for step in pipeline]
    if 'MemberInputs' in kinds:
        return FUSED
    if 'AddDepthChannel' in kinds:
        return 'rgbd'
    if not pipeline:
        return 'rgb'
    is_estimated = (pipeline[0].get('stream') or {}).get('type') == 'EstimatedKeypoints'
    first = 'pose' if is_estimated else pipeline[0].get('modality', 'video')
    streams = pipeline[-1].get('streams') or first
    streams = [streams] if isinstance(streams, str) else streams
    return '+'.join(_MODALITY_NAMES.get(name, name) for name in streams)
