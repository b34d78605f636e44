"""MMTLB's S3D and head network."""

import pytest
import torch
from torchvision.models.video import s3d

from mmslr.models.backbones import FrameS3D
from mmslr.models.temporal import ConvSequenceModel, NoTemporalConv
from mmslr.recognition.streaming import overlapping_chunks
from mmslr.safety import InputError
from tests.models.builders import packed, random_clips
from tests.peers.oracles import head_network, randomize


def with_statistics(network, *inputs):
    """BatchNorm takes those of the inputs, without which a random S3D's maps all but vanish."""
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm3d):
            module.momentum = 1.0
    network.train()(*inputs)
    return network.eval()


@torch.no_grad()
def test_it_is_torchvisions_s3d_on_each_clip_alone(tmp_path):
    torch.manual_seed(0)
    clips = [clip.float() for clip in random_clips([9, 1, 6], (3, 32, 32))]
    whole = s3d()
    blocks = with_statistics(whole.features[:13], clips[0].transpose(0, 1)[None])
    torch.save(whole.state_dict(), tmp_path / 'kinetics.pth')
    backbone = FrameS3D(pretrained=f'{tmp_path}/kinetics.pth').eval()
    backbone.init_weights()
    for clip, maps in zip(clips, backbone(*packed(clips)).split([9, 1, 6]), strict=True):
        wanted = blocks(clip.transpose(0, 1)[None])[0].transpose(0, 1)
        assert wanted.std() > 0.1
        for frame, own in enumerate(maps):
            torch.testing.assert_close(own, wanted[frame // 4], atol=5e-3, rtol=1e-3)


@torch.no_grad()
@pytest.mark.parametrize('stage', [1, 2, 3, 4])
def test_a_long_video_gives_the_same_maps_in_chunks(stage):
    backbone = FrameS3D(thinning=8).double()
    with_statistics(backbone, *packed(random_clips([16], (3, 32, 32))))
    [x] = random_clips([75], ((3, *backbone.stage_channels)[stage - 1], 2, 2))

    def run(frames):
        return backbone.forward_stage(stage, frames, torch.tensor([len(frames)]))

    chunks = overlapping_chunks(run, [x], backbone.stage_reach(stage), size=12)
    torch.testing.assert_close(torch.cat(list(chunks)), run(x), atol=1e-11, rtol=1e-11)


def test_a_frozen_stage_keeps_its_weights_and_its_statistics():
    backbone = FrameS3D(thinning=8, frozen_stages=1).double().train()
    backbone(*packed(random_clips([8, 5], (3, 32, 32)))).sum().backward()
    for name, weight in backbone.named_parameters():
        assert (weight.grad is None) == name.startswith('features.0.')
    for name, count in backbone.named_buffers():
        if name.endswith('num_batches_tracked'):
            assert count == (0 if name.startswith('features.0.') else 1)


@torch.no_grad()
def test_the_head_network_is_its_equation_on_every_fourth_frame():
    model, x = randomize(ConvSequenceModel(3, 4, 5)), torch.randn(2, 12, 3).double()
    steps, lengths = NoTemporalConv(3, stride=4)(x, torch.tensor([8, 12]))
    ours = model(steps, lengths)
    torch.testing.assert_close(ours[0, :2], head_network(model.branch, x[0, [0, 4]]))
    torch.testing.assert_close(ours[1], head_network(model.branch, x[1, [0, 4, 8]]))


def test_bad_settings_and_weights_are_named(tmp_path):
    with pytest.raises(InputError, match='1, 2, 4 or 8, not 3'):
        FrameS3D(thinning=3)
    with pytest.raises(InputError, match='stride above 0'):
        NoTemporalConv(3, stride=0)
    torch.save(FrameS3D(thinning=4).state_dict(), tmp_path / 'wider.pth')
    with pytest.raises(InputError, match='another shape'):
        FrameS3D(thinning=8, pretrained=f'{tmp_path}/wider.pth').init_weights()
