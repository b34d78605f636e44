import csv

import numpy as np
import pytest
from mmengine.runner import Runner

from benchmarks import balance
from benchmarks._workload import TYPICAL_BATCH, draw_lengths
from mmslr.datasets import BalancedBatchSampler, SeededSampler
from mmslr.engine.recipes import build_dataset
from mmslr.media import write_video
from mmslr.safety import InputError
from tests.tiny import write_rows

LENGTHS = np.random.default_rng(0).integers(6, 60, 37).tolist()
RESCALE = {'type': 'RescaleTime', 'min_frames': 8, 'max_frames': None}
DECODE = [{'type': 'DecodeSignClip', 'size': None}, {'type': 'PackSignInputs'}]


@pytest.fixture(scope='module')
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp('spans')
    write_video(folder / 'a.mp4', np.zeros((60, 16, 16, 3), np.uint8), 25)
    rows = [(number, 'a.mp4', 'A B', 0, n / 25) for number, n in enumerate(LENGTHS)]
    return write_rows(folder / 'manifest.csv', 'id video gloss start end', rows)


def dataset_of(manifest, steps=(RESCALE,), **options):
    pipeline = [{'type': 'OpenSignClip'}, *steps, *DECODE]
    config = {'type': 'ContinuousSignDataset', 'manifest': manifest, 'pipeline': pipeline}
    return build_dataset(config | options)


def on_ranks(dataset, ranks, epoch=0, **options):
    samplers = [SeededSampler(dataset, seed=3) for _ in range(ranks)]
    for rank, sampler in enumerate(samplers):
        sampler.rank, sampler.world_size, sampler.epoch = rank, ranks, epoch
    return [BalancedBatchSampler(sampler, **options) for sampler in samplers]


@pytest.mark.parametrize('steps', [[RESCALE], []], ids=['rescaled', 'as they are'])
def test_the_foreseen_lengths_are_those_that_the_pipeline_gives(manifest, steps):
    dataset = dataset_of(manifest, steps)
    (batches,) = on_ranks(dataset, 1, epoch=2, batch_size=2)
    loaded = {int(draw): len(dataset[draw]['inputs']) for batch in batches for draw in batch}
    assert loaded == dict(enumerate(batches.lengths()))
    assert (batches.lengths().tolist() == LENGTHS) == (not steps)


@pytest.mark.parametrize('ranks', [1, 3])
@pytest.mark.parametrize('batch_size, max_frames', [(2, None), (8, 130), (3, 130), (8, 50)])
def test_every_epoch_has_each_clip_once_within_the_limits(manifest, ranks, batch_size, max_frames):
    dataset, counts, epochs = dataset_of(manifest), set(), set()
    for epoch in range(4):
        samplers = on_ranks(dataset, ranks, epoch, batch_size=batch_size, max_frames=max_frames)
        counts |= {count for each in samplers for count in (len(each), len(list(each)))}
        batches, lengths = [batch for each in samplers for batch in each], samplers[0].lengths()
        assert sorted(index for batch in batches for index in batch) == list(range(len(LENGTHS)))
        for batch in batches:
            assert 1 <= len(batch) <= batch_size
            assert len(batch) == 1 or lengths[batch].sum() <= (max_frames or np.inf)
        epochs.add(frozenset(frozenset(batch) for batch in batches))
    assert len(counts) == 1
    assert len(epochs) > 1


def test_no_rank_goes_without_when_clips_are_few(manifest):
    samplers = on_ranks(dataset_of(manifest, indices=3), 4, batch_size=2)
    batches = [batch for sampler in samplers for batch in sampler]
    assert [len(batch) for batch in batches] == [1] * 4
    assert {batch[0] for batch in batches} == {0, 1, 2}


def test_mmengine_builds_it_and_workers_get_the_same_lengths(manifest):
    config = {
        'dataset': dataset_of(manifest),
        'sampler': {'type': SeededSampler},
        'batch_sampler': {'type': BalancedBatchSampler, 'max_frames': 130},
        'batch_size': 8,
        'num_workers': 1,
    }
    loader = Runner.build_dataloader(config, seed=0)
    foreseen = [loader.batch_sampler.lengths()[batch].tolist() for batch in loader.batch_sampler]
    assert [[len(clip) for clip in batch['inputs']] for batch in loader] == foreseen


def test_a_rescale_that_cannot_be_foreseen_is_refused(manifest):
    dataset = dataset_of(manifest, [{'type': 'Flip'}, RESCALE])
    with pytest.raises(InputError, match='OpenSignClip and then its RescaleTime'):
        on_ranks(dataset, 1, batch_size=2)


@pytest.fixture(scope='module')
def real_lengths(sample_data):
    with open(sample_data / 'phoenix2014t' / 'frame_counts.csv', encoding='utf-8') as file:
        return [int(row['frames']) for row in csv.DictReader(file) if row['split'] == 'train']


def test_eight_ranks_are_balanced_on_real_frame_counts(real_lengths):
    for row in balance.measure(real_lengths[::4]):
        assert row['ratio'] < 1.03
        assert row['random']['slowest'] > 1.35


def test_the_benchmarks_lengths_resemble_the_real_ones(real_lengths):
    shares = [5, 25, 50, 75, 95]
    drawn = np.percentile(draw_lengths(len(real_lengths)), shares)
    np.testing.assert_allclose(drawn, np.percentile(real_lengths, shares), atol=6)
    pairs = np.sort(np.random.default_rng(0).choice(real_lengths, (10_000, 2)))
    np.testing.assert_allclose(pairs.mean(axis=0), TYPICAL_BATCH, atol=2)
