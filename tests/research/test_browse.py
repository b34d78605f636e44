"""The sheet's pixels are held against the corpus's own."""

import numpy as np
import pytest
from PIL import Image

from mmslr.apis import browse_inputs, load_config
from mmslr.cli.main import main
from mmslr.media import write_video
from mmslr.media.overlay import LEFT_HAND, RIGHT_HAND, attach_hands
from mmslr.recognition.steps.keypoints import NormalizeKeypoints
from mmslr.structures import Layout
from tests.isolated.signs import film, tiny_swin
from tests.tiny import COLOURS, shrunk, shrunk_flags, write_rows

SIDE = 144


def rows_of_tiles(path):
    """A row of tiles is a run of 144 lines whose first pixel is not paper."""
    sheet = np.asarray(Image.open(path)).astype(int)[:, 12:]
    edges = np.flatnonzero(np.diff((sheet[:, 0] != 255).any(axis=1))) + 1
    tops = [top for top, bottom in edges.reshape(-1, 2) if bottom - top == SIDE]
    rows = [
        [sheet[top : top + SIDE, left : left + SIDE] for left in range(0, sheet.shape[1], SIDE + 2)]
        for top in tops
    ]
    return [[tile for tile in row if (tile != 255).any()] for row in rows]


def square_in(tile):
    """The gloss whose square a tile of the tiny corpus shows, and the square's middle."""
    for gloss, colour in COLOURS.items():
        if len(spots := np.argwhere(np.abs(tile - colour).max(axis=2) < 40)) > 500:
            return gloss, spots.mean(axis=0)
    return None, None


def test_a_side_clip_is_shown_over_its_twin_at_the_same_moments(tiny_manifest, tmp_path, capsys):
    flags = shrunk_flags(**{'train_dataloader.dataset.pipeline.4.flip_ratio': 1.0})
    out = tmp_path / 'sheet.png'
    choice = ['--ids', 'train0_L60', '--frames', '16', '--out', str(out)]
    assert main(['browse', 'canonslr_custom', '--data', str(tiny_manifest), *choice, *flags]) == 0
    assert capsys.readouterr().out == f'{out}\n'

    student, twin = ([square_in(tile) for tile in row] for row in rows_of_tiles(out))
    assert [gloss for gloss, _ in student] == [gloss for gloss, _ in twin]
    assert list(dict.fromkeys(gloss for gloss, _ in student if gloss)) == ['RED', 'GREEN']
    paths = [np.array([at for gloss, at in row if gloss == 'RED']) for row in (student, twin)]
    assert paths[0][:, 0].mean() > paths[1][:, 0].mean() + 10, 'L60 films its squares lower'
    assert all(path[0, 1] > path[-1, 1] for path in paths), 'flipped, they move to the left'


def test_the_seed_decides_the_clips_and_their_augmentation(tiny_manifest, tmp_path):
    cfg = load_config('canonslr_custom', shrunk())

    def sheet(**options):
        ids = browse_inputs(cfg, tmp_path / 'a.png', tiny_manifest, **options)
        return ids, (tmp_path / 'a.png').read_bytes()

    assert sheet(clips=2) == sheet(clips=2) and sheet(clips=2)[0] != sheet(clips=2, seed=1)[0]
    assert sheet(ids=['train4_Front']) != sheet(ids=['train4_Front'], seed=1)
    assert sheet(split='dev') == sheet(split='dev', seed=1), 'what is scored is not augmented'


def test_a_checkpoint_shows_its_test_clips(tiny_run, tmp_path):
    ids = browse_inputs(tiny_run / 'best.pth', tmp_path / 'a.png', frames=3)
    assert len(ids) == 5 and all(name.startswith('test') for name in ids)
    assert [len(row) for row in rows_of_tiles(tmp_path / 'a.png')] == [3] * 5


def test_a_folder_of_signs_is_shown_without_what_training_holds_out(tmp_path):
    for sign, name in enumerate('AB'):
        for take in range(5):
            write_video(tmp_path / 'signs' / name / f'{take}.mp4', film(sign, 4)['rgb'] + take, 25)
    cfg = load_config('isolated/swin_small_rgb_mm_wlauslan', tiny_swin())
    train, dev = (
        browse_inputs(cfg, tmp_path / 'a.png', tmp_path / 'signs', split=split, clips=10)
        for split in ('train', 'dev')
    )
    assert dev and len({*train, *dev}) == len(train) + len(dev) == 10


def test_a_swin_clip_keeps_its_colours_and_its_depth_gets_a_row(tmp_path):
    for kind, pictures in film(2, frames=8).items():
        write_video(tmp_path / f'{kind}.mp4', pictures, 25)
    manifest = write_rows(
        tmp_path / 'm.csv', 'id video depth gloss', [['a', 'rgb.mp4', 'depth.mp4', 'A']]
    )
    cfg = load_config('isolated/swin_small_rgb_mm_wlauslan', tiny_swin())
    cfg.train_dataloader.dataset.pipeline.insert(3, {'type': 'AddDepthChannel'})
    browse_inputs(cfg, tmp_path / 'a.png', manifest)
    colour, depth = rows_of_tiles(tmp_path / 'a.png')
    assert len(colour) == len(depth) == 4
    assert np.abs(colour[0] - (45, 45, 230)).max() < 8 and np.abs(depth[0] - 180).max() < 8


@pytest.mark.parametrize('config', ['continuous_pose', 'isolated_pose', 'isolated_pretrained'])
def test_keypoints_are_drawn_as_hands(config, tmp_path):
    hands = np.random.default_rng(0).uniform(0.1, 0.3, (20, 42, 3))
    hands[:, :21, 0] += 0.6
    np.save(tmp_path / 'a.npy', hands)
    manifest = write_rows(
        tmp_path / 'm.csv', 'id pose layout fps gloss', [['a', 'a.npy', 'hands42:xyz', 25, 'A']]
    )
    browse_inputs(f'small/{config}', tmp_path / 'a.png', manifest, frames=5)
    (row,) = rows_of_tiles(tmp_path / 'a.png')
    tile = max(row, key=np.sum)
    left, right = (np.argwhere(np.abs(tile - c).max(axis=2) < 40) for c in (LEFT_HAND, RIGHT_HAND))
    assert left[:, 1].mean() > right[:, 1].mean() + 30


def test_hands_alone_are_put_back_together_as_they_were():
    points = np.random.default_rng(0).uniform(1, 2, (3, 42, 2))
    points[:, :21, 0] += 5
    layout = Layout.parse('hands42:xy')
    start = {'keypoint': points.copy(), 'visible': np.ones((3, 42), bool), 'layout': layout}
    joined, visible = attach_hands(NormalizeKeypoints()(start)['keypoint'], layout)
    # Each hand is measured in its own palms, so each has a scale of its own.
    for hand in (slice(0, 21), slice(21, 42)):
        bones = [(p[:, hand] - p[:, hand][:, :1])[:, 1:] for p in (joined, points)]
        assert np.ptp(bones[0] / bones[1]) < 1e-6
    assert visible.all()


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        ('canonslr_custom --ids nobody', 'has no clip "nobody"'),
        ('canonslr_custom --split spare', 'spare'),
        ('canonslr_custom --out a.gif', 'must end in .png'),
        ('canonslr_custom --clips 65', '1 to 64 clips'),
        ('isolated/ensemble_rgb_mm_wlauslan', "each member's config"),
        ('synthesis/open', 'trains no recognizer'),
    ],
)
def test_a_mistake_is_named(arguments, message, tiny_manifest, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(['browse', *arguments.split(), '--data', str(tiny_manifest)]) == 2
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())
