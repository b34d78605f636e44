"""A result replaces no file but mmslr's own unedited one."""

import errno
import os

import pytest

from mmslr.cli.main import main
from mmslr.evaluation.predictions import write_predictions
from mmslr.evaluation.wer import Transcript
from mmslr.media.elan.writing import ElanFile
from mmslr.media.subtitles import write_subtitles
from mmslr.safety import InputError, check_outputs, replacing, write_text
from mmslr.safety.cache import CacheEntry
from mmslr.structures.glosses import TimedGloss

GLOSSES = [TimedGloss('RAIN', 0.1, 0.4, 0.9), TimedGloss('SNOW', 0.5, 0.8, 0.9)]


@pytest.fixture(params=['attributes', 'none'])
def folder(request, tmp_path, monkeypatch):
    """On a file system with extended attributes, if this one has them, and on one without."""

    def unsupported(*_):
        raise OSError(errno.ENOTSUP, 'Operation not supported')

    if request.param == 'none':
        monkeypatch.setattr(os, 'getxattr', unsupported, raising=False)
        monkeypatch.setattr(os, 'setxattr', unsupported, raising=False)
    (tmp_path / 'out').mkdir()
    return tmp_path / 'out'


def save(path, text):
    check_outputs([path])
    with replacing(path):
        write_text(path, text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.glob('[!.]*')}


def test_a_rerun_replaces_its_own_result_even_after_a_move(folder, capsys):
    save(folder / 'a.csv', 'first')
    moved = folder.rename(folder.with_name('moved'))
    save(moved / 'a.csv', 'second')
    assert contents(moved) == {'a.csv': 'second'} and not capsys.readouterr().err


def test_an_edited_result_is_refused_before_the_work_and_kept_after_it(folder):
    save(path := folder / 'a.csv', 'first')
    path.write_text('firsT')
    with pytest.raises(InputError, match='a.csv was edited'):
        save(path, 'second')
    with replacing(path):
        write_text(path, 'second')
    assert contents(folder) == {'a.csv': 'second', 'a.csv.bak': 'firsT'}


def test_an_unknown_file_is_kept_once_and_no_backup_is_replaced(folder, capsys):
    (folder / 'a.csv').write_text('mine')
    (folder / 'a.csv.bak').write_text('older')
    for text in ('first', 'second'):
        save(folder / 'a.csv', text)
    assert contents(folder) == {'a.csv': 'second', 'a.csv.bak': 'older', 'a.csv.2.bak': 'mine'}
    assert capsys.readouterr().err.count('a.csv.2.bak') == 1


def test_an_unmarked_result_with_the_same_bytes_needs_no_backup(folder):
    (folder / 'a.csv').write_text('first')
    for text in ('first', 'second'):
        save(folder / 'a.csv', text)
    assert contents(folder) == {'a.csv': 'second'}


def test_a_file_that_the_block_leaves_alone_stays_its_owners(folder):
    (path := folder / 'a.csv').write_text('mine')
    with pytest.raises(KeyboardInterrupt), replacing(path):
        raise KeyboardInterrupt
    assert contents(folder) == {'a.csv': 'mine'}
    save(path, 'first')
    assert contents(folder) == {'a.csv': 'first', 'a.csv.bak': 'mine'}


def test_a_stored_mark_is_read(tmp_path):
    write_text(path := tmp_path / 'a.csv', 'abc')
    digest = 'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad'
    write_text(tmp_path / '.mmslr' / 'a.csv.sha256', digest)
    save(path, 'new')
    assert contents(tmp_path) == {'a.csv': 'new'}


@pytest.mark.parametrize('link', [os.link, os.symlink])
def test_any_input_is_refused_under_any_name(tmp_path, link):
    save(tmp_path / 'a.mp4', 'own, and then an input')
    link(tmp_path / 'a.mp4', tmp_path / 'b.mp4')
    with pytest.raises(InputError, match='a.mp4 is an input'):
        check_outputs([tmp_path / 'new.mp4', tmp_path / 'a.mp4'], [None, tmp_path / 'b.mp4'])


def test_prepare_leaves_a_corrected_manifest(tmp_path, capsys):
    (tmp_path / 'm.csv').write_text('id,video,gloss\na,a.mp4,RAIN\n')
    command = ['prepare', 'manifest', f'{tmp_path}/m.csv', '--allow-missing', f'--out={tmp_path}/c']
    assert main(command) == main(command) == 0
    manifest = tmp_path / 'c' / 'manifest.csv'
    manifest.write_text(manifest.read_text().replace('RAIN', 'SNOW'))
    assert main(command) == 2 and 'was edited' in capsys.readouterr().err
    assert 'SNOW' in manifest.read_text()


def test_a_report_leaves_a_table_with_notes(tmp_path, capsys):
    write_predictions(tmp_path, [Transcript('a', ('RAIN',), ('SNOW',))], 'plain')
    command = ['report', str(tmp_path), '--table', str(table := tmp_path / 'sentences.csv')]
    assert main(command) == main(command) == 0
    table.write_bytes(table.read_bytes() + b'a note\n')
    assert main(command) == 2 and 'was edited' in capsys.readouterr().err
    assert table.read_bytes().endswith(b'a note\n')


def test_subtitles_that_came_with_a_video_are_kept(tmp_path):
    (tmp_path / 'a.srt').write_text('a translation')
    write_subtitles(tmp_path / 'a.srt', GLOSSES)
    assert (tmp_path / 'a.srt.bak').read_text() == 'a translation'


@pytest.mark.parametrize(
    'edit',
    [
        lambda eaf: eaf.add_annotation('mmslr', 900, 990, 'SUN'),
        lambda eaf: eaf.remove_annotation('mmslr', 200),
        lambda eaf: eaf.timeslots.update(dict.fromkeys(list(eaf.timeslots)[:1], 77)),
    ],
    ids=['added', 'removed', 'moved'],
)
def test_an_elan_file_shows_its_edits_wherever_it_was_saved(tmp_path, edit):
    from pympi.Elan import Eaf

    ElanFile(tmp_path / 'a.eaf', None).write(GLOSSES)
    document = Eaf(str(tmp_path / 'a.eaf'))
    document.to_file(str(tmp_path / 'untouched.eaf'))
    ElanFile(tmp_path / 'untouched.eaf', None)
    edit(document)
    document.to_file(str(tmp_path / 'edited.eaf'))
    with pytest.raises(InputError, match='annotations that would be lost'):
        ElanFile(tmp_path / 'edited.eaf', None)


def test_a_cache_that_cannot_be_written_is_told_of_once(tmp_path, monkeypatch, capsys):
    (tmp_path / 'file').touch()
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'file'))
    for kind in ('digests', 'keypoints'):
        CacheEntry(kind, 1).write({'a': 1})
        assert CacheEntry(kind, 1).read() is None
    assert capsys.readouterr().err.count('Cannot write the cache') == 1
