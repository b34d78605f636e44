"""An ELAN file as XML."""

from pathlib import Path
from xml.etree import ElementTree

from mmslr.safety import InputError
from mmslr.safety.limits import MAX_TEXT_BYTES, check_limit


def read_eaf(path: Path) -> ElementTree.Element:
    check_limit(path.stat().st_size if path.is_file() else 0, MAX_TEXT_BYTES, 'bytes', path)
    try:
        root = ElementTree.parse(path).getroot()
    except OSError as error:
        raise InputError(f'{path}: cannot read the file ({error.strerror}).') from error
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(
            f'{path}: not an ELAN file, or a damaged one ({error}). Open it in ELAN and save it '
            'again.'
        ) from error
    if root.tag != 'ANNOTATION_DOCUMENT':
        raise InputError(f'{path}: not an ELAN file, as it holds <{root.tag}>. Check the path.')
    return root
