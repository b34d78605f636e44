from collections import defaultdict

import numpy as np
import pytest

from benchmarks.decode import invent_posteriors
from mmslr.decoding.search import BeamSearchDecoder, ranked_labellings


def textbook_search(probabilities, width):
    """Extends every prefix by each step's ``width`` likeliest glosses, and only then prunes."""
    beam = [((), (1.0, 0.0))]
    for step in probabilities:
        grown = defaultdict(lambda: [0.0, 0.0])
        for prefix, (after_blank, after_gloss) in beam:
            grown[prefix][0] += (after_blank + after_gloss) * step[0]
            for gloss in (1 + np.argsort(-step[1:])[:width]).tolist():
                extended = (*prefix, gloss)
                grown[extended][1] += after_blank * step[gloss]
                grown[prefix if prefix[-1:] == (gloss,) else extended][1] += (
                    after_gloss * step[gloss]
                )
        beam = sorted(grown.items(), key=lambda entry: -sum(entry[1]))[:width]
    return list(beam[0][0])


@pytest.mark.parametrize('width', [1, 2, 4, 10])
def test_skipping_hopeless_extensions_changes_no_result(width):
    generator = np.random.default_rng(width)
    for classes, concentration in [(2, 1), (4, 0.3), (4, 3), (15, 0.2), (15, 2)] * 8:
        probabilities = generator.dirichlet([concentration] * classes, 16)
        found = next(ranked_labellings(np.log(probabilities), width, margin=np.inf)).classes
        assert found == textbook_search(probabilities, width)


def test_the_margin_changes_no_result_on_peaked_posteriors():
    for clip in invent_posteriors(10)[0]:
        assert BeamSearchDecoder()(clip) == textbook_search(np.exp(clip, dtype=float), 10)
