"""The synthetic corpora that configs ask for in ``generated_corpus``."""

import hashlib
from dataclasses import replace
from pathlib import Path

from mmengine.config import Config

from mmslr.generated import CorpusSpec, generate_corpus
from mmslr.safety import InputError
from mmslr.safety.shards import own_cores
from mmslr.structures import NAMED_VIEWS, View

YAW_VIEWS = tuple(View(yaw).name for yaw in range(-90, 91, 15))
UNSEEN_VIEWS = tuple(view for view in YAW_VIEWS if view not in NAMED_VIEWS)


def generated_spec(cfg: Config) -> CorpusSpec | None:
    settings = cfg.get('generated_corpus')
    return None if settings is None else CorpusSpec.from_dict(settings)


def provide_corpus(spec: CorpusSpec, study_folder: Path) -> Path:
    """The corpus's manifest. Configs with equal specs get the same folder."""
    name = hashlib.sha256(repr(spec).encode()).hexdigest()[:16]
    return generate_corpus(study_folder / 'corpora' / name, spec, own_cores())


def yaw_sweep(cfg: Config, split: str) -> CorpusSpec:
    """The sentences and signers of one split, filmed from each of ``YAW_VIEWS``."""
    spec = generated_spec(cfg)
    if spec is None or split not in spec.splits:
        raise InputError(
            '--yaw-sweep films the scored split again, so it needs configs with a '
            'generated_corpus, no --data, and the split train, dev or test.'
        )
    # The other splits take their defaults, so that studies of their settings share one sweep.
    splits = {name: replace(s, sentences=0) for name, s in CorpusSpec().splits.items()}
    filmed = replace(spec.splits[split], side_share=1.0, side_views=YAW_VIEWS, random_views=False)
    return replace(spec, **{**splits, split: filmed})  # type: ignore[arg-type]
