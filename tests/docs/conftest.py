import shutil

import pytest
from PIL import Image

from mmslr.apis import add_language_model, evaluate_model, export_onnx, load_config, save_ensemble
from mmslr.media import write_video
from mmslr.models.backbones import FusedSwinTransformer3D
from mmslr.pose.estimators import LiteRTEstimator
from tests.corpora.test_elan import write_eaf
from tests.docs.inputs import copy
from tests.docs.shrinking import SWIN_SIZE
from tests.inference.colours import FPS, SENTENCE, film, write_colour_model
from tests.synthesis.stand_ins import KnownPose


@pytest.fixture(scope='package')
def stand_ins(tiny_manifest, tiny_run, tmp_path_factory):
    """A folder with a tiny file under each name that many pages use."""
    root = tmp_path_factory.mktemp('docs')
    copy(tiny_manifest.parent, root / 'corpus')
    copy(tiny_run / 'best.pth', root / 'runs/mine/best.pth', root / 'corrnet.pth')
    for name in ('run.json', *(log.relative_to(tiny_run) for log in tiny_run.glob('2*'))):
        copy(tiny_run / name, root / 'runs/mine' / name)

    glosses = {'RED': 'DOCTOR', 'GREEN': 'CALL', 'BLUE': 'HELP'}
    write_colour_model(root / 'best.pth', tuple(glosses.values()))
    export_onnx(root / 'best.pth', root / 'model.onnx')
    header, *rows = tiny_manifest.read_text().splitlines()
    table = '\n'.join([header, *(row.replace(',', ',corpus/', 1) for row in rows)])
    for colour, gloss in glosses.items():
        table = table.replace(colour, gloss)
    (root / 'corpus.csv').write_text(table)
    (root / 'sentences.txt').write_text('CALL DOCTOR\nHELP\n')
    add_language_model(
        root / 'best.pth', root / 'with_lm.pth', text=root / 'sentences.txt', weight=1
    )
    save_ensemble([root / 'runs/mine/best.pth', root / 'corrnet.pth'], root / 'both.pth')

    for name in ('video.mp4', 'interview.mp4', 'monday.mp4', 'tuesday.mov', 'a.mp4'):
        write_video(root / name, film(SENTENCE), FPS)
    write_video(root / 'front.mp4', film(SENTENCE * 8), FPS)
    write_eaf(root / 'session.eaf', {'notes': [(0, 500, 'start')]}, {'front.mp4': 0})
    copy(root / 'front.mp4', root / 'lab/1_front.mp4', root / 'lab/1_right.mp4')
    tiers = {'RH-IDgloss': [(0, 500, 'A')], 'LH-IDgloss': [], 'Translation': [(0, 900, 'a')]}
    write_eaf(root / 'lab/1.eaf', tiers, {'1_front.mp4': 0, '1_right.mp4': 0})
    for name, colour in (('HELLO/1', 'R'), ('HELLO/2', 'RR'), ('GO/1', 'G'), ('STOP/1', 'B')):
        write_video(root / f'my_signs/{name}.mp4', film(colour), FPS)
    (root / 'frames/b').mkdir(parents=True)
    for index, frame in enumerate(film('.R.')):
        Image.fromarray(frame).save(root / f'frames/b/{index}.png')

    for name, best in (('student', 'best.pth'), ('baseline', 'teacher/best.pth')):
        options = {
            'work_dir': str(root / 'work_dirs' / name),
            'test_dataloader.dataset.views': None,
        }
        evaluate_model(load_config(tiny_run / best, options), tiny_run / best)
    return root


@pytest.fixture
def workspace(stand_ins, tmp_path, monkeypatch):
    """The current folder: a fresh copy of the stand-ins. Every picture shows one known pose."""
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / 'workspace'))
    monkeypatch.setenv('MMSLR_SAMPLE_DATA', 'samples')
    # Those keypoints must stay out of the user's cache.
    monkeypatch.setenv('XDG_CACHE_HOME', f'{stand_ins}_cache')
    for size in FusedSwinTransformer3D.arch_zoo:
        monkeypatch.setitem(FusedSwinTransformer3D.arch_zoo, size, SWIN_SIZE)
    monkeypatch.setattr(LiteRTEstimator, 'estimate', KnownPose.estimate)
    monkeypatch.setattr(LiteRTEstimator, 'fetch_model_files', KnownPose.fetch_model_files)
    monkeypatch.setattr('mmslr.serving.served.mediapipe_files', lambda _: {})
    monkeypatch.setattr('mmslr.recognition.streams.own_cores', lambda: 1)
