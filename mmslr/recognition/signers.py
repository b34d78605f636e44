"""The people of a recording who may sign, each as a clip with a box of their own."""

from mmslr.structures import Clip


def signers_in(clip: Clip) -> list[Clip]:
    """One clip for each person who may sign, from left to right."""
    return [clip]
