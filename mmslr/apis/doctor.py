"""Whether an installation works. This module loads without torch and OpenCV."""

import importlib
import platform
import sys
import traceback
from collections.abc import Iterable, Iterator
from importlib import metadata
from typing import Literal, NamedTuple

from packaging.requirements import Requirement

import mmslr

# Libraries with compiled code can be installed and still fail to load. Each has its remedy here,
# and comes after the libraries that it depends on.
_COMPILED = {
    'numpy': 'pip install --force-reinstall numpy',
    'torch': 'Install the build for this machine, as https://pytorch.org/get-started says.',
    'torchvision': 'It must match torch. Install the two with one command.',
    'cv2': 'It needs opencv-python and, on Debian or Ubuntu: apt-get install libgl1 libglib2.0-0',
    'av': 'pip install --force-reinstall av',
    'numba': 'It must know this NumPy: pip install --upgrade numba',
}
_LIGHT, _FULL_ONLY = 'mmslr-lite', ('torch', 'torchvision')
_DEVELOPER_EXTRAS = ('all', 'benchmark', 'dev')


class Finding(NamedTuple):
    """One check's result. ``trace`` is the traceback of a failure that has no known remedy."""

    status: Literal['ok', 'note', 'skipped', 'failed']
    subject: str
    detail: str
    trace: str = ''

    @classmethod
    def of_error(cls, subject: str, error: Exception, remedy: str = '') -> 'Finding':
        first_line = str(error).strip().partition('\n')[0].rstrip('.')
        detail = f'{type(error).__name__}: {first_line}. {remedy}'.strip()
        trace = '' if remedy else ''.join(traceback.format_exception(error))
        return cls('failed', subject, detail, trace)


def check_installation(processes: int | None = None) -> Iterator[Finding]:
    """Check the libraries, then train tiny models under each precision, and yield each finding.

    Args:
        processes: How many train together, if more than one. By default there is one for each GPU.
            They are spawned, so a script must guard its work with ``if __name__ == '__main__'``.
    """
    yield from check_versions()
    can_train = True
    for finding in _check_imports():
        can_train &= finding.status != 'failed'
        yield finding
    if not can_train:
        yield Finding('skipped', 'Training', 'It needs the libraries above.')
        return
    if _is_light():
        yield Finding('skipped', 'Training', 'The light install does not train.')
        return
    from mmslr.apis.doctor_training import check_training

    yield from check_training(processes)


def _is_light() -> bool:
    return any(metadata.distributions(name=_LIGHT))


def check_versions() -> Iterator[Finding]:
    """Compare the installed versions with mmslr's requirements."""
    python = f'Python {platform.python_version()} at {sys.executable}'
    yield Finding('ok', 'mmslr', f'{mmslr.__version__}, with {python}')
    try:
        package = metadata.distribution(_LIGHT if _is_light() else 'mmslr')
    except metadata.PackageNotFoundError:
        yield Finding(
            'note', 'Requirements', 'mmslr is not installed. In its checkout: pip install .'
        )
        return
    requirements = list(map(Requirement, package.requires or ()))
    needed = _needed_by('', requirements)
    if unmet := _unmet(needed):
        wanted = ' '.join(f'"{need.name}{need.specifier}"' for need in unmet)
        yield Finding(
            'failed', 'Requirements', f'{", ".join(unmet.values())}. pip install {wanted}'
        )
    else:
        yield Finding('ok', 'Requirements', f'all {len(needed)} are met')
    extras = [
        e for e in package.metadata.get_all('Provides-Extra', []) if e not in _DEVELOPER_EXTRAS
    ]
    lacking = [
        extra for extra in extras if _unmet(set(_needed_by(extra, requirements)) - {*needed})
    ]
    if present := [extra for extra in extras if extra not in lacking]:
        yield Finding('ok', 'Extras', ', '.join(present))
    if lacking:
        yield Finding('note', 'Extras', f'To add the others: pip install ".[{",".join(lacking)}]"')


def _needed_by(extra: str, requirements: list[Requirement]) -> list[Requirement]:
    return [r for r in requirements if not r.marker or r.marker.evaluate({'extra': extra})]


def _unmet(requirements: Iterable[Requirement]) -> dict[Requirement, str]:
    """The requirements that are not met, each with what is wrong."""
    unmet = {}
    for requirement in requirements:
        try:
            version = metadata.version(requirement.name)
        except metadata.PackageNotFoundError:
            unmet[requirement] = f'{requirement.name} is missing'
            continue
        if not requirement.specifier.contains(version, prereleases=True):
            unmet[requirement] = f'{requirement.name} is {version}'
    return unmet


def check_opencv() -> Iterator[Finding]:
    """MMCV and MMAction2 install two OpenCV packages into one folder. MMAction2's is complete."""
    installed = {package.name: package.version for package in metadata.distributions()}
    if not (version := installed.get('opencv-contrib-python')):
        return
    cv2 = importlib.import_module('cv2')
    if not (version.startswith(cv2.__version__) and hasattr(cv2, 'ximgproc')):
        remedy = f'pip install --no-deps --force-reinstall opencv-contrib-python=={version}'
        yield Finding('note', 'cv2', f'Another package has overwritten its files: {remedy}')


def _check_imports() -> Iterator[Finding]:
    broken, is_light = set(), _is_light()
    for name, remedy in _COMPILED.items():
        if name in _FULL_ONLY and is_light:
            continue
        if 'numpy' in broken or (name == 'torchvision' and 'torch' in broken):
            continue
        try:
            yield Finding('ok', name, importlib.import_module(name).__version__)
        # A library that does not fit the system can raise anything.
        except Exception as error:
            broken.add(name)
            yield Finding.of_error(name, error, remedy)
    if broken or is_light:
        return
    yield from check_opencv()
    try:
        importlib.import_module('mmslr.plugin')
        versions = (f'{name} {sys.modules[name].__version__}' for name in ('mmengine', 'mmaction'))
        yield Finding('ok', 'OpenMMLab', ', '.join(versions))
    except Exception as error:
        yield Finding.of_error('OpenMMLab', error)
