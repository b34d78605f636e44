"""A program that took a loaded model of version 0.1 apart."""

import importlib

import numpy as np
import pytest
import torch

from mmslr.apis import inference_recognizer, init_recognizer
from mmslr.media import ArrayFrames
from mmslr.structures import Clip
from tests.inference.colours import GLOSSES, film, write_colour_model


@pytest.fixture
def model(tmp_path):
    return init_recognizer(write_colour_model(tmp_path / 'colours.pth'), device='cpu')


def test_its_parts_give_the_glosses_step_by_step(model):
    streaming = importlib.import_module('mmslr.apis.inference.streaming')
    pictures = film('..RR..BB..')
    moments = dict.fromkeys(('frame_inds', 'positions'), np.arange(len(pictures)))
    frames = model.preprocess({'clip': Clip('a'), 'media': ArrayFrames(pictures), **moments})
    features = streaming.stream_features(model, [frames['inputs']], len(pictures))
    logits = model.classify(torch.cat(list(features)))
    assert len(logits) == model.step_map.steps(len(pictures))
    classes = model.decoder(logits.log_softmax(dim=1).numpy())
    assert tuple(model.vocabulary.decode(classes)) == ('RED', 'BLUE')
    assert model.recipe.spec.glosses == GLOSSES


def test_a_part_that_is_set_is_used(model):
    classify = model.classify
    model.classify = lambda features: classify(features)[:, [0, 3, 2, 1]]
    assert inference_recognizer(model, film('..RR..')).pred_glosses == ('BLUE',)
