"""Where a take starts and ends, on a stick figure whose every moment is known."""

import numpy as np
import pytest

from mmslr.recognition.takes import TakeCutter

FPS = 12
# One letter is a quarter of a second. A hand rests (.), is up (^), is up and lost (?), is above the
# head (!) or is beyond the picture's top (x). The signer walks (w) or is gone (-), or the frames
# are missing (a space).


def points_of(letter, number):
    points = np.zeros((133, 4))
    if letter == '-':
        return points
    height = {'^': 250, '?': 250, '!': 60, 'x': -50}.get(letter, 480) + number % 3
    points[[0, 5, 6, 8, 10], :2] = [(300, 130), (380, 220), (220, 220), (200, 350), (250, height)]
    points[[0, 5, 6, 8, 10], 3] = 1
    if letter == 'x':
        points[10] = 0
    if letter not in '?x':
        points[112:133, :2] = (250, height) - np.c_[np.arange(21) % 5 * 6, np.arange(21) * 2]
        points[112:133, 3] = 1
    points[:, 0] += 15 * number * (letter == 'w') * points[:, 3]
    return points


def cut(script, every=1):
    cutter, takes = TakeCutter(), []
    for number, letter in list(enumerate(np.repeat(list(script), FPS // 4)))[::every]:
        if letter != ' ' and (take := cutter.push(points_of(letter, number), number / FPS)):
            takes.append(take)
    return takes, cutter.state


def seconds_up(take):
    return (take.landmarks[:, 6, 1] < 300).sum() / FPS


@pytest.mark.parametrize(
    ('script', 'lengths', 'state'),
    [
        ('...^^^^...', [1], 'ready'),
        ('...^^...^^^^^^^^^^^^^^^^^^^^...', [0.5, 5], 'ready'),
        ('...^^..^^^^...', [0.5, 1], 'ready'),
        ('...^^.^^...', [1], 'ready'),
        ('...^^^???^^...', [2], 'ready'),
        ('...??^^^^...', [1.5], 'ready'),
        ('...^^!xxx!^^...', [2.25], 'ready'),
        ('...^^^^..--', [1], 'nobody'),
        ('^^^^...^^...', [0.5], 'ready'),
        ('...^^^^', [], 'signing'),
        ('^^^^^^^^', [], 'unready'),
        ('wwww^^...', [], 'ready'),
        ('...---', [], 'nobody'),
        ('---^^^...', [], 'ready'),
        ('...     ^^...', [], 'ready'),
    ],
)
def test_a_take_is_one_whole_sign_between_two_rests(script, lengths, state):
    takes, last = cut(script)
    assert ([seconds_up(take) for take in takes], last) == (lengths, state)
    assert all((take.landmarks[[0, -1], 6, 1] > 400).all() for take in takes)


def test_skipped_frames_are_filled_in():
    [take], _ = cut('....^^^^^^....', every=3)
    assert seconds_up(take) == pytest.approx(1.5, abs=0.2)


@pytest.mark.parametrize(
    ('script', 'words'),
    [
        ('...^^---...', 'left the picture'),
        ('...^^     ^^...', 'did not arrive'),
        ('...' + '^' * 40 + '...', 'over 8 seconds'),
        ('...^???????...', 'out of sight'),
        ('...???????^...', 'out of sight'),
        ('...????...', 'out of sight'),
    ],
)
def test_a_sign_that_is_cut_off_is_no_take(script, words):
    (fault, good), _ = cut(script + '...^^...')
    assert fault.landmarks is None and words in fault.fault and seconds_up(good) == 0.5
