"""What ``mmslr score`` does: pairing hypotheses with references, and describing the result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from mmslr.evaluation.files import (
    SentenceFile,
    are_all_numbers,
    is_test_run,
    look_like_ids,
    share_ids,
    starts_with_ids,
)
from mmslr.evaluation.nist import nist_name
from mmslr.evaluation.predictions import read_predictions
from mmslr.evaluation.significance import compare_systems, wer_interval
from mmslr.evaluation.wer import (
    BY_SIGNER,
    Counts,
    Protocol,
    Transcript,
    count_errors,
    get_protocol,
    summarize_counts,
)
from mmslr.safety import InputError
from mmslr.safety.notices import some, tell
from mmslr.structures import FRONT, read_manifest
from mmslr.structures.held_out import choose_dev
from mmslr.structures.manifest import split_name

_MISSING_SHOWN = 10
# Of more signers than this, only the best and the worst few are listed.
MOST_SIGNERS_LISTED, _EXTREMES = 20, 5


class System(NamedTuple):
    """A transcript for each reference, and the ids with no hypothesis, which count as empty."""

    transcripts: list[Transcript]
    missing: list[str]


def pair_files(
    reference: Path,
    hypotheses: Sequence[Path],
    split: str | None = None,
    encoding: str | None = None,
    ids: bool | None = None,
) -> list[System]:
    """Match each file of hypotheses with the references, by id or by line.

    Without ``split``, a manifest's split is the one that the first hypotheses belong to.
    ``ids`` says whether the lines of plain text start with an id. By default, it is detected.
    """
    files = [SentenceFile(path, encoding) for path in (reference, *hypotheses)]
    if ids is None:
        ids = _have_ids(files)
    if ids:
        return _pair_by_id(files, split, encoding)
    if split:
        raise InputError(f'{reference}: text with no ids has no splits. Leave out --split.')
    return [_pair_by_line(files[0], file) for file in files[1:]]


def choose_protocol(name: str | None, hypothesis: Path) -> Protocol:
    if name is None and is_test_run(hypothesis):
        return read_predictions(hypothesis)[1]
    return get_protocol(name or 'plain')


def score_systems(systems: Sequence[System], protocol: Protocol) -> dict[str, Any]:
    """The first system's result. With a second one, ``against`` holds their paired test."""
    transcripts, missing = systems[0]
    sources = [transcript.source for transcript in transcripts]
    counts = [count_errors(system.transcripts, protocol) for system in systems]
    result = summarize_counts(transcripts, counts[0], protocol) | {
        'interval': wer_interval(sources, counts[0]),
        'sentences': len(transcripts),
        'missing_hypotheses': len(missing),
    }
    if len(systems) > 1:
        comparison = compare_systems(sources, *counts)
        result['against'] = {'wer': Counts.pool(counts[1]).wer, **comparison._asdict()}
    return result


def describe_missing(system: System) -> str:
    transcripts, missing = system
    names = some(missing, _MISSING_SHOWN)
    return (
        f'{len(missing)} of {len(transcripts)} hypotheses are missing, and count as empty: {names}'
    )


def describe_result(result: dict[str, Any]) -> str:
    lines = [
        'WER {wer:.2f}% (95% interval {interval[0]:.2f} to {interval[1]:.2f}), protocol {protocol}',
        '{substitutions} substitutions, {deletions} deletions and {insertions} insertions in '
        '{reference_glosses} glosses of {sentences} sentences',
    ]
    lines = [line.format_map(result) for line in lines]
    if 'wer/side' in result:
        lines += [
            f'  {key:<12} {wer:6.2f}' for key, wer in result.items() if key.startswith('wer/')
        ]
    lines += describe_signers(result.get(BY_SIGNER, {}))
    if 'against' in result:
        lines.append(
            'Against WER {wer:.2f}%: {difference:+.2f} points (95% interval {interval[0]:+.2f} to '
            '{interval[1]:+.2f}), p = {p_value:.4f}'.format_map(result['against'])
        )
    return '\n'.join(lines)


def describe_signers(wers: Mapping[str, float]) -> list[str]:
    """A line for each signer, or for the best and the worst of many. A lone signer needs none."""
    if len(wers) < 2:
        return []
    title, names = 'By signer:', list(wers)
    if len(wers) > MOST_SIGNERS_LISTED:
        ranked = sorted(wers, key=wers.__getitem__)
        names = ranked[:_EXTREMES] + ranked[-_EXTREMES:]
        title = (
            f'The {_EXTREMES} best and {_EXTREMES} worst of {len(wers)} signers, whose median '
            f'is {median(wers.values()):.2f}:'
        )
    # A name is the user's text, and a control character in it would act on the terminal.
    shown = {name: name if name.isprintable() else repr(name) for name in names}
    return [title, *(f'  {shown[name]:<12} {wers[name]:6.2f}' for name in names)]


