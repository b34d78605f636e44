import base64
import csv
import io
import itertools
import json
import os
import re
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from pympi.Elan import Eaf

from measure_search import count_right
from mmslr.annotation import warping
from mmslr.annotation.frame_vectors import FrameVectors
from mmslr.annotation.recordings import list_recordings
from mmslr.annotation.search import Hit
from mmslr.annotation.tracks import STRETCH, Track, recording_at
from mmslr.apis import search_signs
from mmslr.apis.enrolling import load_encoder
from mmslr.cli.main import main
from mmslr.media import write_video
from mmslr.pose.model_files import model_folder
from mmslr.recognition.encoder import Encoder
from mmslr.safety import InputError
from mmslr.structures import Clip
from mmslr.structures.sign_landmarks import RATE
from tests.annotation.talks import FRAMES, PAUSE, save, talk
from tests.serving.clients import wait_until
from tests.serving.conftest import FPS, film_two_signs
from tests.visualization.browser import CHROMIUM, browse

MARKUP = '<img src=x onerror=window.ran=1>&$hits{0}'


def rest(frames):
    return np.zeros((frames, 49, 4), np.float32)


def frames(sign):
    return slice(round(sign.start * RATE), round(sign.end * RATE))


def overlap(one, two):
    return one.start < two.end and two.start < one.end


@pytest.fixture(scope='module')
def talks():
    return [talk(seed, sentences=6) for seed in (1, 2)]


@pytest.fixture(scope='module')
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp('cache')


@pytest.fixture
def lab(talks, tmp_path, cache, monkeypatch):
    """Two talks in corpus/, and the first one's first sentence as query.npy."""
    monkeypatch.setenv('MMSLR_MODELS', str(model_folder()))
    monkeypatch.setenv('XDG_CACHE_HOME', str(cache))
    monkeypatch.chdir(tmp_path)
    save('corpus/a.npy', talks[0][0])
    save('corpus/deeper/b.npy', talks[1][0])
    save('query.npy', talks[0][0][:FRAMES])
    return tmp_path


@pytest.fixture
def reads(monkeypatch):
    """The number of frames in each call of the encoder."""
    counts, read = [], Encoder.read_frames

    def counting(self, landmarks):
        counts.append(len(landmarks))
        return read(self, landmarks)

    monkeypatch.setattr(Encoder, 'read_frames', counting)
    return counts


# The ranking.


def try_every_path(similarities, penalties):
    """The best score and its first frame, by last frame."""
    best, rows = {}, np.arange(len(similarities))
    for first in range(similarities.shape[1]):
        for steps in itertools.product((0, 1, 2), repeat=len(rows) - 1):
            path = np.cumsum([first, *steps])
            if path[-1] < similarities.shape[1]:
                score = similarities[rows, path].sum() - penalties[1:] @ np.not_equal(steps, 1)
                best[path[-1]] = max(best.get(path[-1], (-np.inf, 0)), (score, first))
    return best


@pytest.mark.parametrize('length', [1, 2, 5])
def test_the_ranking_is_that_of_trying_every_path(length, monkeypatch):
    monkeypatch.setattr(warping, '_BLOCK_FRAMES', 4)
    rng = np.random.default_rng(length)
    similarities, penalties = rng.random((length, 70)), rng.random(length) / 5
    similarities[:, [20, 21, 44, 45, 46]] = -np.inf
    expected, taken = [], {*range(30, 34)}
    paths = try_every_path(similarities, penalties)
    for last, (score, first) in sorted(paths.items(), key=lambda item: item[1], reverse=True):
        if np.isfinite(score) and taken.isdisjoint(range(first, last + 1)):
            taken.update(range(first, last + 1))
            expected.append((first, last + 1, pytest.approx(score)))

    pieces = np.split(similarities, [1, 3, 3, 11, 16, 40, 41, 69], axis=1)
    found = list(warping.best_spans(warping.align(pieces, penalties), [(30, 34)]))
    assert found == expected
    assert not any(first < 21 < stop or first < 45 < stop for first, stop, _ in found)


