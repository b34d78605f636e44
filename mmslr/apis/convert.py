"""Importing a peer's checkpoint."""

from pathlib import Path
from typing import NamedTuple

import torch

import mmslr.plugin  # noqa: F401
from mmslr.apis.configs import load_config
from mmslr.checkpoints import Checkpoint, build_model, write_checkpoint
from mmslr.checkpoints.peers import (
    ForeignWeights,
    MSKAWeights,
    PeerWeights,
    read_foreign_state,
    read_gloss_dict,
)
from mmslr.corpora.mska import read_gloss_ids
from mmslr.evaluation.wer import get_protocol
from mmslr.media.footage import ASSUMED_FPS
from mmslr.safety import InputError, check_outputs, replacing
from mmslr.structures import DataSpec
from mmslr.structures.config_files import shipped_configs
from mmslr.structures.framing import Framing, SignerPlace


class _Corpus(NamedTuple):
    name: str | None = None
    # Its files do not tell the rate. With none, a phone's 60 frames/s would not be resampled.
    fps: float = ASSUMED_FPS
    protocol: str = 'plain'
    framing: Framing | None = None


# The usual place is the median of ten clips, by two of the nine signers. The range is a guess.
_PHOENIX = Framing(
    usual=SignerPlace(0.5, 0.434, 0.424, 0.206),
    low=SignerPlace(0.4, 0.36, 0.34, 0.165),
    high=SignerPlace(0.6, 0.52, 0.5, 0.255),
    aspect=210 / 300,
)


# A peer's files do not name their corpus, so it is found by the size of the vocabulary. The second
# size of each pair is MSKA's.
_CORPORA = {
    **dict.fromkeys((1295, 1137), _Corpus('PHOENIX-2014', 25.0, 'phoenix2014', _PHOENIX)),
    **dict.fromkeys((1115, 1093), _Corpus('PHOENIX-2014T', 25.0, 'phoenix2014t', _PHOENIX)),
    **dict.fromkeys((2000, 2003), _Corpus('CSL-Daily', 30.0)),
}


def convert_checkpoint(
    checkpoint: str | Path,
    vocabulary: str | Path,
    out: str | Path,
    fps: float | None = None,
    protocol: str | None = None,
) -> dict[str, object]:
    """Write a peer's checkpoint as mmslr's, and return the model and corpus that were detected."""
    if Path(out).suffix != '.pth':
        raise InputError(f'{out}: the name of an mmslr checkpoint must end in .pth.')
    check_outputs([out], [checkpoint, vocabulary])
    read_glosses = read_gloss_ids if Path(vocabulary).suffix == '.pkl' else read_gloss_dict
    glosses, weights = read_glosses(vocabulary), _open_weights(checkpoint)
    if weights.num_classes != len(glosses) + 1:
        raise InputError(
            f'{checkpoint} has {weights.num_classes - 1:,} glosses, but {vocabulary} has '
            f'{len(glosses):,}. Use the vocabulary of the corpus that it was trained on.'
        )
    corpus = _CORPORA.get(len(glosses), _Corpus())
    framing = None if weights.layout else corpus.framing
    spec = DataSpec(glosses, fps or corpus.fps, weights.layout, weights.streams, framing)
    protocol = get_protocol(protocol or corpus.protocol).name
    options = {'test_evaluator.protocol': protocol, 'val_evaluator.protocol': protocol}
    name = weights.config_name
    if name == 'mska' and corpus.name == 'CSL-Daily':
        # Its pictures have another size, to which the keypoints are scaled.
        name = 'mska_csl_daily'
    shipped = shipped_configs() / 'peers' / f'{name}.py'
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


def _open_weights(path: str | Path) -> ForeignWeights:
    state = read_foreign_state(path)
    is_mska = any(key.startswith(MSKAWeights.prefix) for key in state)
    return (MSKAWeights if is_mska else PeerWeights)(path, state)
