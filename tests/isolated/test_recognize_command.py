"""``mmslr recognize`` with an isolated checkpoint and with an ensemble config."""

import json

import numpy as np
import pytest
from mmengine.config import Config

from mmslr.apis import init_recognizer, load_recognizer
from mmslr.media import open_frames
from mmslr.safety import InputError
from mmslr.structures import read_manifest
from tests.isolated.signs import run


def test_a_checkpoint_prints_its_top_glosses(trained, signs_manifest, tmp_path, capsys):
    checkpoint, video = trained['rgb_small'], read_manifest(signs_manifest).clips[0].video
    best = load_recognizer(checkpoint)(video).timed_glosses[:2]
    capsys.readouterr()
    assert run('recognize', checkpoint, video, '--top-k', 2, '--out', tmp_path / 'a.srt') == 0
    assert capsys.readouterr().out == ''.join(f'{g.gloss}\t{g.confidence:.2f}\n' for g in best)
    assert (tmp_path / 'a.srt').read_text('utf-8').strip().splitlines()[2:] == [best[0].gloss]
    assert run('recognize', checkpoint, video, '--glosses', best[0].gloss) == 2
    with pytest.raises(InputError, match='load_recognizer'):
        init_recognizer(checkpoint)


def test_an_ensemble_config_reads_the_rows_of_a_manifest(trained, signs_manifest, tmp_path, capsys):
    members = {name: {'checkpoint': str(trained[name])} for name in ('rgb_small', 'depth_small')}
    config = tmp_path / 'both.py'
    config.write_text(f"_base_ = 'mmslr::_base_/ensemble.py'\nmodel = dict(members={members})\n")
    model, clips = load_recognizer(config), read_manifest(signs_manifest).split('test')
    wanted = [(clip.id, model(clip).pred_glosses[0]) for clip in clips]
    capsys.readouterr()
    assert run('recognize', config, signs_manifest, '--split', 'test', '--json') == 0
    records = json.loads(capsys.readouterr().out)
    assert [(record['id'], record['glosses'][0]['gloss']) for record in records] == wanted


def test_the_video_decides_the_span_whichever_member_comes_first(trained, signs_manifest):
    members = {name: {'checkpoint': str(trained[name])} for name in ('depth_small', 'rgb_small')}
    model = load_recognizer(
        Config({'model': {'type': 'VSTEnsembleRecognizer', 'members': members}})
    )
    pictures = np.stack(list(open_frames(read_manifest(signs_manifest).clips[0].video).stream()))
    result = model(pictures, depth=pictures[:-1] // 2, fps=10)
    assert result.timed_glosses[0].end == len(pictures) / 10
    np.testing.assert_array_equal(result.media.read([0])[0], pictures[0])
