"""Check the installation, and train one real step under each precision.

With several GPUs, they also train together. It downloads nothing, and leaves no file. The exit
status is 1 if a check fails.
"""

import argparse
import faulthandler
import sys

from mmslr.cli._media import positive_count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--processes',
        type=positive_count,
        metavar='N',
        help='how many train together (default: one for each GPU)',
    )


def run(args: argparse.Namespace) -> int:
    from mmslr.apis.doctor import check_installation

    # If compiled code kills the process, this says where.
    faulthandler.enable(sys.__stderr__ or 2)
    failures = 0
    for finding in check_installation(args.processes):
        failures += finding.status == 'failed'
        print(f'{finding.status:<8}{finding.subject:<23}{finding.detail}', flush=True)
        print(finding.trace, end='', file=sys.stderr)
    print(f'\n{failures} failed.' if failures else '\nEverything works.')
    return 1 if failures else 0
