"""The ``mmslr`` command.

A subcommand is two functions: ``NAME_arguments(parser)``, and ``run_NAME(args)``, whose docstring
is its help. The first line is listed by ``mmslr --help``, so keep it to 66 characters. A subcommand
imports anything heavy only when it runs, so that the help is instant.
"""

import argparse
import atexit
import errno
import gc
import inspect
import logging
import os
import sys
from collections.abc import Sequence

import mmslr
from mmslr.cli import corpora, inspecting, models, recognize, search, segment, teaching, training
from mmslr.safety import InputError
from mmslr.safety.errors import full_install_needed
from mmslr.safety.notices import tell

_MODULES = (corpora, inspecting, models, recognize, search, segment, teaching, training)
# By job, as --help lists them.
_COMMANDS = {
    'recognize signs': ('recognize', 'enroll', 'serve'),
    'annotate recordings': ('segment', 'search'),
    'prepare data': ('prepare', 'check', 'pose', 'synthesize', 'generate'),
    'train': ('demo', 'configs', 'train', 'test', 'study', 'pretrain'),
    'change a model': ('export', 'convert', 'ensemble', 'lm', 'calibrate'),
    'score and inspect': ('score', 'report', 'browse', 'profile'),
    'set up a machine': ('doctor', 'download'),
}
# What the light install leaves out.
_HEAVY = ('decord', 'matplotlib', 'mmaction', 'mmcv', 'torch', 'torchvision')
_STORAGE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog='mmslr',
        description='Sign language recognition that holds up when the camera moves.',
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument('--version', action='version', version=f'mmslr {mmslr.__version__}')
    commands = parser.add_subparsers(
        metavar='COMMAND', required=True, help='one of those below; each has its own --help'
    )
    # argparse can list the commands only as one group.
    lines = []
    for job, names in _COMMANDS.items():
        lines += ['', f'{job}:']
        for name in names:
            module = next(module for module in _MODULES if hasattr(module, f'run_{name}'))
            run = getattr(module, f'run_{name}')
            about = inspect.getdoc(run) or ''
            lines.append(f'  {name:12}{about.splitlines()[0]}')
            command = commands.add_parser(name, description=about)
            getattr(module, f'{name}_arguments')(command)
            command.set_defaults(run=run)
    parser.epilog = '\n'.join(lines).strip()
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    # At exit, Python would spend a second collecting the objects that torch has made.
    atexit.register(gc.freeze)
    # On a full disk, each line that the log cannot take would print a traceback.
    logging.raiseExceptions = False
    try:
        return args.run(args) or 0
    except InputError as error:
        # A data loader's worker wraps the message in its own traceback.
        return _fail(str(error).rpartition('errors.InputError: ')[2].strip())
    except ModuleNotFoundError as error:
        if (package := str(error.name).partition('.')[0]) not in _HEAVY:
            raise
        return _fail(full_install_needed(package))
    except UnicodeEncodeError as error:
        text = error.object[max(error.start - 40, 0) : error.end + 40]
        return _fail(
            f'{text!r} cannot be written as {error.encoding}. Rename a file whose name is in '
            'another encoding, or set PYTHONUTF8=1.'
        )
    except OSError as error:
        # Windows reports a closed pipe as an invalid argument.
        if error.errno in (errno.EPIPE, errno.EINVAL) and _output_is_closed():
            # As after `| head`. Python would try the pipe again on its way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        if error.errno not in _STORAGE_FAULTS:
            raise
        return _fail(
            f'{error.filename or "a file"}: {error.strerror}. Free some space, or choose a place '
            'that you may use.'
        )
    except KeyboardInterrupt:
        tell('mmslr: interrupted', every_rank=True)
        return 130


def _fail(message: object) -> int:
    tell(f'mmslr: error: {message}', every_rank=True)
    return 2


def _output_is_closed() -> bool:
    """A broken pipe can also be a worker process's, and that error must be reported."""
    try:
        os.write(1, b'\n')
    except OSError:
        return True
    return False
