"""Word error rate during validation and testing."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmaction.registry import METRICS
from mmengine.evaluator import BaseMetric

from mmslr.scoring import Transcript, get_protocol, summarize, write_predictions
from mmslr.scoring.latex import write_wer_table


@METRICS.register_module()
class WERMetric(BaseMetric):
    """WER with its deletions, insertions and substitutions: pooled, and for each view.

    In a test, the runner sets ``output_dir``, and the predictions are written there.

    Args:
        protocol: How glosses are cleaned and aligned, by a name that ``mmslr score`` knows.
        prefix: Goes before each key, as in MMEngine.
    """

    # No prefix, so that the keys are those of metrics.json.
    default_prefix = ''
    output_dir: Path | None = None

    def __init__(self, protocol: str = 'plain', prefix: str | None = None) -> None:
        super().__init__(prefix=prefix)
        # An unknown name should fail now, and not after the first epoch.
        get_protocol(protocol)
        self.protocol = protocol

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for sample in data_samples:
            columns = {name: sample[name] for name in ('id', 'view', 'source', 'signer', 'extra')}
            glosses = {'reference': sample['gt_glosses'], 'hypothesis': sample['pred_glosses']}
            self.results.append({**columns, **glosses})

    def compute_metrics(self, results: list[dict[str, Any]]) -> dict[str, Any]:
        transcripts = [Transcript(**result) for result in results]
        metrics = summarize(transcripts, self.protocol)
        if self.output_dir:
            write_predictions(self.output_dir, transcripts, self.protocol)
            if 'wer' in metrics:
                write_wer_table(self.output_dir, metrics)
        return metrics
