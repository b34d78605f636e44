import shutil

import numpy as np
from PIL import Image

from mmslr.apis import enroll_signs, load_recognizer
from mmslr.body.landmarks import HANDS
from mmslr.media import open_frames
from mmslr.media.footage import Footage
from mmslr.pose.estimators import LiteRTEstimator
from tools import measure_enrolling


def test_the_table_of_signs_and_sentences(sample_data, capsys):
    measure_enrolling.main([str(sample_data), '--only', 'include'])
    lines = capsys.readouterr().out.splitlines()
    right, untaught, wer, _ = (float(line.split('\t')[1]) for line in lines)
    assert right >= 75 and untaught <= 15 and wer <= 32


def test_videos_of_hands_alone_are_enrolled_and_recognized(sample_data, tmp_path):
    videos, signs = sample_data / 'isl_emergency/signs', ('call', 'hot', 'lose', 'pain')
    for sign in signs:
        (tmp_path / 'signs' / sign).mkdir(parents=True)
        for signer in ('01', '02'):
            shutil.copy(videos / f'{sign}_{signer}_01.mp4', tmp_path / 'signs' / sign)
    enroll_signs(tmp_path / 'signs', tmp_path / 'signs.pth')
    model = load_recognizer(tmp_path / 'signs.pth')
    right = [model(videos / f'{sign}_03_01.mp4').candidates[0].gloss == sign for sign in signs]
    assert sum(right) >= 3


def test_photos_of_handshapes_are_enrolled_and_recognized(sample_data, tmp_path):
    def save(name, frames, folder):
        (tmp_path / folder).mkdir(parents=True)
        for frame in frames:
            [picture] = open_frames(sample_data / f'wlasl_videos/{name}.mp4').read([frame])
            Image.fromarray(picture).save(tmp_path / folder / f'{frame}.JPG')

    save('WATER/62505', (26, 30), 'signs/W')
    save('YES/64293', (20, 24), 'signs/S')
    save('WATER/62506', (24,), 'stranger')
    assert len(enroll_signs(tmp_path / 'signs', tmp_path / 'signs.pth').classes) == 4
    model = load_recognizer(tmp_path / 'signs.pth')
    assert model(tmp_path / 'stranger/24.JPG').pred_glosses[:1] == ('W',)
    held = open_frames(tmp_path / 'stranger/24.JPG').read([0] * 18)
    assert model(held, fps=12, spot=True).pred_glosses == ('W',)


def test_a_live_hand_is_found_once_it_rises_into_the_picture(sample_data):
    video = open_frames(sample_data / 'wlasl_videos/WATER/62501.mp4')
    frames = np.arange(0, len(video.timeline), 2)

    def frames_with_a_hand(landmarks):
        return (landmarks.found(HANDS[0]) | landmarks.found(HANDS[1])).sum()

    estimator = LiteRTEstimator(face=False)
    follow, times = estimator.follow(), video.timeline.times
    pictures = zip(video.stream(frames), times[frames], strict=True)
    live = sum(frames_with_a_hand(follow(picture, time)) for picture, time in pictures)
    assert live >= 0.9 * frames_with_a_hand(estimator.estimate(Footage(video, frames))) > 5