def test_a_span_finds_its_sign_by_other_signers_and_never_itself(lab, talks):
    signs = dict(zip(['corpus/a.npy', 'corpus/deeper/b.npy'], (t[1] for t in talks), strict=True))
    right = []
    for sign in talks[0][1][:12]:
        hits = search_signs(lab / 'corpus/a.npy', 'corpus', start=sign.start, end=sign.end)
        assert len(hits) == 20
        assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
        for one, two in itertools.combinations(hits, 2):
            assert one.video != two.video or not overlap(one, two)
        middle = sign._replace(start=sign.start + 0.2, end=sign.end - 0.2)
        assert not any(hit.video == 'corpus/a.npy' and overlap(hit, middle) for hit in hits)
        for hit in hits[:2]:
            shown = [s for s in signs[hit.video] if s.start <= (hit.start + hit.end) / 2 < s.end]
            right.append([s.gloss for s in shown] == [sign.gloss])
    # One in eight would be right by chance.
    assert np.mean(right) > 0.8


def test_rest_is_no_hit_and_no_part_of_the_query(lab, talks):
    sentence = talks[0][0][:FRAMES]
    save('padded.npy', np.concatenate([rest(200), sentence, rest(200)]))
    hits = search_signs('padded.npy', 'corpus/a.npy', top_k=1000)
    assert hits[0].score > 0.9
    assert hits[0].start < 1 < 3 < hits[0].end <= FRAMES / RATE
    period = FRAMES + PAUSE
    for hit in hits:
        assert all(frame % period < FRAMES for frame in range(*frames(hit).indices(10**6)))
    assert search_signs('padded.npy', save('nobody.npy', rest(50))) == []


def test_a_sign_across_a_stretchs_edge_scores_as_anywhere_else(lab, talks):
    sentence = talks[0][0][:FRAMES]
    lead = STRETCH - FRAMES // 2
    parts = [rest(120), sentence, rest(lead - 120 - FRAMES), sentence, rest(60)]
    hits = search_signs('query.npy', save('long.npy', np.concatenate(parts)), top_k=2)
    early, late = sorted(hits)
    assert late.start < STRETCH / RATE < late.end
    assert late.score == pytest.approx(early.score, abs=1e-3)
    shift = (lead - 120) / RATE
    assert (late.start, late.end) == pytest.approx((early.start + shift, early.end + shift), 1e-4)


# The cache.


def test_a_corpus_is_read_once_until_it_changes(lab, talks, reads, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(lab / 'cache'))
    first = search_signs('query.npy', 'corpus')
    assert reads == [FRAMES, len(talks[0][0]), len(talks[1][0])]
    reads.clear()
    shutil.rmtree('cache/mmslr/tracks')
    assert search_signs('query.npy', 'corpus') == first
    assert reads == [FRAMES]

    for entry in Path('cache/mmslr/vectors').iterdir():
        entry.write_bytes(b'\0' * 500 + entry.read_bytes()[500:])
    assert search_signs('query.npy', 'corpus') == first

    save('corpus/a.npy', np.concatenate([rest(120), talks[0][0]]))
    assert search_signs('query.npy', 'corpus')[0].start == pytest.approx(first[0].start + 10)


def test_other_weights_do_not_get_the_cached_vectors(lab):
    def vectors(encoder):
        track = Track(recording_at('corpus/a.npy'), encoder)
        return next(FrameVectors(encoder).stretches(track)).vectors

    stored = load_encoder().checkpoint
    before = vectors(load_encoder(stored))
    stored.state_dict['backbone.out.weight'] = -stored.state_dict['backbone.out.weight']
    np.testing.assert_allclose(vectors(load_encoder(stored)), -before, atol=1e-3)


# Recordings, and bad input.


