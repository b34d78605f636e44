"""A report's web page: one file, which loads nothing."""

import base64
import hashlib
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from matplotlib import rc_context

from mmslr.safety import replacing, write_text
from mmslr.visualization.curves import Training, plot_curves


def write_page(path: Path, template: str, trainings: Sequence[Training], **content: Any) -> None:
    """``template`` is ``page.html`` for the curves alone, or one that extends it with a test."""
    loader = jinja2.PackageLoader('mmslr.visualization')
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style, script = (loader.get_source(environment, f'report.{end}')[0] for end in ('css', 'js'))
    page = environment.get_template(template).render(
        trainings=trainings,
        curves=_curves_address(trainings) if trainings else None,
        style=style,
        script=script,
        # The page's policy lets only this script run, whatever a gloss may hold.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **content,
    )
    with replacing(path):
        write_text(path, page)


def _curves_address(trainings: Sequence[Training]) -> str:
    drawing = io.BytesIO()
    # With no date and no random ids, the same run gives the same page.
    with rc_context({'svg.hashsalt': 'mmslr'}):
        plot_curves(trainings).savefig(drawing, format='svg', metadata={'Date': None})
    return f'data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}'
