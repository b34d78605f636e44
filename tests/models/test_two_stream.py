import pytest
import torch

from mmslr.safety import InputError
from mmslr.structures.data_sample import PackedClips
from tests.models.builders import labelled, packed, random_clips, recognizer

LENGTHS = [16, 9]


def two_streams(**options):
    pose = {'type': 'KeypointMLP', 'layout': 'points3:xy', 'channels': 6}
    return recognizer(type='TwoStreamRecognizer', pose_backbone=pose, **options).eval()


def clips():
    video, pose = (packed(random_clips(LENGTHS, shape)) for shape in ((3, 40, 40), (3, 2)))
    return PackedClips({'video': video.frames, 'pose': pose.frames}, video.lengths)


def alone(model, stream):
    """An ordinary recognizer with one stream's weights."""
    if stream == 'video':
        single = recognizer()
        single.necks = model.necks
        single.backbone = model.backbone
    else:
        single = recognizer(neck=None)
        single.backbone = model.pose_backbone
    for name, part in model.stream_heads[stream].named_children():
        setattr(single, name, part)
    return single.eval()


@pytest.mark.parametrize('stream', ['video', 'pose'])
def test_a_stream_has_the_losses_of_a_recognizer_of_its_own_and_follows_the_joint_head(stream):
    model = two_streams(stream_loss_weight=0.5, distillation_weight=3.0)
    inputs, samples = clips(), labelled([1, 2], [3])
    terms, single = model.loss(inputs, samples), alone(model, stream)
    own = inputs._replace(frames=inputs.frames[stream])
    for name, value in single.loss(own, samples).items():
        assert terms[f'{name}_{stream}'].item() == pytest.approx(0.5 * value.item())

    joint, divergence = model(inputs), 0
    for clip, steps in enumerate(joint.lengths):
        p, q = (each.logits[clip, :steps].softmax(dim=1) for each in (joint, single(own)))
        divergence += (p * (p / q).log()).sum().item()
    assert terms[f'loss_distill_{stream}'].item() == pytest.approx(3.0 * divergence / len(LENGTHS))


def test_the_joint_head_teaches_and_is_not_taught():
    model = two_streams()
    terms = model.loss(clips(), labelled([1, 2], [3]))
    (terms['loss_distill_video'] + terms['loss_distill_pose']).backward()
    assert model.head.classifier.weight.grad is None
    assert all(each.head.classifier.weight.grad.any() for each in model.stream_heads.values())


def test_the_joint_head_reads_both_streams():
    model, inputs = two_streams(), clips()
    for name, frames in inputs.frames.items():
        changed = inputs._replace(frames={**inputs.frames, name: frames.flip(0)})
        assert not torch.allclose(model(changed).logits, model(inputs).logits)


def test_every_head_keeps_the_glosses_that_a_new_corpus_shares():
    old, new = two_streams(), two_streams(glosses=('C', 'D'))
    new.load_state_dict(new.adapt_state(old.state_dict(), old.vocabulary.glosses))
    for name in ('head', 'stream_heads.video.head', 'stream_heads.pose.head'):
        before, after = (model.get_submodule(name).classifier.weight for model in (old, new))
        assert torch.equal(after[:2], before[[0, 3]])


def test_a_pipeline_with_one_stream_is_told_how_to_pack_both():
    with pytest.raises(InputError, match=r"PackSignInputs\(streams=\('video', 'pose'\)\)"):
        two_streams()(packed(random_clips([8])))
