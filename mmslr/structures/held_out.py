"""The dev split of a corpus that has none.

The choice follows from the rows' names and labels alone: not from their order, a seed, or the
number of an utterance's views.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from mmslr.safety.checksums import text_digest
from mmslr.safety.notices import counted, some
from mmslr.structures.clips import Clip
from mmslr.structures.manifest import Manifest

NOTHING_TO_SPARE = 'nothing can be held out, since each utterance is the only one with some gloss'

_SHARE = 0.15
_MOST_UTTERANCES = 1000


@dataclass(frozen=True)
class _Group:
    """Clips that stay together. ``labels`` and ``size`` count each utterance once."""

    clips: list[Clip]
    labels: Counter[str]
    size: int


def lacks_dev(manifest: Manifest) -> bool:
    splits = {clip.split for clip in manifest.clips}
    return 'train' in splits and 'dev' not in splits


def choose_dev(clips: Iterable[Clip], isolated: bool) -> list[Clip]:
    """Some of the training clips: whole signers if possible, and otherwise whole utterances.

    Every gloss keeps an utterance to train on, so the result can be empty. With ``isolated``, a
    whole cell is one gloss.
    """
    training = [clip for clip in clips if clip.split == 'train']
    utterances = _groups(training, _utterance_keys, isolated)
    total = sum(group.size for group in utterances)
    target = max(min(_SHARE * total, _MOST_UTTERANCES), 1)
    chosen = []
    if any(clip.signer for clip in training):
        chosen = _signers(_groups(training, _signer_keys, isolated), target, total)
    chosen = chosen or _take(_evenly_by_label(utterances), _labels(utterances), target)
    ids = {clip.id for group in chosen for clip in group.clips}
    return [clip for clip in training if clip.id in ids]


def with_dev(manifest: Manifest, dev: Collection[Clip]) -> Manifest:
    ids = {clip.id for clip in dev}
    clips = (replace(clip, split='dev') if clip.id in ids else clip for clip in manifest.clips)
    return replace(manifest, clips=tuple(clips))


def describe_dev(clips: Iterable[Clip], dev: Sequence[Clip]) -> str:
    """What is held out, and how far its score can be trusted."""
    ids = {clip.id for clip in dev}
    seen = {clip.signer for clip in clips if clip.split == 'train' and clip.id not in ids}
    signers = sorted({clip.signer for clip in dev})
    size = counted(len(dev), 'clip')
    if all(signers) and seen.isdisjoint(signers):
        return f'{size} by the signer{"s" * (len(signers) > 1)} {some(signers)}'
    cause = 'No signer can be spared' if any(seen) else 'No signers are named'
    return f'{size}. {cause}, so expect a worse score on new people'


def marks_of(dev: Iterable[Clip]) -> list[str]:
    """Fingerprints of the held-out clips, by which a run finds them again in a grown corpus."""
    return sorted(map(_mark, dev))


def marked(clips: Iterable[Clip], marks: Iterable[str]) -> list[Clip]:
    """The training clips with these fingerprints, and all other views of their utterances."""
    training, wanted = [clip for clip in clips if clip.split == 'train'], set(marks)
    sources = {clip.source for clip in training if _mark(clip) in wanted}
    return [clip for clip in training if clip.source in sources]


def _mark(clip: Clip) -> str:
    # The size tells this HELLO/1.mp4 from that of another corpus.
    path = clip.video or clip.depth or clip.pose
    size = os.path.getsize(path) if path and os.path.isfile(path) else 0
    return text_digest(f'{clip.id} {size}')[:12]


def _utterance_keys(clip: Clip) -> list[Hashable]:
    footage = clip.video or clip.depth or clip.pose, clip.start, clip.end, clip.box
    return [('source', clip.source), footage]


def _signer_keys(clip: Clip) -> list[Hashable]:
    return _utterance_keys(clip) + [('signer', clip.signer)] * bool(clip.signer)


def _groups(
    clips: Sequence[Clip], keys_of: Callable[[Clip], list[Hashable]], isolated: bool
) -> list[_Group]:
    """Clips that share a key are in one group. The order looks random, and is always the same."""
    keys = [keys_of(clip) for clip in clips]
    holders = defaultdict(list)
    for index, own in enumerate(keys):
        for key in own:
            holders[key].append(index)
    groups, placed = [], set()
    for first in range(len(clips)):
        members, waiting = [], [first]
        while waiting:
            if (index := waiting.pop()) not in placed:
                placed.add(index)
                members.append(clips[index])
                waiting += (other for key in keys[index] for other in holders.pop(key, ()))
        if members:
            groups.append(_group(members, isolated))
    return sorted(groups, key=lambda group: text_digest(min(clip.source for clip in group.clips)))


def _group(clips: list[Clip], isolated: bool) -> _Group:
    said = {(clip.source, clip.gloss) for clip in clips}
    labels = Counter(g for _, cell in said for g in ([cell] if isolated else cell.split()))
    return _Group(clips, labels, len(said))


def _labels(groups: Iterable[_Group]) -> Counter[str]:
    labels: Counter[str] = Counter()
    for group in groups:
        labels.update(group.labels)
    return labels


def _signers(groups: list[_Group], target: float, total: int) -> list[_Group]:
    """Signers to hold out. Empty if they would be too few to score on, or over half the corpus."""
    named = [group for group in groups if all(clip.signer for clip in group.clips)]
    chosen = _take(named, _labels(groups), target)
    if sum(group.size for group in chosen) >= target / 2:
        return chosen
    for group in sorted(named, key=lambda group: group.size):
        if target / 2 <= group.size <= total / 2 and _take([group], _labels(groups), total):
            return [group]
    return []


def _evenly_by_label(groups: list[_Group]) -> list[_Group]:
    """Order the groups so that every prefix has about the same share of each label."""
    by_label = defaultdict(list)
    for place, group in enumerate(groups):
        by_label[min(clip.gloss for clip in group.clips)].append(place)
    turns = {p: (n + 0.5) / len(own) for own in by_label.values() for n, p in enumerate(own)}
    return [groups[place] for place in sorted(range(len(groups)), key=turns.__getitem__)]


def _take(groups: Iterable[_Group], left: Counter[str], target: float) -> list[_Group]:
    """Take each group that brings the size nearer to ``target``, unless it uses up a label."""
    chosen, size = [], 0
    for group in groups:
        # A row with no gloss stays in train, so that training reports it.
        is_labelled = all(clip.gloss for clip in group.clips)
        is_spare = all(left[label] > count for label, count in group.labels.items())
        if is_labelled and is_spare and size + group.size / 2 < target:
            chosen.append(group)
            size += group.size
            left.subtract(group.labels)
    return chosen
