"""Writing timed glosses and suggestions as ELAN tiers."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from mmslr.media.elan.documents import (
    GLOSS,
    SIGNING,
    SUGGESTIONS,
    Annotation,
    Tier,
    as_document,
    read_eaf,
    video_name,
)
from mmslr.media.elan.editor import Editor, check_text, new_eaf
from mmslr.media.elan.filling import empty_annotations, fill_tier
from mmslr.media.elan.links import LinkedVideo
from mmslr.media.elan.record import (
    RECORD,
    History,
    Suggested,
    read_record,
    record_text,
    suggestions_tier,
)
from mmslr.media.elan.seal import SEAL, SOURCE, Original, digest, mixes_work, would_lose_work
from mmslr.media.elan.tiers import (
    box_in,
    check_patterns,
    choose_tiers,
    free_seat,
    participant_of,
    places_of,
    shared_participant,
)
from mmslr.safety import InputError, check_outputs, replacing, write_text
from mmslr.safety.notices import some, tell
from mmslr.structures.framing import Box
from mmslr.structures.glosses import Proposal, TimedGloss
from mmslr.structures.text import normal_text

DEFAULT_TIER = 'mmslr'


class SignerTiers(NamedTuple):
    """What to write for one signer. Times are seconds in the video.

    Attributes:
        box: Where they are in the video. ``None`` is the whole picture.
        signing: The start and end of each stretch in which they sign, for a tier of its own.
        participant: By default that of the file's earlier tiers with this box, or else the first
            of ``signer1``, ``signer2`` and so on that is free.
    """

    box: Box | None
    signs: Sequence[Proposal]
    signing: Sequence[tuple[float, float]] | None = None
    participant: str = ''


class Blank(NamedTuple):
    """A tier to fill: its signer's box, and its empty annotations in seconds of the video."""

    box: Box | None
    spans: list[tuple[float, float]]
    tier: Tier


