"""A first pass over a recording, as an ELAN file for a person to correct."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmslr.annotation.corrections import Corrections
from mmslr.annotation.segments import frames_of, segment_track, track_of_annotations
from mmslr.annotation.suggestions import suggest_glosses
from mmslr.annotation.tracks import Track, prepare_tracks, recording_at
from mmslr.apis.enrolling import open_signs, read_signs
from mmslr.media.elan.writing import DEFAULT_TIER, ElanFile, SignerTiers
from mmslr.recognition.signers import signers_in
from mmslr.recognition.signs import EnrolledSigns
from mmslr.safety import InputError
from mmslr.safety.outputs import can_write_file, refuse_overwrites
from mmslr.structures import Clip
from mmslr.structures.sign_landmarks import RATE


def segment_recording(
    recording: str | Path,
    out: str | Path | None = None,
    *,
    signs: str | Path | None = None,
    into: str | Path | None = None,
    tier: str = DEFAULT_TIER,
    fill: bool = False,
    start: float | None = None,
    end: float | None = None,
    **cells: Any,
) -> list[SignerTiers]:
    """Mark where each person signs, propose the signs within that, and suggest their glosses.

    What is slow is cached a minute at a time, so a call that was interrupted goes on from there.

    Args:
        recording: A video, a folder of frames or a keypoint file.
        out: The ``.eaf`` file to write, if any.
        signs: A ``.pth`` file of enrolled signs, for suggestions and its learned boundaries.
        into: An ELAN file, of which ``out`` is a copy with the new tiers.
        tier: The new gloss tier's name.
        fill: Draw no spans, and suggest glosses for the empty annotations of ``tier`` in ``into``.
        start, end: Only this part, in seconds.
        cells: A signer's ``box``, and the ``fps`` and ``layout`` of frames or keypoints.

    Returns:
        Each person who signs, from left to right, with their ``box``, the start and end of each
        stretch of ``signing``, and their ``signs``. A sign has its ``start``, ``end``, ``gloss``
        (empty unless the model is sure) and ``suggestions``.
    """
    if fill and not (signs and into):
        raise InputError('--fill needs the file that has the spans as --into, and --signs.')
    if fill and (start, end) != (None, None):
        raise InputError('--fill takes every empty annotation. Leave out --start and --end.')
    if into and not out:
        raise InputError(f'{into} is copied, and never changed. Name the copy with --out.')
    clip = recording_at(recording, start=start, end=end, **cells)
    elan = _checked_file(Path(out), clip, signs, into, tier, fill) if out else None
    enrolled = open_signs(read_signs(Path(signs)) if signs else None)
    enrolled.encoder.check_reads_frames()
    if elan and fill:
        signers = _fill(elan, clip, enrolled)
    else:
        signers = _segment(clip, enrolled)
        if elan:
            elan.add_signers(signers or [SignerTiers(clip.box, [], [])])
    if elan:
        elan.save()
    return signers


def _checked_file(
    out: Path, clip: Clip, signs: str | Path | None, into: str | Path | None, tier: str, fill: bool
) -> ElanFile:
    if out.suffix.lower() != '.eaf':
        raise InputError(f'{out}: this writes an ELAN file. End the name in .eaf.')
    if not can_write_file(out):
        raise InputError(f'Cannot write a file at {out}. Choose another place.')
    refuse_overwrites([out], [clip.id, signs])
    return ElanFile(out, clip.video, tier, Path(into) if into else None, fill)


def _segment(clip: Clip, enrolled: EnrolledSigns) -> list[SignerTiers]:
    encoder = enrolled.encoder
    boundaries = Corrections.read(encoder.checkpoint).boundaries
    tracks = [Track(person, encoder) for person in signers_in(clip)]
    start, end = _wanted_part(tracks[0])
    span = frames_of(start, end)
    prepare_tracks((track, *span) for track in tracks)

    def in_seconds(spans: Sequence[tuple[int, int]]) -> list[tuple[float, float]]:
        times = [(max(first / RATE, start), min(stop / RATE, end)) for first, stop in spans]
        return [(round(onset, 3), round(offset, 3)) for onset, offset in times]

    signers = []
    for track in tracks:
        signing, signs = map(in_seconds, segment_track(track, encoder, boundaries, span))
        if signing:
            proposals = suggest_glosses(track, signs, enrolled)
            signers.append(SignerTiers(track.clip.box, proposals, signing))
    return signers


def _fill(elan: ElanFile, clip: Clip, enrolled: EnrolledSigns) -> list[SignerTiers]:
    if enrolled.model is None:
        raise InputError(f'{enrolled.encoder.checkpoint.path} has no signs. Enroll some.')
    signers = []
    for blank in elan.blank_spans(clip.box):
        if blank.spans:
            person = replace(clip, box=blank.box, signer=blank.tier.signer)
            track = track_of_annotations(person, blank.spans, enrolled.encoder)
            prepare_tracks((track, *frames_of(*span)) for span in blank.spans)
            proposals = suggest_glosses(track, blank.spans, enrolled)
            elan.fill(blank._replace(box=track.clip.box), proposals)
            signers.append(SignerTiers(track.clip.box, proposals, participant=person.signer))
    if not signers:
        raise InputError(f'"{elan.tier}" has no empty annotation to fill. Draw some in ELAN.')
    return signers


def _wanted_part(track: Track) -> tuple[float, float]:
    start = track.clip.start or 0.0
    end = track.duration if track.clip.end is None else min(track.clip.end, track.duration)
    if not 0 <= start < end:
        raise InputError(
            f'{track.clip.id}: nothing lies from {start:g} s to {end:g} s. Correct --start '
            'and --end.'
        )
    return start, end
