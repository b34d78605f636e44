"""A lab's ELAN files and long recordings, cut into utterances and assigned to splits."""

import hashlib
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from mmslr.corpora.elan_files import (
    Annotation,
    Document,
    Link,
    Tier,
    VideoFinder,
    choose_link,
    matches,
    read_document,
    video_name,
)
from mmslr.corpora.release import Release, existing_root, walk
from mmslr.safety import InputError
from mmslr.safety.notices import some
from mmslr.structures import FRONT, Clip
from mmslr.structures.tables import read_table
from mmslr.structures.text import normal_text

_HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class ElanOptions:
    """The flags of ``mmslr prepare elan``. Names may be shell patterns; ``pause`` is in seconds."""

    tiers: Sequence[str]
    sentence_tier: str | None = None
    pause: float = 0.5
    views: Mapping[str, str] = field(default_factory=dict)
    split_by: str | None = None
    dev: Sequence[str] = ()
    test: Sequence[str] = ()
    gloss_map: Path | None = None
    min_count: int = 1


def read_elan(root: str | Path, options: ElanOptions, encoding: str | None = None) -> Release:
    root = existing_root(root)
    folder = root.parent if root.is_file() else root
    files = list(walk(folder))
    paths = [root] if root.is_file() else [p for p in files if p.suffix.lower() == '.eaf']
    if not paths:
        raise InputError(f'{root}: there is no .eaf file in or below it. Name their folder.')
    documents = list(map(read_document, paths))
    _check_patterns(root, documents, options)

    replacements = _read_gloss_map(options.gloss_map, encoding) if options.gloss_map else {}
    map_notes = _unused_replacements(options.gloss_map, replacements, documents, options)
    cutter = _Cutter(options, replacements, VideoFinder(files))
    clips = [
        clip
        for document in documents
        for clip in cutter.clips(document, _recording_name(document.path.relative_to(folder)))
    ]
    for view, pattern in options.views.items():
        if cutter.links_found.get(view) == 0:
            linked = some({video_name(link): None for d in documents for link in d.videos}, 10)
            raise InputError(f'{root}: --view {view}={pattern} matches none of: {linked}.')
    clips, split_notes = _split(clips, options)
    clips, rare_notes = _drop_rare_glosses(clips, options.min_count)
    notes = [*dict.fromkeys(cutter.notes), *_shared_videos(clips), *split_notes, *rare_notes]
    return Release('ELAN', clips, notes=map_notes + notes)


def _recording_name(path: Path) -> str:
    return normal_text('-'.join(path.with_suffix('').parts))


def _check_patterns(root: Path, documents: Sequence[Document], options: ElanOptions) -> None:
    names = sorted({tier.name for document in documents for tier in document.tiers})
    found = f'Its tiers are: {some(names, 40)}.'
    if not options.tiers:
        raise InputError(f"{root}: name each hand's gloss tier with --tier. {found}")
    for pattern in filter(None, [*options.tiers, options.sentence_tier]):
        if not any(matches(name, pattern) for name in names):
            raise InputError(f'{root}: no tier is named "{pattern}". {found}')


class _Utterance(NamedTuple):
    start: int
    end: int
    signs: list[Annotation]
    text: str = ''


