from pathlib import Path

import pytest

from mmslr.media.folders import find_series
from mmslr.safety import InputError

FRAMES = [f'{number}.png' for number in range(1, 13)]


def series(names):
    return find_series(Path('clip'), sorted(names))


@pytest.mark.parametrize(
    'names',
    [
        [f'{number / 25:g}.png' for number in range(60)],
        [f't{number / 25}s.png' for number in range(60)],
        [f'{number / 25:.2f}.png' for number in range(50)],
        [f'clip1.{number}.png' for number in range(1, 25)],
        [f'01April_2010_heute.avi_pid0_fn{number:06}-0.png' for number in range(12)],
        [f'frame{number}_t{number / 25:g}.png' for number in range(30)],
        [f'12-00-{number // 25:02}-{number % 25 * 40:03}.png' for number in range(60)],
        ['1_rest.png', '2_sign.JPG', '3_a9f3.png', '10_rest.png'],
        ['a.png', 'b.png', 'c.png'],
        ['7.png'],
    ],
    ids=lambda names: names[-1],
)
def test_one_series_comes_whole_and_in_order(names):
    found = series(names)
    assert (found.names, found.strays) == (names, [])


@pytest.mark.parametrize(
    'stray', ['thumbnail.jpg', '3 - Copy.png', '3 (1).png', '3.jpg', 'cover1.png']
)
def test_a_stray_is_left_out(stray):
    found = series([*FRAMES, stray])
    assert (found.names, found.strays) == (FRAMES, [stray])


@pytest.mark.parametrize(
    'patterns',
    [
        ('{}.png', '{}.jpg'),
        ('color_{}.png', 'depth_{}.png'),
        ('{}_color.png', '{}_depth.png'),
        ('cam1_{}.png', 'cam2_{}.png'),
        ('{}_0.png', '{}_1.png'),
        ('{}.png', '{:04}.png'),
    ],
)
def test_a_second_series_is_refused(patterns):
    with pytest.raises(InputError, match='more than one series'):
        series({pattern.format(number) for pattern in patterns for number in range(12)})


def test_a_gap_between_times_is_found():
    assert series(['0.png', '0.04.png', '0.08.png', '0.16.png']).first_gap()[1] == '0.16.png'
    assert series(f'{number / 25:g}.png' for number in range(60)).first_gap() is None
