"""Each format of ``--out``, read back by another program."""

import csv
import subprocess

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from mmslr.cli.main import main
from mmslr.media import open_frames
from mmslr.media.overlay import Lettering
from tests.inference.colours import TIMED, film, recognize, video, write_colour_model
from tests.tiny import write_rows


def _cues(path):
    """Start, end and text of each subtitle, as FFmpeg understands them."""
    command = ['ffmpeg', '-v', 'error', '-i', path, '-c:s', 'text', '-f', 'srt', '-']
    text = subprocess.run(command, capture_output=True, check=True).stdout.decode()
    blocks = [block.splitlines() for block in text.strip().split('\n\n')]
    return [(*times.split(' --> '), line.replace('\u2060', '')) for _, times, line in blocks]


def _frames(path):
    return np.stack(list(open_frames(path).stream()))


def test_one_pass_writes_every_format(checkpoint, sentence, tmp_path, capsys):
    flags = [f'--out={tmp_path}/out.{suffix}' for suffix in ('csv', 'SRT', 'vtt', 'npz', 'mp4')]
    assert recognize(capsys, checkpoint, sentence, *flags)[0] == 0

    rows = list(csv.DictReader((tmp_path / 'out.csv').read_text().splitlines()))
    assert [(r['gloss'], float(r['start']), float(r['end'])) for r in rows] == TIMED
    assert list(rows[0]) == ['video', 'gloss', 'start', 'end', 'confidence']

    assert _cues(tmp_path / 'out.SRT') == _cues(tmp_path / 'out.vtt')
    assert _cues(tmp_path / 'out.vtt') == [
        ('00:00:00,080', '00:00:00,880', 'RED'),
        ('00:00:01,040', '00:00:01,840', 'GREEN'),
        ('00:00:01,840', '00:00:02,320', 'GREEN'),
    ]

    arrays = np.load(tmp_path / 'out.npz', allow_pickle=False)
    names = ['.', *(gloss[0] for gloss in arrays['vocabulary'])]
    assert ''.join(names[best] for best in arrays['logits'].argmax(axis=1)) == '..RR....GGG.G...'
    assert np.flatnonzero(arrays['frame_features'][:, 0] > 1).tolist() == list(range(8, 16))
    assert arrays['frame_times'][8] == arrays['step_times'][2] == 0.32

    frames = _frames(tmp_path / 'out.mp4')
    has_text = frames[:, 292:].max(axis=(1, 2, 3)) > 128
    assert has_text.tolist() == [2 <= i < 22 or 26 <= i < 58 for i in range(64)]
    np.testing.assert_allclose(frames[10, 100, 100], (220, 30, 30), atol=6)


def test_a_gloss_stays_text_in_subtitles_and_spreadsheets(tmp_path, capsys):
    glosses = ('=SUM(1)', '<b>手&amp;</b>', 'A-->B\\N')
    checkpoint = write_colour_model(tmp_path / 'odd.pth', glosses)
    flags = [f'--out={tmp_path}/out.{suffix}' for suffix in ('csv', 'srt', 'vtt')]
    recognize(capsys, checkpoint, video(tmp_path / 'in.mp4', 'R.G.B'), *flags)
    assert ",'=SUM(1)," in (tmp_path / 'out.csv').read_text('utf-8')
    for name in ('out.srt', 'out.vtt'):
        assert tuple(cue[2] for cue in _cues(tmp_path / name)) == glosses


