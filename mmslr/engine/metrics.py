"""The metrics of validation and testing: word error rate, and accuracy on isolated signs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from mmaction.registry import METRICS
from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log

from mmslr.decoding.fusion import as_probabilities
from mmslr.evaluation.accuracy import IsolatedResults
from mmslr.evaluation.latex import write_wer_table
from mmslr.evaluation.predictions import write_predictions
from mmslr.evaluation.score_files import Scores
from mmslr.evaluation.wer import BY_SIGNER, Transcript, get_protocol, summarize


@METRICS.register_module()
class WERMetric(BaseMetric):
    """WER with its deletions, insertions and substitutions: pooled, and for each view.

    In a test, the runner sets ``output_dir``. The predictions are then written there, and each
    signer's WER is added.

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
        else:
            # Validation's figures go into the log and the checkpoints, which people share.
            metrics.pop(BY_SIGNER, None)
        return metrics


@METRICS.register_module()
class SignAccuracyMetric(BaseMetric):
    """Top-1, top-5 and mean class accuracy; for an ensemble, also of each member and modality.

    The keys are ``acc/top1``, ``acc/top5`` and ``acc/mean1``. A clip with no label counts in none.
    In a test, the runner sets ``output_dir``, and the scores and predictions are written there.

    Args:
        group_by: Columns of the manifest, whose values each get figures of their own.
        prefix: Goes before each key, as in MMEngine.
    """

    # No prefix, so that the keys are those of metrics.json.
    default_prefix = ''
    output_dir: Path | None = None

    def __init__(
        self, group_by: Sequence[str] | str = ('view', 'subset'), prefix: str | None = None
    ) -> None:
        super().__init__(prefix=prefix)
        self.group_by = [group_by] if isinstance(group_by, str) else group_by

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for sample in data_samples:
            columns = {**sample['extra'], **sample}
            self.results.append(
                {
                    'id': sample['id'],
                    'reference': ''.join(sample['gt_glosses']),
                    'groups': {name: columns.get(name, '') for name in self.group_by},
                    'scores': as_probabilities(sample['pred_score'].float().cpu().numpy()),
                    'members': sample.get('member_scores', {}),
                    'modalities': sample.get('modality_scores', {}),
                    'member_modalities': sample.get('member_modalities', {}),
                }
            )

    def compute_metrics(self, results: list[dict[str, Any]]) -> dict[str, Any]:
        scores = Scores(
            ids=[result['id'] for result in results],
            glosses=self.dataset_meta['classes'],
            probabilities=np.stack([result['scores'] for result in results]),
            references=[result['reference'] for result in results],
            groups={key: [result['groups'][key] for result in results] for key in self.group_by},
            split=self.dataset_meta['split'],
            modality=self.dataset_meta['modality'],
        )

        def part(kind: str, name: str, modality: str) -> Scores:
            rows = np.stack([result[kind].pop(name) for result in results])
            return replace(scores, probabilities=rows, modality=modality)

        members = results[0]['member_modalities']
        outcome = IsolatedResults(
            scores,
            {name: part('members', name, modality) for name, modality in members.items()},
            {name: part('modalities', name, name) for name in dict.fromkeys(members.values())},
        )
        if self.output_dir:
            outcome.write(self.output_dir)
        if members and any(scores.references):
            print_log(f'Accuracy in percent:\n{outcome.table()}', 'current')
        return outcome.metrics()
