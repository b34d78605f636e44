"""The Python examples, the configs and the links of the docs."""

import re
from pathlib import Path

import pytest
import torch

from mmslr.apis import enroll_signs, load_config
from mmslr.checkpoints import build_model, without_pretrained
from mmslr.structures import DataSpec
from tests.docs.pages import ADDRESS, PAGES, blocks
from tests.models.builders import labelled, packed, random_clips
from tests.serving.clients import LOOPBACK, serving

BLOCKS = list(blocks('python'))
MODULES = {name[1]: code for _, code in BLOCKS if (name := re.match(r'# (\w+\.py)', code))}


def examples(is_config):
    chosen = [
        (page, code)
        for page, code in BLOCKS
        if code.startswith('_base_') == is_config and code not in MODULES.values()
    ]
    return [pytest.param(code, id=f'{page.stem} {n}') for n, (page, code) in enumerate(chosen)]


@pytest.mark.parametrize('code', examples(is_config=True))
def test_a_config_loads_and_its_model_learns(code, tmp_path, monkeypatch):
    for name, text in {**MODULES, 'example.py': code}.items():
        (tmp_path / name).write_text(text, 'utf-8')
    monkeypatch.syspath_prepend(tmp_path)
    cfg = load_config(tmp_path / 'example.py')
    # A synthesis config has no model, and an ensemble's needs its members' checkpoints.
    if 'model' not in cfg or 'members' in cfg.model:
        return
    reads_keypoints = cfg.model.backbone.type == 'PartGraphEncoder'
    layout, frame = ('wholebody133:xyzc', (133, 4)) if reads_keypoints else (None, (3, 64, 64))
    spec = DataSpec(('A', 'B'), 25.0, layout)
    model = build_model(without_pretrained(cfg.model.to_dict()), spec)
    if cfg.model.type == 'CSLRRecognizer':
        clips = [clip.float() for clip in random_clips([5], frame)]
        sum(model.loss(packed(clips), labelled([1])).values()).backward()
        assert model.head.classifier.weight.grad.any()
    else:
        with torch.no_grad():
            assert model.eval()(torch.randn(1, 1, 3, 4, 64, 64), mode='tensor').isfinite().all()


@pytest.mark.parametrize('code', examples(is_config=False))
def test_a_program_runs(code, workspace, monkeypatch, capsys):
    def load_unpretrained(*arguments):
        cfg = load_config(*arguments)
        cfg.model.backbone.update(pretrained=None, base_channels=4)
        return cfg

    monkeypatch.setattr('mmslr.apis.load_config', load_unpretrained, raising=False)
    monkeypatch.setattr('mmslr.generated.corpus.run_jobs', lambda *_: ())
    if 'check_sign' in code:
        enroll_signs('my_signs', 'signs.pth')
    before = set(Path().rglob('*'))
    if ADDRESS in code:
        with serving('best.pth') as server:
            exec(code.replace(ADDRESS, f'{LOOPBACK}:{server.port}'), {})
        assert capsys.readouterr().out.split()[1:] == ['DOCTOR', 'CALL', 'CALL']
        return
    exec(code, {})
    assert set(Path().rglob('*')) > before or 'print(' in code


def anchors(page):
    headings = re.findall(r'^#+ (.*)', page.read_text('utf-8'), re.M)
    return {re.sub(r'[^\w -]', '', heading.lower()).replace(' ', '-') for heading in headings}


@pytest.mark.parametrize('page', PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r'\]\((?!https?:)([^)#]*)#?([^)]*)\)', page.read_text('utf-8')):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text('utf-8')
    assert [page.name for page in PAGES[1:] if f'(docs/{page.name})' not in readme] == []
