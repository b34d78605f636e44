import numpy as np
import pytest
from PIL import Image

import mmslr.plugin  # noqa: F401
from mmslr.datasets import SeededSampler
from mmslr.engine.recipes import build_dataset
from mmslr.media import open_frames, write_video
from mmslr.recognition.steps.loading import OpenCachedClip
from mmslr.safety import InputError
from mmslr.structures import Clip, DataSpec
from tests.tiny import write_rows

OPEN, PACK = {'type': 'OpenSignClip'}, {'type': 'PackSignInputs'}
DECODE = {'type': 'DecodeSignClip', 'size': None}
PLAIN = [OPEN, DECODE, PACK]
STEP = 6


def numbered_frames(count):
    """The left half's brightness tells a frame's number. The right half is white."""
    frames = np.full((count, 32, 64, 3), 255, np.uint8)
    frames[:, :, :32] = STEP * np.arange(count)[:, None, None, None]
    return frames


def numbers(inputs):
    return np.rint(np.asarray(inputs)[:, 8, :, 0].min(axis=1) / STEP).astype(int).tolist()


def is_flipped(inputs):
    return bool(inputs[0, 8, 4, 0] > inputs[0, 8, -4, 0])


def dataset(manifest, pipeline=PLAIN, spec=None, **options):
    config = {'type': 'ContinuousSignDataset', 'manifest': manifest, 'pipeline': pipeline}
    return build_dataset({**config, **options}, spec)


@pytest.fixture
def folder(tmp_path):
    frames = numbered_frames(40)
    write_video(tmp_path / 'a.mp4', frames, 20, crf=0)
    (tmp_path / 'frames').mkdir()
    for index, frame in enumerate(frames):
        Image.fromarray(frame).save(tmp_path / 'frames' / f'f{index}.png')
    np.save(tmp_path / 'a.npy', np.arange(40.0)[:, None, None] * np.ones((3, 2)))
    return tmp_path


@pytest.mark.parametrize(
    ('video', 'reader'), [('a.mp4', 'pyav'), ('a.mp4', 'decord'), ('frames', 'pyav')]
)
def test_span_box_and_frame_rate_are_honoured(folder, video, reader):
    row = ['x', video, 'A', 'train', 20, 0.5, 1.0, '24 4 12 20']
    manifest = write_rows(folder / 'm.csv', 'id video gloss split fps start end box', [row])
    pipeline = [{**OPEN, 'reader': reader}, DECODE, PACK]
    inputs = dataset(manifest, pipeline)[0]['inputs']
    assert inputs.shape == (10, 20, 12, 3) and numbers(inputs) == list(range(10, 20))
    assert (inputs[:, 8, :, 0] > 200).sum(dim=1).tolist() == [4] * 10
    halved = dataset(manifest, pipeline, DataSpec(('A',), 10.0, None))[0]['inputs']
    assert numbers(halved) == [10, 12, 14, 16, 18]


def test_keypoint_arrays_honour_span_and_frame_rate(folder):
    row = ['x', 'a.npy', 'points:xy', 'A', 'train', 20, 0.5, 1.0]
    manifest = write_rows(folder / 'm.csv', 'id pose layout gloss split fps start end', [row])
    pipeline = [{**OPEN, 'modality': 'pose'}, {'type': 'LoadKeypoints'}, PACK]
    inputs = dataset(manifest, pipeline, DataSpec(('A',), 10.0, 'points3:xy'))[0]['inputs']
    assert inputs[:, 0, 0].tolist() == [10, 12, 14, 16, 18]


