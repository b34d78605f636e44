"""Recordings as people have them, through the Python calls and the command."""

import shutil
from fractions import Fraction

import av
import numpy as np
import pytest
import torch
from mmengine.config import Config
from PIL import Image

from mmslr.apis import CSLRInferencer, inference_recognizer, init_recognizer, load_config
from mmslr.checkpoints import read_checkpoint
from mmslr.cli.main import main
from mmslr.media import write_video
from mmslr.safety import InputError
from tests.inference.colours import (
    PAINTS,
    SENTENCE,
    TIMED,
    film,
    recognize,
    timed,
    video,
    write_colour_model,
)
from tests.tiny import read_json, write_rows


def _encode(path, frames, milliseconds, rotation=0):
    with av.open(str(path), 'w') as container:
        stream = container.add_stream('libx264', 25, {'bf': '0'})
        stream.height, stream.width = frames.shape[1:3]
        stream.codec_context.time_base = Fraction(1, 1000)
        stream.set_display_rotation(rotation)
        for picture, time in zip(frames, milliseconds, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), 'rgb24')
            frame.pts, frame.time_base = int(time), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def test_a_file_a_folder_and_arrays_give_the_same_timed_glosses(model, sentence, tmp_path):
    frames = film(SENTENCE)
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(tmp_path / f'{number}.png')
    np.save(tmp_path / 'frames.npy', frames)
    sources = [sentence, str(tmp_path), tmp_path / 'frames.npy', frames, torch.from_numpy(frames)]
    results = inference_recognizer(model, sources) + inference_recognizer(model, frames[None])
    assert [timed(result.timed_glosses) for result in results] == [TIMED] * 6
    assert results[0].pred_glosses == ('RED', 'GREEN', 'GREEN')


@pytest.mark.parametrize('fps', [12.5, 50])
def test_another_frame_rate_keeps_the_times(model, tmp_path, fps):
    frames = film(SENTENCE, round(fps * 0.16), shape=(25, 33))
    write_video(tmp_path / 'odd.mp4', frames, fps)
    assert timed(inference_recognizer(model, tmp_path / 'odd.mp4').timed_glosses) == TIMED
    assert timed(inference_recognizer(model, frames, fps=fps).timed_glosses) == TIMED


