"""torch's files without torch, against torch itself."""

import fractions
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

from mmslr.checkpoints.arrays import NeedsTorch, load_arrays, save_arrays
from mmslr.safety import InputError
from tests.media.test_damage import assert_right_or_refused

PLAIN = {'text': ['想', 'A', 'A'], 'numbers': (1, 2**40, -0.5, None, True)}


def test_torch_reads_what_is_written(tmp_path):
    arrays = {
        'turned': np.arange(24, dtype=np.float32).reshape(2, 3, 4).T,
        'flags': np.array([True, False]),
        'whole': np.arange(3),
        'scalar': np.array(2.5),
        'empty': np.zeros((0, 4), np.float16),
    }
    save_arrays({'arrays': arrays, **PLAIN}, tmp_path / 'a.pth')
    found = torch.load(tmp_path / 'a.pth', weights_only=True)
    for name, tensor in found.pop('arrays').items():
        np.testing.assert_array_equal(tensor.numpy(), arrays.pop(name), strict=True)
    assert found == PLAIN and not arrays


def test_what_torch_writes_is_read(tmp_path):
    base = torch.arange(24.0).view(2, 3, 4)
    tensors = {'base': base, 'view': base[1, :, 1::2].T, 'count': torch.tensor(7)}
    torch.save({'tensors': tensors, **PLAIN}, tmp_path / 'a.pth')
    found = load_arrays(tmp_path / 'a.pth')
    np.testing.assert_equal(found.pop('tensors'), {k: v.numpy() for k, v in tensors.items()})
    assert found == PLAIN
    assert load_arrays(tmp_path / 'a.pth', shapes_only=True)['tensors']['view'].shape == (2, 3)


@pytest.mark.parametrize(
    'value', [fractions.Fraction(1, 3), Path('a'), torch.zeros(1).expand(1 << 40)], ids=type
)
def test_anything_more_is_left_to_torchs_own_safe_loader(tmp_path, value):
    torch.save({'value': value}, tmp_path / 'a.pth')
    for shapes_only in (False, True):
        with pytest.raises(NeedsTorch):
            load_arrays(tmp_path / 'a.pth', shapes_only)


def test_a_compressed_file_is_not_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / 'a.pth', 'w', zipfile.ZIP_DEFLATED) as archive:
        archive.writestr('archive/data.pkl', bytes(1000))
    with pytest.raises(InputError, match='compressed'):
        load_arrays(tmp_path / 'a.pth')


def test_a_damaged_file_reads_right_or_is_refused(tmp_path):
    save_arrays({'weights': np.random.default_rng(0).random(500), **PLAIN}, tmp_path / 'a.pth')
    assert_right_or_refused(tmp_path / 'a.pth', load_arrays, trials=60)
