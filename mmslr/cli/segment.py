"""The command that makes a first pass over a recording, for a person to correct in ELAN."""

import argparse

from mmslr.cli.options import add_box_option, positive_number, seconds
from mmslr.safety.notices import counted, tell


def segment_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('video', metavar='VIDEO', help='or a folder of frames, or a keypoint file')
    parser.add_argument('--out', required=True, metavar='FILE.eaf', help='the ELAN file to write')
    parser.add_argument(
        '--signs',
        metavar='FILE.pth',
        help='enrolled signs, to suggest glosses and to use the boundaries that they learned',
    )
    parser.add_argument('--into', metavar='FILE.eaf', help='add the tiers to a copy of this file')
    parser.add_argument('--tier', default='mmslr', help="the gloss tier's name (default: mmslr)")
    parser.add_argument(
        '--fill',
        action='store_true',
        help='draw no spans, and suggest glosses for the empty annotations of --tier in --into',
    )
    add_box_option(parser, 'only this signer (default: everyone who signs)')
    parser.add_argument('--start', type=seconds, metavar='SECONDS', help='skip what is before')
    parser.add_argument('--end', type=seconds, metavar='SECONDS', help='skip what is after')
    parser.add_argument(
        '--fps', type=positive_number, help='of frames or keypoints that state none'
    )
    parser.add_argument('--layout', help='what an array of keypoints holds, such as hands42:xyz')


def run_segment(args: argparse.Namespace) -> None:
    """Mark each person's signing and propose its signs, as ELAN tiers.

    It needs no vocabulary. With --signs, each span also gets its five likeliest glosses, and its
    gloss where the model is sure. If it is interrupted, the same command goes on from there.
    """
    from mmslr.apis import segment_recording

    names = ('signs', 'into', 'tier', 'fill', 'start', 'end', 'box', 'fps', 'layout')
    signers = segment_recording(
        args.video, args.out, **{name: getattr(args, name) for name in names}
    )
    for signer in signers:
        parts = [counted(len(signer.signs), 'span')]
        if signer.signing:
            parts.append(f'{sum(end - start for start, end in signer.signing):,.0f} s of signing')
        if args.signs:
            parts.append(f'{sum(bool(sign.gloss) for sign in signer.signs):,} sure of their gloss')
        place = 'In the box {} {} {} {}: '.format(*signer.box) if signer.box else ''
        print(place + ', '.join(parts))
    if not signers:
        tell(f'{args.video}: nobody was seen to sign, so the tiers are empty.')
    tell(f'Wrote {args.out}')
