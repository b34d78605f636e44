import numpy as np
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from mmslr.pose.smplerx import read_faces, read_vertices
from mmslr.safety import InputError
from mmslr.safety.errors import MAX_MESH_BYTES

KEYWORDS = ['v', 'f', 'vn', '#', '/', 'x', '\xff', '\0']
FIGURES = ['1', '2', '3', '0', '-1', '1/2/3', '2//1', '0.5', '1e99', 'nan', 'inf', '9' * 5000]
WORDS = st.lists(st.sampled_from(KEYWORDS + FIGURES), max_size=5).map(' '.join)
LINES = st.lists(st.builds('{} {}'.format, st.sampled_from(KEYWORDS), WORDS), max_size=4)
TEXT = LINES.map(lambda lines: '\n'.join(['v 0 0 0', 'f 1 1 1', *lines]).encode('latin-1'))
NUMBERS = st.floats(-1e3, 1e3, width=32)


@pytest.fixture(scope='module')
def path(tmp_path_factory):
    return tmp_path_factory.mktemp('obj') / 'mesh.obj'


@seed(0)
@settings(max_examples=300, deadline=None, database=None)
@given(content=TEXT | st.binary(max_size=60))
def test_any_bytes_give_a_sound_mesh_or_a_message(path, content):
    path.write_bytes(content)
    try:
        vertices = read_vertices(path)
        faces = read_faces(path, len(vertices))
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert vertices[faces].shape[1:] == (3, 3) and faces.min() >= 0
        assert np.isfinite(vertices).all()


@seed(0)
@settings(max_examples=60, deadline=None, database=None)
@given(
    vertices=st.lists(st.tuples(NUMBERS, NUMBERS, NUMBERS), min_size=4, max_size=8),
    corner=st.sampled_from(['{0}', '{0}/{0}', '{0}//7', '{0}/2/3']),
    ending=st.sampled_from(['\n', '\r\n', '\r', ' 0.5 0.5 0.5 # coloured\n\nvn 0 0 1\n']),
    encoding=st.sampled_from(['utf-8', 'utf-8-sig']),
)
def test_every_spelling_of_a_mesh_reads_the_same(path, vertices, corner, ending, encoding):
    text = ''.join(f'v\t{x!r}  {y!r} {z!r}{ending}' for x, y, z in vertices)
    path.write_bytes((text + 'f ' + ' '.join(map(corner.format, (4, 1, 2, 3)))).encode(encoding))
    np.testing.assert_array_equal(read_vertices(path), np.float32(vertices))
    assert read_faces(path, len(vertices)).tolist() == [[3, 0, 1], [3, 1, 2]]


def test_a_fault_is_named_by_its_line_and_a_huge_file_is_not_read(path):
    path.write_text('v 0 0 0\nv 0,5 1 2\n')
    with pytest.raises(InputError, match='line 2: a vertex needs three finite numbers'):
        read_vertices(path)
    with path.open('wb') as file:
        file.truncate(MAX_MESH_BYTES + 1)
    with pytest.raises(InputError, match='past the limit'):
        read_vertices(path)