def _have_ids(files: Sequence[SentenceFile]) -> bool:
    reference, *others = files
    if reference.has_id_column or any(file.kind != 'text' for file in files):
        return True
    lines = reference.lines
    if not lines:
        return True
    first = lines[0][1][0]
    if are_all_numbers(lines) or not look_like_ids(lines) and share_ids(lines, others[0].lines):
        tell(
            f'{reference.path}: the first word of each line is taken as its id. If "{first}" is '
            'a gloss, pass --no-ids.'
        )
        return True
    if starts_with_ids(reference.path, lines):
        return True
    for file in others:
        if look_like_ids(file.lines):
            raise InputError(
                f'{file.path} seems to have ids, and {reference.path} none. Give both ids, or '
                'pass --no-ids if these are glosses.'
            )
    tell(
        f'{reference.path} has no ids, so lines are matched by their order. If '
        f'"{first}" is an id, pass --ids.'
    )
    return False


def _pair_by_line(reference: SentenceFile, output: SentenceFile) -> System:
    """An empty line is an empty hypothesis."""
    for file in (reference, output):
        if file.kind != 'text':
            raise InputError(f'{file.path} has ids. Leave out --no-ids.')
    references, hypotheses = dict(reference.lines), dict(output.lines)
    if not references:
        raise InputError(f'{reference.path}: there are no reference glosses, so there is no WER.')
    remedy = 'With no ids, each hypothesis must be on the line of its reference.'
    if output.line_count < max(references):
        raise InputError(
            f'{output.path} has {output.line_count} lines, and {reference.path} has '
            f'{max(references)}. {remedy}'
        )
    if strays := hypotheses.keys() - references.keys():
        raise InputError(
            f'{output.path}, line {min(strays)}: {reference.path} has no sentence there. {remedy}'
        )
    transcripts = [
        Transcript(f'line {number}', tuple(glosses), tuple(hypotheses.get(number, ())))
        for number, glosses in references.items()
    ]
    return System(transcripts, [])


def _pair_by_id(
    files: Sequence[SentenceFile], split: str | None, encoding: str | None
) -> list[System]:
    reference, *hypotheses = (file.path for file in files)
    references, segments = files[0].transcripts(), files[0].segments()
    for file in files[1:]:
        file.expect_ids({transcript.id for transcript in references.values()})
    outputs = [file.transcripts(segments) for file in files[1:]]
    for path, output in zip(hypotheses, outputs, strict=True):
        if unknown := [t.id for key, t in output.items() if key not in references]:
            if unknown[0] in segments:
                raise InputError(
                    f'{path}: {reference} has several segments of "{unknown[0]}", so its glosses '
                    'need times. Give the hypotheses as CTM.'
                )
            raise InputError(
                f'{path}: the id "{unknown[0]}" is not in {reference} (unknown ids: '
                f'{len(unknown)}). Name the references of the same split, or correct the ids.'
            )
    if files[0].kind == 'table':
        for key in _held_out(reference, references, outputs[0], split, encoding):
            references[key] = replace(references[key], extra={'split': 'dev'})
    if split:
        splits: set[str | None] = {split_name(split)}
    else:
        named = outputs[0] or references
        splits = {references[key].extra.get('split') for key in named}
    if len(splits) > 1:
        found = ', '.join(sorted(map(str, splits)))
        raise InputError(
            f'{reference}: the hypotheses do not lie in one split ({found}). Choose one with '
            '--split.'
        )
    references = {key: t for key, t in references.items() if t.extra.get('split') in splits}
    if not any(transcript.reference for transcript in references.values()):
        place = f' in the split "{split}"' if split else ''
        raise InputError(f'{reference}: there are no reference glosses{place}, so there is no WER.')
    for path, output in zip(hypotheses, outputs, strict=True):
        if output and output.keys().isdisjoint(references):
            raise InputError(
                f'{path}: none of its ids is in the split "{splits.pop()}" of {reference}. Name '
                'the hypotheses of that split, or correct --split.'
            )
    return [
        System(
            [_pair(transcript, output.get(key)) for key, transcript in references.items()],
            [transcript.id for key, transcript in references.items() if key not in output],
        )
        for output in outputs
    ]


def _held_out(
    path: Path,
    references: Mapping[str, Transcript],
    output: Mapping[str, Transcript],
    split: str | None,
    encoding: str | None,
) -> set[str]:
    """The ids that training holds out as dev, if dev is asked for or is all the hypotheses."""
    splits = {transcript.extra.get('split', 'train') for transcript in references.values()}
    if 'dev' in splits or 'train' not in splits or split_name(split or 'dev') != 'dev':
        return set()
    try:
        clips = read_manifest(path, encoding).clips
    except InputError:  # A table of sentences with no files was never trained on.
        return set()
    keys = {nist_name(clip.id) for clip in choose_dev(clips, isolated=False)}
    return keys if split or keys == output.keys() else set()


def _pair(reference: Transcript, found: Transcript | None) -> Transcript:
    if found is None:
        return replace(reference, hypothesis=())
    reference = replace(reference, signer=reference.signer or found.signer)
    # An STM file knows nothing of views and sources, which a test run does know.
    if _has_no_view_or_source(reference) and not _has_no_view_or_source(found):
        return replace(reference, hypothesis=found.hypothesis, view=found.view, source=found.source)
    return replace(reference, hypothesis=found.hypothesis)


def _has_no_view_or_source(transcript: Transcript) -> bool:
    return (transcript.view, transcript.source) == (FRONT, transcript.id)