class _Cutter:
    """Cuts each signer's part of a recording into clips, and notes what deserves a second look."""

    def __init__(
        self, options: ElanOptions, replacements: Mapping[str, str], videos: VideoFinder
    ) -> None:
        self.options, self.replacements, self.videos = options, replacements, videos
        self.notes: list[str] = []
        self.links_found: Counter[str] = Counter()

    def clips(self, document: Document, recording: str) -> Iterator[Clip]:
        for signer, hands in self._hands_by_signer(document).items():
            signs = merge_hands([list(self._signs(document, tier)) for tier in hands])
            utterances = self._utterances(document, signer, signs)
            links = self._links(document, signer)
            videos = {view: self.videos.locate(document, link) for view, link in links.items()}
            starts = Counter(utterance.start for utterance in utterances)
            for start, end, signs, text in utterances:
                gloss = ' '.join(sign.text for sign in signs if sign.text)
                moment = f'{start:08d}' + f'-{end:08d}' * (starts[start] > 1)
                source = '_'.join(filter(None, (recording, signer, moment)))
                for view, link in links.items():
                    if start + link.origin < 0:
                        first = next(sign for sign in signs if sign.text)
                        self._note(document, f'it begins before the {view} video', first)
                        continue
                    yield Clip(
                        f'{source}_{view}',
                        gloss,
                        view=view,
                        source=source,
                        video=videos[view],
                        signer=signer,
                        start=(start + link.origin) / 1000,
                        end=(end + link.origin) / 1000,
                        extra={'recording': recording} | ({'sentence': text} if text else {}),
                    )

    def _hands_by_signer(self, document: Document) -> dict[str, list[Tier]]:
        hands = self._tiers(document, self.options.tiers)
        if not hands:
            self._note(document, 'left out, as it has no annotated gloss tier')
        # With one signer, it is enough that one of the tiers names them.
        named = {tier.signer for tier in hands} - {''}
        by_signer: dict[str, list[Tier]] = {}
        for tier in hands:
            by_signer.setdefault(min(named) if len(named) == 1 else tier.signer, []).append(tier)
        # A third tier can be for two-handed signs, but only if the user names all three.
        most_tiers = 3 if len(self.options.tiers) > 2 else 2
        for signer, tiers in by_signer.items():
            if len(tiers) > most_tiers or (named and not signer):
                raise InputError(
                    f'{document.path}: the tiers {some(tier.name for tier in tiers)} are not one '
                    "signer's hands. Set each tier's participant in ELAN, or narrow --tier. If "
                    'one of three is for both hands, name each of them.'
                )
        return by_signer

    def _tiers(self, document: Document, patterns: Sequence[str]) -> list[Tier]:
        """The annotated tiers that match, in the order of the patterns."""
        places = dict.fromkeys(
            place
            for pattern in patterns
            for place, tier in enumerate(document.tiers)
            if matches(tier.name, pattern)
        )
        tiers = [document.tiers[place] for place in places]
        for tier in tiers:
            if tier.untimed:
                texts = some(f'"{text}"' for text in tier.untimed)
                self._note(document, f'left out of {tier.name}, with no time: {texts}')
        return [tier for tier in tiers if tier.annotations]

    def _signs(self, document: Document, tier: Tier) -> Iterator[Annotation]:
        for sign in tier.annotations:
            # The map may spell a gloss as ELAN does, or as an earlier manifest did.
            spellings = (sign.text, sign.text.replace(' ', '_'))
            gloss = next(
                (self.replacements[s] for s in spellings if s in self.replacements), sign.text
            )
            joined = gloss.replace(' ', '_')
            if joined != gloss:
                self._note(document, f'the gloss has spaces, and becomes {joined}', sign)
            if sign.end <= sign.start:
                self._note(document, 'left out, as it has no duration', sign)
            elif sign.text:
                # A gloss that the map removes stays as an empty sign, since it is no pause.
                yield sign._replace(text=joined)
        if blank := [sign for sign in tier.annotations if not sign.text]:
            self._note(
                document,
                f'{len(blank)} annotations of {tier.name} have no gloss and are left out, the '
                f'first at {blank[0].start / 1000:.3f} s',
            )

    def _utterances(
        self, document: Document, signer: str, signs: list[Annotation]
    ) -> list[_Utterance]:
        if not (pattern := self.options.sentence_tier):
            return list(filter(_has_gloss, _cut_at_pauses(signs, 1000 * self.options.pause)))
        tiers = self._tiers(document, [pattern])
        tiers = [t for t in tiers if t.signer == signer] or [
            t for t in tiers if not (t.signer and signer)
        ]
        if len(tiers) > 1:
            raise InputError(
                f'{document.path}: --sentence-tier matches {some(t.name for t in tiers)}. Set '
                "each tier's participant in ELAN, or narrow the pattern."
            )
        if not tiers:
            self._note(document, f'{signer or "the signer"} is left out, with no sentence tier')
            return []
        sentences = [sentence for sentence in tiers[0].annotations if sentence.end > sentence.start]
        utterances, outside = _cut_at_sentences(signs, sentences)
        for sign in outside:
            self._note(document, 'left out, as it lies in no sentence', sign)
        for start, end, members, _ in utterances:
            for sign in members:
                if sign.start < start or sign.end > end:
                    self._note(
                        document,
                        f'it straddles the cut at {_straddled_time(sign, start, end)}',
                        sign,
                    )
        if empty := sum(not _has_gloss(utterance) for utterance in utterances):
            self._note(document, f'{empty} sentences with no gloss are left out')
        return list(filter(_has_gloss, utterances))

    def _links(self, document: Document, signer: str) -> dict[str, Link]:
        if self.options.views:
            patterns = self.options.views.items()
            links = {view: choose_link(document, view, glob, signer) for view, glob in patterns}
        else:
            links = {FRONT: next(iter(document.videos), None)}
            if len(document.videos) > 1:
                self._note(document, 'only its first video is used. Name the others with --view')
        for view, link in links.items():
            self.links_found[view] += link is not None
            if not link:
                self._note(document, f'it links no video for the view {view}')
            elif not link.has_origin:
                self._note(document, f'the view {view} is left out, as its offset is no number')
        return {view: link for view, link in links.items() if link and link.has_origin}

    def _note(self, document: Document, text: str, sign: Annotation | None = None) -> None:
        if sign and not sign.text:
            return
        place = f', "{sign.text}" at {sign.start / 1000:.3f} s' if sign else ''
        self.notes.append(f'{document.path.name}{place}: {text}.')


