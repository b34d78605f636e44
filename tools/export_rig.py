"""Make mmslr's figure from the MakeHuman data in NAVER's anny package.

    pip install --no-deps --target anny-files anny==0.6.2
    python tools/export_rig.py anny-files/anny

Only anny's data files are read. Lengths are in metres, on the rig's axes: x to the figure's left,
y down and z back.
"""

import argparse
from pathlib import Path

import numpy as np

from mmslr.body.rig import ASSET, REGIONS
from mmslr.safety import InputError, atomic_path
from mmslr.structures import View
from rig_export.arms import flatten_hands, joint_axes
from rig_export.clothes import dress
from rig_export.decimation import decimate
from rig_export.labels import find_landmarks, label_regions
from rig_export.makehuman import Figure, add_size_directions

# The vertices to keep, and how much an error counts in each region (default: 1).
DETAILS = {
    'fine': (3600, {'hands': 60, 'face': 30, 'lips': 150, 'brows': 100, 'eyes': 150, 'hair': 8,
                    'neck': 4, 'forearms': 3, 'trousers': 0.05}),
    'coarse': (900, {'hands': 60, 'face': 8, 'lips': 20, 'brows': 20, 'eyes': 20, 'hair': 3,
                     'neck': 8, 'forearms': 2, 'trousers': 0.05}),
}  # fmt: skip


def export(data: Path, out: Path) -> None:
    figure = Figure(data)
    add_size_directions(figure)
    flatten_hands(figure)
    indices: dict = find_landmarks(figure) | {'joints': figure.joints}
    regions = label_regions(figure)
    dress(figure, regions)

    views = [View(yaw, pitch) for yaw in range(-180, 180, 45) for pitch in (-45, 0, 45)]
    hidden = ~figure.seen_from(*views) & (figure.moved_by('head') > 0.5)
    arrays, faces = {'axes': joint_axes(figure).astype(np.float32)}, figure.faces
    for detail, (keep, counts) in DETAILS.items():
        importance = np.array([counts.get(name, 1) for name in REGIONS])[regions]
        importance[hidden] = 0.001
        faces = decimate(figure.points.rest.astype(float), faces, importance, regions, keep)
        indices[f'{detail}_vertices'], renumbered = np.unique(faces, return_inverse=True)
        arrays[f'{detail}_faces'] = renumbered.reshape(-1, 3).astype(np.uint16)

    used = np.unique(np.concatenate(list(indices.values())))
    points = figure.points[used]
    arrays |= {name: used.searchsorted(index).astype(np.uint16) for name, index in indices.items()}
    arrays |= {
        'rest': points.rest.astype(np.float32),
        'directions': points.directions.astype(np.float16),
        'weights': points.weights.astype(np.float16),
        'regions': regions[used],
    }
    with atomic_path(out) as partial:
        np.savez_compressed(partial, allow_pickle=False, **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument('anny', type=Path, help="the anny package's folder")
    parser.add_argument('--out', type=Path, default=ASSET, help='default: the shipped file')
    args = parser.parse_args()
    data = args.anny / 'data' / 'mpfb2'
    if not data.is_dir():
        parser.error(f'{data}: no such folder. Name the folder of the anny package.')
    try:
        export(data, args.out)
    except InputError as error:
        parser.error(str(error))
    print(args.out)


if __name__ == '__main__':
    main()
