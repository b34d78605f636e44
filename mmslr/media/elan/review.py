"""What a person did with mmslr's suggestions on one tier: which stand, and which were deleted.

A gloss counts as rejected only where the edit leaves no doubt, since the model learns from it.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from typing import Generic, TypeVar
from xml.etree.ElementTree import Element

from mmslr.media.elan.documents import Annotation, Document, Tier, text_of
from mmslr.media.elan.record import History, Suggested, suggestions_tier

Span = TypeVar('Span', Annotation, Suggested)

# Milliseconds within which an annotation that holds a span's text is that span, moved.
_NEARBY = 3000
# Clearing this many glosses rejects none if the tier has no text left: one ELAN command does that.
_CLEARED_AT_ONCE = 3
# Deleting this many spans in a row rejects no gloss: the person had no use for that part.
_DELETED_AT_ONCE = 3
# Milliseconds around an edit within which the person has seen what mmslr filled in.
_IN_SIGHT = 10_000


def overlap(first: Annotation | Suggested, second: Annotation | Suggested) -> int:
    return min(first.end, second.end) - max(first.start, second.start)


def are_simultaneous(first: Annotation | Suggested, second: Annotation | Suggested) -> bool:
    """Whether they overlap for at least half of the shorter."""
    return 2 * overlap(first, second) >= min(first.end - first.start, second.end - second.start)


class Spans(Generic[Span]):
    """Spans that are looked up by time. They may overlap, or lie inside one another."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._spans: list[Span] = sorted(spans)
        self._starts = [span.start for span in self._spans]
        self._ends = list(accumulate((span.end for span in self._spans), max))

    def overlapping(self, span: Annotation | Suggested) -> list[Span]:
        first, stop = bisect_right(self._ends, span.start), bisect_left(self._starts, span.end)
        return [other for other in self._spans[first:stop] if other.end > span.start]

    def simultaneous(self, span: Annotation | Suggested) -> list[Span]:
        return [other for other in self.overlapping(span) if are_simultaneous(other, span)]


