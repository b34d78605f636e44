"""Recognition in the shape of MMEngine's inferencers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmaction.registry import INFERENCERS
from mmengine.config import Config
from mmengine.infer import BaseInferencer

import mmslr.plugin  # noqa: F401
from mmslr.apis.recognition import init_recognizer
from mmslr.recognition.outputs import NAME, Outputs, as_record
from mmslr.recognition.recognizer import Result, is_batch, pair_with_glosses
from mmslr.structures.data_sample import SignDataSample


@INFERENCERS.register_module()
class CSLRInferencer(BaseInferencer):
    """Call it on one input or a list, for ``{'predictions': [...], 'visualization': [...]}``.

    A call takes the options of ``inference_recognizer``; ``vid_out_dir`` and ``font`` for videos
    with their glosses; and ``pred_out_file``, in any format of ``mmslr recognize --out``.

    Args:
        model, weights, device: The ``config``, ``checkpoint`` and ``device`` of
            ``init_recognizer``.
        show_progress: Show a bar on standard error for a long video.
    """

    preprocess_kwargs = {'glosses'}
    forward_kwargs = {'fps', 'box', 'start', 'end', 'min_confidence', 'keep_features', 'n_best'}
    visualize_kwargs = {'vid_out_dir', 'font'}
    postprocess_kwargs = {'pred_out_file'}

    def __init__(
        self,
        model: str | Path | Config | None = None,
        weights: str | Path | None = None,
        device: str | None = None,
        show_progress: bool = True,
    ) -> None:
        # MMEngine's constructor would execute a stored config, and its bar writes to stdout.
        self.model = init_recognizer(model, weights, device)
        self._model_files = [path for path in (model, weights) if isinstance(path, str | Path)]
        self.pipeline = self._init_pipeline(None)
        self.show_progress, self._progress = False, show_progress

    def _init_pipeline(self, cfg: Any) -> Any:
        # An ensemble has no pipeline: each of its members has one.
        return getattr(self.model, 'pipeline', None)

    def __call__(self, inputs: Any, *args: Any, **options: Any) -> dict[str, Any]:
        if not is_batch(inputs):
            inputs, options['glosses'] = [inputs], [options.get('glosses')]
        if str(options.get('pred_out_file')).lower().endswith('.npz'):
            options['keep_features'] = True
        return super().__call__(list(inputs), *args, **options)

    def preprocess(self, inputs: list[Any], batch_size: int = 1, glosses: Any = None) -> Iterator:
        """Frames are read as they are needed, so a batch holds only its inputs."""
        return self._get_chunk_data(pair_with_glosses(inputs, glosses), batch_size)

    def forward(self, inputs: Sequence[Any], **options: Any) -> list[Result]:
        return [self.model(*pair, progress=self._progress, **options) for pair in inputs]

    def visualize(
        self,
        inputs: list[Any],
        preds: list[Result],
        vid_out_dir: str | Path | None = None,
        font: str | Path | None = None,
    ) -> list[Path]:
        for number, result in enumerate(preds):
            if result.clip.id == 'array':
                result.clip = replace(result.clip, id=f'array{number}')
        return self._save(preds, Path(vid_out_dir, f'{NAME}.mp4'), font) if vid_out_dir else []

    def postprocess(
        self,
        preds: list[Result],
        visualization: list[Path],
        return_datasample: bool = False,
        pred_out_file: str | Path | None = None,
    ) -> dict[str, Any]:
        if pred_out_file:
            self._save(preds, pred_out_file)
        predictions = list(map(_as_sample if return_datasample else as_record, preds))
        return {'predictions': predictions, 'visualization': visualization}

    def _save(
        self, results: list[Result], pattern: str | Path, font: str | Path | None = None
    ) -> list[Path]:
        clips = [result.clip for result in results]
        outputs = Outputs([pattern], clips, font=font, inputs=self._model_files)
        return [path for result in results for path in outputs.add(result)] + outputs.finish()


def _as_sample(result: Result) -> SignDataSample:
    fields = {name: value for name, value in vars(result).items() if value is not None}
    metainfo = {'video': fields.pop('video')}
    return SignDataSample(metainfo=metainfo, pred_glosses=result.pred_glosses, **fields)
