from collections import Counter
from pathlib import Path

import pytest

from mmslr.apis.configs import load_config
from mmslr.safety import InputError
from mmslr.safety.workers import Shard
from mmslr.structures import Clip
from mmslr.synthesis.plan import SPLITS, draw_sample, listed_clips, plan_views


def corpus(*sizes):
    return [
        Clip(f'{split}{index}', split=split, video=Path('clip'))
        for split, size in zip(SPLITS, sizes, strict=True)
        for index in range(size)
    ]


def ids(clips):
    return [clip.id for clip in clips]


@pytest.mark.parametrize(
    ('sizes', 'table_2'),
    [((7096, 519, 642), (11896, 1119, 1242)), ((18401, 1077, 1176), (23201, 1677, 1776))],
)
def test_the_default_plan_is_the_papers_table_2(sizes, table_2):
    cfg, clips = load_config('synthesis/open'), corpus(*sizes)
    plan = plan_views(clips, draw_sample(clips, cfg.sample, cfg.seed), lambda _: cfg.rotate.views)
    counts = Counter(clip.split for clip in clips for _ in ['Front', *plan.get(clip.id, ())])
    assert tuple(counts[split] for split in SPLITS) == table_2


def test_the_sample_depends_on_the_ids_and_the_seed_alone():
    clips = corpus(30, 5, 5)
    # for i in $(seq 0 29); do echo $(printf 0:train$i | sha256sum) $i; done | sort | head -3
    assert ids(draw_sample(clips, '3/0/0', 0)) == ['train5', 'train27', 'train28']
    small = set(ids(draw_sample(clips, '9/2/2', 0)))
    assert set(ids(draw_sample(clips[::-1], {'train': 9, 'val': 2, 'test': 2}, 0))) == small
    assert small < set(ids(draw_sample(clips, '12, 3, 99', 0)))
    assert small != set(ids(draw_sample(clips, '9/2/2', 1)))
    assert draw_sample(clips, 'ALL', 0) == clips


@pytest.mark.parametrize('sample', ['800', '1/2', '-1/0/0', {'train': -1}, {'train': 0.5}])
def test_a_sample_that_is_not_three_counts_is_refused(sample):
    with pytest.raises(InputError, match='TRAIN/DEV/TEST'):
        draw_sample([], sample, 0)


def test_a_list_of_ids_is_read_as_people_save_it(tmp_path):
    clips, path = [*corpus(3, 0, 0), Clip('caf\u00e9 1')], tmp_path / 'ids.txt'
    path.write_bytes('\ufeffID\r\n cafe\u0301 1 \r\n\r\ntrain2\r\ntrain2'.encode())
    assert ids(listed_clips(clips, path)) == ['train2', 'caf\u00e9 1']
    path.write_text('train1\ntrain9\n')
    with pytest.raises(InputError, match='line 2: "train9"'):
        listed_clips(clips, path)


def test_a_real_cameras_view_is_kept_and_an_id_is_never_reused():
    front = Clip('a')
    side = Clip('side', view='R45', source='a')
    assert plan_views([front, side], [front], lambda _: ['R45', 'U30']) == {'a': ['U30']}
    with pytest.raises(InputError, match='"a_U30" has the id'):
        plan_views([front, Clip('a_U30')], [front], lambda _: ['U30'])


@pytest.mark.parametrize(
    ('variables', 'shard'),
    [
        ({'RANK': '1', 'WORLD_SIZE': '4'}, Shard(1, 4)),
        ({'SLURM_PROCID': '2', 'SLURM_STEP_NUM_TASKS': '3'}, Shard(2, 3)),
        # A batch script is one process, however many tasks it has reserved.
        ({'SLURM_PROCID': '0', 'SLURM_NTASKS': '8'}, Shard(0, 1)),
    ],
)
def test_the_shard_comes_from_the_launcher(variables, shard, monkeypatch):
    monkeypatch.setattr('os.environ', variables)
    assert Shard.of_launcher() == shard
