"""One stage of the manifest benchmark. Prints its time and memory, less those of the imports."""

import json
import re
import sys
import time
from pathlib import Path

from mmslr.corpora import read_phoenix2014t
from mmslr.corpora.prepare import Preparation
from mmslr.evaluation.pairing import pair_files
from mmslr.evaluation.significance import wer_interval
from mmslr.evaluation.wer import count_errors
from mmslr.structures import read_manifest


def prepare(folder: Path) -> None:
    preparation = Preparation(read_phoenix2014t(folder))
    preparation.describe()
    preparation.write(folder)


def load(folder: Path) -> None:
    read_manifest(folder / 'manifest.csv').split('train')


def score(folder: Path) -> None:
    [(transcripts, _)] = pair_files(folder / 'manifest.csv', [folder / 'hypotheses.txt'])
    wer_interval([t.source for t in transcripts], count_errors(transcripts, 'phoenix2014t'))


def _megabytes(field: str) -> float:
    found = re.findall(rf'{field}:\s*(\d+) kB', Path('/proc/self/status').read_text())
    return int(found[0]) / 1024


def main(stage: str, folder: str) -> None:
    has_proc = sys.platform == 'linux'
    start, resident = time.process_time(), _megabytes('VmRSS') if has_proc else 0
    {'prepare': prepare, 'load': load, 'score': score}[stage](Path(folder))
    figures = {'cpu_seconds': time.process_time() - start}
    if has_proc:
        figures['added_mb'] = _megabytes('VmHWM') - resident
    print(json.dumps(figures))


if __name__ == '__main__':
    main(*sys.argv[1:])
