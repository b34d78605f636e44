import csv
import json
import os
import pickle

import pytest
from PIL import Image

from mmslr.cli.main import main
from mmslr.evaluation.files import SentenceFile
from mmslr.evaluation.wer import Counts, Transcript, count_errors
from tests.corpora.trees import put, snapshot, split_sizes
from tests.safety.test_pickles import Marker

RELEASE = 'downloads/PHOENIX-2014-T-release-v3/PHOENIX-2014-T'
FRAMES = 'features/fullFrame-210x260px'


@pytest.fixture
def phoenix(tmp_path):
    base = tmp_path / RELEASE
    for split in ('train', 'dev', 'test'):
        put(
            base / f'annotations/manual/PHOENIX-2014-T.{split}.corpus.csv',
            'name|video|start|end|speaker|orth|translation\n'
            f'{split}-1|{split}-1/1/*.png|-1|-1|Signer08|JETZT  WETTER|und nun, schön\n',
        )
        put(base / FRAMES / split / f'{split}-1/images0001.png')
    return base


@pytest.mark.parametrize('level', ['../..', '..', '.', 'annotations/manual', f'{FRAMES}/train'])
def test_any_level_of_the_release_gives_the_same_clips(prepare, phoenix, level):
    before = snapshot(phoenix.parent.parent)
    clips = prepare('phoenix2014t', phoenix / level)
    clip = clips['dev-1']
    assert (clip.gloss, clip.split, clip.signer, clip.fps) == (
        'JETZT WETTER',
        'dev',
        'Signer08',
        25,
    )
    assert clip.video == phoenix / FRAMES / 'dev/dev-1'
    assert clip.extra == {'translation': 'und nun, schön'}
    assert ['train', '1', '7096', '0', '2'] in map(str.split, prepare.output.splitlines())
    assert snapshot(phoenix.parent.parent) == before


