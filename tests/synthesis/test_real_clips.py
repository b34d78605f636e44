import numpy as np
import pytest
from PIL import Image

from benchmarks import Options, synthesis_cameras
from mmslr.body.landmarks import FACE, HANDS, NOSE
from mmslr.cli.main import main
from mmslr.media import open_frames
from mmslr.media.footage import Footage
from mmslr.pose.estimators import LiteRTEstimator
from mmslr.structures import NAMED_VIEWS, read_manifest


@pytest.mark.parametrize(('name', 'raised'), [('standing', 28), ('selfie', 20)])
def test_a_real_video_gives_seven_views(name, raised, sample_data, tmp_path, quality, capsys):
    video, out = sample_data / 'clips' / f'{name}.mp4', tmp_path / 'out'
    flags = ['--out', str(out), '--preview']
    assert main(['synthesize', str(video), *flags]) == 0
    assert capsys.readouterr().out == f'{out / "manifest.csv"}\n'
    clips = {clip.view: clip for clip in read_manifest(out / 'manifest.csv').clips}
    assert tuple(clips) == NAMED_VIEWS
    source = open_frames(video).timeline
    for view, clip in clips.items():
        footage = Footage.of(clip)
        assert clip.video == out / name / f'{view}.mp4' and min(footage.size) == 256
        assert (len(footage), footage.fps) == (len(source), pytest.approx(source.fps, 1e-4))
    assert Image.open(out / name / 'preview.png').width == 7 * footage.size[0]
    assert quality()[name]['fit'] == 'ok' and float(quality()[name]['hand_error']) <= 0.015

    # In a new view too, a network sees a face, and the right hand upright beside it.
    seen = LiteRTEstimator().estimate(Footage(open_frames(clips['L30'].video), np.array([raised])))
    assert seen.found(FACE)[0] and seen.found(HANDS[1])[0]
    hand, nose = seen.pixels[0, HANDS[1]], seen.pixels[0, NOSE]
    assert (
        hand[9, 0] < nose[0] and abs(hand[12, 1] - nose[1]) < 40 and hand[12, 1] < hand[0, 1] - 20
    )


def test_wrists_agree_with_four_calibrated_cameras(sample_data):
    result, turned = synthesis_cameras.run(Options(cameras=sample_data / 'four_cameras'))
    assert result['wrist_cm'] <= 7
    assert turned['after']['wrists_cm'] < turned['before']['wrists_cm'] / 2