def test_a_variable_frame_rate_keeps_the_times(model, tmp_path):
    times = np.concatenate([np.arange(0, 960, 80), np.arange(960, 2560, 20)])
    path = _encode(tmp_path / 'phone.mp4', film(SENTENCE, 1)[times // 160], times)
    assert timed(inference_recognizer(model, path).timed_glosses) == TIMED


def test_a_box_is_in_the_upright_picture_of_a_turned_phone(model, tmp_path):
    upright = np.concatenate([film('.RR.'), film('.BB.')], axis=2)
    stored = np.rot90(upright, -1, axes=(1, 2))
    path = _encode(tmp_path / 'turned.mp4', stored, range(0, 640, 40), rotation=90)
    assert inference_recognizer(model, path, box=(0, 0, 28, 24)).pred_glosses == ('RED',)
    assert inference_recognizer(model, path, box=(36, 0, 28, 24)).pred_glosses == ('BLUE',)
    with pytest.raises(InputError, match=r'turned.mp4: the box .* lies outside'):
        inference_recognizer(model, path, box=(100, 0, 5, 5))


def test_grey_frames_are_read_as_three_equal_channels(model):
    grey = np.random.default_rng(0).integers(256, size=(9, 11, 13), dtype=np.uint8)
    arrays = [np.stack([grey] * 3, axis=3), grey, grey[..., None]]
    colour, *others = inference_recognizer(model, arrays, keep_features=True)
    assert all(np.array_equal(other.logits, colour.logits) for other in others)


def test_a_folder_has_the_rate_of_the_corpus_and_not_of_the_model(tmp_path):
    model = init_recognizer(write_colour_model(tmp_path / 'half.pth', frame_interval=2))
    assert timed(inference_recognizer(model, film(SENTENCE, 8)).timed_glosses) == TIMED


@pytest.mark.parametrize(
    'array', [film('R')[0], film('R') / 255, film('R')[:0], film('R').transpose(0, 3, 1, 2)]
)
def test_an_array_of_another_kind_is_refused(model, array):
    with pytest.raises(InputError, match='uint8 array of frames × height × width × 3'):
        inference_recognizer(model, array)


def test_a_config_beside_the_checkpoint_sets_the_pipeline(checkpoint):
    frames = film('.RR.', shape=(40, 40))
    frames[:, 16:24, 16:24] = film('.BB.', shape=(8, 8))
    config = load_config(checkpoint, {'test_dataloader.dataset.pipeline.2.crop_size': 8})
    assert inference_recognizer(init_recognizer(checkpoint), frames).pred_glosses == ('RED',)
    model = init_recognizer(config, checkpoint, device='cpu')
    assert inference_recognizer(model, frames).pred_glosses == ('BLUE',)


def test_the_users_own_config_may_name_a_file_though_a_stored_one_may_not(checkpoint, tmp_path):
    Image.new('RGB', (8, 8), PAINTS['B']).save(tmp_path / 'blue.png')
    stored = read_checkpoint(checkpoint)
    pipeline = stored.config['test_dataloader']['dataset']['pipeline']
    pipeline.insert(2, {'type': 'ReplaceGreenScreen', 'backgrounds': str(tmp_path)})
    with pytest.raises(InputError, match='would open another file'):
        init_recognizer(stored)
    model = init_recognizer(Config(stored.config), checkpoint)
    assert model(film('..RR..')).pred_glosses == ('RED',)


def test_the_inferencer_takes_a_batch_and_writes_files(checkpoint, sentence, tmp_path, capsys):
    inferencer = CSLRInferencer(weights=checkpoint)
    inputs = [sentence, film('.B.'), film('.G.')]
    out = inferencer(inputs, batch_size=2, vid_out_dir=tmp_path, pred_out_file=tmp_path / 'a.json')
    assert out['predictions'] == read_json(tmp_path / 'a.json')
    assert [[g['gloss'] for g in record['glosses']] for record in out['predictions']] == [
        ['RED', 'GREEN', 'GREEN'],
        ['BLUE'],
        ['GREEN'],
    ]
    assert [path.name for path in out['visualization']] == [
        f'{name}.mp4' for name in ('sentence', 'array1', 'array2')
    ]
    [sample] = inferencer(sentence, return_datasamples=True, glosses='RED GREEN')['predictions']
    assert sample.pred_glosses == ('RED', 'GREEN')
    assert capsys.readouterr().out == ''


def test_the_command_prints_glosses_or_json(checkpoint, sentence, capsys):
    assert main(['recognize', str(checkpoint), str(sentence)]) == 0
    assert capsys.readouterr().out == 'RED GREEN GREEN\n'
    status, [record], _ = recognize(capsys, checkpoint, sentence)
    assert status == 0 and list(record) == ['video', 'glosses']
    assert record['video'] == str(sentence) and timed(record['glosses']) == TIMED
    assert list(record['glosses'][0]) == ['gloss', 'start', 'end', 'confidence']


def test_an_empty_sentence_keeps_its_line_and_is_explained(checkpoint, tmp_path, capsys):
    still = video(tmp_path / 'still.mp4', '....')
    assert main(['recognize', str(checkpoint), str(still)]) == 0
    assert capsys.readouterr() == ('\n', f'{still}: no gloss was recognized.\n')


def test_a_span_keeps_the_times_of_the_whole_video(checkpoint, sentence, capsys):
    _, [record], _ = recognize(capsys, checkpoint, sentence, '--start', '0,96', '--end', 1.92)
    assert timed(record['glosses']) == [('GREEN', 1.04, 1.92)]


def test_min_confidence_leaves_out_a_faint_sign(checkpoint, tmp_path, capsys):
    path = video(tmp_path / 'faint.mp4', '.r..BB.')
    _, [record], _ = recognize(capsys, checkpoint, path)
    faint, clear = record['glosses']
    assert 0.5 < faint['confidence'] < 0.9 < clear['confidence'] <= 1
    assert recognize(capsys, checkpoint, path, '--min-confidence', 0.9)[1][0]['glosses'] == [clear]


def test_known_glosses_are_aligned_even_where_the_model_sees_none(checkpoint, sentence, capsys):
    _, [record], _ = recognize(capsys, checkpoint, sentence, '--glosses', 'RED GREEN', 'GREEN BLUE')
    assert timed(record['glosses'])[:2] == TIMED[:2]
    blue = record['glosses'][3]
    assert blue['gloss'] == 'BLUE' and blue['start'] >= 2.08 and blue['confidence'] < 0.01


def test_a_manifest_gives_ids_spans_and_glosses(checkpoint, sentence, tmp_path, capsys):
    rows = [
        ['007', sentence, 'BLUE', 'dev', 0.96, ''],
        ['008', sentence, 'RED', 'train', '', ''],
        ['009', sentence, 'RED', 'dev', '', 0.96],
    ]
    manifest = write_rows(tmp_path / 'clips.csv', 'id video gloss split start end', rows)
    _, records, _ = recognize(capsys, checkpoint, manifest, '--split', 'dev')
    assert [(r['id'], timed(r['glosses'])) for r in records] == [
        ('007', TIMED[1:]),
        ('009', TIMED[:1]),
    ]
    _, records, _ = recognize(capsys, checkpoint, manifest, '--glosses')
    assert [r['glosses'][0]['gloss'] for r in records] == ['BLUE', 'RED', 'RED']


def test_unreadable_videos_are_reported_and_the_rest_recognized(
    checkpoint, sentence, tmp_path, capsys
):
    (tmp_path / 'broken.mp4').write_bytes(sentence.read_bytes()[:300])
    videos = [tmp_path / 'broken.mp4', sentence, tmp_path / 'gone.mp4', tmp_path / 'copy.mp4']
    shutil.copy(sentence, videos[3])
    status, records, err = recognize(capsys, checkpoint, *videos, '--out', tmp_path / 'all.json')
    assert status == 2 and records == read_json(tmp_path / 'all.json')
    assert [(r['video'], timed(r['glosses'])) for r in records] == [
        (str(path), TIMED) for path in videos[1::2]
    ]
    assert 'broken.mp4: ' in err and 'gone.mp4: ' in err and '2 of 4 videos failed' in err


@pytest.mark.parametrize(
    ('flags', 'message'),
    [
        (['--glosses', 'RED', 'gren'], 'does not know the gloss "gren". Did you mean "GREEN"?'),
        (['--glosses', 'RED ' * 9], '9 glosses need 65 frames'),
        (['--glosses'], '--glosses needs the glosses'),
        (['--box', 0, 0, 0, 5], 'is not a box'),
        (['--start', 9], 'the recording ends at 2.56 s'),
        (['--split', 'dev'], 'rows of a manifest'),
        (['--device', 'abacus'], 'no device "abacus"'),
    ],
)
def test_a_mistake_is_named(checkpoint, sentence, capsys, flags, message):
    status, records, err = recognize(capsys, checkpoint, sentence, *flags)
    assert (status, records) == (2, []) and message in err
