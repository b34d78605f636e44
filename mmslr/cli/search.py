"""The command that searches recordings for a sign, by an example of it."""

import argparse
import json

from mmslr.cli.options import add_box_option, positive_count, positive_number, seconds
from mmslr.safety import InputError
from mmslr.safety.notices import counted, tell


def search_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('query', metavar='QUERY', help='a video or keypoints that show the sign')
    parser.add_argument(
        'recordings',
        nargs='+',
        metavar='RECORDING',
        help='a video, a folder of frames, a keypoint file, or a folder with them at any depth',
    )
    reading = parser.add_argument_group('input')
    reading.add_argument('--start', type=seconds, metavar='SECONDS', help='of the sign in QUERY')
    reading.add_argument('--end', type=seconds, metavar='SECONDS', help='of the sign in QUERY')
    add_box_option(reading, "the query's signer (default: the one who signs)")
    reading.add_argument('--fps', type=positive_number, help='of frame folders and keypoints')
    reading.add_argument('--layout', help='what an array of keypoints holds, such as hands42:xyz')

    writing = parser.add_argument_group('output')
    writing.add_argument('--json', action='store_true', help='print the hits as a JSON list')
    writing.add_argument(
        '--top-k', type=positive_count, default=20, metavar='K', help='how many hits (default: 20)'
    )
    writing.add_argument(
        '--out',
        action='append',
        default=[],
        metavar='FILE',
        help='.html (a page that plays the hits), .json, .csv, or .eaf, in which {name} stands for '
        "each recording's name; may be repeated",
    )
    writing.add_argument('--into', metavar='FILE.eaf', help='add the tiers to a copy of this file')
    writing.add_argument('--tier', default='search', help="the new tier's name (default: search)")


def run_search(args: argparse.Namespace) -> int:
    """Find a sign in recordings, by one example of it.

    It needs no vocabulary, and searches every signer. A recording is read once, and later searches
    use the cache. One that cannot be read is reported, the others are searched, and the exit status
    is 2.
    """
    from mmslr.annotation.hit_files import hit_cells, hit_records
    from mmslr.apis import search_signs

    errors = []

    def report(error: InputError) -> None:
        errors.append(error)
        tell(f'mmslr: error: {error}', every_rank=True)

    names = ('start', 'end', 'box', 'top_k', 'out', 'into', 'tier', 'fps', 'layout')
    options = {name: getattr(args, name) for name in names}
    hits = search_signs(args.query, args.recordings, on_error=report, **options)
    if args.json:
        print(json.dumps(hit_records(hits), indent=2, ensure_ascii=False))
    else:
        for hit in hits:
            box = hit_cells(hit)[-1]
            print(f'{hit.video}\t{hit.start:.2f}\t{hit.end:.2f}\t{hit.score:.2f}\t{box}'.rstrip())
    if errors:
        tell(f'mmslr: {counted(len(errors), "recording")} could not be read.')
    elif not hits:
        tell('There are no hits, since nobody was seen to sign outside the query.')
    return 2 if errors else 0
