"""Whether the libraries are there, in the right versions, and load."""

import importlib
import platform
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata

from packaging.requirements import Requirement

import mmslr
from mmslr.apis.doctor.findings import Finding

# Those with compiled code, which can be installed and still not load. Each follows what it needs.
_COMPILED = {
    'numpy': 'pip install --force-reinstall numpy',
    'torch': 'Install the build for this machine, as https://pytorch.org/get-started says.',
    'torchvision': 'It must match torch. Install the two with one command.',
    'cv2': 'It needs opencv-python and, on Debian or Ubuntu: apt-get install libgl1 libglib2.0-0',
    'av': 'pip install --force-reinstall av',
    'numba': 'It must know this NumPy: pip install --upgrade numba',
}
_FOR_DEVELOPERS = ('all', 'benchmark', 'dev')


def check_versions() -> Iterator[Finding]:
    """Against the requirements that mmslr was installed with."""
    python = f'Python {platform.python_version()} at {sys.executable}'
    yield Finding('ok', 'mmslr', f'{mmslr.__version__}, with {python}')
    try:
        package = metadata.distribution('mmslr')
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
    extras = [e for e in package.metadata.get_all('Provides-Extra', []) if e not in _FOR_DEVELOPERS]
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
    """What is wrong with each."""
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


def check_imports() -> Iterator[Finding]:
    broken = set()
    for name, remedy in _COMPILED.items():
        if 'numpy' in broken or (name == 'torchvision' and 'torch' in broken):
            continue
        try:
            yield Finding('ok', name, importlib.import_module(name).__version__)
        # A library that does not fit the system can raise anything.
        except Exception as error:
            broken.add(name)
            yield Finding.of_error(name, error, remedy)
    if broken:
        return
    try:
        importlib.import_module('mmslr.plugin')
        versions = (f'{name} {sys.modules[name].__version__}' for name in ('mmengine', 'mmaction'))
        yield Finding('ok', 'OpenMMLab', ', '.join(versions))
    except Exception as error:
        yield Finding.of_error('OpenMMLab', error)