def test_name_gives_each_video_a_file_inside_the_folder(checkpoint, sentence, tmp_path, capsys):
    manifest = write_rows(tmp_path / 'm.csv', 'id video gloss', [['../up', sentence, 'RED']])
    recognize(capsys, checkpoint, sentence, manifest, '--out', tmp_path / 'subs' / '{name}.srt')
    assert sorted(p.name for p in tmp_path.rglob('*.srt')) == ['%2E.%2Fup.srt', 'sentence.srt']
    assert len(list((tmp_path / 'subs').iterdir())) == 2


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        ('a.mp4 --out out.docx', 'end the name in one of'),
        ('a.mp4 b/a.mp4 --out out.srt', "Write '{name}.srt' instead"),
        ('a.mp4 b/a.mp4 --out {name}.srt', 'would both be saved as a.srt'),
        ('a.mp4 --out {name}.mp4', 'a.mp4 is an input'),
        ('a.mp4 --out a.srt --out m.csv/all.json', 'Cannot write a file at m.csv/all.json'),
        ('m.csv --out m.csv', 'm.csv is an input'),
        ('a.mp4 --out out.mp4 --font m.csv', 'not a font'),
        ('gone.mp4 --out m.csv', 'no such video'),
    ],
)
def test_a_refused_output_changes_no_file(
    checkpoint, tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    write_rows(tmp_path / 'm.csv', 'id video gloss', [['a', video(tmp_path / 'a.mp4', 'R'), 'RED']])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, err = recognize(capsys, checkpoint, *arguments.split())
    assert status == 2 and message in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_subtitles_need_a_frame_rate(tmp_path, capsys):
    checkpoint = write_colour_model(tmp_path / 'no_rate.pth', fps=None)
    np.save(tmp_path / 'a.npy', film('.R.'))
    arguments = checkpoint, tmp_path / 'a.npy', '--out', tmp_path / 'a.srt'
    status, _, err = recognize(capsys, *arguments)
    assert status == 2 and 'Pass --fps' in err
    assert recognize(capsys, *arguments, '--fps', 2)[0] == 0
    assert _cues(tmp_path / 'a.srt') == [('00:00:00,000', '00:00:06,000', 'RED')]


def _font_of_one_square(path, character):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in ((0, 1000), (1000, 1000), (1000, 0)):
        pen.lineTo(corner)
    pen.closePath()
    font = FontBuilder(1000)
    font.setupGlyphOrder(['.notdef', 'square'])
    font.setupCharacterMap({ord(character): 'square'})
    font.setupGlyf({'.notdef': TTGlyphPen(None).glyph(), 'square': pen.glyph()})
    font.setupHorizontalMetrics({'.notdef': (1000, 0), 'square': (1000, 0)})
    font.setupHorizontalHeader(ascent=1000, descent=0)
    font.setupNameTable({'familyName': 'Square', 'styleName': 'Regular'})
    font.setupPost()
    font.save(path)
    return str(path)


def test_each_script_is_drawn_with_a_font_that_has_it(tmp_path, monkeypatch):
    fonts = [_font_of_one_square(tmp_path / 'square.ttf', '手')]
    monkeypatch.setattr('matplotlib.font_manager.findSystemFonts', lambda: fonts)

    def ink(text):
        return Lettering().draw(text, 50).sum() / 255

    assert ink('手') == pytest.approx(31**2, rel=0.05)
    assert ink('Ж手') == pytest.approx(ink('Ж') + ink('手'), rel=0.02)
    assert ink('语') == ink('[U+8BED]')


def test_show_dir_draws_every_second_test_clip(checkpoint, sentence, tmp_path, monkeypatch, capsys):
    drawn = set()
    draw = Lettering.draw
    monkeypatch.setattr(Lettering, 'draw', lambda *call: drawn.add(call[1]) or draw(*call))
    rows = [[name, sentence, 'RED BLUE', 'test'] for name in ('a/1', 'b', 'c')]
    manifest = write_rows(tmp_path / 'm.csv', 'id video gloss split', rows)
    command = ['test', str(checkpoint), f'--data={manifest}', f'--work-dir={tmp_path}/work']
    assert main([*command, f'--show-dir={tmp_path}/shown', '--interval=2']) == 0
    assert sorted(path.name for path in (tmp_path / 'shown').iterdir()) == ['a%2F1.mp4', 'c.mp4']
    assert drawn == {'Reference: RED BLUE', 'Predicted: RED GREEN GREEN'}
    assert len(_frames(tmp_path / 'shown' / 'c.mp4')) == 64

    shown = []
    monkeypatch.setenv('DISPLAY', 'mock')
    monkeypatch.setattr('cv2.imshow', lambda _, frame: shown.append(frame))
    monkeypatch.setattr('cv2.waitKey', lambda _: None)
    assert main([*command, '--show', '--interval=3']) == 0
    assert len(shown) == 64


@pytest.mark.parametrize('random_checkpoint', ['keypoints'], indirect=True)
def test_each_hand_is_drawn_in_its_own_colour(random_checkpoint, sentence, tmp_path, capsys):
    # The left hand spans the first third of the diagonal, and the right one the last.
    points = np.ones((9, 42, 3), np.float32)
    points[:, 1:21], points[:, 21], points[:, 22:] = 2, 3, 4
    np.save(tmp_path / 'a.npy', points)
    flags = '--out', tmp_path / '{name}.mp4'
    status, records, err = recognize(
        capsys, random_checkpoint, tmp_path / 'a.npy', sentence, *flags
    )
    assert (status, len(records)) == (2, 1) and 'nobody was found' in err
    diagonal = _frames(tmp_path / 'a.mp4')[:, range(384), range(384)]
    assert len(diagonal) == 9
    left, gap, right = diagonal[0, [77, 192, 307]].astype(int)
    assert left[2] > left[0] + 50 and gap.max() < 60 and right[0] > right[2] + 50
