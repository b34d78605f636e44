"""List the shipped configs, with a line each.

Any command takes a config by the name shown, or by the end of it where that is unique.
"""

import argparse
import shutil
import sys
import textwrap
from itertools import groupby

from mmslr.safety import InputError
from mmslr.structures.config_files import list_configs

_NARROWEST_SUMMARY = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'words', nargs='*', metavar='WORD', help='only those with these in their name or line'
    )


def run(args: argparse.Namespace) -> None:
    configs = {
        name: summary
        for name, summary in list_configs().items()
        if all(word.casefold() in f'{name} {summary}'.casefold() for word in args.words)
    }
    if not configs:
        raise InputError(f'No config mentions {" and ".join(args.words)}. Try fewer words.')
    folders = groupby(configs, key=lambda name: name.rpartition('/')[0])
    tables = (_table({name: configs[name] for name in names}) for _, names in folders)
    print('\n\n'.join(tables), flush=True)
    if not args.words:
        print(
            f'\n{len(configs)} configs. For a corpus of your own, start with those that '
            '`mmslr configs small/` lists.',
            file=sys.stderr,
        )


def _table(configs: dict[str, str]) -> str:
    indent = max(map(len, configs)) + 2
    # Only a terminal's lines are wrapped, so that grep finds each config on one.
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    width = max(columns - indent, _NARROWEST_SUMMARY)
    return '\n'.join(
        name.ljust(indent) + f'\n{" " * indent}'.join(textwrap.wrap(summary, width))
        for name, summary in configs.items()
    )