class ElanFile:
    """A new file, or a copy of ``into``, that is ready for more tiers or to be filled.

    Every check is made here, before a long recognition and not after it.

    Args:
        path: Where ``save`` writes it.
        video: What the times and boxes refer to. It is linked, unless the file links it.
        tier: The name of the new gloss tier, or with ``fill`` a pattern for tiers of ``into``.
    """

    def __init__(
        self,
        path: Path,
        video: Path | None,
        tier: str = DEFAULT_TIER,
        into: Path | None = None,
        fill: bool = False,
    ) -> None:
        self.path, self.tier = path, tier
        root = read_eaf(into) if into else new_eaf()
        self._editor = Editor(root, into or path)
        self._original = Original.of(root)
        self._check_output(into)
        check_text(f'{tier} {video.name if video else ""}', path)
        if mixes_work(root, fill):
            self._editor.set_property(SOURCE, self._original.digest)
        self._video = LinkedVideo(self._editor, video, path, into)
        self._document = as_document(root, into or path)
        self._histories = read_record(self._document)
        if fill:
            self._to_fill = self._tiers_to_fill()
        else:
            self._check_free(tier)

    def write(self, glosses: Iterable[TimedGloss]) -> None:
        """Add one signer who has the whole picture, and save."""
        self.add_signers([SignerTiers(None, [Proposal(g.start, g.end, g.gloss) for g in glosses])])
        self.save()

    def add_signers(self, signers: Sequence[SignerTiers]) -> None:
        """Give each their tiers. Where there are several, the names end in ``@participant``."""
        for signer, participant in zip(signers, self._participants(signers), strict=True):
            ending = f'@{participant}' if len(signers) > 1 else ''
            self._add_signer(signer, participant, ending)

    def blank_spans(self, box: Box | None = None) -> list[Blank]:
        """The tiers to fill. ``box`` is their signer's, in place of what the file says."""
        document, origin, tiers = self._document, self._video.origin, self._to_fill
        names = {participant_of(document, tier) for tier in tiers} - {''}
        if box and (len(names) > 1 or len({tier.place for tier in tiers if tier.place}) > 1):
            raise InputError(
                f'{document.path}: the tiers {some(tier.name for tier in tiers)} belong to several '
                "signers, and a box is one signer's. Narrow --tier, or leave out --box."
            )
        blanks, link = [], self._video.link_in(document)
        for tier in tiers:
            spans = [
                (max(start + origin, 0) / 1000, (end + origin) / 1000)
                for start, end, _ in self._empty_annotations(tier)
            ]
            blanks.append(Blank(box or box_in(document, tier, link), spans, tier))
        return blanks

    def fill(self, blank: Blank, proposals: Sequence[Proposal]) -> None:
        """Write one proposal into each of the blank's spans, whose times stay as they are."""
        tier, proposals = blank.tier, list(map(_as_read, proposals))
        earlier = suggestions_tier(self._document, tier)
        dependent = earlier.xml if earlier else None
        # A person's tier keeps its type, so the new one is what remembers the box.
        has_new_box = blank.box and not any(p.box for p in places_of(self._document, tier))
        if dependent is None and (has_new_box or any(p.suggestions for p in proposals)):
            stem, at, participant = tier.name.partition('@')
            name = self._free_name(f'{stem}-{SUGGESTIONS}{at}{participant}')
            kind = self._video.place(blank.box).type_name(SUGGESTIONS)
            dependent = self._editor.add_tier(name, kind, tier.signer, tier.xml)
        by_annotation = dict(zip(self._empty_annotations(tier), proposals, strict=True))
        history = self._histories.get(tier.xml, History())
        self._histories[tier.xml] = fill_tier(
            self._editor, self._document, tier, dependent, history, by_annotation
        )

    def save(self) -> None:
        editor = self._editor
        editor.set_property(RECORD, record_text(editor.root, self._histories))
        editor.set_property(SEAL, digest(editor.root))
        text = editor.as_text()
        # A person may have saved their work there while the recognition ran.
        self._check_output()
        with replacing(self.path):
            write_text(self.path, text)

    def _check_output(self, into: Path | None = None) -> None:
        if self.path.is_file() and would_lose_work(read_eaf(self.path), self._original):
            raise InputError(
                f'{self.path} holds annotations that would be lost. Name another file, and add to '
                'a copy of this one with --into.'
            )
        check_outputs([self.path], [into])

    # New tiers.

    def _add_signer(self, signer: SignerTiers, participant: str, ending: str) -> None:
        editor, place = self._editor, self._video.place(signer.box)

        def add_tier(role: str, parent: Element | None = None) -> Element:
            name = self.tier + f'-{role}' * (role != GLOSS) + ending
            return editor.add_tier(
                self._free_name(name), place.type_name(role), participant, parent
            )

        spans, glosses = self._on_one_tier(signer.signs), add_tier(GLOSS)
        ids = [editor.annotate(glosses, span.start, span.end, span.gloss) for span in spans]
        self._histories[glosses] = History(spans)
        if any(span.suggestions for span in spans):
            dependent = add_tier(SUGGESTIONS, glosses)
            for parent_id, span in zip(ids, spans, strict=True):
                editor.subdivide(dependent, parent_id, span.suggestions)
        if signer.signing is not None:
            signing = add_tier(SIGNING)
            for span in self._on_one_tier(Proposal(start, end) for start, end in signer.signing):
                editor.annotate(signing, span.start, span.end, SIGNING)

    def _on_one_tier(self, proposals: Iterable[Proposal]) -> list[Suggested]:
        """In the file's milliseconds. ELAN allows no overlap, so the next onset ends a span."""
        spans: list[Suggested] = []
        for proposal in sorted(map(_as_read, proposals), key=lambda p: (p.start, p.end)):
            start, end = (round(1000 * time) - self._video.origin for time in proposal[:2])
            start = max(start, 0)
            if spans and start <= spans[-1].start:
                start = spans[-1].end
            if end > start:
                if spans and spans[-1].end > start:
                    spans[-1] = spans[-1]._replace(end=start)
                spans.append(Suggested(start, end, proposal.gloss, proposal.suggestions))
        return spans

    def _participants(self, signers: Sequence[SignerTiers]) -> list[str]:
        document = self._document
        by_box: dict[Box | None, list[Tier]] = {}
        for tier in document.tiers:
            if tier.place and self._video.shows(document, tier.place):
                by_box.setdefault(tier.place.box, []).append(tier)
        names = [normal_text(signer.participant) for signer in signers]
        for number, signer in enumerate(signers):
            earlier = shared_participant(document, by_box.get(signer.box, []))
            if not names[number] and earlier not in names:
                names[number] = earlier
        in_file = [tier.get('PARTICIPANT', '') for tier in self._editor.root.findall('TIER')]
        for number, name in enumerate(names):
            names[number] = name or free_seat([*in_file, *names])
        return names

    def _check_free(self, name: str) -> None:
        names = {tier.name for tier in self._document.tiers}
        # With these, --tier NAME would mean both the old tiers and the new.
        stems = {tier.name.rpartition('@')[0] for tier in self._document.tiers if tier.role}
        if not name.strip() or normal_text(name) in names | stems:
            raise InputError(
                f'{self._document.path}: the tier "{name}" is taken. Name another with --tier.'
            )

    def _free_name(self, name: str) -> str:
        taken = {tier.get('TIER_ID') for tier in self._editor.root.findall('TIER')}
        numbered = (f'{name}-{number}' for number in range(2, len(taken) + 2))
        return next(free for free in (name, *numbered) if free not in taken)

    # Tiers to fill.

    def _tiers_to_fill(self) -> list[Tier]:
        document = self._document
        check_patterns(document.path, [document], [self.tier])
        tiers = [tier for tier in choose_tiers(document, [self.tier]) if tier.holds_glosses]
        if not tiers:
            raise InputError(f'{document.path}: "{self.tier}" is no gloss tier. Name the parent.')
        if self._video.is_another:
            raise InputError(
                f'{document.path}: its spans are of {video_name(document.videos[0])}. Name that '
                'video, or link this one in ELAN.'
            )
        elsewhere = {}
        for tier in tiers:
            places = places_of(document, tier)
            # Its signer may not be in this video at all, and a box would be in the wrong place.
            is_bound = tier.place or any(place.box for place in places)
            if is_bound and not any(self._video.shows(document, place) for place in places):
                elsewhere[tier.name] = f'{tier.name} is about {places[0].video or "a video"}'
        if len(elsewhere) == len(tiers):
            raise InputError(f'{document.path}: {some(elsewhere.values())}. Name that video.')
        if elsewhere:
            tell(f'{document.path}: not filled, as {some(elsewhere.values())}.')
        return [tier for tier in tiers if tier.name not in elsewhere]

    def _empty_annotations(self, tier: Tier) -> list[Annotation]:
        return [sign for sign in empty_annotations(tier) if sign.end + self._video.origin > 0]


def _as_read(proposal: Proposal) -> Proposal:
    """With its glosses spelt as they will be read back, and each suggested once."""
    suggestions = tuple(dict.fromkeys(filter(None, map(normal_text, proposal.suggestions))))
    return proposal._replace(gloss=normal_text(proposal.gloss), suggestions=suggestions)
