"""Whether an installation works. This package loads without torch and OpenCV."""

from collections.abc import Iterator

from mmslr.apis.doctor.findings import Finding
from mmslr.apis.doctor.libraries import check_imports, check_versions

__all__ = ['Finding', 'check_installation']


def check_installation(processes: int | None = None) -> Iterator[Finding]:
    """Check the libraries, then train tiny models under each precision, and yield each finding.

    Args:
        processes: How many train together, if more than one. By default there is one for each GPU.
            They are spawned, so a script must guard its work with ``if __name__ == '__main__'``.
    """
    yield from check_versions()
    can_train = True
    for finding in check_imports():
        can_train &= finding.status != 'failed'
        yield finding
    if not can_train:
        yield Finding('skipped', 'Training', 'It needs the libraries above.')
        return
    from mmslr.apis.doctor.training import check_training

    yield from check_training(processes)
