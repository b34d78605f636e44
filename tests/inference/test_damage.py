"""A model's file gives the right result or a clear error, and touches no other file."""

import numpy as np
import onnx
import pytest
import torch
from onnx import helper

from mmslr.apis import load_recognizer
from mmslr.checkpoints import read_checkpoint
from mmslr.recognition.onnx_files import read_model
from mmslr.safety import InputError
from tests.checkpoints.test_stored_formats import STORED
from tests.inference.colours import film
from tests.safety.test_damage import outcomes


def copy_of(name, folder):
    (folder / name).write_bytes((STORED / name).read_bytes())
    return folder / name


@pytest.mark.parametrize('harm', ['cut', 'zero', 'shuffle'])
@pytest.mark.parametrize('name', ['version_1.pth', 'version_2.pth'])
def test_a_damaged_checkpoint_is_whole_or_refused(name, harm, tmp_path):
    whole = read_checkpoint(STORED / name)
    for found, _ in outcomes(copy_of(name, tmp_path), read_checkpoint, harm):
        assert (found.config, found.spec, found.meta) == (whole.config, whole.spec, whole.meta)
        torch.testing.assert_close(found.state_dict, whole.state_dict, rtol=0, atol=0)


@pytest.mark.parametrize('harm', ['cut', 'zero', 'shuffle'])
def test_a_damaged_onnx_file_is_whole_or_refused(harm, tmp_path):
    def read(path):
        model = read_model(path)
        # What is cut between two fields is still protobuf, and fails when it is loaded.
        return model if model == whole else load_recognizer(path, 'cpu')

    whole = read_model(STORED / 'version_2.onnx')
    assert all(
        found == whole for found, _ in outcomes(copy_of('version_2.onnx', tmp_path), read, harm)
    )


def test_an_onnx_file_that_a_program_saved_again_is_not_damaged(tmp_path):
    model = onnx.load(STORED / 'version_2.onnx')
    next(
        entry for entry in model.metadata_props if entry.key == 'vocabulary'
    ).value = '["A", "B", "C"]'
    onnx.save(model, tmp_path / 'renamed.onnx')
    assert load_recognizer(tmp_path / 'renamed.onnx')(film('.BB.')).pred_glosses == ('C',)


def outside():
    tensor = onnx.numpy_helper.from_array(np.zeros(2, np.float32), 'outside')
    onnx.external_data_helper.set_external_data(tensor, 'marker.bin')
    tensor.ClearField('raw_data')
    return tensor


def constant(**value):
    return helper.make_node('Constant', [], ['c'], **value)


def branch():
    graph = helper.make_graph([], 'branch', [], [], [outside()])
    return helper.make_node('If', ['c'], ['d'], then_branch=graph, else_branch=graph)


def sparse():
    return helper.make_sparse_tensor(outside(), outside(), [2])


def function():
    return helper.make_function('own', 'F', [], ['c'], [constant(value=outside())], [])


@pytest.mark.parametrize(
    ('change', 'named'),
    [
        (lambda m: m.graph.initializer.append(outside()), 'external_data'),
        (lambda m: m.graph.node.append(constant(value=outside())), 'external_data'),
        (lambda m: m.graph.node.append(branch()), 'external_data'),
        (lambda m: m.graph.node.append(constant(sparse_value=sparse())), 'sparse_tensor'),
        (lambda m: m.graph.sparse_initializer.append(sparse()), 'sparse_initializer'),
        (lambda m: m.functions.append(function()), 'functions'),
        (lambda m: m.graph.node.add(op_type='EPContext', domain='com.microsoft'), 'EPContext'),
        (lambda m: m.graph.node.add(op_type='Unheard'), 'Unheard'),
    ],
)
def test_an_onnx_file_holds_only_what_is_known_to_be_harmless(change, named, tmp_path):
    model = onnx.load(STORED / 'version_2.onnx')
    change(model)
    (tmp_path / 'a.onnx').write_bytes(model.SerializeToString())
    with pytest.raises(InputError, match=f'{named}.* so it is refused'):
        load_recognizer(tmp_path / 'a.onnx')
