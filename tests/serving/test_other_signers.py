"""Signs are taught through the routes, and somebody else then signs before the camera."""

import struct

import pytest

from benchmarks import _camera
from mmslr.apis import enroll_signs, load_recognizer
from mmslr.structures import Clip, read_manifest
from tests.serving.clients import names, receive, serving, settled
from tests.serving.conftest import FPS
from tests.serving.test_teaching import teach
from tools.measure_enrolling import camera_frames

# Each picks other frames of a video at 25 or 30 frames a second.
OFFSETS = (0.0, 0.041, 0.069)  # seconds
TAUGHT, EXAMPLES = 4, 3


def real_clips(request, _):
    """The examples, and the clips of the signer who has the most."""
    clips = read_manifest(request.getfixturevalue('sample_data') / 'wlasl_videos/signs.csv').clips
    signers = [clip.signer for clip in clips]
    stranger = max(sorted(set(signers)), key=signers.count)
    queries = list({clip.gloss: clip for clip in clips if clip.signer == stranger}.values())
    examples = []
    for query in queries[:TAUGHT]:
        examples += [c for c in clips if c.gloss == query.gloss and c.signer != stranger][:EXAMPLES]
    return examples, queries[: TAUGHT + 2]


def generated_clips(_, folder):
    def record(entry, seed):
        video = folder / f'{entry.gloss}_{seed}.mp4'
        _camera.record(video, [[entry]], seed, rest=0)
        return Clip(video.stem, entry.gloss, video=video)

    lexicon = _camera.lexicon()
    examples = [record(entry, seed) for entry in lexicon[:TAUGHT] for seed in (1, 2)]
    return examples, [record(entry, seed=0) for entry in lexicon]


def caption(server, video, offset):
    with server.live() as live:
        messages = [receive(live)]
        for number, jpeg in enumerate(camera_frames(video, offset)):
            live.send(struct.pack('<d', number / FPS) + jpeg)
            messages.append(receive(live))
        live.send('{"type": "finish"}')
        return names(settled([*messages, receive(live)]))


@pytest.mark.parametrize('find_clips', [real_clips, generated_clips])
def test_a_stranger_gets_the_right_captions_at_any_offset(find_clips, request, tmp_path):
    examples, queries = find_clips(request, tmp_path)
    taught, misses, false_captions = {clip.gloss for clip in examples}, [], []
    with serving('--teach', tmp_path / 'signs.pth') as server:
        for clip in examples:
            assert teach(server, clip.gloss, clip.video)[0] == 200
        for clip in queries:
            for offset in OFFSETS:
                glosses = caption(server, clip.video, offset)
                if clip.gloss in glosses:
                    glosses.remove(clip.gloss)
                elif clip.gloss in taught:
                    misses.append((clip.id, offset))
                false_captions += [(clip.id, offset, gloss) for gloss in glosses]
    print(f'{len(misses)} misses {misses}, and {len(false_captions)} false {false_captions}')
    assert len(misses) <= TAUGHT * len(OFFSETS) / 3
    assert len(false_captions) <= len(queries) * len(OFFSETS) / 4


def test_a_signs_times_leave_out_the_rest_around_it(tmp_path):
    examples, entries = [], _camera.lexicon()[:2]
    for entry in entries:
        examples.append(Clip(entry.gloss, entry.gloss, video=tmp_path / f'{entry.gloss}.mp4'))
        _camera.record(examples[-1].video, [[entry]], seed=1, rest=0)
    enroll_signs(examples, tmp_path / 'signs.pth')
    truth = _camera.record(tmp_path / 'film.mp4', [[entry] for entry in entries])
    found = load_recognizer(tmp_path / 'signs.pth')(tmp_path / 'film.mp4', spot=True).timed_glosses
    for sign, true in zip(found, truth, strict=True):
        assert sign.gloss == true.gloss and sign[1:3] == pytest.approx(true[1:3], abs=0.3)
