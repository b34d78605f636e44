"""Where nobody signs there is no gloss, whatever the model would make of it."""

import numpy as np
import pytest
import torch

from mmslr.apis import GlossStream, export_onnx, load_config, load_recognizer, train_model
from mmslr.checkpoints import Checkpoint, build_model
from mmslr.media import write_video
from mmslr.recognition.rest import signing_spans
from mmslr.structures import DataSpec
from tests.tiny import COLOURS, FPS, film

RATE, LAYOUT = 12, 'wholebody133:xyc'


def body(raised):
    """A person whose right hand is up in the frames that ``raised`` flags."""
    points = np.zeros((len(raised), 133, 3), np.float32)
    points[:, [0, 5, 6, 9]] = [(100, 50, 1), (140, 100, 1), (60, 100, 1), (140, 250, 1)]
    points[:, [10, *range(112, 133)]] = np.random.default_rng(0).uniform(
        (50, 240, 1), (70, 260, 1), (22, 3)
    )
    points[np.array(raised, bool), 112:, 1] -= 170
    return points


def eager_model(recipe, options=None):
    """A keypoint model that sees its first gloss everywhere."""
    config, spec = load_config(recipe, options).to_dict(), DataSpec(('A', 'B'), RATE, LAYOUT)
    state = build_model(config['model'], spec).state_dict()
    if 'head.classifier.bias' in state:
        state['head.classifier.bias'][1] = 50
    return load_recognizer(Checkpoint(state, config, spec))


def test_a_model_of_single_signs_names_none_for_hands_that_are_down():
    model = eager_model('small/isolated_pose')
    assert model(body([0] * 9 + [1] * 9), fps=RATE).pred_glosses
    result = model(body([0] * 18), fps=RATE)
    assert (result.pred_glosses, result.reason) == ((), 'no raised hand was seen')


def test_a_model_of_sentences_is_silent_in_rests_in_files_and_live():
    model = eager_model('small/continuous_pose', {'frame_interval': 1})
    points = body([0] * 48 + [1] * 12 + [0] * 72 + [1] * 12 + [0] * 48)
    found = model(points, fps=RATE).timed_glosses
    assert [gloss.gloss for gloss in found] == ['A', 'A']
    assert 2 < found[0].start < found[0].end < 7 and 9 < found[1].start < found[1].end < 14
    assert model(points[:48], fps=RATE).pred_glosses == ()
    assert model(points[:48], 'A B', fps=RATE).pred_glosses == ('A', 'B')
    stream = GlossStream(model)
    updates = [stream.push(frame, n / RATE) for n, frame in enumerate(points[:48])]
    assert not any(update.settled or update.tentative for update in [*updates, stream.finish()])


@pytest.mark.parametrize(
    ('script', 'spans'),
    [
        ('.......##.......##.......', [(0, 25)]),
        ('..........##.........', [(8, 14)]),
        ('###........###', [(0, 6), (8, 14)]),
        ('###.........##.........', [(0, 6)]),
        ('......#.......', []),
    ],
)
def test_a_rest_of_two_seconds_parts_the_signing(script, spans):
    assert signing_spans(np.array(list(script)) == '#', rate=4, stride=2) == spans


def test_each_sentence_between_rests_is_read_as_it_is_alone():
    torch.manual_seed(0)
    config, spec = (
        load_config('small/continuous_pose').to_dict(),
        DataSpec(('A', 'B'), RATE, LAYOUT),
    )
    model = load_recognizer(
        Checkpoint(build_model(config['model'], spec).state_dict(), config, spec)
    )
    points = body([0] * 48 + [1] * 12 + [0] * 72 + [1] * 12 + [0] * 48)
    whole, alone = (
        model.posteriors(model.open(one, fps=RATE)) for one in (points, points[126:150])
    )
    np.testing.assert_allclose(whole[63:75], alone, atol=1e-6)
    np.testing.assert_allclose(np.exp(whole[33:63, 0]), 1)


@pytest.mark.parametrize('turns', [1, 2, 3])
def test_a_signer_on_their_side_is_read_as_upright(turns):
    model, points = eager_model('small/isolated_pretrained'), body([1] * 12)
    turned = points.copy()
    for _ in range(turns):
        turned[..., :2] = turned[..., [1, 0]] * (1, -1)
    upright, found = (model(one, fps=RATE) for one in (points, turned))
    assert found.candidates and found.pred_score == pytest.approx(upright.pred_score, abs=1e-5)


def favour_the_first_gloss(head, inputs, output):
    output.logits[..., 1] += 50


def test_a_picture_model_of_sentences_reads_nothing_in_still_pictures(tiny_run):
    model, moving = load_recognizer(tiny_run / 'best.pth'), film(['RED', 'BLUE'])
    model.module.head.register_forward_hook(favour_the_first_gloss)
    assert model(moving, fps=FPS).pred_glosses
    assert model(moving[[3] * 60], fps=FPS).pred_glosses == ()


@pytest.mark.parametrize('signs_move', [True, False])
def test_still_pictures_are_no_sign_unless_the_corpus_is_of_held_poses(signs_move, tmp_path):
    for gloss in COLOURS:
        for view in ('Front', 'R45'):
            frames = film([gloss], view)[slice(None) if signs_move else [3] * 8]
            write_video(tmp_path / 'signs' / gloss / f'{view}1.mp4', frames, FPS)
    options = {
        'work_dir': str(tmp_path / 'run'),
        'train_cfg.max_epochs': 1,
        'model.backbone.pretrained': None,
        'model.backbone.arch': {
            '_delete_': True,
            'embed_dims': 8,
            'depths': [1, 1],
            'num_heads': [1, 1],
        },
        'model.backbone.out_indices': (1,),
        'model.backbone.frozen_stages': -1,
        'model.cls_head.in_channels': 16,
    }
    best = train_model(load_config('small/isolated_video', options), tmp_path / 'signs')
    export_onnx(best, tmp_path / 'a.onnx')
    noise = np.random.default_rng(0).integers(0, 8, (8, 48, 48, 3), np.uint8)
    for model in map(load_recognizer, (best, tmp_path / 'a.onnx')):
        model.check_spotting()
        assert model(film(['RED']), fps=FPS).candidates
        for still in (128 + noise, film(['RED'])[[3] * 8]):
            assert (model(still, fps=FPS).reason == 'nothing in the picture moves') == signs_move


def test_any_picture_model_reads_nothing_in_flat_grey(tiny_run):
    model, grey = (
        load_recognizer(tiny_run / 'epoch_2.pth'),
        np.full((200, 48, 48, 3), 128, np.uint8),
    )
    model.module.head.register_forward_hook(favour_the_first_gloss)
    assert model(grey, fps=FPS).pred_glosses == ()
    assert model(np.concatenate([grey, film(['RED'])]), fps=FPS).pred_glosses
