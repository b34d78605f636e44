"""A recognizer whose weights are set by hand, so that every right answer is known.

It reads a red, green or blue picture as that gloss, and a grey one as no sign.
"""

import json

import numpy as np
import torch

import mmslr.plugin  # noqa: F401
from mmslr.apis import load_config
from mmslr.checkpoints import Checkpoint, build_model, write_checkpoint
from mmslr.cli.main import main
from mmslr.media import write_video
from mmslr.structures import DataSpec
from tests.tiny import shrunk

GLOSSES = ('RED', 'GREEN', 'BLUE')
FPS = 25
PAINTS = {'R': (220, 30, 30), 'G': (30, 220, 30), 'B': (30, 30, 220), '.': (90,) * 3}
PAINTS['r'] = (125, 90, 90)
# A little more green than red, a little more blue than green, and as red as it is blue.
PAINTS |= {'y': (210, 220, 0), 'c': (0, 210, 220), 'm': (220, 0, 220)}
# A letter lasts one step: 4 frames, or 0.16 s.
SENTENCE = '..RR....GGG.G...'
TIMED = [('RED', 0.08, 0.88), ('GREEN', 1.04, 1.84), ('GREEN', 1.84, 2.32)]


def film(script, frames_a_letter=4, shape=(24, 32)):
    colours = np.array([PAINTS[letter] for letter in script], np.uint8)
    return np.tile(colours.repeat(frames_a_letter, axis=0)[:, None, None], (1, *shape, 1))


def video(path, script=SENTENCE):
    write_video(path, film(script), FPS)
    return path


def timed(glosses):
    rows = [gloss if isinstance(gloss, dict) else gloss._asdict() for gloss in glosses]
    return [(row['gloss'], row['start'], row['end']) for row in rows]


def recognize(capsys, *arguments):
    """The exit status of ``mmslr recognize --json``, its records, and its standard error."""
    status = main(['recognize', *map(str, arguments), '--json'])
    out, err = capsys.readouterr()
    return status, json.loads(out or '[]'), err


@torch.no_grad()
def write_colour_model(path, glosses=GLOSSES, fps=FPS, **changes):
    options = shrunk(
        model__backbone__strides=(1,),
        model__temporal_conv__channels=8,
        model__temporal_model__num_layers=1,
        model__head__normalize_classifier=False,
        **changes,
    )
    config, spec = (
        load_config('peers/smkd', options).to_dict(),
        DataSpec(glosses, fps, streams=('video',)),
    )
    model = build_model(config['model'], spec)
    for name, weights in model.named_parameters():
        weights.fill_(weights.ndim == 1 and name.endswith('weight'))
    three = torch.eye(3)
    model.backbone.conv1.weight[:3, :, 3, 3] = 1.5 * three - 0.5
    for conv in model.temporal_conv.convs:
        conv.weight[:3, :3, 2] = three
    # The LSTM forgets at once, and so passes each step on.
    lstm = model.temporal_model.rnn
    lstm.bias_ih_l0.view(4, 4)[:] = torch.tensor([20.0, -20, 0, 20])[:, None]
    lstm.weight_ih_l0.view(4, 4, 8)[2, :3, :3] = three
    model.head.classifier.weight[1:, :3] = 25 * three
    model.head.classifier.bias[0] = 5.5
    write_checkpoint(path, Checkpoint(model.state_dict(), config, spec))
    return path
