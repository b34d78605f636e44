"""What ``check`` reports of a whole corpus, and a training with validation refuses."""

from mmslr.corpora.checking.problems import Problem, error, warning
from mmslr.structures import Manifest


def training_fault(manifest: Manifest) -> Problem | None:
    """At the first clip that shows it."""
    training = [clip for clip in manifest.clips if clip.split == 'train']
    dev = [clip for clip in manifest.clips if clip.split == 'dev']
    if manifest.is_folder and len({clip.gloss for clip in training}) == 1:
        return error(
            training[0],
            'one-sign',
            f'"{training[0].gloss}" is the only sign, so there is nothing to tell it from. Name '
            'the folder that has a subfolder for each sign, or a manifest.',
        )
    if training and dev and not any(clip.gloss for clip in dev):
        # A run that does not validate trains on it.
        return warning(
            dev[0],
            'no-gloss',
            'no clip of the dev split has a gloss, so training cannot be scored. Label them, or '
            'give their split another name.',
        )
    return None
