"""From a corpus as it is released to its manifest. It needs no torch."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from mmslr import corpora
from mmslr.corpora.prepare import Preparation
from mmslr.safety import InputError
from mmslr.safety.outputs import refuse_overwrites
from mmslr.structures import Layout, read_manifest
from mmslr.structures.manifest import view_name
from mmslr.structures.sign_folders import read_sign_folders

if TYPE_CHECKING:
    from mmslr.corpora.pack import PackOptions


def prepare_corpus(
    corpus: str,
    root: str | Path,
    out: str | Path,
    *,
    encoding: str | None = None,
    if_missing: Literal['stop', 'allow', 'drop'] = 'stop',
    pack: 'PackOptions | None' = None,
    report: Callable[[str], object] | None = None,
    **options: Any,
) -> Path:
    """What ``mmslr prepare CORPUS ROOT --out OUT`` does. Returns the manifest's path.

    Args:
        if_missing: Where clips are missing: stop, keep their rows, or drop them.
        pack: Also store each clip as one cut, cropped and resized video.
        report: Is given the table of what was found, before anything is written.
        options: The corpus's own flags, such as ``test_list``. ``view`` takes pairs of a name and
            a pattern.
    """
    if corpus not in _READERS:
        raise InputError(f'"{corpus}" is not a corpus. Choose {", ".join(_READERS)}.')
    tables = [Path(out, 'manifest.csv'), Path(out, 'missing_clips.csv')]
    refuse_overwrites(tables, [root, options.get('test_list'), options.get('gloss_map')])
    if corpus == 'mska':
        options['folder'] = Path(out, 'keypoints')
    preparation = Preparation(_READERS[corpus](Path(root), encoding, **options))
    if report:
        report(preparation.describe())
    return preparation.write(Path(out), if_missing, pack)


def _read_manifest(path: Path, encoding: str | None, fps: float | None = None) -> corpora.Release:
    return corpora.Release(path.name, list(read_manifest(path, encoding, fps).clips))


def _read_folder(
    root: Path, encoding: str | None, fps: float | None = None, layout: str = ''
) -> corpora.Release:
    if not root.is_dir():
        raise InputError(f'{root}: no such folder. Name one with a subfolder for each sign.')
    clips, notes = read_sign_folders(root, layout and str(Layout.parse(layout)), fps)
    return corpora.Release(root.resolve().name, clips, notes=notes, isolated=True)


def _read_elan(
    root: Path,
    encoding: str | None,
    tier: Sequence[str] = (),
    view: Sequence[tuple[str, str]] = (),
    **options: Any,
) -> corpora.Release:
    views = {view_name(name): pattern for name, pattern in view}
    if len(views) < len(view):
        raise InputError('Two --view options have one name. Give each camera its own.')
    return corpora.read_elan(root, corpora.ElanOptions(tier, views=views, **options), encoding)


_READERS: dict[str, Callable[..., corpora.Release]] = {
    'phoenix2014': corpora.read_phoenix2014,
    'phoenix2014t': corpora.read_phoenix2014t,
    'csl-daily': corpora.read_csl_daily,
    'mm-wlauslan': corpora.read_mm_wlauslan,
    'wlasl': corpora.read_wlasl,
    'autsl': corpora.read_autsl,
    'mska': corpora.read_mska,
    'elan': _read_elan,
    'folder': _read_folder,
    'manifest': _read_manifest,
}
