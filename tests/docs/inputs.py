"""Tiny stand-ins that few commands need. Each is made in the current folder when one names it."""

import re
import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from mmslr.media import write_video
from tests import tiny
from tests.corpora.test_continuous_releases import csl_tree
from tests.corpora.test_elan import write_eaf
from tests.docs.shrinking import run_small
from tests.isolated import signs
from tests.peers import layouts
from tests.synthesis.smplerx_folders import body, write_person
from tests.synthesis.stand_ins import write_plain_video

_MAKERS = []


def copy(source, *targets):
    for target in map(Path, targets):
        target.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if Path(source).is_dir() else shutil.copy)(source, target)


def provide(line):
    """Make what this command reads, unless an earlier one has."""
    for pattern, path, make in _MAKERS:
        if re.search(pattern, line) and not Path(path).exists():
            make(Path(path))


def makes(path, when=None):
    """``when`` matches the commands that read the path. By default, those that name it."""

    def register(make):
        _MAKERS.append((when or f' {re.escape(path)}', path, make))
        return make

    return register


def _run(line):
    provide(line)
    run_small(line.split()[1:])


@makes('long.mp4')
@makes('sign.mp4')
@makes('more_signs/NEW/1.mp4', ' more_signs')
def _video(path):
    write_plain_video(path, frames=25)


@makes('data/pt14mv', r'(train|test|study|profile|score)\b.*pt14mv')
@makes('work_dirs/demo_synthesized/corpus')
@makes('data/cslmv', r'(train|test|study)\b.*cslmv')
def _multi_view_corpus(path):
    copy('corpus', path)


@makes('downloads/PHOENIX-2014-T-release-v3', 'prepare phoenix2014t')
def _phoenix(path):
    (path / 'annotations/manual').mkdir(parents=True)
    sentences = {'train': ['RED GREEN', 'BLUE'], 'dev': ['RED'], 'test': ['BLUE']}
    for split, glosses in sentences.items():
        lines = ['name|video|start|end|speaker|orth|translation']
        for index, gloss in enumerate(glosses):
            name = f'{split}-{index}'
            lines.append(f'{name}|{name}/1/*.png|-1|-1|Signer04|{gloss}|das wetter')
            folder = path / 'features/fullFrame-210x260px' / split / name
            folder.mkdir(parents=True)
            for number, picture in enumerate(tiny.film(gloss.split()), 1):
                Image.fromarray(picture).save(folder / f'images{number:04d}.png')
        labels = path / f'annotations/manual/PHOENIX-2014-T.{split}.corpus.csv'
        labels.write_text('\n'.join(lines) + '\n')


@makes('data/phoenix2014t')
def _prepared_phoenix(_):
    _run('mmslr prepare phoenix2014t downloads')


@makes('downloads/CSL-Daily')
def _csl_daily(path):
    csl_tree(path, 'table', 'videos/{}.mp4')
    for index, video in enumerate(sorted(path.glob('videos/*'))):
        write_plain_video(video, grey=100 + 10 * index, frames=8, fps=30)


@makes('talk.mp4')
@makes('next.mp4')
@makes('recordings/monday.mp4', ' recordings')
def _recording(path):
    write_plain_video(path, frames=50)


@makes('corrected/talk.eaf', ' corrected')
@makes('drawn.eaf')
def _annotated(path):
    path.parent.mkdir(exist_ok=True)
    video = path.with_name('next.mp4' if path.stem == 'drawn' else 'talk.mp4')
    _recording(video)
    tiers = {'mmslr': [(0, 500, 'A'), (500, 1000, 'B')], 'RH': [(0, 500, '')]}
    write_eaf(path, tiers, {video.name: 0})


@makes('corpus/signs.csv')
@makes('samples/wlasl_hands/signs.csv', 'wlasl_hands')
def _signs(path):
    """Two signs as video and as hands. Calibrating needs ten dev clips."""
    rng, rows = np.random.default_rng(0), []
    for gloss in ('RED', 'BLUE'):
        write_video(path.with_name(f'{gloss}.mp4'), tiny.film([gloss]), tiny.FPS)
        shape = rng.random((8, 42, 3))
        for take in range(10):
            np.save(path.with_name(f'{gloss}{take}.npy'), shape + 0.01 * rng.random(shape.shape))
            files = [f'{gloss}.mp4', f'{gloss}{take}.npy', 'hands42:xyz', tiny.FPS]
            rows.append([f'{gloss}{take}', *files, gloss, 'train' if take < 5 else 'dev'])
    tiny.write_rows(path, 'id video pose layout fps gloss split', rows)


@makes('runs/signs/best.pth')
def _trained_signs(_):
    _run('mmslr train isolated_pretrained --data corpus/signs.csv --work-dir runs/signs')


@makes('samples/isl_emergency/sentences.csv', 'isl_emergency/sentences')
def _sentences(path):
    shutil.copytree('corpus', path.parent, dirs_exist_ok=True)
    path.with_name('manifest.csv').rename(path)


@makes('dev.stm')
def _transcripts(path):
    copy('work_dirs/student/references.stm', path)
    copy('work_dirs/student/predictions.ctm', 'dev.ctm')


@makes('references.stm')
def _test_run(_):
    shutil.copytree('work_dirs/student', '.', dirs_exist_ok=True)


@makes('MM-WLAuslan')
def _challenge(path):
    signs.write_release(path)
    Path('test_ids.txt').write_text('00401_kr\n00300_kl\n')


@makes('work_dirs/swin_small_depth_mm_wlauslan', 'ensemble_rgbd')
def _members(_):
    """The page trains the small RGB member, and says to train the other five alike."""
    _run('mmslr train swin_small_depth_mm_wlauslan')
    for kind in ('rgb', 'depth'):
        larger = [f'work_dirs/swin_{s}_{kind}_mm_wlauslan/best.pth' for s in ('base', 'large')]
        copy(f'work_dirs/swin_small_{kind}_mm_wlauslan/best.pth', *larger)


@makes('dev/members')
def _scores_of_two_splits(_):
    for split in ('dev', 'test'):
        _run(f'mmslr test ensemble_rgbd_mm_wlauslan --split {split} --work-dir {split}')


@makes('released.pt')
def _corrnet(path):
    files = layouts.save_as_peer(Path(), layouts.random_state('CorrNet', 4), list(tiny.COLOURS))
    copy(files[0], path)
    copy(files[1], 'preprocess/phoenix2014-T/gloss_dict.npy')


@makes('ROOT', '=ROOT')
def _smplerx_output(path):
    write_video('video.mp4', np.full((3, 400, 400, 3), 150, np.uint8), tiny.FPS)
    write_person(path / 'video', 1, body())


@makes('my_baseline.py')
@makes('my_variant.py')
def _config(path):
    path.write_text("_base_ = 'mmslr::baseline_phoenix2014t.py'\n")
