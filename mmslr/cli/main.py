"""The ``mmslr`` command.

A subcommand is a module here with ``add_arguments(parser)`` and ``run(args)``. It imports
anything heavy inside ``run``, so that ``--help`` is instant.
"""

import argparse
import errno
import importlib
import logging
import os
import pkgutil
import select
import sys
from collections.abc import Sequence

import mmslr.cli
from mmslr.compat.collector import skip_collection_at_exit
from mmslr.safety import InputError

_STORAGE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog='mmslr', description='Sign language recognition that holds up when the camera moves.'
    )
    parser.add_argument('--version', action='version', version=f'mmslr {mmslr.__version__}')
    commands = parser.add_subparsers(title='commands', metavar='COMMAND', required=True)
    for entry in pkgutil.iter_modules(mmslr.cli.__path__):
        if entry.name == 'main' or entry.name.startswith('_'):
            continue
        module = importlib.import_module(f'mmslr.cli.{entry.name}')
        about = module.__doc__ or ''
        command = commands.add_parser(entry.name, help=about.splitlines()[0], description=about)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    if argv is None:
        skip_collection_at_exit()
    # On a full disk, each line that the log cannot take would print a traceback.
    logging.raiseExceptions = False
    try:
        return args.run(args) or 0
    except InputError as error:
        # A data loader's worker wraps the message in its own traceback.
        message = str(error).rpartition('errors.InputError: ')[2].strip()
        print(f'mmslr: error: {message}', file=sys.stderr)
        return 2
    except UnicodeEncodeError as error:
        text = error.object[max(error.start - 40, 0) : error.end + 40]
        print(
            f'mmslr: error: {text!r} cannot be written as {error.encoding}. Rename a file whose '
            'name is in another encoding, or set PYTHONUTF8=1.',
            file=sys.stderr,
        )
        return 2
    except OSError as error:
        if error.errno == errno.EPIPE and _output_is_closed():
            # As after `| head`. Python would try the pipe again on its way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        if error.errno not in _STORAGE_FAULTS:
            raise
        print(
            f'mmslr: error: {error.filename or "a file"}: {error.strerror}. Free some space, or '
            'choose a place that you may use.',
            file=sys.stderr,
        )
        return 2
    except KeyboardInterrupt:
        print('mmslr: interrupted', file=sys.stderr)
        return 130


def _output_is_closed() -> bool:
    """A broken pipe can also be that of a worker process, which must not pass in silence."""
    poll = select.poll()
    poll.register(1, select.POLLERR)
    return bool(poll.poll(0))
