"""Drawing a test's predictions on its clips, for ``--show`` and ``--show-dir``."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmaction.registry import HOOKS
from mmengine.hooks import Hook

from mmslr.engine.wrapped_datasets import dataset_parts
from mmslr.media import write_video
from mmslr.media.overlay import Lettering, Overlay
from mmslr.recognition.steps.loading import openers_of
from mmslr.recognition.streams import KeypointStream
from mmslr.safety import InputError, check_outputs, replacing
from mmslr.safety.outputs import file_name
from mmslr.structures import Clip


@HOOKS.register_module()
class GlossVisualizationHook(Hook):
    """Draws every ``interval``-th test clip over its reference and its prediction.

    Args:
        enable: Whether anything is drawn.
        show: Play each video in a window, which needs a display.
        out_dir: Save each video as ``out_dir/ID.mp4``.
        interval: Draw one clip in this many.
        wait_time: Seconds that a video's last frame stays. 0 waits for a key.
        font: A font file, for glosses in a script that the default fonts lack.
    """

    def __init__(
        self,
        enable: bool = True,
        show: bool = False,
        out_dir: str | None = None,
        interval: int = 1,
        wait_time: float = 2.0,
        font: str | None = None,
    ) -> None:
        if interval < 1:
            raise InputError(f'--interval is {interval}. Give 1 or more.')
        # With no display, OpenCV's window would abort the process.
        has_display = os.environ.get('DISPLAY') or os.environ.get('WAYLAND_DISPLAY')
        if enable and show and sys.platform == 'linux' and not has_display:
            raise InputError('--show needs a display. Save the videos with --show-dir instead.')
        self.enable, self.show, self.out_dir = enable, show, out_dir
        self.interval, self.wait_time = interval, wait_time
        self._lettering = Lettering(font)
        self._chosen: dict[str, Clip] = {}
        self._keypoint_stream: KeypointStream | None = None

    def before_test(self, runner: Any) -> None:
        if not self.enable:
            return
        dataset = runner.test_dataloader.dataset
        clips, pipeline = dataset.clips, dataset_parts(dataset)[0].pipeline
        streams = (opener.stream for opener in openers_of(pipeline))
        self._keypoint_stream = next((s for s in streams if isinstance(s, KeypointStream)), None)
        self._chosen = {clip.id: clip for clip in clips[:: self.interval]}
        inputs = (path for clip in clips for path in (clip.video, clip.depth))
        check_outputs(map(self._video_path, self._chosen), inputs)

    def after_test_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Sequence[Any] = ()
    ) -> None:
        for sample in outputs:
            if clip := self._chosen.pop(sample.id, None):
                if 'pred_glosses' in sample:
                    predicted = ' '.join(sample.pred_glosses)
                else:
                    predicted = runner.spec.glosses[int(sample.pred_score.argmax())]
                self._draw(clip, (f'Reference: {clip.gloss}', f'Predicted: {predicted}'))

    def _video_path(self, name: str) -> Path | None:
        return Path(self.out_dir, f'{file_name(name)}.mp4') if self.out_dir else None

    def _draw(self, clip: Clip, lines: tuple[str, str]) -> None:
        keypoints = self._keypoint_stream.open(clip) if self._keypoint_stream else None
        overlay = Overlay(clip, self._lettering, keypoints=keypoints)
        if path := self._video_path(clip.id):
            with replacing(path):
                write_video(path, overlay.frames(lambda _: lines), overlay.fps)
        if self.show:
            self._play(overlay.frames(lambda _: lines), overlay.fps)

    def _play(self, frames: Iterable[np.ndarray], fps: float) -> None:
        for frame in frames:
            cv2.imshow('mmslr', cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
            cv2.waitKey(max(round(1000 / fps), 1))
        # As in MMAction2, a wait of 0 lasts until a key is pressed.
        cv2.waitKey(round(1000 * self.wait_time))