def test_the_manifest_goes_where_the_configs_look(phoenix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(['prepare', 'phoenix2014t', 'downloads']) == 0
    assert (tmp_path / 'data/phoenix2014t/manifest.csv').is_file()


def test_missing_clips_stop_it_unless_allowed_or_dropped(prepare, phoenix, tmp_path):
    (phoenix / FRAMES / 'dev').rename(tmp_path / 'away')
    prepare('phoenix2014t', phoenix, status=2)
    assert 'Missing: dev-1' in prepare.output and '--allow-missing' in prepare.output
    assert os.listdir(tmp_path / 'out') == ['missing_clips.csv']
    assert list(prepare('phoenix2014t', phoenix, '--allow-missing')) == [
        'train-1',
        'dev-1',
        'test-1',
    ]
    assert list(prepare('phoenix2014t', phoenix, '--drop-missing')) == ['train-1', 'test-1']
    (tmp_path / 'away').rename(phoenix / FRAMES / 'dev')
    prepare('phoenix2014t', phoenix)
    assert os.listdir(tmp_path / 'out') == ['manifest.csv']


def test_a_wrong_or_ambiguous_root_is_named(prepare, phoenix, tmp_path):
    prepare('phoenix2014t', tmp_path / 'nowhere', status=2)
    assert 'no such folder' in prepare.output
    prepare('csl-daily', phoenix, status=2)
    assert 'sentence_label/split_1.txt' in prepare.output
    put(phoenix.with_name('copy') / 'annotations/manual/PHOENIX-2014-T.train.corpus.csv')
    prepare('phoenix2014t', phoenix.parent, status=2)
    assert 'both' in prepare.output


def test_phoenix2014_keeps_its_frames_one_folder_down(prepare, tmp_path):
    base = tmp_path / 'phoenix2014-release/phoenix-2014-multisigner'
    labels = 'id|folder|signer|annotation\na-0|a-0/1/*.png|Signer04|__ON__ ICH  loc-NORD\n'
    put(base / 'annotations/manual/train.corpus.csv', labels)
    put(
        base.with_name('phoenix-2014-signerindependent-SI5')
        / 'annotations/manual/train.SI5.corpus.csv'
    )
    put(base / FRAMES / 'train/a-0/1/a.avi_pid0_fn000000-0.png')
    [clip] = prepare('phoenix2014', base.parent).values()
    assert (clip.gloss, clip.video) == ('__ON__ ICH loc-NORD', base / FRAMES / 'train/a-0/1')
    assert 'no dev split' in prepare.output
    # A manifest written before the frames arrive must be right once they have.
    (base / FRAMES / 'train/a-0').rename(tmp_path / 'away')
    assert list(prepare('phoenix2014', base, '--allow-missing').values()) == [clip]


def test_real_phoenix2014_labels_equal_the_official_reference(prepare, sample_data):
    clips = prepare('phoenix2014', sample_data / 'phoenix2014', '--allow-missing')
    official = SentenceFile(sample_data / 'phoenix2014/dev.stm').transcripts()
    assert len(clips) == 540
    assert {n: c.glosses for n, c in clips.items()} == {n: t.reference for n, t in official.items()}


def test_real_phoenix2014t_labels_and_frame_counts(prepare, sample_data, tmp_path, capsys):
    base, real = tmp_path / RELEASE, sample_data / 'phoenix2014t'
    (base / 'annotations').mkdir(parents=True)
    (base / 'annotations/manual').symlink_to(real)
    # Clips of one length share a folder, and its frames share one blank picture.
    for row in csv.DictReader((real / 'frame_counts.csv').read_text().splitlines()):
        frames = tmp_path / 'lengths' / row['frames']
        if not frames.exists():
            frames.mkdir(parents=True)
            Image.new('RGB', (2, 2)).save(first := f'{frames}/images0001.png')
            for number in range(2, int(row['frames']) + 1):
                os.link(first, f'{frames}/images{number:04d}.png')
        (base / FRAMES / row['split']).mkdir(parents=True, exist_ok=True)
        (base / FRAMES / row['split'] / row['id']).symlink_to(frames)

    clips = prepare('phoenix2014t', tmp_path / 'downloads')
    assert split_sizes(clips) == {'train': 7096, 'dev': 519, 'test': 642}
    check = ['check', str(tmp_path / 'out/manifest.csv'), '--quick', '--json', '--workers', '1']
    assert main(check) == 0
    findings = json.loads(capsys.readouterr().out)
    statistics = findings['statistics']
    assert statistics['train']['vocabulary'] == 1085
    assert (statistics['dev']['glosses'], statistics['test']['glosses']) == (3748, 4264)
    too_short = [
        problem['id'] for problem in findings['problems'] if problem['kind'] == 'too-short'
    ]
    assert too_short == ['25August_2009_Tuesday_heute-3301']

    # The protocol merges a hypothesis's repeats and not a reference's, so perfection is not 0.
    for split, wer in (('dev', 0.03), ('test', 0.12)):
        perfect = [
            Transcript(c.id, c.glosses, c.glosses) for c in clips.values() if c.split == split
        ]
        assert round(Counts.pool(count_errors(perfect, 'phoenix2014t')).wer, 2) == wer


CSL = {
    'S000001_P0002_T00': '你们 好',
    'S000002_P0000_T01': '谢谢',
    'S000007_P0003_T00': '对不起 你们',
}


def csl_tree(base, labels, media):
    splits = 'S000001_P0002_T00|dev\nS000002_P0000_T01|test\nS000005_P0004_T00|train\n'
    put(base / 'sentence_label/split_1.txt', f'name|split\n{splits}')
    if labels == 'table':
        rows = ''.join(
            f'{i}|{name}|9|{gloss}|字|词|n\n' for i, (name, gloss) in enumerate(CSL.items())
        )
        put(
            base / 'sentence_label/video_map.txt',
            f'index|name|length|gloss|char|word|postag\n{rows}',
        )
    else:
        glosses = ['你们', '好', '对不起', '谢谢']
        info = [
            {'name': n, 'label_gloss': [*map(glosses.index, g.split())]} for n, g in CSL.items()
        ]
        content = pickle.dumps({'gloss_map': glosses, 'info': info})
        put(base / 'sentence_label/csl2020ct_v2.pkl', content)
    for name in [*CSL, 'S000005_P0004_T00']:
        put(base / media.format(name))


@pytest.mark.parametrize(
    ('labels', 'media', 'fps'),
    [
        ('table', 'sentence/frames_512x512/{}/000000.jpg', 30),
        ('pickle', 'sentence_frames-512x512/frames_512x512/{}/000000.jpg', 30),
        ('pickle', 'videos/{}.mp4', None),
    ],
)
def test_csl_daily_never_gives_a_clip_the_label_of_another(prepare, tmp_path, labels, media, fps):
    csl_tree(tmp_path / 'csl', labels, media)
    clips = prepare('csl-daily', tmp_path / 'csl/sentence_label')
    assert {name: clip.gloss for name, clip in clips.items()} == CSL
    clip = clips['S000007_P0003_T00']
    assert (clip.split, clip.signer, clip.fps, clip.video.stem) == ('train', 'P0003', fps, clip.id)
    assert 'S000005_P0004_T00, which has no label' in prepare.output


def test_a_label_pickle_runs_no_code(prepare, tmp_path):
    csl_tree(tmp_path / 'csl', 'pickle', 'videos/{}.mp4')
    payload = pickle.dumps({'info': Marker(tmp_path / 'marker')})
    put(tmp_path / 'csl/sentence_label/csl2020ct_v2.pkl', payload)
    prepare('csl-daily', tmp_path / 'csl', status=2)
    assert 'refused' in prepare.output and not (tmp_path / 'marker').exists()
