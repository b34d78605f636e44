"""Each recognizer learns, from noisy examples, signs that differ only in their direction."""

import pytest
import torch

import mmslr.plugin  # noqa: F401
from mmslr.checkpoints import build_model
from mmslr.structures import DataSpec
from mmslr.structures.data_sample import SignDataSample

SPEC = DataSpec(('DOWN', 'UP'), 25.0, 'points4:xy')
PICTURES = {'type': 'FrameResNet', 'depth': 10, 'base_channels': 4, 'strides': (1,)}
POINTS = {'type': 'KeypointMLP', 'layout': None, 'channels': 16, 'dropout': 0.0}
SWIN = {
    'type': 'FusedSwinTransformer3D',
    'arch': {'embed_dims': 8, 'depths': [2], 'num_heads': [2]},
    'pretrained': None,
    'out_indices': [0],
    'window_size': (2, 2, 2),
}


def brightness(sign):
    """It falls or rises over four frames, so no single frame tells the sign."""
    return torch.linspace(-1, 1, 4) * (1 if sign else -1)


def pictures(signs):
    levels = torch.cat([brightness(sign) for sign in signs])[:, None, None, None]
    return (128 + 80 * levels + 10 * torch.randn(len(levels), 8, 8, 3)).clamp(0, 255).byte()


def points(signs):
    levels = torch.cat([brightness(sign) for sign in signs])[:, None, None]
    return levels + 0.1 * torch.randn(len(levels), 4, 2)


def one_clip(signs):
    return pictures(signs).permute(3, 0, 1, 2)[None]


def batch(film, length, first_class, clips):
    labels = torch.randint(2, (clips, length))
    samples = [SignDataSample(gt_label=label + first_class) for label in labels]
    return {'inputs': [film(label) for label in labels], 'data_samples': samples}


def share_right(model, data):
    with torch.no_grad():
        samples = model.eval().test_step(data)
    right = 0
    for sample in samples:
        if 'pred_glosses' in sample:
            right += model.vocabulary.encode(sample.pred_glosses) == sample.gt_label.tolist()
        else:
            right += sample.pred_label.tolist() == sample.gt_label.tolist()
    return right / len(samples)


def continuous(backbone, **parts):
    return {
        'type': 'CSLRRecognizer',
        'backbone': backbone,
        'temporal_conv': {'channels': 16, 'kernel_size': 3, 'pools': (2,)},
        'temporal_model': {'num_layers': 1},
        'head': {'normalize_classifier': False},
        **parts,
    }


MODELS = {
    'CSLR on pictures': (continuous(PICTURES, neck={'type': 'TMENeck', 'stages': 1}), pictures, 2),
    'CSLR on keypoints': (continuous(POINTS), points, 2),
    'ISLR': (
        {
            'type': 'ISLRRecognizer',
            'backbone': PICTURES,
            'temporal_model': {'type': 'BiLSTM', 'num_layers': 1},
            'cls_head': {'type': 'CosineHead', 'num_classes': None, 'scale': 4},
        },
        pictures,
        1,
    ),
    'VST': (
        {
            'type': 'VSTRecognizer',
            'backbone': SWIN,
            'cls_head': {
                'type': 'I3DHead',
                'num_classes': None,
                'in_channels': 8,
                'average_clips': 'prob',
            },
            'data_preprocessor': {
                'type': 'ActionDataPreprocessor',
                'mean': [128] * 3,
                'std': [64] * 3,
                'format_shape': 'NCTHW',
            },
        },
        one_clip,
        1,
    ),
}


@pytest.mark.parametrize(('config', 'film', 'length'), MODELS.values(), ids=MODELS)
def test_it_learns_to_recognize_unseen_clips(config, film, length):
    torch.manual_seed(0)
    model, first_class = build_model(config, SPEC), int(config['type'] == 'CSLRRecognizer')
    unseen = batch(film, length, first_class, clips=20)
    assert share_right(model, unseen) < 0.8
    optimizer = torch.optim.Adam(model.train().parameters(), lr=0.02)
    for _ in range(80):
        data = model.data_preprocessor(batch(film, length, first_class, clips=6), True)
        optimizer.zero_grad()
        model.parse_losses(model(**data, mode='loss'))[0].backward()
        optimizer.step()
    assert share_right(model, unseen) == 1
