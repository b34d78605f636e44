"""Chunks, folded BatchNorm and windows give what the plain model gives."""

import itertools
import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from mmslr.apis import inference_recognizer, init_recognizer
from mmslr.checkpoints import read_checkpoint, restore_model
from mmslr.decoding.alignment import PieceSearch, Spike, decode_stream, force_align, widen
from mmslr.decoding.search import BeamSearchDecoder, GreedyDecoder
from mmslr.recognition.streaming import overlapping_chunks, stream_features, stream_logits
from mmslr.structures import StepMap
from tests.inference.colours import film
from tests.inference.noise import noise


@pytest.mark.parametrize('frames', [1, 7, 190])
@torch.no_grad()
def test_the_fast_path_equals_the_whole_clip_through_the_plain_model(random_checkpoint, frames):
    network = init_recognizer(random_checkpoint, device='cpu')
    array = noise(network, frames)
    inputs = torch.from_numpy(np.concatenate(list(network.blocks(network.open(array)))))
    plain = restore_model(read_checkpoint(random_checkpoint))
    batch = plain.data_preprocessor({'inputs': [inputs]})
    outputs = plain(**batch)
    result = inference_recognizer(network, array, keep_features=True)
    np.testing.assert_allclose(result.logits, outputs.logits[0], atol=1e-4)
    assert list(result.pred_glosses) == plain.vocabulary.decode(plain.head.predict(outputs)[0])
    assert len(result.frame_features) == len(result.frame_times) == frames
    if plain.edge_copies == 'features':
        features = plain.encode_frames(batch['inputs'])
        np.testing.assert_allclose(result.frame_features, features, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_no_layer_sees_past_its_declared_reach(random_checkpoint):
    network = init_recognizer(random_checkpoint, device='cpu')
    array = noise(network, 31)
    x = torch.from_numpy(np.concatenate(list(network.blocks(network.open(array)))))
    for layer in network.network.layers:
        changed = x.clone()
        changed[15] = x[3]
        x, other = layer.function(x), layer.function(changed)
        moved = ((x - other).flatten(1).abs().amax(dim=1) > 0).nonzero()
        assert (moved - 15).abs().max() <= layer.reach


def test_no_batch_norm_is_left_in_a_folded_resnet(checkpoint):
    folded = init_recognizer(checkpoint).module
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in folded.modules())


@pytest.mark.parametrize(('reach', 'size', 'block'), [(0, 3, 5), (2, 4, 1), (5, 2, 7), (3, 50, 4)])
def test_chunks_of_any_size_give_a_moving_sum(reach, size, block):
    def moving_sum(x):
        return torch.stack([x[max(i - reach, 0) : i + reach + 1].sum() for i in range(len(x))])

    x = torch.arange(23) ** 2
    chunks = overlapping_chunks(moving_sum, x.split(block), reach, size)
    assert torch.cat(list(chunks)).tolist() == moving_sum(x).tolist()


def test_a_part_that_declares_no_reach_is_warned_of_on_a_long_video(checkpoint, monkeypatch):
    network, warnings = init_recognizer(checkpoint, device='cpu').network, []
    network.layers = [layer._replace(reach=None) for layer in network.layers]
    monkeypatch.setattr('mmslr.recognition.streaming.tell_once', warnings.append)
    stream_features(network, [], 100)
    assert not warnings
    stream_features(network, [], 1000)
    assert 'declares no `reach`' in warnings[0]


@pytest.mark.parametrize('steps', [8, 9, 12, 13, 41])
def test_windows_give_each_step_once(model, steps):
    features = torch.rand(4 * steps + 12, 4)
    windowed = torch.from_numpy(
        np.concatenate(list(stream_logits(model.network, features.split(5), window=8)))
    )
    torch.testing.assert_close(windowed, model.network.classify(features))


@torch.no_grad()
def test_a_seam_lies_where_an_lstm_that_remembers_has_seen_enough(checkpoint):
    model = init_recognizer(checkpoint, device='cpu')
    torch.manual_seed(0)
    for weights in model.module.temporal_model.parameters():
        weights.normal_(0, 0.3)
    model.module.head.classifier.weight.normal_()
    model.module.head.classifier.bias.zero_()
    features = 3 * torch.rand(4 * 200 + 12, 4)
    whole = model.network.classify(features)
    # A window that starts at step 32 is wrong there, as one that ends there would be.
    assert (model.network.classify(features[4 * 32 :])[0] - whole[32]).abs().max() > 0.1
    windowed = torch.from_numpy(
        np.concatenate(list(stream_logits(model.network, [features], window=64)))
    )
    torch.testing.assert_close(windowed, whole, atol=0.01, rtol=0)


