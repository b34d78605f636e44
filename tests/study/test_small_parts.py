"""What makes the generated corpus's recipe fast."""

from collections import OrderedDict

import numpy as np
import pytest
import torch

from mmslr.media import ArrayFrames, write_video
from mmslr.models.backbones import FrameResNet, PatchResNet
from mmslr.recognition.steps import loading as caching
from mmslr.recognition.steps.loading import OpenCachedClip, OpenSignClip
from mmslr.structures import Clip
from tests.tiny import film


@pytest.fixture
def clips(tmp_path, monkeypatch):
    monkeypatch.setattr(caching, '_videos', OrderedDict())
    for gloss in ('RED', 'GREEN', 'BLUE'):
        write_video(tmp_path / f'{gloss}.mp4', film([gloss]), 25)
    return [Clip(id=path.stem, gloss=path.stem, video=path) for path in tmp_path.iterdir()]


def test_a_cached_clip_is_the_file_as_it_now_is(clips):
    clip = clips[0]
    for glosses in (['RED'], ['BLUE', 'GREEN']):
        write_video(clip.video, film(glosses), 25)
        cached, plain = OpenCachedClip().open(clip), OpenSignClip().open(clip)
        assert OpenCachedClip().open(clip) is cached
        assert cached.timeline.fps == plain.timeline.fps
        assert np.array_equal(list(cached.stream()), list(plain.stream()))


def test_the_cache_drops_the_least_recent_and_never_takes_a_large_video(clips, monkeypatch):
    size, opener = film(['RED']).nbytes, OpenCachedClip()
    monkeypatch.setattr(caching, '_CACHE_BYTES', 2 * size)
    first, second, _, _ = (opener.open(clips[index]) for index in (0, 1, 0, 2))
    assert opener.open(clips[0]) is first
    assert opener.open(clips[1]) is not second
    monkeypatch.setattr(caching, '_LARGEST_VIDEO_BYTES', size - 1)
    assert not isinstance(opener.open(clips[2]), ArrayFrames)


def test_the_patch_stem_keeps_the_sizes_of_the_maps():
    frames, lengths = torch.randn(2, 3, 60, 60), torch.tensor([2])
    shapes = [net(10, 8, (2, 2, 1))(frames, lengths).shape for net in (PatchResNet, FrameResNet)]
    assert shapes == [(2, 32, 4, 4)] * 2
