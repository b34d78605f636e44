"""A lab's ELAN files and long recordings, cut into utterances and assigned to splits."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from mmslr.corpora.elan_files import VideoFinder, choose_link, find_eaf_files
from mmslr.corpora.elan_glosses import drop_rare_glosses, read_gloss_map, unused_replacements
from mmslr.corpora.elan_signers import Signer, merge_hands, signers_of
from mmslr.corpora.elan_splits import split_clips
from mmslr.corpora.release import Release, existing_root
from mmslr.media.elan.documents import (
    SIGNING,
    Annotation,
    Document,
    Link,
    Tier,
    read_document,
    video_name,
)
from mmslr.media.elan.review import Spans, overlap
from mmslr.media.elan.tiers import check_patterns, choose_tiers, participant_of
from mmslr.safety import InputError
from mmslr.safety.notices import some
from mmslr.structures import FRONT, Clip
from mmslr.structures.framing import Box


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
    recordings = find_eaf_files(root)
    documents = list(map(read_document, recordings))
    check_patterns(root, documents, options.tiers)
    if options.sentence_tier:
        check_patterns(root, documents, [options.sentence_tier])

    replacements, map_notes = {}, []
    if options.gloss_map:
        replacements = read_gloss_map(options.gloss_map, encoding)
        tiers = [tier for document in documents for tier in choose_tiers(document, options.tiers)]
        texts = {sign.text for tier in tiers for sign in tier.annotations}
        map_notes = unused_replacements(options.gloss_map, replacements, texts)
    cutter = _Cutter(options, replacements, VideoFinder(root))
    clips = [clip for d in documents for clip in cutter.clips(d, recordings[d.path])]
    for view, pattern in options.views.items():
        if cutter.links_found.get(view) == 0:
            linked = some({video_name(link): None for d in documents for link in d.videos}, 10)
            raise InputError(f'{root}: --view {view}={pattern} matches none of: {linked}.')
    named = {'dev': options.dev, 'test': options.test}
    clips, split_notes = split_clips(clips, options.split_by, named, cutter.seats)
    clips, rare_notes = drop_rare_glosses(clips, options.min_count)
    notes = [*dict.fromkeys(cutter.notes), *_shared_videos(clips), *split_notes, *rare_notes]
    return Release('ELAN', clips, notes=map_notes + notes)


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
        self.seats: set[str] = set()

    def clips(self, document: Document, recording: str) -> Iterator[Clip]:
        self._note_untimed(document, self.options.tiers)
        if not (signers := signers_of(document, self.options.tiers)):
            self._note(document, 'left out, as it has no annotated gloss tier')
        self.seats.update(signer.name for signer in signers if signer.is_seat)
        for signer in signers:
            signs = merge_hands([list(self._signs(document, tier)) for tier in signer.hands])
            utterances = self._utterances(document, signer, signs)
            links = self._links(document, signer)
            videos = {view: self.videos.locate(document, link) for view, link in links.items()}
            boxes = {view: signer.box(link) for view, link in links.items()}
            starts = Counter(utterance.start for utterance in utterances)
            for start, end, signs, text in utterances:
                gloss = ' '.join(sign.text for sign in signs if sign.text)
                moment = f'{start:08d}' + f'-{end:08d}' * (starts[start] > 1)
                source = '_'.join(filter(None, (recording, signer.name, moment)))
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
                        signer=signer.name,
                        box=boxes[view],
                        start=(start + link.origin) / 1000,
                        end=(end + link.origin) / 1000,
                        extra={'recording': recording} | ({'sentence': text} if text else {}),
                    )

    def _note_untimed(self, document: Document, patterns: Sequence[str]) -> None:
        for tier in choose_tiers(document, patterns):
            if tier.untimed:
                texts = some(f'"{text}"' for text in tier.untimed)
                self._note(document, f'left out of {tier.name}, with no time: {texts}')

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
        self, document: Document, signer: Signer, signs: list[Annotation]
    ) -> list[_Utterance]:
        if not (pattern := self.options.sentence_tier):
            return list(filter(_has_gloss, _cut_at_pauses(signs, 1000 * self.options.pause)))
        self._note_untimed(document, [pattern])
        tiers = [tier for tier in choose_tiers(document, [pattern]) if tier.annotations]
        # A file's only seat may be any of its participants.
        is_named = signer.name and not (signer.is_seat and len(document.places) < 2)
        tiers = [t for t in tiers if participant_of(document, t) == signer.name] or [
            t for t in tiers if not (t.signer and is_named)
        ]
        if len(tiers) > 1:
            raise InputError(
                f'{document.path}: --sentence-tier matches {some(t.name for t in tiers)}. Set '
                "each tier's participant in ELAN, or narrow the pattern."
            )
        if not tiers:
            self._note(
                document, f'{signer.name or "the signer"} is left out, with no sentence tier'
            )
            return []
        sentences = [sentence for sentence in tiers[0].annotations if sentence.end > sentence.start]
        if tiers[0].role == SIGNING:
            sentences = [s._replace(text='') if s.text == SIGNING else s for s in sentences]
        utterances, outside = _cut_at_sentences(signs, sentences)
        for sign in outside:
            self._note(document, 'left out, as it lies in no sentence', sign)
        for start, end, members, _ in utterances:
            for sign in members:
                if sign.start < start or sign.end > end:
                    cut = start if sign.start < start else end
                    self._note(document, f'it straddles the cut at {cut / 1000:.3f} s', sign)
        if empty := sum(not _has_gloss(utterance) for utterance in utterances):
            self._note(document, f'{empty} sentences with no gloss are left out')
        return list(filter(_has_gloss, utterances))

    def _links(self, document: Document, signer: Signer) -> dict[str, Link]:
        if self.options.views:
            patterns = self.options.views.items()
            links = {
                view: choose_link(document, view, glob, signer.name) for view, glob in patterns
            }
        elif len(document.places) > 1 or any(place.box for place in signer.places):
            # Another camera may show someone else, or several people.
            links = {FRONT: signer.link}
            if signer.link and len(document.videos) > 1:
                used = f'only {video_name(signer.link)} is used for {signer.name or "the signer"}'
                self._note(document, f'{used}. Name the others with --view')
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


def _shared_videos(clips: Sequence[Clip]) -> Iterator[str]:
    """Warn of a video that gets the glosses of several signers or recordings.

    The wrong signer's camera, or another file of the same name, would pass every later check.
    """
    owners: dict[Path | None, dict[str, Box | None]] = {}
    for clip in clips:
        owner = f'{clip.signer or "the signer"} in {clip.extra["recording"]}'
        owners.setdefault(clip.video, {})[owner] = clip.box
    for video, names in owners.items():
        pairs = combinations(names.values(), 2)
        if any(not first or not second or first == second for first, second in pairs):
            yield (
                f'Warning: {video} gets the glosses of {some(names)}. Unless it shows them all, '
                'correct the links in ELAN, or prepare each signer apart with --tier and --view.'
            )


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
    utterances = {s: _Utterance(s.start, s.end, [], s.text) for s in sentences}
    # In a file converted from another tool, sentences can overlap or lie inside one another.
    by_time = Spans(sentences)
    outside = []
    for sign in signs:
        if touched := by_time.overlapping(sign):
            utterances[max(touched, key=partial(overlap, sign))].signs.append(sign)
        else:
            outside.append(sign)
    return list(utterances.values()), outside
