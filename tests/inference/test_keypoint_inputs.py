"""The rate and the layout of what is recognized: the user's word, the file's, and the model's."""

import numpy as np
import pytest
import torch

from mmslr.apis import load_config, load_recognizer
from mmslr.checkpoints import Checkpoint, build_model, write_checkpoint
from mmslr.datasets import ContinuousSignDataset
from mmslr.datasets.packing import PackSignInputs
from mmslr.media import write_keypoints
from mmslr.recognition.steps.keypoints import LoadKeypoints
from mmslr.recognition.steps.loading import OpenSignClip
from mmslr.safety import InputError
from mmslr.structures import DataSpec, Timeline
from tests.inference.colours import TIMED, recognize, timed
from tests.media.poses import ARMS, save_pose, scattered
from tests.media.test_videos import ffmpeg
from tests.tiny import write_rows

LAYOUT = 'wholebody133:xyc'
POINTS = scattered(20, 133, 3)


@pytest.fixture(scope='module', params=['continuous', 'isolated'])
def pose_checkpoint(request, tmp_path_factory):
    """At 25 frames/s, from a corpus at 50."""
    config = load_config(f'small/{request.param}_pose', {'frame_interval': 2}).to_dict()
    spec, path = DataSpec(('A', 'B'), 25.0, LAYOUT), tmp_path_factory.mktemp('pose') / 'pose.pth'
    torch.manual_seed(0)
    write_checkpoint(
        path, Checkpoint(build_model(config['model'], spec).state_dict(), config, spec)
    )
    return path


@pytest.fixture(scope='module')
def pose_model(pose_checkpoint):
    return load_recognizer(pose_checkpoint, 'cpu')


def scores(model, source, **cells):
    result = model(source, keep_features=model.reads_sentences, **cells)
    return result.logits if model.reads_sentences else result.pred_score


def test_a_stated_rate_wins_over_the_files_and_that_over_the_models(pose_model, tmp_path):
    write_keypoints(tmp_path / 'own.npy', POINTS, LAYOUT, Timeline.regular(20, 10))
    save_pose(tmp_path / 'own.pose', ARMS, POINTS[:, :4], fps=10)
    np.save(tmp_path / 'plain.npy', POINTS)
    for name, seconds in (('own.npy', 2), ('own.pose', 2), ('plain.npy', 0.4)):
        assert pose_model.open(tmp_path / name).times[-1] == pytest.approx(seconds)
        assert pose_model.open(tmp_path / name, fps=20).times[-1] == pytest.approx(1)
    own, stated = scores(pose_model, tmp_path / 'own.npy'), scores(pose_model, POINTS, fps=10)
    np.testing.assert_array_equal(own, stated)


def test_other_shapes_and_layouts_give_the_scores_of_the_models_own(pose_model, tmp_path):
    hands_only = np.zeros_like(POINTS)
    hands_only[:, 91:] = POINTS[:, 91:]
    holistic = np.zeros((20, 543, 3), np.float32)
    holistic[:, 501:] = POINTS[:, 91:]
    write_keypoints(tmp_path / 'a.npy', holistic, 'holistic543:xyc', Timeline.regular(20, 50))
    wanted = scores(pose_model, hands_only)
    for found in (
        scores(pose_model, hands_only.reshape(20, -1)),
        scores(pose_model, hands_only[:, None]),
        scores(pose_model, holistic, layout='holistic543:xyc'),
        scores(pose_model, tmp_path / 'a.npy'),
    ):
        np.testing.assert_allclose(found, wanted, atol=1e-5)


def test_the_command_takes_a_layout_and_gives_nobody_no_gloss(pose_checkpoint, tmp_path, capsys):
    files = [tmp_path / 'somebody.npy', tmp_path / 'nobody.npy']
    np.save(files[0], POINTS[:, :42])
    np.save(files[1], 0 * POINTS[:, :42])
    flags = '--layout', 'hands42:xyc', '--out', tmp_path / '{name}.mp4'
    status, records, err = recognize(capsys, pose_checkpoint, *files, *flags)
    assert (status, [record['video'] for record in records]) == (2, [str(files[0])])
    assert 'nobody.npy: nobody was found' in err and (tmp_path / 'somebody.mp4').is_file()


def test_a_corpus_trains_in_the_adapted_layout_and_not_on_nobody(tmp_path):
    np.save(tmp_path / 'a.npy', scattered(8, 543, 3))
    np.save(tmp_path / 'b.npy', np.zeros((8, 543, 3)))
    rows = [[name, f'{name}.npy', 'holistic543:xyz', 25, 'A'] for name in 'ab']
    manifest = write_rows(tmp_path / 'm.csv', 'id pose layout fps gloss', rows)
    steps = [OpenSignClip('pose'), LoadKeypoints(), PackSignInputs()]
    dataset = ContinuousSignDataset(manifest, steps)
    assert dataset.spec.layout == 'wholebody133:xyz' and dataset[0]['inputs'].shape == (8, 133, 3)
    with pytest.raises(InputError, match='clip "b" .*nobody was found'):
        dataset[1]


def test_times_are_a_players_where_the_picture_starts_after_the_sound(model, sentence, tmp_path):
    inputs = ('-itsoffset', 0.4, '-i', sentence, '-f', 'lavfi', '-i', 'sine=d=1')
    ffmpeg(*inputs, '-c:v', 'copy', '-c:a', 'pcm_s16le', tmp_path / 'late.mkv')
    later = [(gloss, round(start + 0.4, 2), round(end + 0.4, 2)) for gloss, start, end in TIMED]
    assert timed(model(tmp_path / 'late.mkv').timed_glosses) == later
    assert timed(model(tmp_path / 'late.mkv', start=1.36).timed_glosses) == later[1:]
