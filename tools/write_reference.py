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

ROOT = Path(__file__).resolve().parents[1]
NOTICE = '<!-- Made from the docstrings by tools/write_reference.py. Change those, and run it. -->'

API_OPENING = """# Python API

To do from Python what a command does, import its function from `mmslr.apis`. A mistake in a file \
or an argument raises `mmslr.safety.InputError`.

```python
import mmslr.apis

print(dir(mmslr.apis))
```"""

COMPONENTS_OPENING = """# Components

To use one, name it as `type` [in a config](configs.md), with any of the arguments below it: \
`dict(type='TMENeck', top_k=8)`. They share MMAction2's registries, so its own components mix with \
them. [`mmslr.models`](../mmslr/models/__init__.py) defines the letters of the shapes."""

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
    'mmslr': 'Others',
}


def pages() -> dict[Path, str]:
    """By path, what each should hold."""
    api = {name: getattr(mmslr.apis, name) for name in sorted(mmslr.apis.__all__, key=str.lower)}
    blocks = {
        'api.md': [API_OPENING, *(f'## {name}\n\n{describe_call(api[name])}' for name in api)],
        'components.md': [COMPONENTS_OPENING, *component_sections()],
    }
    return {
        ROOT / 'docs' / name: '\n\n'.join([*page, NOTICE]) + '\n' for name, page in blocks.items()
    }


def component_sections() -> list[str]:
    importlib.import_module('mmslr.plugin')
    tables = [table for table in vars(registry).values() if isinstance(table, registry.Registry)]
    registered = {name: kind for table in tables for name, kind in table.module_dict.items()}
    sections: dict[str, list[str]] = {title: [] for title in SECTIONS.values()}
    for name, kind in sorted(registered.items()):
        if kind.__module__.startswith('mmslr.'):
            title = next(SECTIONS[start] for start in SECTIONS if kind.__module__.startswith(start))
            sections[title].append(describe_component(name, kind))
    sections = {title: entries for title, entries in sections.items() if entries}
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


def describe_call(function: Any) -> str:
    paragraphs, arguments = parse_docstring(function)
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    call = f'{function.__name__}{inspect.Signature(bare)}'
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