class Review:
    """A tier as it is now, against its ``history``.

    Args:
        hands: The signer's gloss tiers, to which a sign may have been moved.
    """

    def __init__(
        self, document: Document, tier: Tier, history: History, hands: Sequence[Tier] = ()
    ) -> None:
        self._tier, self._history = tier, history
        self._then, self._now = Spans(history.spans), Spans(tier.annotations)
        namesakes = [t for t in document.tiers if tier.signer and t.signer == tier.signer]
        self._hands = Spans(a for hand in hands for a in hand.annotations)
        self._signs = Spans(
            {a for t in (tier, *hands, *namesakes) if t.holds_glosses for a in t.annotations}
        )
        self._parts: dict[str | None, list[Element]] = {}
        dependent = suggestions_tier(document, tier)
        for part in dependent.xml.findall('ANNOTATION/REF_ANNOTATION') if dependent else ():
            self._parts.setdefault(part.get('ANNOTATION_REF'), []).append(part)
        self._has_dependent = dependent is not None
        self._has_suggestions = bool(dependent and any(a.text for a in dependent.annotations))

        strays = [
            sign
            for sign in tier.annotations
            if not any(self._came_from(sign, span) for span in self._then.simultaneous(sign))
        ]
        self._strays = Spans(strays)
        self._stray_shapes = {(a.end - a.start, a.text, self.suggestions(a)) for a in strays}
        filled = {(span.start, span.end, '') for span in history.spans if span.gloss}
        cleared = len(filled.intersection(tier.annotations))
        self._was_cleared = cleared >= _CLEARED_AT_ONCE and not any(
            sign.text for sign in tier.annotations
        )

    def parts(self, sign: Annotation) -> list[Element]:
        """The annotations that the suggestions tier has under this one."""
        return self._parts.get(self._tier.elements[sign].get('ANNOTATION_ID'), [])

    def suggestions(self, sign: Annotation) -> tuple[str, ...]:
        return tuple(map(text_of, self.parts(sign)))

    def standing(self, sign: Annotation) -> Suggested:
        """The gloss and the suggestions of mmslr's that this annotation still holds."""
        earlier, now = self._then.overlapping(sign), self.suggestions(sign)
        gloss = sign.text if any(span.gloss == sign.text for span in earlier) else ''
        kept = [tuple(text for text in span.suggestions if text in now) for span in earlier]
        return Suggested(sign.start, sign.end, gloss, max(kept, key=len, default=()))

    def rejected(self) -> list[Annotation]:
        """Each gloss that the person deleted, in any round, with its span. By onset."""
        found = set(self._history.rejected)
        spans = sorted(self._history.spans) if self._tier.annotations else ()
        for is_gone, group in groupby(spans, lambda span: not self._now.overlapping(span)):
            run = list(group)
            if not (is_gone and len(run) >= _DELETED_AT_ONCE):
                found.update(gloss for span in run for gloss in self._deleted_from(span))
        return sorted(gloss for gloss in found if gloss.text and not self._stands(gloss))

    def unchecked(self, is_edited: bool) -> set[Annotation]:
        """The glosses that mmslr filled in beside its suggestions, far from any person's edit."""
        guesses = {
            Annotation(span.start, span.end, span.gloss)
            for span in self._history.spans
            if span.gloss and span.suggestions
        }
        typed = [
            sign
            for sign in self._tier.annotations
            if sign.text and sign not in guesses and self._then.overlapping(sign)
        ]
        edits = Spans([*typed, *self.rejected()] if is_edited else [])
        return {
            guess
            for guess in guesses.intersection(self._tier.annotations)
            if not edits.overlapping(Annotation(guess.start - _IN_SIGHT, guess.end + _IN_SIGHT, ''))
        }

    def _stands(self, gloss: Annotation) -> bool:
        # ELAN joins the texts of merged annotations with a space, and may split a text at one.
        texts = ' '.join(sign.text for sign in self._signs.overlapping(gloss))
        return f' {gloss.text} ' in f' {texts} '

    def _deleted_from(self, span: Suggested) -> Iterator[Annotation]:
        drawn = self._now.simultaneous(span)
        same = [sign for sign in drawn if (sign.start, sign.end) == (span.start, span.end)]
        is_merged = any(len(self._then.simultaneous(sign)) > 1 for sign in drawn)
        if same:
            yield from self._deleted_in_place(span, same[0])
        elif is_merged or self._was_dragged(span):
            return
        elif len(drawn) == 1 and set(self.suggestions(drawn[0])) & set(span.suggestions):
            # Its suggestions show that this is the same annotation, with other boundaries.
            yield from self._deleted_in_place(span, drawn[0])
        elif all(sign.text for sign in drawn):
            yield Annotation(span.start, span.end, span.gloss)
            is_gone = not drawn and not self._hands.simultaneous(span)
            if is_gone and span.suggestions and self._has_dependent:
                yield Annotation(span.start, span.end, span.suggestions[0])

    def _deleted_in_place(self, span: Suggested, sign: Annotation) -> Iterator[Annotation]:
        if not self._was_cleared:
            yield sign._replace(text=span.gloss)
        if self._has_suggestions:
            for text in set(span.suggestions) - set(self.suggestions(sign)):
                yield sign._replace(text=text)

    def _was_dragged(self, span: Suggested) -> bool:
        if (span.end - span.start, span.gloss, span.suggestions) in self._stray_shapes:
            return True
        around = span._replace(start=span.start - _NEARBY, end=span.end + _NEARBY)
        return any(self._came_from(sign, span) for sign in self._strays.overlapping(around))

    def _came_from(self, sign: Annotation, span: Suggested) -> bool:
        """Whether what an annotation holds was written on this span."""
        if suggestions := set(self.suggestions(sign)):
            return suggestions <= set(span.suggestions)
        return sign.text == span.gloss != ''
