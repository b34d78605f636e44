"""Puts the configs of ``mmslr pose`` where the full install has them."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithConfigs(build_py):
    def run(self) -> None:
        # An earlier build may hold modules that are gone.
        shutil.rmtree(self.build_lib, ignore_errors=True)
        super().run()
        if not self.editable_mode:
            configs = Path(self.build_lib, 'mmslr', '.mim', 'configs')
            shutil.copytree('../../configs/synthesis', configs / 'synthesis')


setup(cmdclass={'build_py': BuildWithConfigs})
