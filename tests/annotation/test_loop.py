"""The whole loop through the commands, on videos of generated signers. pympi stands in for ELAN."""

import shutil

import numpy as np
import pytest
from pympi.Elan import Eaf

from mmslr.annotation.corrections import Corrections
from mmslr.apis.enrolling import read_signs
from mmslr.cli.main import main
from mmslr.corpora.elan_annotated import read_annotated
from mmslr.media.ffmpeg import write_video
from mmslr.recognition.gallery import read_examples
from tests.serving.conftest import FPS, film_two_signs


def run(*words):
    return main(list(map(str, words)))


@pytest.fixture(scope='module')
def videos(tmp_path_factory):
    """One signer's two signs; and two people who take turns, the left one first."""
    folder, (one, two) = tmp_path_factory.mktemp('videos'), film_two_signs()
    write_video(folder / 'alone.mp4', one + two, FPS)
    left, right = one + one[-1:] * len(two), two[:1] * len(one) + two
    write_video(folder / 'both.mp4', map(np.hstack, zip(left, right, strict=True)), FPS)
    return folder, round(1000 * len(one) / FPS), round(1000 * len(left) / FPS)


@pytest.fixture
def lab(videos, tmp_path, monkeypatch):
    shutil.copytree(videos[0], tmp_path / 'lab')
    monkeypatch.chdir(tmp_path / 'lab')
    return (0, videos[1]), videos[1:]


def draw(path, video, **tiers):
    """A person's own file."""
    document = Eaf()
    document.add_linked_file(f'file:///C:/lab/{video}', f'./{video}', 'video/mp4')
    for name, annotations in tiers.items():
        document.add_tier(name, part=name)
        for (start, end), text in annotations:
            document.add_annotation(name, start, end, text)
    document.to_file(path)


def examples_in(path):
    return [(one.gloss, one.signer) for one in read_examples(read_signs(path))]


def test_what_is_annotated_in_one_file_is_suggested_in_the_next(lab, tmp_path):
    first, second = lab
    draw('alone.eaf', 'alone.mp4', A=[(first, 'OPEN HAND'), (second, 'TEMPLES')])
    signs = tmp_path / 'signs.pth'
    assert run('enroll', '.', '--tier', 'A', '--out', signs) == 0
    assert examples_in(signs) == [('OPEN HAND', 'A'), ('TEMPLES', 'A')]

    assert run('segment', 'both.mp4', '--signs', signs, '--out', 'both.eaf') == 0
    document = Eaf('both.eaf')
    for signer, (start, end), gloss in (
        ('signer1', first, 'OPEN HAND'),
        ('signer2', second, 'TEMPLES'),
    ):
        [(onset, offset, _)] = document.get_annotation_data_for_tier(f'mmslr-signing@{signer}')
        assert start - 100 <= onset < offset <= end + 100
        suggested = document.get_annotation_data_for_tier(f'mmslr-suggestions@{signer}')
        assert suggested[0][2] == gloss

    # It does not learn from its own guesses.
    assert run('enroll', '.', '--tier', 'A', 'mmslr', '--out', signs, '--add') == 0
    assert len(examples_in(signs)) == 2


def test_a_tier_with_no_box_is_that_of_whoever_signs_then(lab, tmp_path, capsys):
    first, second = lab
    draw('both.eaf', 'both.mp4', A=[(first, 'OPEN HAND')], B=[(second, 'TEMPLES')])
    signs = tmp_path / 'signs.pth'
    assert run('enroll', 'both.eaf', '--tier', 'A', 'B', '--out', signs) == 0

    draw('drawn.eaf', 'alone.mp4', A=[(first, ''), (second, 'MINE')])
    flags = '--into', 'drawn.eaf', '--tier', 'A', '--fill', '--out', 'filled.eaf'
    assert run('segment', 'alone.mp4', '--signs', signs, *flags) == 0
    filled = Eaf('filled.eaf').get_annotation_data_for_tier('A')
    assert filled == [(*first, 'OPEN HAND'), (*second, 'MINE')]

    assert run('segment', 'both.mp4', '--signs', signs, *flags[:-1], 'wrong.eaf') == 2
    assert 'its spans are of alone.mp4' in capsys.readouterr().err

    draw('mixed.eaf', 'both.mp4', A=[(first, 'OPEN HAND'), (second, 'TEMPLES')])
    assert run('enroll', 'mixed.eaf', '--tier', 'A', '--out', tmp_path / 'b.pth') == 2
    assert 'not clear whom the tier annotates' in capsys.readouterr().err


