"""The code blocks and commands of the README and the docs."""

import re
import shlex

from tests.tiny import ROOT

PAGES = [ROOT / 'README.md', *sorted((ROOT / 'docs').glob('*.md'))]
# Where the docs expect `mmslr serve`. A test puts its own server's address there.
ADDRESS = '127.0.0.1:8000'
_LAUNCHED = re.compile(r'tools/(dist|slurm)_(train|test)\.sh')


def blocks(language):
    for page in PAGES:
        found = re.findall(rf'^```{language}\n(.*?)^```', page.read_text('utf-8'), re.M | re.S)
        yield from ((page, block) for block in found)


def commands(page):
    """The words of each of a page's commands, in order."""
    lines = ''.join(block for its_page, block in blocks('bash') if its_page == page)
    for line in lines.replace('\\\n', ' ').splitlines():
        if words := shlex.split(line.removeprefix('python ').split(' > ')[0], comments=True):
            yield words


def mmslr_arguments(words):
    """What a command comes to for ``mmslr``, or ``None`` if it is another program's."""
    while re.match(r'[A-Z_]+=', words[0]):
        words = words[1:]
    if words[0] in ('mmslr', 'srun', 'torchrun') and 'mmslr' in words:
        return words[words.index('mmslr') + 1 :]
    if tool := re.fullmatch(r'tools/(train|test|study)\.py', words[0]):
        return [tool[1], *words[1:]]
    if script := _LAUNCHED.fullmatch(words[0]):
        if script[1] == 'slurm':
            return [script[2], *words[3:]]
        count = 2 if script[2] == 'train' else 3
        assert words[count].isdigit()
        return [script[2], *words[1:count], *words[count + 1 :]]
    return None
