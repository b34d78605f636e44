"""An exported model of each kind gives what its checkpoint does, in a process that has no torch."""

import json
import sys

import numpy as np
import pytest
import torch
from mmaction.registry import TRANSFORMS

from benchmarks._known_motion import signing
from benchmarks._recognizing import write_enrolled
from mmslr.apis import export_onnx, load_config, load_recognizer
from mmslr.checkpoints import Checkpoint, build_model, write_checkpoint
from mmslr.cli.main import main
from mmslr.media import open_frames, write_video
from mmslr.pose.keypoints import BODY_LAYOUT, PIXEL_LAYOUT
from mmslr.pose.model_files import model_folder
from mmslr.recognition.live import GlossStream
from mmslr.recognition.steps import stock
from mmslr.safety import InputError
from mmslr.structures import DataSpec
from tests.inference import colours
from tests.isolated.signs import tiny_swin
from tests.tiny import launch, read_json

GLOSSES, FPS = ('A', 'B', 'C'), 12
FORMATS = ('json', 'csv', 'srt', 'vtt', 'eaf', 'mp4')
RANDOM = {
    'keypoints': ('small/continuous_pose', {}, PIXEL_LAYOUT),
    'any_view': ('small/any_view_continuous', {}, BODY_LAYOUT),
    'graph': ('small/any_view_graph', {}, BODY_LAYOUT),
    'isolated': ('small/isolated_pose', {}, PIXEL_LAYOUT),
    'swin': ('isolated/swin_small_rgb_mm_wlauslan', tiny_swin(), None),
}
# By the name of its results: the model, and the flags.
COMMANDS = {name: (name, []) for name in ('pictures', *RANDOM, 'enrolled')}
COMMANDS['spotted'] = ('enrolled', ['--spot'])

PROGRAM = """
import json, sys

from mmslr.apis import load_recognizer
from mmslr.cli.main import main
from mmslr.recognition.live import GlossStream
from mmslr.media import open_frames

commands, streams = map(json.loads, sys.argv[1:])
assert not any(map(main, commands))
for model, video, out in streams:
    stream, source = GlossStream(load_recognizer(model)), open_frames(video)
    updates = [*map(stream.push, source.stream(), source.timeline.times), stream.finish()]
    with open(out, 'w') as file:
        json.dump([gloss._asdict() for update in updates for gloss in update.settled], file)
sign = load_recognizer(model)(video)
assert sign.pred_score.shape == (3,) and sign.video == video
assert not {'torch', 'mmengine', 'mmcv', 'mmaction'} & set(sys.modules)

# The plugin still loads afterwards, and registers the very classes that recognition built.
import mmslr.plugin
from mmaction.registry import TRANSFORMS
assert TRANSFORMS.module_dict['OpenSignClip'] is type(load_recognizer(model).openers[0])
"""


def write_random(path, recipe, options, layout):
    config, spec = load_config(recipe, options).to_dict(), DataSpec(GLOSSES, FPS, layout)
    torch.manual_seed(0)
    state = build_model(config['model'], spec).state_dict()
    for key, value in state.items():
        if key.endswith(('classifier.weight', 'fc_cls.weight')):
            value *= 30
    write_checkpoint(path, Checkpoint(state, config, spec))
    return path