def test_a_twin_shows_the_same_moments_with_the_same_flip(folder):
    # The frontal camera started a quarter of a second earlier.
    rows = [
        ['side', 'a.mp4', 'A', 'train', 'R45', 's', 0, 1.5],
        ['front', 'a.mp4', 'A', 'train', 'Front', 's', 0.25, 1.75],
        ['lonely', 'a.mp4', 'A', 'train', 'R45', 'other', 0, 1],
    ]
    manifest = write_rows(folder / 'm.csv', 'id video gloss split view source start end', rows)
    augmented = [OPEN, {'type': 'RescaleTime', 'min_frames': 4}, DECODE, {'type': 'Flip'}, PACK]
    data = dataset(manifest, augmented)
    data.bring_twins('Front', PLAIN)
    np.random.seed(0)
    seen = set()
    for _ in range(12):
        item = data[0]
        own, twin = item['inputs'], item['data_samples'].twin_inputs
        assert numbers(twin) == [number + 5 for number in numbers(own)]
        assert is_flipped(twin) == is_flipped(own)
        seen.add((len(own), is_flipped(own)))
    assert len({length for length, _ in seen}) > 1 and len({flip for _, flip in seen}) == 2
    assert not any('twin_inputs' in data[index]['data_samples'] for index in (1, 2))


def test_rescaling_follows_the_recipe_and_stretches_a_clip_too_short(folder):
    rows = [['x', 'a.mp4', 'A', 'train', ''], ['short', 'a.mp4', 'A A B', 'train', 0.15]]
    manifest = write_rows(folder / 'm.csv', 'id video gloss split end', rows)
    data = dataset(manifest, [OPEN, {'type': 'RescaleTime', 'min_frames': 4}, DECODE, PACK])
    np.random.seed(0)
    draws = [numbers(data[0]['inputs']) for _ in range(60)]
    assert {len(draw) for draw in draws} == {32, 36, 40, 44, 48}
    assert all(draw == sorted(draw) for draw in draws)
    # A, blank, A and B need four steps.
    stretched = numbers(data[1]['inputs'])
    assert len(stretched) == 16 and set(stretched) == {0, 1, 2}


def test_augmentation_depends_only_on_seed_epoch_and_index(tiny_manifest):
    data = dataset(tiny_manifest, [OPEN, DECODE, {'type': 'RandomCrop', 'size': 30}, PACK])
    sampler = SeededSampler(data, seed=3)

    def epoch(number, direction):
        sampler.set_epoch(number)
        return {int(i): data[i]['inputs'].tolist() for i in list(sampler)[::direction]}

    assert epoch(0, 1) == epoch(0, -1) != epoch(1, 1)


def test_the_vocabulary_comes_before_the_filter_by_view(folder):
    rows = [['f', 'a.mp4', 'B', 'train', 'Front'], ['s', 'a.mp4', 'A', 'train', 'R45']]
    data = dataset(write_rows(folder / 'm.csv', 'id video gloss split view', rows), views='Front')
    assert len(data) == 1 and data.spec.glosses == ('A', 'B')
    assert data[0]['data_samples'].gt_label.tolist() == [2]


def test_a_clip_that_breaks_later_is_named_and_never_replaced(folder):
    rows = [['good', 'frames', 'A', 'dev'], ['bad', 'a.mp4', 'A', 'dev']]
    manifest = write_rows(folder / 'm.csv', 'id video gloss split', rows)
    data = dataset(manifest, split='dev', test_mode=True, default_fps=20)
    (folder / 'a.mp4').write_bytes(b'not a video')
    with pytest.raises(InputError, match=r'm\.csv.*bad.*a\.mp4'):
        data[1]


def test_a_cached_clip_is_kept_at_its_size_unless_it_has_a_box(tmp_path):
    pictures = np.random.default_rng(0).integers(0, 255, (2, 32, 32, 3), np.uint8)
    write_video(path := tmp_path / 'a.mp4', pictures, 25)
    opener, plain = OpenCachedClip(size=(8, 6)), open_frames(path)
    small, boxed = (opener.open(Clip('a', video=path, box=box)) for box in (None, (0, 0, 9, 9)))
    np.testing.assert_array_equal(small.read([0, 1]), plain.read([0, 1], size=(8, 6)))
    np.testing.assert_array_equal(boxed.read([0, 1]), plain.read([0, 1]))
