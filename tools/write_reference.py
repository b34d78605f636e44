#!/usr/bin/env python
"""Write docs/api.md and docs/components.md from the docstrings."""

import dataclasses
import importlib
import inspect
import re
from pathlib import Path
from typing import Any

from mmaction import registry

import mmslr.apis
from mmslr.recognition.recognizer import Recognizer

ROOT = Path(__file__).resolve().parents[1]
NOTICE = '<!-- Made from the docstrings by tools/write_reference.py. Change those, and run it. -->'

API_OPENING = """# Python API

To do from Python what a command does, import its function from `mmslr.apis`. A mistake in a file \
or an argument raises `mmslr.safety.InputError`."""

# What most programs need, in the order of the page. The rest follow by name.
MAIN_NAMES = (
    *('load_recognizer', 'Result', 'GlossStream', 'enroll_signs', 'check_sign'),
    *('segment_recording', 'search_signs', 'load_config', 'train_model', 'evaluate_model'),
    *('synthesize_views', 'export_onnx'),
)

COMPONENTS_OPENING = """# Components

To use one, name it as `type` [in a config](extending.md), with any of the arguments below it: \
`dict(type='TMENeck', top_k=8)`. They share MMAction2's registries, so its own components mix with \
them. [`mmslr.models`](../mmslr/models/__init__.py) defines the letters of the shapes."""

# mmslr puts these into a config itself, or keeps them so that stored checkpoints open.
INTERNAL = {
    *('AtomicCheckpointHook', 'CameraTestLoop', 'CpuAmpOptimWrapper', 'CSLRInferencer'),
    *('DescribeSign', 'FiniteLossHook', 'GlossVisualizationHook', 'MemberInputs'),
    *('ProgressBarHook', 'PrototypeHead', 'SignEncoder', 'SignRunner', 'SSDLoss', 'StepSeedHook'),
    'ToActionKeypoints',
}

# A component goes under the first of these that its module is in.
SECTIONS = {
    'mmslr.models.recognizers': 'Recognizers',
    'mmslr.models.backbones': 'Backbones',
    'mmslr.models': 'Necks, sequence models, heads and losses',
    'mmslr.decoding': 'Necks, sequence models, heads and losses',
    'mmslr.recognition.steps': 'Transforms',
    'mmslr.datasets.datasets': 'Datasets, samplers and streams',
    'mmslr.datasets.samplers': 'Datasets, samplers and streams',
    'mmslr.recognition.streams': 'Datasets, samplers and streams',
    'mmslr.datasets': 'Transforms',
    'mmslr.engine.metrics': 'Metrics',
    'mmslr.engine': 'Training and testing',
    'mmslr.pose': 'Pose estimation and view synthesis',
    'mmslr.synthesis': 'Pose estimation and view synthesis',
}


def pages() -> dict[Path, str]:
    """By path, what each should hold."""
    blocks = {
        'api.md': [API_OPENING, *api_sections()],
        'components.md': [COMPONENTS_OPENING, *component_sections()],
    }
    return {
        ROOT / 'docs' / name: '\n\n'.join([*page, NOTICE]) + '\n' for name, page in blocks.items()
    }


def api_sections() -> list[str]:
    others = sorted(set(mmslr.apis.__all__) - set(MAIN_NAMES), key=str.lower)
    contents = ' · '.join(f'[`{name}`](#{name.lower()})' for name in MAIN_NAMES)
    sections = [contents]
    for title, names in (('The main dozen', MAIN_NAMES), ('The rest', others)):
        sections.append(f'## {title}')
        for name in names:
            sections += [f'### {name}', describe_call(getattr(mmslr.apis, name), name)]
            if name == 'load_recognizer':
                sections.append(describe_call(Recognizer.__call__, 'model'))
    return sections


def component_sections() -> list[str]:
    importlib.import_module('mmslr.plugin')
    tables = [table for table in vars(registry).values() if isinstance(table, registry.Registry)]
    registered = {name: kind for table in tables for name, kind in table.module_dict.items()}
    sections: dict[str, list[str]] = {title: [] for title in SECTIONS.values()}
    for name, kind in sorted(registered.items()):
        if kind.__module__.startswith('mmslr.') and name not in INTERNAL:
            title = next(SECTIONS[start] for start in SECTIONS if kind.__module__.startswith(start))
            sections[title].append(describe_component(name, kind))
    anchors = (re.sub(r'[^\w -]', '', title.lower()).replace(' ', '-') for title in sections)
    contents = ' · '.join(f'[{t}](#{a})' for t, a in zip(sections, anchors, strict=True))
    return [contents, *('\n\n'.join([f'## {t}', *entries]) for t, entries in sections.items())]


def describe_component(name: str, kind: Any) -> str:
    paragraphs, arguments = parse_docstring(kind)
    parameters = inspect.signature(kind).parameters
    bullets = [
        bullet([with_default(parameters[n]) for n in names], text) for names, text in arguments
    ]
    heading = f'**[{name}]({source_of(kind)})**: {" ".join(paragraphs)}'
    return '\n\n'.join(filter(None, [heading, '\n'.join(bullets)]))


def describe_call(function: Any, name: str) -> str:
    paragraphs, arguments = parse_docstring(function)
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != 'self']
    call = f'{name}{inspect.Signature(bare)}'
    bullets = [bullet(names, text) for names, text in arguments]
    blocks = [f'[`{call}`]({source_of(function)})', ' '.join(paragraphs), '\n'.join(bullets)]
    return '\n\n'.join(filter(None, blocks))


def parse_docstring(thing: Any) -> tuple[list[str], list[tuple[list[str], str]]]:
    """Its paragraphs of prose, and the names and text of each entry under ``Args``, as Markdown."""
    paragraphs, arguments = [], []
    for block in inspect.cleandoc(thing.__doc__).split('\n\n'):
        title, _, body = block.partition('\n')
        # A dataclass's attributes are its arguments.
        if title == 'Args:' or (title == 'Attributes:' and dataclasses.is_dataclass(thing)):
            for entry in re.split(r'^    (?=\S)', body, flags=re.M)[1:]:
                names, _, text = entry.partition(': ')
                arguments.append((re.findall(r'\w+', names), markdown(text)))
        elif title == 'Returns:':
            result = markdown(body)
            paragraphs.append(f'It returns {result[0].lower()}{result[1:]}')
        elif title != 'Attributes:':
            paragraphs.append(markdown(block))
    return paragraphs, arguments


def bullet(names: list[str], text: str) -> str:
    return f'- `{"`, `".join(names)}`: {text}'


def markdown(text: str) -> str:
    return ' '.join(text.replace('``', '`').split())


def with_default(parameter: inspect.Parameter) -> str:
    return str(parameter.replace(annotation=parameter.empty))


def source_of(thing: Any) -> str:
    """The link from the docs. It has no line number, which every edit would outdate."""
    file = Path(inspect.getfile(inspect.unwrap(thing))).resolve()
    return f'../{file.relative_to(ROOT).as_posix()}'


if __name__ == '__main__':
    for path, text in pages().items():
        path.write_text(text, 'utf-8')
        print(path)