@pytest.fixture(scope='module')
def folder(tmp_path_factory):
    """Each model's two files, and what each gave in ``pth/`` and ``onnx/``."""
    root = tmp_path_factory.mktemp('exported')
    colours.write_colour_model(root / 'pictures.pth')
    write_enrolled(root / 'enrolled.pth', signs=3)
    for name, recipe in RANDOM.items():
        write_random(root / f'{name}.pth', *recipe)
    for path in root.glob('*.pth'):
        export_onnx(path, path.with_suffix('.onnx'))
    colours.video(root / 'colours.mp4')
    frames = signing(seed=0, signs=2).stream(range(6, 26, 2))
    write_video(root / 'signer.mp4', (frame[:, 40:-40] for frame in frames), FPS)

    def video(model):
        return str(root / ('colours.mp4' if model == 'pictures' else 'signer.mp4'))

    def commands(kind):
        for name, (model, flags) in COMMANDS.items():
            formats = FORMATS if name in ('pictures', 'spotted') else ('json',)
            formats += ('npz',) * (name in ('pictures', 'keypoints', 'any_view'))
            outs = [f'--out={root}/{kind}/{name}.{suffix}' for suffix in formats]
            yield ['recognize', f'{root}/{model}.{kind}', video(model), *flags, *outs]

    streams = [
        (f'{root}/{model}.onnx', video(model), f'{root}/onnx/live_{model}.json')
        for model in ('pictures', 'enrolled')
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv('MMSLR_MODELS', str(model_folder()))
        # With a cache each, both find the keypoints for themselves.
        patch.setenv('XDG_CACHE_HOME', str(root / 'cache'))
        assert not any(map(main, commands('pth')))
        arguments = map(json.dumps, (list(commands('onnx')), streams))
        launch(sys.executable, '-c', PROGRAM, *arguments, XDG_CACHE_HOME=str(root / 'other'))
    return root


def assert_same_glosses(found, wanted):
    assert wanted and colours.timed(found) == colours.timed(wanted)
    confidences = [[gloss['confidence'] for gloss in glosses] for glosses in (found, wanted)]
    np.testing.assert_allclose(*confidences, atol=1e-3)


@pytest.mark.parametrize('name', COMMANDS)
def test_the_glosses_are_the_checkpoints(folder, name):
    [found], [wanted] = (read_json(folder / kind / f'{name}.json') for kind in ('onnx', 'pth'))
    assert found.keys() == wanted.keys()
    assert_same_glosses(found['glosses'], wanted['glosses'])


@pytest.mark.parametrize('name', ['pictures', 'keypoints', 'any_view'])
def test_so_are_the_features_and_logits(folder, name):
    found, wanted = (np.load(folder / kind / f'{name}.npz') for kind in ('onnx', 'pth'))
    for key in ('frame_features', 'logits', 'step_times'):
        np.testing.assert_allclose(found[key], wanted[key], atol=1e-3)


@pytest.mark.parametrize('name', ['pictures', 'spotted'])
def test_so_is_each_kind_of_output(folder, name):
    files = [folder / kind / name for kind in ('onnx', 'pth')]
    for suffix in ('.srt', '.vtt', '.mp4'):
        found, wanted = (path.with_suffix(suffix).read_bytes() for path in files)
        assert found == wanted
    for suffix, mark in (('.csv', '\n'), ('.eaf', '<ANNOTATION_VALUE>')):
        found, wanted = (path.with_suffix(suffix).read_text('utf-8').count(mark) for path in files)
        assert found == wanted > 0


@pytest.mark.parametrize(('name', 'video'), [('pictures', 'colours'), ('enrolled', 'signer')])
def test_so_is_a_live_stream(folder, name, video):
    stream = GlossStream(load_recognizer(folder / f'{name}.pth', 'cpu'))
    source = open_frames(folder / f'{video}.mp4')
    updates = [*map(stream.push, source.stream(), source.timeline.times), stream.finish()]
    wanted = [gloss._asdict() for update in updates for gloss in update.settled]
    assert_same_glosses(read_json(folder / 'onnx' / f'live_{name}.json'), wanted)


@pytest.mark.parametrize('average', ['prob', 'score'])
def test_views_are_averaged_as_the_head_does(average, tmp_path):
    options = {**tiny_swin(), 'model.cls_head.average_clips': average}
    path = write_random(tmp_path / 'a.pth', RANDOM['swin'][0], options, None)
    export_onnx(path, tmp_path / 'a.onnx')
    film = colours.film('RGB.BG', shape=(16, 32))
    film[:, :, 20:] = 255
    found, wanted = (load_recognizer(p, 'cpu')(film) for p in (tmp_path / 'a.onnx', path))
    np.testing.assert_allclose(found.pred_score, wanted.pred_score, atol=1e-5)


def test_a_3d_network_whose_input_has_no_fixed_shape_is_refused(tmp_path):
    steps = load_config(*RANDOM['swin'][:2]).test_dataloader.dataset.pipeline
    uncropped = [step for step in steps if step['type'] != 'ThreeCrop']
    options = {**tiny_swin(), 'test_dataloader.dataset.pipeline': uncropped}
    options = {
        key: value
        for key, value in options.items()
        if 'test_dataloader.dataset.pipeline.' not in key
    }
    path = write_random(tmp_path / 'a.pth', RANDOM['swin'][0], options, None)
    with pytest.raises(InputError, match='a shape of its own'):
        export_onnx(path, tmp_path / 'a.onnx')


def both(name, results, **arguments):
    """What the stand-in gives, and what MMAction2's own step does."""
    kinds = getattr(stock, name), TRANSFORMS.get(name)
    assert kinds[1].__module__.startswith('mmaction.')
    return [kind(**arguments)(dict(results)) for kind in kinds]


@pytest.mark.parametrize('clips', [1, 2, 4])
@pytest.mark.parametrize('length', [1, 4, 32])
@pytest.mark.parametrize(
    ('name', 'more'),
    [('UniformSample', {}), ('SampleFrames', {}), ('SampleFrames', {'frame_interval': 2})],
)
def test_frames_are_sampled_as_by_mmaction2(name, more, length, clips):
    for frames in range(1, 140):
        results = {'total_frames': frames, 'start_index': 0}
        ours, theirs = both(name, results, clip_len=length, num_clips=clips, test_mode=True, **more)
        assert ours['frame_inds'].tolist() == theirs['frame_inds'].tolist()


@pytest.mark.parametrize('shape', [(12, 12), (12, 31), (25, 12)])
@pytest.mark.parametrize(
    ('name', 'arguments'),
    [
        ('Resize', {'scale': (-1, 17)}),
        ('Resize', {'scale': (20, 9), 'interpolation': 'bicubic'}),
        ('Resize', {'scale': (20, 9), 'keep_ratio': False}),
        ('Resize', {'scale': 0.7}),
        ('CenterCrop', {'crop_size': 7}),
        ('CenterCrop', {'crop_size': (9, 4)}),
        ('ThreeCrop', {'crop_size': 12}),
        ('FormatShape', {'input_format': 'NCTHW'}),
    ],
)
def test_pictures_are_shaped_as_by_mmaction2(name, arguments, shape):
    pictures = list(np.random.default_rng(0).integers(256, size=(4, *shape, 3), dtype=np.uint8))
    results = {'imgs': pictures, 'img_shape': shape, 'clip_len': 2, 'num_clips': 2}
    ours, theirs = both(name, results, **arguments)
    np.testing.assert_array_equal(ours['imgs'], theirs['imgs'])
    assert tuple(ours['img_shape']) == tuple(theirs['img_shape'])