def test_a_correction_replaces_what_was_learned_and_is_learned_once(lab, tmp_path):
    first, second = lab
    signs = tmp_path / 'signs.pth'
    draw('a.eaf', 'alone.mp4', A=[(first, 'TYPO'), (second, 'TEMPLES')])
    assert run('enroll', 'a.eaf', '--tier', 'A', '--out', signs) == 0
    assert run('enroll', 'a.eaf', '--tier', 'A', '--out', signs, '--add') == 0
    assert Corrections.read(read_signs(signs)).boundaries.lengths[0] == 2

    draw('drawn.eaf', 'alone.mp4', A=[(first, '')])
    flags = '--into', 'drawn.eaf', '--tier', 'A', '--fill', '--out', 'b.eaf'
    assert run('segment', 'alone.mp4', '--signs', signs, *flags) == 0
    document = Eaf('b.eaf')
    [(name, (start, end, text, reference))] = document.tiers['A'][0].items()
    assert text == 'TYPO'
    document.tiers['A'][0][name] = start, end, 'OPEN HAND', reference
    document.to_file('b.eaf')
    assert run('enroll', 'b.eaf', '--tier', 'A', '--out', signs, '--add') == 0
    assert examples_in(signs) == [('OPEN HAND', 'A'), ('TEMPLES', 'A')]
    assert [one.gloss for one in Corrections.read(read_signs(signs)).rejected] == ['TYPO']


def test_a_span_that_was_moved_and_retyped_replaces_its_example(lab, tmp_path):
    (start, end), second = lab
    signs = tmp_path / 'signs.pth'
    draw('a.eaf', 'alone.mp4', A=[((start, end), 'TYPO'), (second, 'TEMPLES')])
    assert run('enroll', 'a.eaf', '--tier', 'A', '--out', signs) == 0
    draw('a.eaf', 'alone.mp4', A=[((start + 170, end), 'OPEN HAND')])
    assert run('enroll', 'a.eaf', '--tier', 'A', '--out', signs, '--add') == 0
    assert examples_in(signs) == [('OPEN HAND', 'A'), ('TEMPLES', 'A')]


def test_new_tiers_about_another_video_link_it(lab, tmp_path):
    draw('a.eaf', 'both.mp4', A=[(lab[0], 'X')])
    assert run('segment', 'alone.mp4', '--into', 'a.eaf', '--out', 'b.eaf') == 0
    videos = [read_annotated(['b.eaf'], [tier])[0].recording.video for tier in ('A', 'mmslr')]
    assert [video.name for video in videos] == ['both.mp4', 'alone.mp4']


def test_a_damaged_file_in_a_folder_of_signs_does_no_harm(lab, tmp_path):
    (tmp_path / 'signs/ONE').mkdir(parents=True)
    shutil.copy('alone.mp4', tmp_path / 'signs/ONE')
    (tmp_path / 'signs/ONE/alone.eaf').touch()
    assert run('enroll', tmp_path / 'signs', '--out', tmp_path / 'signs.pth') == 0


@pytest.mark.parametrize(
    ('words', 'message'),
    [
        ('a.eaf', 'Its tiers are: A'),
        ('.', 'a.eaf annotates its video'),
        ('a.eaf --tier B', 'no tier is named "B"'),
        ('blank.eaf --tier A', 'No annotation has a gloss by a person'),
        ('--tier A a.eaf', 'Name those files before it'),
        ('alone.mp4 both.mp4', 'are for ELAN files'),
        ('alone.mp4 --tier A', 'alone.mp4'),
    ],
)
def test_a_mistake_enrolls_nothing(lab, tmp_path, words, message, capsys):
    draw('a.eaf', 'alone.mp4', A=list(zip(lab, 'XY', strict=True)))
    draw('blank.eaf', 'alone.mp4', A=[(lab[0], '')])
    assert run('enroll', *words.split(), '--out', tmp_path / 'signs.pth') == 2
    assert message in capsys.readouterr().err and not (tmp_path / 'signs.pth').exists()
