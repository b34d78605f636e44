"""Importing a peer's checkpoint."""

from pathlib import Path
from typing import NamedTuple

import torch

import mmslr.plugin  # noqa: F401
from mmslr.apis.configs import load_config
from mmslr.checkpoints import Checkpoint, build_model, write_checkpoint
from mmslr.checkpoints.peers import PeerWeights, read_gloss_dict
from mmslr.compat.config_bases import shipped_configs
from mmslr.safety import InputError, check_outputs, replacing
from mmslr.scoring.protocols import get_protocol
from mmslr.structures import DataSpec


class _Corpus(NamedTuple):
    name: str | None = None
    fps: float | None = None
    protocol: str = 'plain'


# A peer's files do not name their corpus, but the size of the vocabulary does.
_CORPORA = {
    1295: _Corpus('PHOENIX-2014', 25.0, 'phoenix2014'),
    1115: _Corpus('PHOENIX-2014T', 25.0, 'phoenix2014t'),
    2000: _Corpus('CSL-Daily', 30.0),
}


def convert_checkpoint(
    checkpoint: str | Path,
    vocabulary: str | Path,
    out: str | Path,
    fps: float | None = None,
    protocol: str | None = None,
) -> dict[str, object]:
    """Write a checkpoint of VAC, SMKD, SEN or CorrNet as mmslr's, and say what it was taken for."""
    if Path(out).suffix != '.pth':
        raise InputError(f'{out}: the name of an mmslr checkpoint must end in .pth.')
    check_outputs([out], [checkpoint, vocabulary])
    glosses, weights = read_gloss_dict(vocabulary), PeerWeights(checkpoint)
    if weights.num_classes != len(glosses) + 1:
        raise InputError(
            f'{checkpoint} has {weights.num_classes - 1:,} glosses, but {vocabulary} has '
            f'{len(glosses):,}. Use the gloss_dict.npy of the corpus that it was trained on.'
        )
    corpus = _CORPORA.get(len(glosses), _Corpus())
    spec = DataSpec(glosses, fps or corpus.fps, streams=('video',))
    protocol = get_protocol(protocol or corpus.protocol).name
    options = {'test_evaluator.protocol': protocol, 'val_evaluator.protocol': protocol}
    shipped = shipped_configs() / 'peers' / f'{weights.name.lower()}.py'
    config = load_config(shipped, options | weights.model_options()).to_dict()
    # Only the names and shapes of its weights are needed.
    with torch.device('meta'):
        wanted = build_model(config['model'], spec).state_dict()
    meta = {'converted_from': weights.name}
    with replacing(out):
        write_checkpoint(out, Checkpoint(weights.translate(wanted), config, spec, meta))
    return {
        'model': weights.name,
        'glosses': len(glosses),
        'corpus': corpus.name,
        'fps': spec.fps,
        'protocol': protocol,
    }
