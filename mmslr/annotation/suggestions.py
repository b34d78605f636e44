"""The likeliest glosses of a span that someone, or the first pass, has drawn."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from mmslr.annotation.segments import frames_of
from mmslr.annotation.tracks import Track
from mmslr.recognition.isolated import LONGEST_SIGN
from mmslr.recognition.rest import shows_signing
from mmslr.recognition.signs import EnrolledSigns
from mmslr.recognition.steps.landmarks import has_raised_hand
from mmslr.safety.notices import tracked
from mmslr.structures.glosses import Proposal

SUGGESTIONS = 5
# The gloss is filled in where it is likelier than all others and "none of these" together.
_SURE = 0.5


def suggest_glosses(
    track: Track, spans: Sequence[tuple[float, float]], enrolled: EnrolledSigns
) -> list[Proposal]:
    """A proposal for each span in seconds. One that cannot be a sign gets no suggestions."""
    if (model := enrolled.model) is None:
        return [Proposal(*span) for span in spans]
    assert model.calibration and model.network.logits
    # A sign with many examples is common in the corpus, and so is likelier to come again.
    counts = Counter(example.gloss for example in enrolled.examples)
    examples = np.array([counts[gloss] for gloss in model.spec.glosses])
    priors = model.calibration.temperature * np.log(examples / examples.mean())

    proposals = []
    for start, end in tracked(spans, 'Suggesting glosses', len(spans)):
        proposal = Proposal(start, end)
        if (landmarks := sign_at(track, start, end)) is not None:
            logits = model.network.logits([landmarks]) + priors
            (shares,), (none,) = model.calibration.probabilities(logits)
            ranked = np.argsort(-shares, kind='stable')[:SUGGESTIONS]
            glosses = tuple(model.spec.glosses[index] for index in ranked)
            is_sure = shares.max() * (1 - none) > _SURE
            proposal = Proposal(start, end, glosses[0] if is_sure else '', glosses)
        proposals.append(proposal)
    return proposals


def sign_at(track: Track, start: float, end: float) -> np.ndarray | None:
    """The landmarks of a span in seconds, or ``None`` if it is too long or shows no raised hand."""
    if end - start > LONGEST_SIGN:
        return None
    landmarks = track.landmarks(*frames_of(start, end))
    return landmarks if len(landmarks) and shows_signing(has_raised_hand(landmarks)) else None
