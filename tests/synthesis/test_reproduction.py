"""The commands of docs/reproducing.md, on a tiny tree in PHOENIX-2014T's layout."""

from collections import Counter

from PIL import Image

from benchmarks._known_motion import signing
from mmslr.cli.main import main
from mmslr.structures import NAMED_VIEWS, read_manifest
from tests.tiny import ROOT, launch, read_json, shrunk_flags

SENTENCES = {'train': ['REGEN', 'SONNE'], 'dev': ['REGEN'], 'test': ['SONNE']}


def write_release(root):
    pictures = signing(seed=50, signs=1).read(range(4, 20, 2), (38, 0, 323, 400), (210, 260))
    (root / 'annotations/manual').mkdir(parents=True)
    for split, sentences in SENTENCES.items():
        lines = ['name|video|start|end|speaker|orth|translation']
        for index, gloss in enumerate(sentences):
            name = f'01April_2010_Thursday_{split}-{index}'
            lines.append(f'{name}|{name}/1/*.png|-1|-1|Signer04|{gloss}|das wetter')
            folder = root / 'features/fullFrame-210x260px' / split / name
            folder.mkdir(parents=True)
            for number, picture in enumerate(pictures, 1):
                Image.fromarray(picture).save(folder / f'images{number:04d}.png')
        labels = root / f'annotations/manual/PHOENIX-2014-T.{split}.corpus.csv'
        labels.write_text('\n'.join(lines) + '\n')


def test_prepare_synthesize_and_train_follow_one_another(tmp_path, monkeypatch):
    write_release(tmp_path / 'PHOENIX-2014-T-release-v3/PHOENIX-2014-T')
    monkeypatch.chdir(tmp_path)
    assert main(['prepare', 'phoenix2014t', 'PHOENIX-2014-T-release-v3']) == 0
    shrink = ['--sample', '1/1/1', '--workers', '1', '--cfg-options', 'render.size=40']
    assert (
        main(['synthesize', 'data/phoenix2014t/manifest.csv', '--out', 'data/pt14mv', *shrink]) == 0
    )
    clips = read_manifest('data/pt14mv/manifest.csv').clips
    assert Counter(clip.split for clip in clips) == {'train': 8, 'dev': 7, 'test': 7}

    config, shrink = ROOT / 'configs/canonslr_pt14mv.py', shrunk_flags(train_cfg__max_epochs=1)
    launch(ROOT / 'tools/dist_train.sh', config, 1, *shrink, cwd=tmp_path)
    assert main(['test', str(config), 'work_dirs/canonslr_pt14mv/best.pth', *shrink]) == 0
    metrics = read_json('work_dirs/canonslr_pt14mv/metrics.json')
    assert {f'wer/{view}' for view in (*NAMED_VIEWS, 'side')} < set(metrics)
