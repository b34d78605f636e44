"""Recognition with n-best lists, a language model, several models and several cameras."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from mmslr.apis import (
    CSLRInferencer,
    export_onnx,
    init_recognizer,
    load_config,
    load_recognizer,
    save_ensemble,
)
from mmslr.checkpoints import read_checkpoint
from mmslr.cli.main import main
from mmslr.recognition.live import GlossStream
from mmslr.safety import InputError
from tests.inference.colours import (
    FPS,
    SENTENCE,
    TIMED,
    film,
    recognize,
    timed,
    video,
    write_colour_model,
)
from tests.tiny import write_rows

STORED = Path(__file__).parents[1] / 'checkpoints' / 'stored'
# The model that reads colours, with a bigram of "RED BLUE", and of "BLUE GREEN" less often.
WITH_LANGUAGE_MODEL = STORED / 'language_model_1.pth'
# Each is unsure of one gloss, and wrong about it.
FRONT, SIDE = '.y...G..', '..R...c.'


@pytest.fixture(scope='module')
def ensemble(checkpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp('ensemble')
    slow = write_colour_model(folder / 'slow.pth', fps=FPS / 2)
    save_ensemble([checkpoint, slow], folder / 'both.pth', weights=[3, 1])
    return folder / 'both.pth', load_recognizer(slow, 'cpu')


def test_an_n_best_list_has_the_sentences_own_probabilities(model):
    result = model(film('.y..c.'), n_best=4, keep_features=True)
    assert len(result.n_best) == 4 and result.n_best[0].glosses == result.pred_glosses
    log_probs = torch.tensor(result.logits).log_softmax(dim=1)
    for glosses, score in result.n_best:
        labels = torch.tensor(model.vocabulary.encode(glosses))
        loss = torch.nn.functional.ctc_loss(log_probs, labels, [6], [len(labels)], reduction='sum')
        assert score == pytest.approx(-loss.item(), abs=0.01)


def test_cameras_that_each_miss_a_gloss_are_right_together(model):
    cameras = [film(FRONT), film(SIDE)]
    assert [one.pred_glosses for one in model(cameras)] == [('GREEN', 'GREEN'), ('RED', 'BLUE')]
    result = model(cameras, cameras=True, n_best=2)
    assert result.pred_glosses == result.n_best[0].glosses == ('RED', 'GREEN')
    aligned = [one.timed_glosses for one in model(cameras, ['RED GREEN'] * 2)]
    means = np.mean([[gloss[1:] for gloss in glosses] for glosses in aligned], axis=0)
    np.testing.assert_allclose([gloss[1:] for gloss in result.timed_glosses], means, atol=1e-3)
    assert model(cameras, 'RED GREEN', cameras=True).timed_glosses == result.timed_glosses


def test_a_member_that_leaves_out_last_frames_does_so_for_itself_alone(checkpoint, tmp_path):
    steps = read_checkpoint(checkpoint).test_pipeline
    steps[0]['frame_multiple'] = 16
    short = write_colour_model(tmp_path / 'short.pth', test_dataloader__dataset__pipeline=steps)
    results = []
    for members in ([checkpoint, short], [short, checkpoint]):
        save_ensemble(members, tmp_path / 'both.pth')
        results.append(load_recognizer(tmp_path / 'both.pth', 'cpu')(film('.R..B.'), n_best=1))
    assert results[0].n_best == results[1].n_best


def test_the_command_pools_videos_or_the_rows_of_each_source(checkpoint, tmp_path, capsys):
    front, side = video(tmp_path / 'front.mp4', FRONT), video(tmp_path / 'side.mp4', SIDE)
    assert (
        main(['recognize', str(checkpoint), str(front), str(side), '--cameras', '--n-best', '2'])
        == 0
    )
    best, second = (line.split('\t') for line in capsys.readouterr().out.splitlines())
    assert best[0] == 'RED GREEN' and float(second[1]) < float(best[1])

    rows = [['1f', front, 'Front', 1, ''], ['2', side, 'R45', 2, ''], ['1r', side, 'R45', 1, '']]
    manifest = write_rows(tmp_path / 'rows.csv', 'id video view source gloss', rows)
    _, records, _ = recognize(capsys, checkpoint, manifest, '--cameras')
    found = {row['id']: [gloss['gloss'] for gloss in row['glosses']] for row in records}
    assert found == {'1f': ['RED', 'GREEN'], '2': ['RED', 'BLUE']}

    for sources, message in [
        ([front], 'a video from each camera'),
        ([front, manifest], 'or else one manifest'),
        ([front, tmp_path / 'absent.mp4'], 'absent.mp4'),
        (['--live', front], '--cameras is for files'),
    ]:
        status, records, errors = recognize(capsys, checkpoint, *sources, '--cameras')
        assert (status, records) == (2, []) and message in errors


def test_two_equal_cameras_give_what_one_does_at_any_length(model):
    long = film((SENTENCE + '.' * 10) * 3 + SENTENCE * 10)
    assert model([long, long], cameras=True, start=0.16).timed_glosses == (
        model(long, start=0.16).timed_glosses
    )


def test_members_of_other_rates_agree_on_the_glosses_and_average_their_times(model, ensemble):
    (both, slow), frames = ensemble, film('..RRRR....GGGG..')
    result = load_recognizer(both, 'cpu')(frames)
    alone = (member(frames, fps=FPS).timed_glosses for member in (model, slow))
    starts = [[gloss.start for gloss in glosses] for glosses in alone]
    assert result.pred_glosses == ('RED', 'GREEN')
    expected = np.average(starts, axis=0, weights=[3, 1])
    assert [gloss.start for gloss in result.timed_glosses] == pytest.approx(expected, abs=1e-3)
    [record] = CSLRInferencer(both, device='cpu')(frames, n_best=1)['predictions']
    assert json.loads(json.dumps(record))['n_best'][0]['glosses'] == ['RED', 'GREEN']


def test_what_cannot_be_pooled_is_refused(model, ensemble, tmp_path):
    short, both = film(FRONT), ensemble[0]
    for call, message in [
        (lambda: model([short, film(FRONT * 2)], cameras=True), 'lasts 2.6 s, and array 1.3'),
        (lambda: model(short, cameras=True), 'give a list'),
        (lambda: model([short] * 2, cameras=True, box=(0, 0, 9, 9)), 'its own box'),
        (lambda: model([short] * 2, cameras=True, keep_features=True), 'one camera'),
        (lambda: model(short, 'RED', n_best=2), 'does not go with --glosses'),
        (lambda: export_onnx(both, tmp_path / 'both.onnx'), 'Export a member'),
        (lambda: GlossStream(load_recognizer(both, 'cpu')), 'Run one member live'),
    ]:
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize('suffix', ['.pth', '.onnx'])
def test_a_stored_language_model_settles_each_sentence_of_a_long_video(model, suffix):
    frames = film(('.y..c' + '.' * 20 + 'c..y' + '.' * 20) * 6)
    assert model(frames).pred_glosses == ('GREEN', 'BLUE', 'BLUE', 'GREEN') * 6
    stored = load_recognizer(WITH_LANGUAGE_MODEL.with_suffix(suffix), 'cpu')
    assert stored(frames).pred_glosses == ('RED', 'BLUE', 'BLUE', 'GREEN') * 6


def test_a_language_model_stays_with_its_weights_under_another_config(checkpoint):
    model = init_recognizer(load_config(checkpoint), WITH_LANGUAGE_MODEL, 'cpu')
    assert model(film('.y..c.')).pred_glosses == ('RED', 'BLUE')


def test_a_live_guess_is_not_taken_for_a_whole_sentence():
    stream, frames = GlossStream(load_recognizer(WITH_LANGUAGE_MODEL, 'cpu')), film('.m......c..')
    updates = [*map(stream.push, frames, np.arange(len(frames)) / FPS), stream.finish()]
    # Only BLUE could be a sentence of its own, and RED is the likelier to begin one.
    assert load_recognizer(WITH_LANGUAGE_MODEL, 'cpu')(film('.m..')).pred_glosses == ('BLUE',)
    assert [gloss.gloss for update in updates for gloss in update.settled] == ['RED', 'BLUE']


def test_a_stored_ensemble_gives_the_known_glosses():
    model = load_recognizer(STORED / 'continuous_ensemble_1.pth', 'cpu')
    assert timed(model(film(SENTENCE)).timed_glosses) == TIMED
