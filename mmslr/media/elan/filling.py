"""Writing glosses and suggestions into the empty annotations of a tier that is there already."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement

from mmslr.media.elan.documents import Annotation, Document, Tier, text_of
from mmslr.media.elan.editor import Editor
from mmslr.media.elan.record import History, Suggested
from mmslr.media.elan.review import Review, Spans
from mmslr.safety.notices import some, tell
from mmslr.structures.glosses import Proposal
from mmslr.structures.text import normal_text


def empty_annotations(tier: Tier) -> list[Annotation]:
    """By onset. One with no text that links to a vocabulary's entry is not empty."""
    return sorted(
        sign
        for sign, element in tier.elements.items()
        if sign.end > sign.start and not sign.text
        if element.get('ANNOTATION_ID') and not element.get('CVE_REF')
    )


def fill_tier(
    editor: Editor,
    document: Document,
    tier: Tier,
    dependent: Element | None,
    history: History,
    proposals: Mapping[Annotation, Proposal],
) -> History:
    """Write the proposals, less what the person has rejected. Returns the tier's new history.

    Args:
        dependent: The tier for the suggestions, if there are any.
        proposals: For some of its empty annotations.
    """
    review = Review(document, tier, history)
    rejected = review.rejected()
    refusals, vocabulary = Spans(rejected), _vocabulary(document.xml, tier.xml)
    spans = {sign: review.standing(sign) for sign in tier.annotations}
    linked = _linked_ids(document.xml)
    stale: set[Element] = set()
    unlisted = set()
    for sign, proposal in proposals.items():
        refused = {gloss.text for gloss in refusals.simultaneous(sign)}
        gloss = '' if proposal.gloss in refused else proposal.gloss
        if gloss and vocabulary is not None and gloss not in vocabulary:
            unlisted.add(gloss)
            gloss = ''
        if gloss:
            _set_gloss(tier.elements[sign], gloss, (vocabulary or {}).get(gloss))

        suggestions, parts = spans[sign].suggestions, review.parts(sign)
        is_untouched = review.suggestions(sign) == suggestions and not (parts and refused)
        is_linked = any(part.get('ANNOTATION_ID') in linked for part in parts)
        if dependent is not None and proposal.suggestions and is_untouched and not is_linked:
            stale.update(parts)
            suggestions = tuple(text for text in proposal.suggestions if text not in refused)
            editor.subdivide(dependent, tier.elements[sign].attrib['ANNOTATION_ID'], suggestions)
        spans[sign] = Suggested(sign.start, sign.end, gloss, suggestions)
    if dependent is not None:
        _tidy(dependent, tier, stale)
    if unlisted:
        tell(
            f'{document.path}: {some(sorted(unlisted))} not filled in, as the file does not list '
            f'them in the controlled vocabulary of {tier.name}.'
        )
    return History(list(spans.values()), rejected)


def _set_gloss(annotation: Element, gloss: str, entry: str | None) -> None:
    value = annotation.find('ANNOTATION_VALUE')
    if value is None:
        value = SubElement(annotation, 'ANNOTATION_VALUE')
    value.text = gloss
    if entry:
        annotation.set('CVE_REF', entry)


def _tidy(dependent: Element, parent: Tier, stale: set[Element]) -> None:
    """Remove the replaced suggestions, and put the rest in their parents' order."""
    starts = {element.get('ANNOTATION_ID'): a.start for a, element in parent.elements.items()}
    kept = [wrapper for wrapper in dependent if len(wrapper) and wrapper[0] not in stale]
    dependent[:] = sorted(kept, key=lambda wrapper: starts.get(wrapper[0].get('ANNOTATION_REF'), 0))


def _linked_ids(root: Element) -> set[str]:
    """The annotations that something hangs on, such as a person's comment on a suggestion."""
    keys = ('ANNOTATION_REF', 'REF1', 'REF2', 'REFS')
    return {name for part in root.iter() for key in keys for name in part.get(key, '').split()}


def _vocabulary(root: Element, tier: Element) -> dict[str, str | None] | None:
    """The id of each gloss that a tier's controlled vocabulary allows. ``None`` if it has none."""
    by_type = {
        kind.get('LINGUISTIC_TYPE_ID'): kind.get('CONTROLLED_VOCABULARY_REF')
        for kind in root.findall('LINGUISTIC_TYPE')
    }
    if not (name := by_type.get(tier.get('LINGUISTIC_TYPE_REF'))):
        return None
    # The entries of an external vocabulary are not in the file, but those in use can be seen.
    entries = {
        text_of(annotation): annotation.get('CVE_REF')
        for other in root.findall('TIER')
        if by_type.get(other.get('LINGUISTIC_TYPE_REF')) == name
        for annotation in other.findall('ANNOTATION/*[@CVE_REF]')
    }
    for vocabulary in root.findall('CONTROLLED_VOCABULARY'):
        for entry in vocabulary if vocabulary.get('CV_ID') == name else ():
            # Before format 2.8, an entry is one text with no id.
            values = [entry] if entry.tag == 'CV_ENTRY' else entry.findall('CVE_VALUE')
            entries |= {normal_text(value.text or ''): entry.get('CVE_ID') for value in values}
    return entries
