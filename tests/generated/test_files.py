import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from mmslr.cli.main import main
from mmslr.generated import CorpusSpec
from mmslr.generated.corpus import Studio, claim_folder
from mmslr.generated.script import utterance
from mmslr.media import open_frames
from mmslr.safety import InputError
from mmslr.structures import View, read_manifest

FLAGS = '--signs 4 --sentences 2 1 0 --side-share 0.5 0 0 --train-views R90 --depth --keypoints'
NOSE = 0


def generate(folder, *flags):
    return main(['generate', '--out', str(folder), '--workers', '1', *FLAGS.split(), *flags])


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob('*.*')}


@pytest.fixture(scope='module')
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp('generated')
    assert generate(folder) == 0
    return folder


@pytest.fixture(scope='module')
def clips(corpus):
    return read_manifest(corpus / 'manifest.csv').split('train')


def test_the_manifest_pairs_twins_and_says_synthetic(clips, corpus):
    assert [clip.view for clip in clips] == ['Front', 'R90', 'Front']
    assert (clips[0].source, clips[0].gloss) == (clips[1].source, clips[1].gloss)
    assert all(clip.extra['origin'] == 'synthetic' and 'synthetic' in clip.id for clip in clips)
    assert Image.open(corpus / 'views.png').width == 7 * 224


def test_depth_keypoints_and_spans_agree_with_the_video(clips, corpus):
    with open(corpus / 'spans.csv', encoding='utf-8-sig') as file:
        spans = list(csv.DictReader(file))
    for clip in clips:
        video, depth = (np.stack(list(open_frames(p).stream())) for p in (clip.video, clip.depth))
        points = np.load(clip.pose)
        assert video.shape == depth.shape == (len(points), 64, 64, 3)
        own = [span for span in spans if span['id'] == clip.id]
        assert tuple(span['gloss'] for span in own) == clip.glosses
        assert [span['end_frame'] for span in own[:-1]] == [span['first_frame'] for span in own[1:]]
        assert 0 < int(own[0]['first_frame']) < int(own[-1]['end_frame']) < len(video)
        # The middle of the face is skin, and has another depth than the wall.
        x, y = points[0, [NOSE, 3, 4], :2].mean(axis=0).astype(int)
        red, green, blue = video[0, y, x].astype(int)
        assert red > green > blue
        assert abs(int(depth[0, y, x, 0]) - int(depth[0, 0, 0, 0])) > 50


def test_two_workers_write_the_same_bytes(corpus, tmp_path):
    assert generate(tmp_path, '--workers', '2') == 0
    assert contents(tmp_path) == contents(corpus)


def test_an_interrupted_corpus_is_finished(corpus, tmp_path):
    folder = shutil.copytree(corpus, tmp_path / 'copy')
    lost, kept = sorted((folder / 'video').iterdir())[:2]
    lost.unlink()
    (folder / 'manifest.csv').unlink()
    written = kept.stat().st_mtime_ns
    assert generate(folder) == 0
    assert contents(folder) == contents(corpus)
    assert kept.stat().st_mtime_ns == written


def test_two_corpora_never_mix(corpus, tmp_path, capsys):
    before = contents(corpus)
    assert generate(corpus, '--seed', '1') == 2
    assert 'seed is 0 there, not 1' in capsys.readouterr().err
    assert contents(corpus) == before

    (tmp_path / 'manifest.csv').write_text('mine')
    assert generate(tmp_path) == 2
    assert generate(tmp_path / 'manifest.csv') == 2
    assert (tmp_path / 'manifest.csv').read_text() == 'mine'


def test_isolated_signs_before_a_green_screen(tmp_path):
    assert generate(tmp_path, '--isolated', '--green-screen', 'train') == 0
    for clip in read_manifest(tmp_path / 'manifest.csv').split('train'):
        assert len(clip.glosses) == 1
        assert np.allclose(open_frames(clip.video).read([0])[0, 0, 0], (30, 170, 70), atol=12)


def test_a_further_camera_keeps_its_lens():
    first = utterance(CorpusSpec(), 'test', 0)
    near, far = (Studio(first, 64, distance).keypoints(View())[0] for distance in (1, 2))
    # A pinhole's picture shrinks with the depth, which is 1.8 m to the aim and z beyond it.
    behind = near[:, 2:] * 0.68 / 64
    expected = (near[:, :2] - 32) * (1.8 + behind) / (3.6 + behind)
    np.testing.assert_allclose(far[:, :2] - 32, expected, atol=1e-3)


def test_a_folder_from_before_a_setting_existed_is_still_its_own(tmp_path):
    spec = CorpusSpec.from_dict({name: {'sentences': 0} for name in ('dev', 'test')})
    claim_folder(tmp_path, spec)
    record = json.loads((tmp_path / 'corpus.json').read_text())
    for split in spec.splits:
        del record[split]['distance']
    del record['zipf'], record['grammar']
    (tmp_path / 'corpus.json').write_text(json.dumps(record))
    claim_folder(tmp_path, spec)
    with pytest.raises(InputError, match='test.distance is 1.0 there, not 0.7'):
        claim_folder(tmp_path, replace(spec, test=replace(spec.test, distance=0.7)))
