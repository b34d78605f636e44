from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import mmslr.plugin  # noqa: F401
from mmslr.apis import load_config
from mmslr.datasets.picture_transforms import ReplaceGreenScreen
from mmslr.datasets.timing import RandomRetime
from mmslr.engine.recipes import build_dataset
from mmslr.media import write_video
from mmslr.safety import InputError
from mmslr.structures import Clip, DataSpec, read_manifest, write_manifest
from tests.isolated.signs import GLOSSES


def dataset(manifest, config='swin_small_rgb', loader='train', spec=None, **options):
    settings = load_config(f'isolated/{config}_mm_wlauslan')[f'{loader}_dataloader'].dataset
    return build_dataset({**settings, 'manifest': manifest, **options}, spec)


def changed(manifest, folder, name, **columns):
    clips = read_manifest(manifest).clips
    write_manifest(folder / 'm.csv', (replace(c, **columns) if c.id == name else c for c in clips))
    return folder / 'm.csv'


@pytest.mark.parametrize(
    'config, loader, views',
    [
        ('swin_small_depth', 'train', 1),
        ('swin_small_robust', 'train', 1),
        ('swin_small_rgb', 'test', 12),
    ],
)
def test_a_four_frame_clip_fills_the_recipes_input(signs_manifest, config, loader, views):
    signs = dataset(signs_manifest, config, loader)
    assert signs.spec.glosses == GLOSSES
    packed = signs[0]
    assert packed['inputs'].shape == (views, 3, 32, 224, 224)
    assert packed['data_samples'].gt_glosses == ('BALL (ROUND)',)
    assert packed['data_samples'].positions.max() < 4


def test_missing_depth_names_the_sample(signs_manifest, tmp_path):
    for depth in (None, tmp_path / 'lost.mp4'):
        manifest = changed(signs_manifest, tmp_path, '00102_kf', depth=depth)
        with pytest.raises(InputError, match='"00102_kf".*1 of 6 clips lack their depth'):
            dataset(manifest, 'swin_small_depth')


def test_an_unknown_label_names_the_sample(signs_manifest, tmp_path):
    manifest = changed(signs_manifest, tmp_path, '00201_kf', gloss='NEW SIGN')
    with pytest.raises(InputError, match='"00201_kf".*"NEW SIGN" is not in the training split'):
        dataset(manifest, loader='val', spec=DataSpec(GLOSSES))
    allowed = dataset(manifest, loader='val', spec=DataSpec(GLOSSES), allow_unknown=True)
    assert allowed.get_data_info(1)['glosses'] == ('NEW SIGN',)


@pytest.mark.parametrize('as_png', [False, True])
def test_colour_and_depth_are_sampled_cropped_and_flipped_together(tmp_path, as_png):
    # Grey rises with the frame and to the right, and the depth shows the same at half the size.
    levels = 12 * np.arange(10)[:, None, None] + 2 * np.arange(64) + np.zeros((48, 1), int)
    grey = np.repeat(levels[..., None], 3, axis=3).astype(np.uint8)
    write_video(tmp_path / 'rgb.mp4', grey, 10, crf=1)
    depth = tmp_path / ('depth' if as_png else 'depth.mp4')
    if as_png:
        depth.mkdir()
        for index, frame in enumerate(levels[:, ::2, ::2]):
            Image.fromarray((16 * frame).astype(np.uint16)).save(depth / f'{index}.png')
    else:
        write_video(depth, grey[:, ::2, ::2], 10, crf=1)
    clip = Clip('a', 'A', video=tmp_path / 'rgb.mp4', depth=depth, fps=10, start=0.2)
    write_manifest(tmp_path / 'm.csv', [clip])
    pipeline = [
        {'type': 'OpenSignClip'},
        {'type': 'RandomRetime'},
        {'type': 'SampleSignFrames', 'sampler': {'type': 'UniformSample', 'clip_len': 3}},
        {'type': 'DecodeSignClip', 'size': None},
        {'type': 'AddDepthChannel'},
        {'type': 'RandomResizedCrop'},
        {'type': 'Resize', 'scale': (16, 16), 'keep_ratio': False},
        {'type': 'Flip'},
        {'type': 'FormatShape', 'input_format': 'NCTHW'},
        {'type': 'PackSignInputs'},
    ]
    signs = dataset(tmp_path / 'm.csv', pipeline=pipeline)
    assert signs.metainfo['modality'] == 'rgbd'
    np.random.seed(0)
    clips = np.array([signs[0]['inputs'][0].numpy() for _ in range(8)], int)
    assert np.abs(clips[:, 1] - clips[:, 3]).max() <= 5
    assert {*np.sign(clips[:, 3, 0, 0, -1] - clips[:, 3, 0, 0, 0])} == {-1, 1}


def test_retiming_keeps_order_and_its_limits():
    def retimed(frames, *options):
        results = {'frame_inds': np.arange(frames) + 7, 'positions': np.arange(frames)}
        results = RandomRetime(*options)(results)
        np.testing.assert_array_equal(results['frame_inds'], results['positions'] + 7)
        return results['positions'].tolist()

    np.random.seed(0)
    assert retimed(5, (1, 1), 0) == [0, 1, 2, 3, 4]
    assert retimed(9, (1.8, 1.8), 0) == [0, 2, 4, 6, 8]
    assert retimed(1, (9, 9), 0.4) == [0]
    trimmed = [retimed(20, (1, 1), 0.2) for _ in range(40)]
    assert {kept[0] for kept in trimmed} == {19 - kept[-1] for kept in trimmed} == {0, 1, 2, 3}


def test_only_the_green_screen_is_replaced(tmp_path):
    Image.new('RGB', (5, 5), (9, 8, 200)).save(tmp_path / 'wall.png')
    picture = np.full((8, 12, 3), (30, 170, 70), np.uint8)
    picture[:, :4] = (205, 150, 120)

    def replaced(**options):
        return np.array(ReplaceGreenScreen(**options)({'imgs': [picture, picture]})['imgs'])

    walled, patterned = replaced(prob=1, backgrounds=tmp_path), replaced(prob=1)
    assert (walled[:, :, 4:] == (9, 8, 200)).all()
    assert (walled[:, :, :4] == picture[:, :4]).all() and (patterned[0] == patterned[1]).all()
    assert (patterned[:, :, :4] == picture[:, :4]).all() and (patterned != picture).any()
    assert (replaced(prob=0) == picture).all()
