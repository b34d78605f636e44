"""Clear messages for the failures of a run that MMEngine and torch report obscurely."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from mmslr.safety import InputError

_LOST_PEER = re.compile(
    r'gloo.*(Connection (closed|reset)|Timed out|Broken pipe)|NCCL.*remote', re.S
)
_CHECKING_SETTINGS = (
    'build_from_cfg',
    '_init_env',
    'before_run',
    'before_train',
    'after_val_epoch',
)
_WRONG_ARGUMENT = re.compile(r'unexpected keyword argument|missing \d+ required')


@contextmanager
def explaining_failures() -> Iterator[None]:
    try:
        with _explaining_stock_parts(), _explaining_tracing():
            yield
    except KeyError as error:
        if 'registry' not in str(error):
            raise
        raise InputError(
            f'{error.args[0].split(". ")[0]}. Check its spelling or, if it is your own, name its '
            'module in custom_imports or with --import MODULE.'
        ) from error
    except TypeError as error:
        if not (_WRONG_ARGUMENT.search(str(error)) and _arose_in('build_from_cfg', error)):
            raise
        raise InputError(f'{error}. Correct the config or --cfg-options.') from error
    except RuntimeError as error:
        if _LOST_PEER.search(str(error)):
            cause = 'Another process of this run died or stopped answering.'
        elif re.search(r'DataLoader worker .* (exited unexpectedly|killed by)', str(error)):
            cause = 'A data loader worker died. If memory ran out, lower num_workers.'
        else:
            raise
        raise InputError(
            f'{cause} The checkpoints are whole, and --resume continues from the last one.'
        ) from error


@contextmanager
def _explaining_stock_parts() -> Iterator[None]:
    """A stock part that rejects its settings, or lacks its library, has found a user's mistake."""
    try:
        yield
    except (AssertionError, ImportError, ValueError, RuntimeError) as error:
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        is_checking = any(frame.f_code.co_name in _CHECKING_SETTINGS for frame in frames)
        part = frames[-1].f_locals.get('self')
        is_stock = frames[-1].f_globals['__name__'].startswith(('mmengine.', 'mmaction.'))
        if not (is_checking and is_stock and part is not None):
            raise
        reason = str(error).rstrip('. ') or 'it does not accept its settings'
        raise InputError(
            f'{type(part).__name__}: {reason}. Correct it in the config, or remove it.'
        ) from error


@contextmanager
def _explaining_tracing() -> Iterator[None]:
    try:
        yield
    # Tracing runs a module on stand-ins for tensors, which can raise anything.
    except Exception as error:
        if not _arose_in('turn_on_efficient_conv_bn_eval', error):
            raise
        raise InputError(
            f'efficient_conv_bn_eval cannot trace the module that it names ({error}). Remove it '
            'from the config.'
        ) from error


def _arose_in(function: str, error: Exception) -> bool:
    return any(frame.name == function for frame in traceback.extract_tb(error.__traceback__))