def _has_gloss(utterance: _Utterance) -> bool:
    return any(sign.text for sign in utterance.signs)


def _straddled_time(sign: Annotation, start: int, end: int) -> str:
    return f'{(start if sign.start < start else end) / 1000:.3f} s'


def _shared_videos(clips: Sequence[Clip]) -> Iterator[str]:
    """Warn of a video that gets the glosses of several signers or recordings.

    The wrong signer's camera, or another file of the same name, would pass every later check.
    """
    owners: dict[Path | None, dict[str, None]] = {}
    for clip in clips:
        owner = f'{clip.signer or "the signer"} in {clip.extra["recording"]}'
        owners.setdefault(clip.video, {})[owner] = None
    for video, names in owners.items():
        if len(names) > 1:
            yield (
                f'Warning: {video} gets the glosses of {some(names)}. Unless it shows them all, '
                'correct the links in ELAN, or prepare each signer apart with --tier and --view.'
            )


# From the glosses of two hands to sentences.


def merge_hands(hands: Sequence[Sequence[Annotation]]) -> list[Annotation]:
    """The signs of all hands, by onset.

    The same gloss on several tiers is one sign if they overlap by at least half of the shorter.
    """
    signs: list[Annotation] = []
    # By gloss: the place of its latest sign, and the tiers that this sign was found on.
    latest: dict[str, tuple[int, set[int]]] = {}
    onsets = sorted((sign.start, hand, sign) for hand, tier in enumerate(hands) for sign in tier)
    for _, hand, sign in onsets:
        place, found_on = latest.get(sign.text, (0, {hand}))
        if hand not in found_on and _are_simultaneous(signs[place], sign):
            signs[place] = signs[place]._replace(end=max(signs[place].end, sign.end))
            found_on.add(hand)
        else:
            latest[sign.text] = len(signs), {hand}
            signs.append(sign)
    return signs


def _cut_at_pauses(signs: Sequence[Annotation], pause: float) -> list[_Utterance]:
    """``pause`` is in milliseconds. No margin is added: what is unannotated may be signing."""
    utterances: list[_Utterance] = []
    for sign in signs:
        if utterances and sign.start - utterances[-1].end < pause:
            utterances[-1].signs.append(sign)
            utterances[-1] = utterances[-1]._replace(end=max(utterances[-1].end, sign.end))
        else:
            utterances.append(_Utterance(sign.start, sign.end, [sign]))
    return utterances


def _cut_at_sentences(
    signs: Sequence[Annotation], sentences: Sequence[Annotation]
) -> tuple[list[_Utterance], list[Annotation]]:
    """Each sign joins the sentence that holds most of it. Also returns the signs in none."""
    utterances = [_Utterance(start, end, [], text) for start, end, text in sentences]
    # In a file converted from another tool, sentences can overlap or lie inside one another.
    starts, ends = [s.start for s in sentences], list(accumulate((s.end for s in sentences), max))
    outside = []
    for sign in signs:
        touched = range(bisect_right(ends, sign.start), bisect_left(starts, sign.end))
        if touched:
            overlaps = [_overlap(sign, sentences[place]) for place in touched]
            utterances[touched[overlaps.index(max(overlaps))]].signs.append(sign)
        else:
            outside.append(sign)
    return utterances, outside


def _overlap(first: Annotation, second: Annotation) -> int:
    return min(first.end, second.end) - max(first.start, second.start)


def _are_simultaneous(first: Annotation, second: Annotation) -> bool:
    return 2 * _overlap(first, second) >= min(first.end - first.start, second.end - second.start)


# Making a lab's glosses into a vocabulary.


def _read_gloss_map(path: Path, encoding: str | None) -> dict[str, str]:
    """An empty replacement removes the gloss."""
    replacements: dict[str, str] = {}
    for row, cells in read_table(path, ('gloss', 'replacement'), encoding).rows():
        gloss, replacement = normal_text(cells['gloss']), normal_text(cells['replacement'])
        if replacements.setdefault(gloss, replacement) != replacement:
            raise InputError(f'{path}, row {row}: "{gloss}" has two replacements. Keep one.')
    return replacements


