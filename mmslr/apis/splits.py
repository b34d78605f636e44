"""The clips that a trained model knows as its dev split."""

from pathlib import Path

from mmslr.checkpoints import read_checkpoint
from mmslr.engine.dev_split import split_to_score
from mmslr.models.recognizers.ensemble import is_ensemble
from mmslr.structures import Clip, Manifest
from mmslr.structures.held_out import choose_dev, marked


def held_out_clips(manifest: Manifest, model: str | Path, isolated: bool) -> list[Clip]:
    """Of a corpus with no dev split. An ensemble or an ONNX file is taken to have the usual."""
    config = read_checkpoint(model).config if Path(model).suffix == '.pth' else None
    trained_with = None if config is None or is_ensemble(config.get('model')) else config
    _, marks = split_to_score(manifest, 'dev', True, trained_with)
    clips = marked(manifest.clips, marks) if marks else choose_dev(manifest.clips, isolated)
    return clips or manifest.split('dev')