def test_folders_are_searched_at_any_depth_and_frames_are_one_recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = 'a.MP4 a.jpg b.jpg notes.txt hits.json .hidden.mp4 __MACOSX/a.mp4 x/y/10.pose x/y/2.mov'
    for name in f'{names} film/1.png film/2.png open/0_keypoints.json cover/1.png'.split():
        Path('c', name).parent.mkdir(parents=True, exist_ok=True)
        Path('c', name).touch()
    for folder, shape in (('clips', (30, 42, 3)), ('rows', (30, 126)), ('each', (42, 3))):
        os.mkdir(f'c/{folder}')
        for number in range(2):
            np.save(f'c/{folder}/{number}.npy', np.zeros(shape))
    Path('c/x/circle').symlink_to(tmp_path / 'c')
    found = (
        'a.MP4 clips/0.npy clips/1.npy each film open rows/0.npy rows/1.npy x/y/2.mov x/y/10.pose'
    )
    expected = [f'c/{name}' for name in found.split()]
    assert list_recordings(['c', tmp_path / 'c/a.MP4', 'gone']) == [*expected, 'gone']


@pytest.mark.parametrize(
    ('words', 'message'),
    [
        ('nobody.npy', 'nobody.npy: no raised hand'),
        ('corpus/a.npy', r'a.npy: the query lasts 3\d.\d s.*--start and --end'),
        ('hour.npy', 'hour.npy: the query lasts 70.0 s'),
        ('query.npy --start 9', 'from 9 to 5 s, of 5 s'),
        ('query.npy --start 2 --end 1', 'from 2 to 1 s'),
        ('query.npy --box 0 0 9 9', 'this is keypoints'),
        ('gone.mp4', 'gone.mp4: no such'),
        ('query.npy --out hits.srt', 'end the name in one of .eaf, .html, .json, .csv'),
        ('query.npy --out hits.eaf', "Write '{name}.eaf'"),
        ('query.npy --out {name}.html', 'Leave out {name}'),
        ('query.npy --out query.npy/hits.html', 'Cannot write'),
        ('query.npy --out link.html', 'link.html is an input'),
        ('query.npy --out {name}.eaf --into gone.eaf', 'gone.eaf: cannot read'),
    ],
)
def test_a_mistake_is_refused_before_the_corpus_is_read(words, message, lab, capsys, monkeypatch):
    monkeypatch.delattr(FrameVectors, 'stretches')
    save('nobody.npy', rest(30))
    save('hour.npy', rest(70 * 12))
    Path('link.html').symlink_to('corpus/a.npy')
    query, *options = words.split()
    assert main(['search', query, 'corpus', *options]) == 2
    assert re.search(message, capsys.readouterr().err)


def test_a_folder_with_no_recordings_is_refused(lab):
    os.mkdir('empty')
    with pytest.raises(InputError, match='No video or keypoint file was found in empty'):
        search_signs('query.npy', 'empty')


def test_unreadable_recordings_are_reported_and_the_others_are_searched(lab, capsys):
    expected = search_signs('query.npy', 'corpus')
    Path('corpus/0.mp4').write_text('no video')
    # It opens, and fails only when its landmarks are read.
    np.save('corpus/aa.npy', np.ones((30, 17, 3), np.float32))
    words = ['search', 'query.npy', 'corpus', 'gone.npy', '--json', '--fps', '12']
    assert main(words) == 2
    printed, errors = capsys.readouterr()
    assert [tuple(hit.values()) for hit in json.loads(printed)] == [hit[:4] for hit in expected]
    assert [errors.count(name) for name in ('0.mp4', 'aa.npy', 'gone.npy')] == [1, 1, 1]
    with pytest.raises(InputError, match=r'0\.mp4'):
        search_signs('query.npy', 'corpus')


def test_a_recording_that_fails_part_way_leaves_the_next_ones_times_right(lab, talks, monkeypatch):
    expected = search_signs('query.npy', 'corpus', top_k=5)
    save('0.npy', rest(STRETCH + 77))
    landmarks, errors = Track.landmarks, []

    def damaged(self, first, stop):
        if self.clip.id == '0.npy' and first > 0:
            raise InputError('0.npy: damaged')
        return landmarks(self, first, stop)

    monkeypatch.setattr(Track, 'landmarks', damaged)
    hits = search_signs('query.npy', ['0.npy', 'corpus'], top_k=5, on_error=errors.append)
    assert (hits, list(map(str, errors))) == (expected, ['0.npy: damaged'])


