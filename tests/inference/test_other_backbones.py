"""A backbone of timm or MMAction2, from training to an ONNX file, by the checkpoint alone."""

import numpy as np
import pytest
import timm
from safetensors.torch import save_file

from mmslr.apis import export_onnx, inference_recognizer, init_recognizer, load_config, train_model
from tests.inference.noise import noise
from tests.tiny import shrunk

BACKBONES = {
    'timm.test_efficientnet': {'pretrained': 'start.safetensors'},
    'ResNet3dSlowOnly': {'depth': 18, 'base_channels': 4},
}


@pytest.mark.parametrize('kind', BACKBONES)
def test_the_checkpoint_is_enough_to_recognize_and_export(
    kind, tiny_manifest, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    weights = tmp_path / 'start.safetensors'
    save_file(timm.create_model('test_efficientnet').state_dict(), weights)
    cfg = load_config('canonslr_cslmv', shrunk(work_dir=str(tmp_path), train_cfg__max_epochs=1))
    cfg.model.backbone, cfg.custom_hooks = {'type': kind, **BACKBONES[kind]}, []
    best = train_model(cfg, tiny_manifest)
    weights.unlink()

    export_onnx(best, tmp_path / 'model.onnx')
    models = [init_recognizer(path, device='cpu') for path in (best, tmp_path / 'model.onnx')]
    for frames in (1, 70):
        video = noise(models[0], frames)
        wanted, found = (inference_recognizer(m, video, keep_features=True) for m in models)
        np.testing.assert_allclose(found.logits, wanted.logits, atol=1e-3)
