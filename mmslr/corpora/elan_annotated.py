"""The signs that a person has annotated in ELAN files, and the suggestions that they deleted."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from mmslr.corpora.elan_files import VideoFinder, find_eaf_files
from mmslr.corpora.elan_signers import signers_of
from mmslr.media.elan.documents import Annotation, Document, read_document, video_name
from mmslr.media.elan.record import read_record
from mmslr.media.elan.review import Review
from mmslr.media.elan.seal import is_as_written, is_copy_of
from mmslr.media.elan.tiers import check_patterns
from mmslr.safety import InputError
from mmslr.safety.notices import counted, some, tell
from mmslr.structures import Clip
from mmslr.structures.glosses import TimedGloss


class Annotated(NamedTuple):
    """One signer in one ELAN file. Times are seconds in the video.

    Attributes:
        recording: The whole video, with the signer and their box.
        signs: Those of both hands, by onset. An empty annotation has the gloss ``''``, and so has
            one that mmslr filled in and nobody has checked.
        rejected: What mmslr suggested and the person deleted.
    """

    recording: Clip
    signs: list[TimedGloss]
    rejected: list[TimedGloss]


def read_annotated(paths: Sequence[Path], tiers: Sequence[str]) -> list[Annotated]:
    """Each signer of each file, but for a file whose later copy is also given.

    Args:
        paths: ELAN files, or folders of them.
        tiers: The names of the gloss tiers, which may be shell patterns.
    """
    files: dict[str, tuple[Document, str, VideoFinder]] = {}
    for root in map(Path, paths):
        finder = VideoFinder(root)
        for path, name in find_eaf_files(root).items():
            files[os.path.realpath(path)] = read_document(path), name, finder
    where = some(map(str, paths))
    check_patterns(where, [document for document, _, _ in files.values()], tiers)

    found: list[tuple[Document, Annotated]] = []
    names: Counter[str] = Counter()
    for document, name, finder in files.values():
        # Files of different folders can have one name.
        names[name] += 1
        name += f'-{names[name]}' * (names[name] > 1) + document.path.suffix
        found += [(document, one) for one in _read_signers(document, tiers, name, finder)]
    if not found:
        raise InputError(f'{where}: {some(tiers)} has no annotations. Name another --tier.')
    return _latest_rounds(found)


def _latest_rounds(found: Sequence[tuple[Document, Annotated]]) -> list[Annotated]:
    """A file and its later copy would teach each sign twice, and what was corrected since."""
    by_video: dict[str, list[tuple[Document, Annotated]]] = {}
    for document, one in found:
        by_video.setdefault(os.path.realpath(one.recording.video or ''), []).append((document, one))
    twins = [
        (document, one, other_document, other)
        for rounds in by_video.values()
        for (document, one), (other_document, other) in permutations(rounds, 2)
        if document is not other_document and _are_same_signs(one, other)
    ]
    outdated = {one.recording.id for old, one, new, _ in twins if is_copy_of(new.xml, old.xml)}
    for document, one, other_document, other in twins:
        if outdated.isdisjoint((one.recording.id, other.recording.id)):
            if (one.signs, one.rejected) != (other.signs, other.rejected):
                raise InputError(
                    f'{document.path} and {other_document.path} annotate the same signs of one '
                    'video. Name only the one that has your latest corrections, or move the other '
                    'out of the folder.'
                )
            outdated.add((one if other.recording.box else other).recording.id)
    if outdated:
        tell(f'Left out, as a copy holds their annotations: {some(sorted(outdated))}.')
    return [one for _, one in found if one.recording.id not in outdated]


def _are_same_signs(first: Annotated, second: Annotated) -> bool:
    boxes = {first.recording.box, second.recording.box} - {None}
    spans = [{(sign.start, sign.end) for sign in one.signs} for one in (first, second)]
    return len(boxes) < 2 and 2 * len(spans[0] & spans[1]) > min(map(len, spans))


def _read_signers(
    document: Document, tiers: Sequence[str], name: str, finder: VideoFinder
) -> list[Annotated]:
    if not (signers := signers_of(document, tiers)):
        tell(f'{document.path}: left out, as it has no annotated gloss tier.')
        return []
    histories, found = read_record(document), []
    is_edited = not is_as_written(document.xml)
    for signer in signers:
        if not (link := signer.link):
            raise InputError(f'{document.path}: it links no video. Link the recording in ELAN.')
        if not (video := finder.locate(document, link)).is_file():
            raise InputError(
                f'{document.path}: its video {video_name(link)} is missing. Put it beside the '
                'ELAN file, or link it again in ELAN.'
            )
        clip_id = '@'.join(filter(None, (name, signer.name)))
        recording = Clip(clip_id, video=video, signer=signer.name, box=signer.box(link))
        rejected, unchecked = set[Annotation](), set[Annotation]()
        for tier in signer.hands:
            if tier.xml in histories:
                review = Review(document, tier, histories[tier.xml], signer.hands)
                rejected.update(review.rejected())
                unchecked.update(review.unchecked(is_edited))
        if unchecked:
            tell(
                f'{clip_id}: {counted(len(unchecked), "gloss")} that mmslr filled in left out, as '
                'nothing was corrected near them.'
            )
        signs = [sign._replace(text='') if sign in unchecked else sign for sign in signer.signs()]
        origin = document.origin_of(link)
        timed = _in_video(signs, origin)
        if lost := len(signs) - len(timed) + sum(len(tier.untimed) for tier in signer.hands):
            tell(f'{clip_id}: {counted(lost, "annotation")} with no time in the video left out.')
        found.append(Annotated(recording, timed, _in_video(sorted(rejected), origin)))
    return found


def _in_video(signs: Iterable[Annotation], origin: int) -> list[TimedGloss]:
    return [
        TimedGloss(text, (start + origin) / 1000, (end + origin) / 1000, 1.0)
        for start, end, text in signs
        if start + origin >= 0
    ]