# The outputs.


def test_every_output_holds_the_printed_hits(lab, capsys):
    save('corpus/nobody.npy', rest(30))
    outs = [f'--out=out/{name}' for name in ('hits.json', 'hits.csv', '{name}.eaf')]
    assert main(['search', 'query.npy', 'corpus', '--json', '--top-k=7', *outs]) == 0
    hits = json.loads(capsys.readouterr().out)
    assert [list(hit) for hit in hits] == [['video', 'start', 'end', 'score']] * 7
    assert json.loads(Path('out/hits.json').read_text()) == hits
    rows = list(csv.DictReader(Path('out/hits.csv').read_text().splitlines()))
    assert rows == [{key: str(cell) for key, cell in hit.items()} | {'box': ''} for hit in hits]
    for name in 'ab':
        expected = [
            (round(1000 * hit['start']), round(1000 * hit['end']), f'#{rank} {hit["score"]:.2f}')
            for rank, hit in enumerate(hits, 1)
            if Path(hit['video']).stem == name
        ]
        assert Eaf(f'out/{name}.eaf').get_annotation_data_for_tier('search') == sorted(expected)
    assert not Path('out/nobody.eaf').exists()

    assert main(['search', 'query.npy', 'corpus', '--top-k=1', *outs]) == 0
    line = 'corpus/a.npy\t{start:.2f}\t{end:.2f}\t{score:.2f}\n'.format(**hits[0])
    assert capsys.readouterr().out == line
    assert Eaf('out/b.eaf').get_annotation_data_for_tier('search') == []


def test_a_persons_work_is_kept(lab):
    own = Eaf()
    own.add_tier('gloss')
    own.add_annotation('gloss', 100, 900, 'WATER')
    own.to_file('own.eaf')
    before = Path('own.eaf').read_bytes()
    with pytest.raises(InputError, match='would be lost'):
        search_signs('query.npy', 'corpus/a.npy', out='own.eaf')
    search_signs('query.npy', 'corpus/a.npy', into='own.eaf', tier='like', top_k=3, out='hits.csv')
    both = Eaf('own.mmslr.eaf')
    assert both.get_annotation_data_for_tier('gloss') == [(100, 900, 'WATER')]
    assert len(both.get_annotation_data_for_tier('like')) == 3
    assert Path('own.eaf').read_bytes() == before

    with open('hits.csv', 'a') as file:
        file.write('checked\n')
    with pytest.raises(InputError, match='was edited'):
        search_signs('query.npy', 'corpus', out='hits.csv')


# Videos.


@pytest.fixture(scope='module')
def videos(tmp_path_factory):
    """Both people sign at once, and then swap signs. Later, the right one signs alone."""
    folder, (one, two) = tmp_path_factory.mktemp('videos'), film_two_signs()
    length = max(len(one), len(two))
    one, two = (sign + sign[-1:] * (length - len(sign)) for sign in (one, two))
    left, right = one + two + two[-1:] * length, two + one + two
    write_video(folder / 'both.mkv', map(np.hstack, zip(left, right, strict=True)), FPS)
    return folder / 'both.mkv', length / FPS


