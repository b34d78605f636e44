"""MSKA's released keypoints and vocabularies."""

import pickle
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import torch

from mmslr.cli.main import main
from mmslr.corpora.mska import read_gloss_ids
from mmslr.media import read_keypoints
from mmslr.safety import InputError
from mmslr.safety.pickles import read_tensor_pickle
from mmslr.structures import read_manifest
from tests.peers.mska import sample, signer

WITHOUT_TORCH = """
import sys
from mmslr.cli.main import main
assert main(['prepare', 'mska', '.', '--out', 'out']) == 0 and 'torch' not in sys.modules
"""


class _View:
    """Pickled as a tensor of any shape over six numbers."""

    def __init__(self, shape, strides):
        self.shape, self.strides = shape, strides

    def __reduce__(self):
        rebuild, (storage, *_) = torch.zeros(6).__reduce_ex__(2)
        return rebuild, (storage, 0, self.shape, self.strides, False, {})


@pytest.mark.parametrize('protocol', [2, 3, 4, 5])
def test_tensors_are_read_as_torch_reads_them(tmp_path, protocol):
    whole = torch.arange(60).view(3, 4, 5)
    tensors = [whole, whole.half(), whole.double().permute(2, 0, 1), whole.float()[1:, ::2, 3]]
    (tmp_path / 'a').write_bytes(pickle.dumps({'tensors': tensors}, protocol))
    for ours, wanted in zip(read_tensor_pickle(tmp_path / 'a')['tensors'], tensors, strict=True):
        np.testing.assert_array_equal(ours, wanted.numpy(), strict=True)


def test_a_release_becomes_a_manifest_without_torch(tmp_path):
    points = signer(9).astype(np.float16)
    splits = {
        'dev': {'dev/a-1': sample(points, 'neg-haben früh') | {'text': 'ja', 'num_frames': 8}},
        'test': {'../b': sample(points, 'poss-EUCH MÄSSIG') | {'keypoint': points}},
    }
    for split, samples in splits.items():
        (tmp_path / f'Phoenix-2014T.{split}').write_bytes(pickle.dumps(samples))
    subprocess.run([sys.executable, '-c', WITHOUT_TORCH], cwd=tmp_path, check=True)
    first, second = read_manifest(tmp_path / 'out/manifest.csv').clips
    assert (first.id, first.split, first.gloss, first.fps) == ('a-1', 'dev', 'neg-HABEN FRUEH', 25)
    assert first.extra['translation'] == 'ja' and second.gloss == 'poss-EUCH MAESSIG'
    assert second.pose.resolve().parent == tmp_path / 'out/keypoints/test'
    np.testing.assert_array_equal(read_keypoints(first.pose).points, points[:8], strict=True)
    np.testing.assert_array_equal(read_keypoints(second.pose).points, points)


@pytest.mark.parametrize(
    ('content', 'message'),
    [
        ({'a': Fraction(1)}, 'would run fractions.Fraction'),
        ([], 'a dict of clips'),
        ({'a': {'gloss': 'A'}}, 'clip "a": it needs a keypoint'),
        ({'a': sample(signer(2)[:, :17], 'A')}, 'its keypoints are (2, 17, 3)'),
        ({'a': {'keypoint': _View((4, 2), (2, 1))}}, 'not a readable pickle'),
        (
            {'a': {'keypoint': _View((10**9, 133, 3), (0, 0, 0)), 'gloss': 'A', 'num_frames': 1e9}},
            'past the limit',
        ),
    ],
)
def test_another_file_is_refused(tmp_path, capsys, content, message):
    (tmp_path / 'CSL-Daily.dev').write_bytes(pickle.dumps(content))
    assert main(['prepare', 'mska', str(tmp_path), f'--out={tmp_path}/out']) == 2
    assert message in capsys.readouterr().err and not (tmp_path / 'out/manifest.csv').exists()


def test_a_cut_off_file_and_two_corpora_in_one_folder_are_refused(tmp_path, capsys):
    data = pickle.dumps({'a': sample(signer(2), 'A')})
    for name, message in (('CSL-Daily.dev', 'Copy it again'), ('phoenix-2014.dev', 'one corpus')):
        (tmp_path / name).write_bytes(data[:-100])
        assert main(['prepare', 'mska', str(tmp_path), f'--out={tmp_path}/out']) == 2
        assert message in capsys.readouterr().err


def test_the_vocabulary_of_phoenix2014t_is_spelt_as_its_labels_are(tmp_path):
    glosses = ['<si>', '<unk>', 'negalp-können', 'außer', *map(str, range(1090))]
    (tmp_path / 'a.pkl').write_bytes(pickle.dumps({g: i for i, g in enumerate(glosses)}))
    assert read_gloss_ids(tmp_path / 'a.pkl')[:3] == ('<UNK>', 'negalp-KOENNEN', 'AUSSER')


@pytest.mark.parametrize('ids', [{'<si>': 0, 'a': 2}, {'a': [1]}, {1: 0}, 7])
def test_a_vocabulary_of_another_form_is_refused(tmp_path, ids):
    (tmp_path / 'a.pkl').write_bytes(pickle.dumps(ids))
    with pytest.raises(InputError, match='not a dict of gloss'):
        read_gloss_ids(tmp_path / 'a.pkl')
