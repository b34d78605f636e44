"""The rows of a manifest that show one utterance from several cameras."""

from collections.abc import Sequence

from mmslr.safety import InputError
from mmslr.structures.clip import Clip


def group_cameras(clips: Sequence[Clip], views: Sequence[str] | None = None) -> list[list[int]]:
    """For each ``source``, its places among ``clips``: in the order of ``views``, or their own."""
    found = list(dict.fromkeys(clip.view for clip in clips))
    if absent := [view for view in views or () if view not in found]:
        raise InputError(f'No clip has the view "{absent[0]}". Check the view column.')
    groups: dict[str, list[int]] = {}
    for index, clip in enumerate(clips):
        group = groups.setdefault(clip.source, [])
        group.append(index)
        if (first := clips[group[0]]).glosses != clip.glosses:
            raise InputError(
                f'{first.where} and {clip.where} have one source, and other glosses. Give each '
                'utterance a source of its own.'
            )
    if len(groups) == len(clips):
        raise InputError(
            'No utterance has several cameras to pool. Give its rows the same source and each its '
            'own view, or leave out --cameras.'
        )
    if views:
        for group in groups.values():
            group.sort(key=lambda index: views.index(clips[index].view))
    return list(groups.values())
