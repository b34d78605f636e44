"""What a subclass overrides runs in recognition and in an exported file."""

import numpy as np
import pytest

import tests.inference.own_models  # noqa: F401
from mmslr.apis import export_onnx, load_recognizer
from mmslr.safety import InputError
from tests.inference.colours import film, timed, write_colour_model


def both_forms(folder, **changes):
    checkpoint = write_colour_model(folder / 'own.pth', **changes)
    export_onnx(checkpoint, folder / 'own.onnx')
    return [load_recognizer(folder / name, 'cpu') for name in ('own.pth', 'own.onnx')]


@pytest.mark.parametrize('place', ['Layers', 'Steps', 'Frames', 'Feat', 'Forward'])
def test_an_override_changes_the_glosses(place, tmp_path):
    for model in both_forms(tmp_path, model__type=f'SwapsIn{place}'):
        result = model(film('..RR....GGG.'), keep_features=True)
        assert timed(result.timed_glosses) == [('BLUE', 0.08, 0.88), ('GREEN', 1.04, 1.92)]
        assert model.network.whole == (place not in ('Layers', 'Steps'))
        assert (result.frame_features is not None) == (place not in ('Feat', 'Forward'))


@pytest.mark.parametrize(
    'changes',
    [
        {'model__type': 'ReversesTime'},
        {'model__data_preprocessor': {'type': 'ReversingPreprocessor'}},
    ],
)
def test_a_model_that_cannot_be_chunked_sees_a_long_video_whole(changes, tmp_path):
    frames = film('.RR.GG.' + '.' * 150 + 'BB.', shape=(4, 4))
    for model in both_forms(tmp_path, **changes):
        assert model(frames).pred_glosses == ('BLUE', 'GREEN', 'RED')
        with pytest.raises(InputError, match='cannot be chunked: 20,001 frames'):
            model(np.zeros((20_001, 1, 1, 3), np.uint8))


def test_a_way_of_decoding_is_used_and_export_says_that_it_is_left_out(tmp_path, capsys):
    model, _ = both_forms(tmp_path, model__type='DropsGreen')
    assert timed(model(film('..RR....GGG.')).timed_glosses) == [('RED', 0.08, 0.88)]
    assert model(film('.GG.')).pred_glosses == ()
    assert 'overrides `forward` or `predict`' in capsys.readouterr().err


def test_the_decoder_is_the_heads_own(checkpoint):
    model = load_recognizer(checkpoint, 'cpu')
    model.module.head.decoder = lambda log_probs: [3]
    assert model(film('.RR.')).pred_glosses == ('BLUE',)
