"""Puts the configs, the tools and the model index under ``mmslr/.mim`` in a wheel.

An editable install gets links to them there instead, so that MIM works from a checkout too.
Everything else about the package is in pyproject.toml.
"""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py
from setuptools.command.editable_wheel import editable_wheel

LAUNCHERS = ('tools/train.py', 'tools/test.py', 'tools/study.py')


class BuildWithMim(build_py):
    def run(self):
        super().run()
        mim = Path('.' if self.editable_mode else self.build_lib, 'mmslr', '.mim')
        shutil.rmtree(mim, ignore_errors=True)
        if self.editable_mode:
            mim.mkdir()
            for name in ('configs', 'tools', 'model-index.yml'):
                (mim / name).symlink_to(Path('..', '..', name))
            return
        shutil.copytree('configs', mim / 'configs', ignore=shutil.ignore_patterns('__pycache__'))
        (mim / 'tools').mkdir()
        # The other tools measure mmslr itself, and need a checkout.
        for tool in (*Path('tools').glob('*.sh'), *LAUNCHERS):
            shutil.copy(tool, mim / 'tools')
        shutil.copy('model-index.yml', mim)


class EditableWithMim(editable_wheel):
    def _ensure_dist_info(self):
        super()._ensure_dist_info()
        # MIM looks in site-packages/NAME, with the first NAME of this file. An absolute one wins.
        names = Path(self.dist_info_dir, 'top_level.txt')
        names.write_text(f'{Path("mmslr").resolve()}\nmmslr\n', 'utf-8')


setup(cmdclass={'build_py': BuildWithMim, 'editable_wheel': EditableWithMim})
