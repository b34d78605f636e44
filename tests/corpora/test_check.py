import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from mmslr.cli.main import main
from mmslr.safety.workers import run_guarded
from tests.corpora.trees import put
from tests.media.numbered import write_numbered

HEADER = 'id,video,gloss,split,view,source,depth,start,end,box,pose,layout,fps'
# Each row, and the kinds of problem that it must get.
ROWS = {
    'fine,60.mp4,A B,train': [],
    'fine_R45,60.mp4,A B,train,R45,fine,60.mp4': [],
    'gone,gone.mp4,A,train': ['missing'],
    'noise,noise.mp4,A,train': ['unreadable'],
    'text,notes.txt,A,train': ['unreadable'],
    'holes,holes,A,train': ['missing-frames'],
    'fifths,fifths,A,train': [],
    'cut,cut.mkv,A,train': ['unreadable'],
    'frames,frames,A,train': ['unreadable'],
    'fine,60.mp4,A B,train,Front,again': ['faulty-row'],
    'typo,60.mp4,A,train,,,,soon': ['faulty-row'],
    'orphan,60.mp4,A,train,L60,nobody': ['no-source'],
    'leak,60.mp4,A B,dev,L60,fine,,0,2.4': ['split-leak'],
    'copy,60.mp4,A,dev': ['split-leak'],
    'rgbd,60.mp4,A,train,,,40.mp4': ['modality-length'],
    'brief,40.mp4,A B,train,U30,fine': ['twin-duration'],
    'other,60.mp4,B A,train,D30,fine': ['twin-glosses'],
    'twelve,60.mp4,A A B,train,,,,0,0.48': ['too-short'],
    'thirteen,60.mp4,A A B,train,,,,0,0.52': [],
    'slow,,A,train,,,,,,,pose.npy,points:xy,1': ['too-long'],
    'slower,,A,train,,,,,,,pose.npy,points:xy,0.0001': ['too-long'],
    'there,,A,train,,,,,0.8,,leaves.npy,points:xy,25': [],
    'gone_away,,A,train,,,,0.8,,,leaves.npy,points:xy,25': ['no-signer'],
    'thumb,thumb,A,train': ['stray-files'],
    'late,60.mp4,A,train,,,,2,3': ['span'],
    'later,60.mp4,A,train,,,,5': ['span'],
    'aside,60.mp4,A,train,,,,,,100 0 9 9': ['box'],
    'blank,60.mp4,,train': ['no-gloss'],
    'new,60.mp4,A Z,dev,,,,1': ['unseen-gloss'],
    'challenge_kl,40.mp4,,test,Kinect_L,challenge,,0.2': [],
    'challenge_kr,40.mp4,,test,Kinect_R,challenge,,0.2': [],
}


@pytest.fixture
def check(tmp_path, capsys):
    def run(rows, *flags, status):
        manifest = put(tmp_path / 'manifest.csv', '\n'.join([HEADER, *rows]))
        assert main(['check', str(manifest), '--workers', '1', *flags]) == status
        return capsys.readouterr().out

    return run


def test_every_problem_is_listed_at_once_by_row(check, tmp_path):
    for frames in (40, 60):
        write_numbered(tmp_path / f'{frames}.mp4', frames)
    whole = write_numbered(tmp_path / 'cut.mkv').read_bytes()
    put(tmp_path / 'cut.mkv', whole[: len(whole) * 2 // 3])
    put(tmp_path / 'noise.mp4', 'not a video')
    put(tmp_path / 'frames/0.png', 'not a picture')
    put(tmp_path / 'notes.txt', 'not a video\n' * 500)
    for folder, numbers in (('holes', (8, 9, 11)), ('fifths', (5, 10, 15))):
        for number in numbers:
            Image.new('RGB', (2, 2)).save(put(tmp_path / folder / f'cam1_fn{number}-0.png'))
    np.save(tmp_path / 'pose.npy', np.ones((10, 3, 2)))
    np.save(tmp_path / 'leaves.npy', np.ones((40, 3, 2)) * (np.arange(40) < 20)[:, None, None])
    for name in ('1.png', '2.png', '3.png', 'thumbnail.jpg'):
        Image.new('RGB', (2, 2)).save(put(tmp_path / 'thumb' / name))

    findings = json.loads(check(ROWS, '--json', '--workers', '2', status=2))
    found = {text: [] for text in ROWS}
    for problem in findings['problems']:
        found[list(ROWS)[problem['row'] - 2]].append(problem['kind'])
    assert found == ROWS
    assert findings['fps'] == 25
    assert findings['statistics']['dev'] == {
        'clips': 3, 'sources': 3, 'views': 2, 'signers': 0, 'glosses': 5, 'vocabulary': 3,
        'unseen_glosses': 1, 'minutes': 0.1, 'fewest_frames': 35, 'median_frames': 60,
        'most_frames': 60,
    }  # fmt: skip


def test_the_reader_and_the_task_decide_what_is_a_problem(check, tmp_path):
    write_numbered(tmp_path / 'a.mpg', 4, 'mpeg2video')
    rows = ['a,a.mpg,ICE CREAM,train']
    assert 'row 2 (a): warning: 4 frames are too short for CTC' in check(rows, status=0)
    assert 'Errors: 0. Warnings: 0.' in check(rows, '--isolated', status=0)
    assert 'decord may misread mpeg2video' in check(rows, '--reader', 'decord', status=2)


def test_a_file_that_hangs_is_reported_and_the_rest_are_still_read(check, tmp_path):
    (tmp_path / 'stuck').mkdir()
    os.mkfifo(tmp_path / 'stuck/0.png')
    put(tmp_path / 'noise.mp4', 'not a video')
    output = check(['a,stuck,A,train', 'b,noise.mp4,A,train'], '--time-limit', '2', status=2)
    first, second, *_ = output.splitlines()
    assert first.startswith('row 2 (a): error') and 'stuck: reading it hangs' in first
    assert second.startswith('row 3 (b): error') and 'not a readable video' in second


def invert_or_die(number, watchdog):
    if number < 0:
        os.kill(os.getpid(), signal.SIGKILL)
    return 1 / number


def test_a_crash_is_the_files_fault_and_a_bug_is_not():
    outcomes = run_guarded(invert_or_die, [-1, 4, 0], 1, 60)
    assert 'crashes' in str(next(outcomes)[1])
    assert next(outcomes) == (4, 0.25)
    with pytest.raises(ZeroDivisionError):
        next(outcomes)


def test_a_reader_that_stops_early_causes_no_traceback(tmp_path):
    rows = ''.join(f'{number},{number}.mp4,A\n' for number in range(200))
    manifest = put(tmp_path / 'manifest.csv', f'id,video,gloss\n{rows}')
    script = 'import sys; from mmslr.cli.main import main; sys.exit(main())'
    command = [sys.executable, '-c', script, 'check', manifest]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b'', 141)
