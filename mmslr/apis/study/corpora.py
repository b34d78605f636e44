"""The synthetic corpora that configs ask for in ``generated_corpus``."""

import hashlib
from dataclasses import replace
from pathlib import Path

from mmengine.config import Config

from mmslr.apis.configs import load_config
from mmslr.apis.synthesis import DEFAULT_CONFIG, synthesize_views
from mmslr.generated import CorpusSpec, generate_corpus
from mmslr.safety import InputError
from mmslr.safety.shards import Shard, own_cores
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


def with_synthesized_views(cfg: Config, manifest: Path, folder: Path) -> Path:
    """The manifest, with the views that the config's ``synthesis`` asks for, if it has that key.

    The key holds changes to the default synthesis config.
    """
    if (changes := cfg.get('synthesis')) is None:
        return manifest
    name = hashlib.sha256(f'{manifest.parent.name} {changes}'.encode()).hexdigest()[:16]
    config = load_config(DEFAULT_CONFIG, dict(changes))
    out = folder / f'views_{name}'
    synthesize_views(manifest, out, config, workers=own_cores(), shard=Shard())
    return out / 'manifest.csv'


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