def turn_and_side(hit, turn):
    return int((hit.start + hit.end) / 2 // turn), 'right' if hit.box[0] > 0 else 'left'


def test_every_signer_is_searched_and_the_querys_is_the_one_who_signs(lab, videos):
    video, turn = videos
    hits = search_signs(video, video, start=2 * turn, top_k=2, out='hits.eaf')
    assert {turn_and_side(hit, turn) for hit in hits} == {(0, 'right'), (1, 'left')}
    document = Eaf('hits.eaf')
    for hit in hits:
        tier = 'search@signer2' if hit.box[0] else 'search@signer1'
        [(start, _, _)] = document.get_annotation_data_for_tier(tier)
        assert start == round(1000 * hit.start)


def test_a_box_picks_the_query_and_leaves_the_other_signer_to_be_found(lab, videos):
    video, turn = videos
    with pytest.raises(InputError, match=r'several people sign.*--box 0 .* or --box') as refusal:
        search_signs(video, video, end=turn)
    x, y, width, height = map(int, re.search(r'--box ([\d ]+) or', str(refusal.value))[1].split())
    hits = search_signs(video, video, end=turn, box=(x, y, width - 2, height), top_k=50)
    assert turn_and_side(hits[0], turn) == (1, 'right')
    places = {turn_and_side(hit, turn) for hit in hits}
    assert (0, 'right') in places
    assert (0, 'left') not in places


@pytest.fixture
def page(lab, videos):
    """The page of hits in a video with a strange name, and in keypoints."""
    video, turn = videos
    named = shutil.copy(video, lab / f'{MARKUP}.mkv')
    hits = search_signs(named, [named, lab / 'query.npy'], start=2 * turn, top_k=50, out='a.html')
    assert {Path(hit.video).suffix for hit in hits} == {'.mkv', '.npy'}
    return lab / 'a.html', hits


def test_the_page_holds_each_hits_own_excerpt_and_no_path(page):
    path, hits = page
    text = path.read_text()
    assert path.parent.name not in text
    excerpts = re.findall(r'base64,([^"]+)', text)
    for hit, excerpt in zip(hits, excerpts[1:], strict=True):
        with av.open(io.BytesIO(base64.b64decode(excerpt))) as video:
            stream = video.streams.video[0]
            assert (stream.codec_context.name, stream.pix_fmt) == ('h264', 'yuv420p')
            assert 0.2 < video.duration / 1e6 - (hit.end - hit.start) < 0.8
            if hit.box:
                assert stream.width / stream.height == pytest.approx(hit.box[2] / hit.box[3], 0.02)


@pytest.mark.skipif(not CHROMIUM, reason='needs chromium on the PATH')
def test_the_hits_play_in_a_real_browser_and_names_stay_text(page):
    path, hits = page
    with browse(path.parent / 'profile') as tab:
        tab.open(path)
        videos = '[...document.querySelectorAll("video")]'
        wait_until(lambda: tab.run(f'{videos}.every((video) => video.readyState >= 2)'))
        wait_until(lambda: tab.run(f'{videos}.slice(0, 3).every((video) => video.currentTime)'))
        names = tab.run('[...document.querySelectorAll("bdi")].map((name) => name.innerText)')
        assert names == [f'{MARKUP}.mkv', *(Path(hit.video).name for hit in hits)]
        assert tab.run('document.images.length') == 0
        assert 'Log.entryAdded' not in {event['method'] for event in tab.events}


def test_a_real_sign_is_found_in_other_signers_clips(lab, sample_data):
    clips = sample_data / 'wlasl_videos'
    others = [clips / name for name in ('EAT/18323.mp4', 'APPLE/03001.mp4', 'FINE/21869.mp4')]
    [hit] = search_signs(clips / 'APPLE/03000.mp4', others, top_k=1)
    assert hit.video == str(others[1])


def test_the_measurement_counts_each_annotation_of_the_gloss_once():
    spans = [('GO', 0, 1), ('GO', 1, 2), ('EAT', 2, 3), ('GO', 3, 4), ('GO', 4, 5)]
    signs = [Clip(str(a), gloss, video=Path('a.mp4'), start=a, end=b) for gloss, a, b in spans]
    places = [('a', 0.2, 0.8), ('a', 1.0, 1.4), ('a', 1.4, 2.0), ('a', 2.2, 3.4), ('b', 4.0, 5.0)]
    hits = [Hit(f'{name}.mp4', start, end, 0.5) for name, start, end in places]
    assert count_right(signs[0], hits, signs) == 1
    assert count_right(signs[4], hits, signs) == 2
