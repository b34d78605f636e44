"""The likeliest glosses of a span that someone, or the first pass, has drawn."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from mmslr.annotation.corrections import Corrections
from mmslr.annotation.segments import sign_at
from mmslr.annotation.tracks import Track
from mmslr.recognition.gallery import Example
from mmslr.recognition.signs import EnrolledSigns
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

    rejected = Corrections.read(enrolled.encoder.checkpoint).rejected

    proposals = []
    for start, end in tracked(spans, 'Suggesting glosses', len(spans)):
        proposal = Proposal(start, end)
        if (landmarks := sign_at(track, start, end)) is not None:
            logits = model.network.logits([landmarks]) + priors
            (shares,), (none,) = model.calibration.probabilities(logits)
            ranked = np.argsort(-shares, kind='stable')[:SUGGESTIONS]
            glosses = tuple(model.spec.glosses[index] for index in ranked)
            is_sure = shares.max() * (1 - none) > _SURE
            if is_sure and (wrong := [one for one in rejected if one.gloss == glosses[0]]):
                # What is more like a deleted suggestion than like any example is in doubt.
                [vector] = enrolled.encoder.embed([landmarks])
                examples_of_gloss = enrolled.examples_of(glosses[0])
                is_sure = _nearest(vector, examples_of_gloss) > _nearest(vector, wrong)
            proposal = Proposal(start, end, glosses[0] if is_sure else '', glosses)
        proposals.append(proposal)
    return proposals


def _nearest(vector: np.ndarray, examples: Sequence[Example]) -> float:
    return max(float(example.vector @ vector) for example in examples)