def _unused_replacements(
    path: Path | None,
    replacements: Mapping[str, str],
    documents: Sequence[Document],
    options: ElanOptions,
) -> list[str]:
    """A lab's map may cover more than these files, so only a misspelling is an error."""
    tiers = [tier for document in documents for tier in document.tiers]
    read = [tier for tier in tiers if any(matches(tier.name, name) for name in options.tiers)]
    texts = {sign.text for tier in read for sign in tier.annotations}
    known = texts | {text.replace(' ', '_') for text in texts}
    unused = [gloss for gloss in replacements if gloss not in known]
    unmapped = {_letters_of(text): text for text in texts if text not in replacements}
    targets = set(replacements.values())
    for gloss in unused:
        if (meant := unmapped.get(_letters_of(gloss))) and meant not in targets:
            raise InputError(f'{path}: "{gloss}" matches no annotation. Did you mean "{meant}"?')
    if unused and len(unused) == len(replacements):
        raise InputError(f'{path}: none of its glosses is in these tiers, such as "{unused[0]}".')
    return [f'{path}: no annotation matches {some(unused, 20)}.'] if unused else []


def _letters_of(gloss: str) -> str:
    return gloss.casefold().replace('_', ' ').replace('-', ' ')


def _drop_rare_glosses(clips: list[Clip], min_count: int) -> tuple[list[Clip], list[str]]:
    """Drop them from train only. Other splits keep them, or their WER would be too low."""
    sentences = {clip.source: clip.glosses for clip in clips if clip.split == 'train'}
    counts = Counter(gloss for sentence in sentences.values() for gloss in sentence)
    rare = {gloss for gloss, count in counts.items() if count < min_count}
    if not rare:
        return clips, []
    kept = [
        replace(clip, gloss=' '.join(gloss for gloss in clip.glosses if gloss not in rare))
        if clip.split == 'train'
        else clip
        for clip in clips
    ]
    note = (
        f'{len(rare)} of {len(counts)} glosses occur fewer than {min_count} times in train, and '
        f'are left out of its labels: {some(sorted(rare))}.'
    )
    return [clip for clip in kept if clip.gloss], [note]


# Assigning whole signers or recordings to train, dev and test.


def _split(clips: list[Clip], options: ElanOptions) -> tuple[list[Clip], list[str]]:
    signers = {clip.signer for clip in clips}
    unit = options.split_by or ('signer' if len(signers) > 2 and all(signers) else 'recording')
    if unit == 'signer' and '' in signers:
        recording = next(clip.extra['recording'] for clip in clips if not clip.signer)
        raise InputError(
            f"{recording}: its gloss tiers name no signer. Set the tiers' participant in ELAN, or "
            'pass --split-by recording.'
        )
    units = {c.source: c.signer if unit == 'signer' else c.extra['recording'] for c in clips}
    sizes: Counter[str] = Counter()
    for source, glosses in {clip.source: clip.glosses for clip in clips}.items():
        sizes[units[source]] += len(glosses)
    splits = assign_splits(sizes, {'dev': options.dev, 'test': options.test})
    held_out = '; '.join(
        f'{split}: {some(sorted(u for u in splits if splits[u] == split), 10) or "none"}'
        for split in ('dev', 'test')
    )
    clips = [replace(clip, split=splits[units[clip.source]]) for clip in clips]
    return clips, [f'Split by {unit}. {held_out}.']


def assign_splits(sizes: Mapping[str, int], named: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """``named`` has patterns for dev and test. With none, each gets a tenth of the glosses."""
    held_out = (
        _splits_by_name(list(sizes), named) if any(named.values()) else _splits_by_size(sizes)
    )
    return {unit: held_out.get(unit, 'train') for unit in sizes}


def _splits_by_name(units: list[str], named: Mapping[str, Sequence[str]]) -> dict[str, str]:
    splits: dict[str, str] = {}
    for split, patterns in named.items():
        for pattern in patterns:
            chosen = [unit for unit in units if matches(unit, pattern)]
            if not chosen:
                raise InputError(
                    f'--{split} {pattern} matches none of {some(units, 20)}. Correct it, or '
                    '--split-by.'
                )
            for unit in chosen:
                if splits.setdefault(unit, split) != split:
                    raise InputError(f'"{unit}" is in both --dev and --test. Keep it in one.')
    return splits


def _splits_by_size(sizes: Mapping[str, int]) -> dict[str, str]:
    # An order that looks random, and is the same on every machine.
    free = sorted(sizes, key=lambda unit: hashlib.sha256(unit.encode()).digest())
    target = _HELD_OUT_SHARE * sum(sizes.values())
    splits: dict[str, str] = {}
    for split in ('dev', 'test')[: max(len(free) - 1, 0)]:
        chosen, size = [], 0
        for unit in free:
            if size + sizes[unit] / 2 < target:
                chosen.append(unit)
                size += sizes[unit]
        splits |= dict.fromkeys(chosen or [min(free, key=sizes.__getitem__)], split)
        free = [unit for unit in free if unit not in splits]
    return splits
