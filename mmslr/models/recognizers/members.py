"""From an entry of an ensemble config to all that is needed to build and feed that member."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from torch import Tensor, nn

from mmslr.checkpoints import without_pretrained
from mmslr.checkpoints.format import Checkpoint, parse_checkpoint
from mmslr.checkpoints.weights import fetch_pretrained, load_weights_file
from mmslr.decoding.fusion import pipeline_modality
from mmslr.models.recognizers.cslr import is_continuous
from mmslr.safety import InputError
from mmslr.structures import DataSpec, Vocabulary
from mmslr.structures.config_files import read_config
from mmslr.structures.text import normal_text, read_list

_OPENERS = ('DecordInit', 'PyAVInit', 'OpenCVInit', 'PIMSInit', 'DecompressPose')
_SAMPLERS = ('SampleFrames', 'DenseSampleFrames', 'UniformSample', 'UniformSampleFrames')
_DECODERS = ('DecordDecode', 'PyAVDecode', 'OpenCVDecode', 'PIMSDecode', 'RawFrameDecode')

_ENTRY_KEYS = ('checkpoint', 'config', 'labels', 'modality', 'weight')


@dataclass(frozen=True)
class Member:
    """A member without its weights."""

    model: Mapping[str, Any]
    pipeline: Sequence[Mapping[str, Any]]
    glosses: Sequence[str]
    fps: float | None
    layout: str | None
    modality: str
    weight: float = 1.0
    corpus_fps: float | None = None
    findings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def spec(self) -> DataSpec:
        return DataSpec(tuple(self.glosses), self.fps, self.layout).with_findings(self.findings)

    def as_checkpoint(self) -> Checkpoint:
        """A checkpoint with no weights, and only the parts of a config that recognition reads."""
        config = {
            'model': self.model,
            'test_dataloader': {'dataset': {'pipeline': self.pipeline}},
            'frame_interval': self.corpus_fps / self.fps if self.fps and self.corpus_fps else 1,
        }
        # The config was checked when the member was read.
        return Checkpoint({}, config, self.spec, own_config=True)

    def stored_entry(self, vocabulary: Sequence[str]) -> dict[str, Any]:
        """Its entry in a saved ensemble, with its classes as indices into the shared vocabulary."""
        entry = dict(vars(self))
        entry['classes'] = Vocabulary(vocabulary, blank=False).encode(entry.pop('glosses'))
        return entry


def is_ensemble(model: Any) -> bool:
    return isinstance(model, Mapping) and 'members' in model


def named_members(members: Any) -> dict[str, Mapping[str, Any]]:
    """The entries that are not ``None``. Their names become those of modules and of files."""
    if not isinstance(members, Mapping) or all(entry is None for entry in members.values()):
        raise InputError('An ensemble needs members=dict(NAME=dict(checkpoint=FILE), ...).')
    for name in members:
        reserved = name in ('config', 'pretrained', 'init_cfg') or hasattr(nn.ModuleDict(), name)
        if reserved or not re.fullmatch(r'[^\W_][\w-]{0,63}', name):
            raise InputError(f'"{name}" cannot name a member. Use a name such as rgb_large.')
    return {name: entry for name, entry in members.items() if entry is not None}


def read_member(
    name: str,
    entry: Mapping[str, Any],
    vocabulary: Sequence[str] | None = None,
    continuous: bool = False,
) -> tuple[Member, dict[str, Tensor] | None]:
    """The member and its weights. Those are ``None`` for an entry of a saved ensemble."""
    if not isinstance(entry, Mapping):
        raise InputError(f'The member "{name}" must be written as dict(checkpoint=FILE).')
    if vocabulary and 'classes' in entry:
        facts = dict(entry)
        glosses = Vocabulary(vocabulary, blank=False).decode(facts.pop('classes'))
        return Member(glosses=glosses, **facts), None
    if not entry.get('checkpoint') or entry.keys() - set(_ENTRY_KEYS):
        raise InputError(
            f'The member "{name}" has {", ".join(entry) or "no settings"}. It needs a checkpoint, '
            f'and may have {", ".join(_ENTRY_KEYS[1:])}.'
        )
    try:
        return _read_files(entry, continuous)
    except InputError as error:
        raise InputError(f'The member "{name}": {error}') from error


def _read_files(entry: Mapping[str, Any], continuous: bool) -> tuple[Member, dict[str, Tensor]]:
    path = fetch_pretrained(str(entry['checkpoint']))
    content = load_weights_file(path)
    stored = parse_checkpoint(content, path) if 'mmslr' in content else None
    if stored is None and continuous:
        raise InputError(f'{path} is not an mmslr checkpoint. Run `mmslr convert` on it first.')
    if stored is None and not (entry.get('config') and entry.get('labels')):
        raise InputError(
            f"{path} is not an mmslr checkpoint. For one of MMAction2's, also give the member its "
            '`config`, and `labels`: a file with one gloss a line, in the order of its classes.'
        )
    if stored and entry.get('labels'):
        raise InputError(f'{path} holds its own glosses. Leave out `labels`.')
    if stored and not entry.get('config'):
        member = _stored_member(stored, continuous)
    else:
        model, pipeline = _read_config(str(entry['config']))
        spec = stored.spec if stored else DataSpec(read_labels(Path(entry['labels'])))
        pipeline = _adapt_pipeline(pipeline, entry.get('modality'))
        member = _member(model, pipeline, spec, path, continuous)
        classes = model.get('cls_head', {}).get('num_classes')
        if classes not in (None, len(spec.glosses)):
            raise InputError(
                f'{entry.get("labels") or path} has {len(spec.glosses)} glosses, and the model has '
                f'{classes} classes. List one gloss a line, in the order of the classes.'
            )
    member = replace(member, **{key: entry[key] for key in ('modality', 'weight') if key in entry})
    state = content.get('state_dict', content)
    return member, {key.removeprefix('module.'): value for key, value in state.items()}


def _stored_member(checkpoint: Checkpoint, continuous: bool) -> Member:
    model, pipeline = checkpoint.part('model'), checkpoint.test_pipeline
    member = _member(model, pipeline, checkpoint.spec, checkpoint.path, continuous)
    return replace(member, corpus_fps=checkpoint.corpus_fps)


def _member(
    model: Mapping[str, Any], pipeline: Any, spec: DataSpec, where: object, continuous: bool
) -> Member:
    if is_ensemble(model) or is_continuous(model) != continuous:
        wanted = 'model that reads sentences' if continuous else 'classifier of isolated signs'
        raise InputError(f'{where} holds a {model["type"]}, not one {wanted}.')
    facts = spec.glosses, spec.fps, spec.layout, pipeline_modality(pipeline)
    return Member(model, pipeline, *facts, findings=spec.findings())


def _read_config(name: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    config = read_config(name).to_dict()
    try:
        return without_pretrained(config['model']), config['test_dataloader']['dataset']['pipeline']
    except (KeyError, TypeError) as error:
        raise InputError(f'{name} is not a config with a model and a test_dataloader.') from error


def _adapt_pipeline(
    pipeline: Sequence[Mapping[str, Any]], modality: str | None
) -> list[dict[str, Any]]:
    """Make the test pipeline of an MMAction2 config start from a manifest's row.

    Only opening and decoding change. One of mmslr's own pipelines stays as it is.
    """
    steps = [dict(step) for step in pipeline if step['type'] not in _OPENERS]
    kinds = {step['type'] for step in steps}
    if 'PoseDecode' in kinds:
        loading = ({'type': name} for name in ('LoadKeypoints', 'ToActionKeypoints'))
        return [{'type': 'OpenSignClip', 'modality': 'pose'}, *loading, *steps]
    if kinds.isdisjoint(_DECODERS):
        return steps
    adapted = [{'type': 'OpenSignClip', 'modality': 'depth' if modality == 'depth' else 'video'}]
    return adapted + [_adapt_step(step) for step in steps]


def _adapt_step(step: dict[str, Any]) -> dict[str, Any]:
    if step['type'] in _SAMPLERS:
        return {'type': 'SampleSignFrames', 'sampler': step}
    return {'type': 'DecodeSignClip', 'size': None} if step['type'] in _DECODERS else step


def read_labels(path: Path) -> tuple[str, ...]:
    """One gloss a line, in the order of a model's classes."""
    lines: dict[str, int] = {}
    for number, line in read_list(path):
        if (gloss := normal_text(line)) and lines.setdefault(gloss, number) != number:
            raise InputError(f'{path}, line {number}: "{gloss}" is also on line {lines[gloss]}.')
    return tuple(lines)


def shared_glosses(members: Mapping[str, Member]) -> tuple[str, ...]:
    """The members' one vocabulary. Each may number it in an order of its own."""
    (first_name, first), *_ = members.items()
    for name, member in members.items():
        if odd := sorted(set(first.glosses) ^ set(member.glosses)):
            has, lacks = (first_name, name) if odd[0] in first.glosses else (name, first_name)
            raise InputError(
                f'The vocabularies differ: the member "{has}" has the gloss "{odd[0]}", and '
                f'"{lacks}" does not ({len(odd)} are in only one of them). Train every member on '
                'the same glosses.'
            )
    return tuple(sorted(first.glosses))


def shared_spec(members: Mapping[str, Member]) -> DataSpec:
    """Their glosses, the first framing that one has, and their mean dev WER in each view."""
    specs = [member.spec for member in members.values()]
    errors = defaultdict(list)
    for spec in specs:
        for view, wer in spec.view_errors.items():
            errors[view].append(wer)
    return DataSpec(
        shared_glosses(members),
        framing=next((spec.framing for spec in specs if spec.framing), None),
        view_errors={view: fmean(wers) for view, wers in errors.items()},
    )
