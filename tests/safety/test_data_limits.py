"""Oversized input is refused by a process with 200 MB and 5 CPU-seconds to spare."""

import json
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image

from mmslr.safety import errors as limits
from tests.media.numbered import write_numbered

SCRIPT = """
import json, resource, sys, time
from pathlib import Path
import openpyxl
from mmslr.media import open_frames, read_keypoints
from mmslr.safety import InputError
from mmslr.safety.pickles import read_pickle
from mmslr.evaluation.files import SentenceFile
from mmslr.structures import Timeline, read_manifest

used = int(Path('/proc/self/statm').read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (200 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 6,) * 2)
messages = {}
for call in sys.argv[1:]:
    try:
        eval(call)
    except InputError as error:
        messages[call] = str(error)
print(json.dumps(messages))
"""
CALLS = {
    'read_manifest("huge.csv")': 'bytes is past the limit',
    'read_pickle("huge.csv")': 'bytes is past the limit',
    'read_manifest("bomb.xlsx")': 'bytes is past the limit',
    'read_manifest("rows.csv")': 'rows is past the limit',
    'SentenceFile(Path("rows.ctm")).transcripts()': 'rows is past the limit',
    'read_manifest("sentence.csv")': 'glosses is past the limit',
    'SentenceFile(Path("sentence.stm")).transcripts()': 'glosses is past the limit',
    'SentenceFile(Path("sentence.ctm")).transcripts()': 'glosses is past the limit',
    'open_frames("wide.mp4")': 'pixels on a side is past the limit',
    'open_frames("wide").read([0])': 'pixels on a side is past the limit',
    'open_frames("bomb").read([0])': 'past the limit',
    'open_frames("small.mp4").read([0] * 20_001)': 'frames is past the limit',
    'read_keypoints("long.npy", "points:xy")': 'frames is past the limit',
    'Timeline.regular(100, 1e-9).select(fps=25)': 'frames is past the limit',
}


def write_png_that_claims(path, width, height):
    path.parent.mkdir()
    Image.new('RGB', (1, 1)).save(path)
    content, header = (
        path.read_bytes(),
        b'IHDR' + struct.pack('>II5B', width, height, 8, 2, 0, 0, 0),
    )
    path.write_bytes(content[:12] + header + struct.pack('>I', zlib.crc32(header)) + content[33:])


@pytest.mark.skipif(sys.platform != 'linux', reason='caps memory the way Linux does')
def test_input_past_each_limit_is_refused_quickly(tmp_path):
    with (tmp_path / 'huge.csv').open('wb') as file:
        file.truncate(limits.MAX_TEXT_BYTES + 1)
    with zipfile.ZipFile(tmp_path / 'bomb.xlsx', 'w') as archive:
        archive.writestr('xl/sharedStrings.xml', '')
        archive.infolist()[0].file_size = limits.MAX_TEXT_BYTES + 1
    rows, glosses = limits.MAX_MANIFEST_ROWS + 2, limits.MAX_SENTENCE_GLOSSES + 1
    for name, text in {
        'rows.csv': 'id,video,gloss\n' + 'a,a,A\n' * rows,
        'rows.ctm': 'a A\n' * rows,
        'sentence.csv': 'id,video,gloss\na,a,' + 'A ' * glosses,
        'sentence.stm': 'a 1 Ana 0 1 ' + 'A ' * glosses,
        'sentence.ctm': 'a 1 0 1 A\n' * glosses,
    }.items():
        (tmp_path / name).write_text(text)
    wide = np.zeros((16, limits.MAX_FRAME_SIDE + 16, 3), np.uint8)
    write_numbered(tmp_path / 'wide.mp4', 1, draw=lambda number: wide)
    write_numbered(tmp_path / 'small.mp4', 1)
    write_png_that_claims(tmp_path / 'wide/0.png', 9000, 9000)
    write_png_that_claims(tmp_path / 'bomb/0.png', 100_000, 100_000)
    shape = limits.MAX_VIDEO_FRAMES + 1, 1, 2
    np.lib.format.open_memmap(tmp_path / 'long.npy', 'w+', np.float32, shape)

    output = subprocess.check_output([sys.executable, '-c', SCRIPT, *CALLS], cwd=tmp_path)
    messages = json.loads(output)
    assert {
        call: messages.get(call) for call in CALLS if CALLS[call] not in messages.get(call, '')
    } == {}