@pytest.mark.parametrize('shift', [-2, 2])
def test_a_spike_that_two_windows_place_apart_is_neither_lost_nor_doubled(model, shift):
    def classify(place, features):
        """The features are frame numbers, and the second window sees the spike elsewhere."""
        steps = features[:-12:4] // 4
        is_spike = steps == (place + shift if steps[0] else place)
        return 9.0 * torch.stack([~is_spike, is_spike], dim=1)

    for place in range(18, 30):
        network = replace(model.network, classify=partial(classify, place))
        logits = torch.from_numpy(
            np.concatenate(list(stream_logits(network, [torch.arange(4 * 48 + 12)], window=32)))
        )
        assert len(logits) == 48 and GreedyDecoder()(logits.numpy()) == [1]


def test_a_long_video_loses_and_doubles_no_gloss_in_memory_that_does_not_grow(model):
    script, glosses = 'RRR.GG.G..BBBBB', ('RED', 'GREEN', 'GREEN', 'BLUE')
    peaks = []
    for repeats in (15, 60):
        frames = film(script * repeats, shape=(4, 4))
        tracemalloc.start()
        result = inference_recognizer(model, frames)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert result.pred_glosses == glosses * repeats
    assert result.timed_glosses[-1][1:3] == (143.04, 144.0)
    assert peaks[1] < 1.5 * peaks[0]


def _random_log_probs(seed, steps, classes, sharpness=2):
    scores = sharpness * np.random.default_rng(seed).normal(size=(steps, classes))
    return torch.from_numpy(scores).log_softmax(dim=1).numpy()


@pytest.mark.parametrize('labels', [[1], [1, 2], [2, 2], [1, 2, 1], [1, 1, 2]])
@pytest.mark.parametrize('seed', range(3))
def test_forced_alignment_is_the_best_of_all_paths(labels, seed):
    log_probs = _random_log_probs(seed, 6, 3)
    paths = [
        path
        for path in itertools.product(range(3), repeat=6)
        if [label for label, _ in itertools.groupby(path) if label] == labels
    ]
    best = max(paths, key=lambda path: log_probs[range(6), path].sum())
    found = [0] * 6
    for spike in force_align(log_probs, labels):
        found[spike.first : spike.stop] = [spike.label] * (spike.stop - spike.first)
        peak = log_probs[spike.first : spike.stop, spike.label].max()
        assert spike.confidence == pytest.approx(np.exp(peak))
    assert tuple(found) == best


def test_decoding_in_pieces_gives_the_spikes_of_the_whole():
    log_probs = _random_log_probs(0, 100, 3, sharpness=8).repeat(3, axis=0)
    pieces = decode_stream(np.array_split(log_probs, 11), PieceSearch(GreedyDecoder()), steps=20)
    assert list(pieces) == force_align(log_probs, GreedyDecoder()(log_probs))


def test_a_long_rest_yields_no_gloss_and_still_parts_a_repeat():
    probabilities = np.tile([0.98, 0.005, 0.015], (200, 1))
    probabilities[[20, 180]] = 0.01, 0.98, 0.01
    assert 2 in BeamSearchDecoder()(np.log(probabilities))
    spikes = decode_stream([np.log(probabilities)], PieceSearch(BeamSearchDecoder()))
    assert [(spike.label, spike.first) for spike in spikes] == [(1, 20), (1, 180)]


def test_a_spike_widens_to_what_the_cnn_saw_but_not_into_its_neighbour():
    spikes = [Spike(1, 0, 1, 1.0), Spike(1, 2, 3, 1.0), Spike(2, 9, 10, 1.0)]
    assert widen(spikes, StepMap(4, 6), 42).tolist() == [[0, 6], [6, 18], [30, 42]]


@pytest.mark.cuda
def test_a_gpu_gives_the_logits_of_the_cpu(random_checkpoint):
    networks = [init_recognizer(random_checkpoint, device=name) for name in ('cpu', 'cuda')]
    cpu, gpu = (inference_recognizer(n, noise(n, 90), keep_features=True) for n in networks)
    np.testing.assert_allclose(gpu.logits, cpu.logits, atol=0.05)
