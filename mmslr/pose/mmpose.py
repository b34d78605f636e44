"""The paper's estimator: DWPose, or any other whole-body top-down model of mmpose."""

import importlib
import importlib.machinery
import importlib.util
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import numpy as np

from mmslr.body.landmarks import FACE, FOUND, POINTS, Landmarks
from mmslr.compat.mmaction import load_plugin
from mmslr.media.footage import Footage
from mmslr.pose.estimators import PoseEstimator
from mmslr.pose.main_signer import SignerFinder
from mmslr.pose.model_files import checkpoint_file, model_folder
from mmslr.pose.networks import UPRIGHT, Person, Region
from mmslr.safety import InputError, require_extra
from mmslr.safety.workers import own_gpu

_INSTALL = 'pip install ".[mmpose]" && pip install --no-deps mmpose==1.3.2 mmdet==3.3.0'

DWPOSE_CONFIG = (
    'wholebody_2d_keypoint/rtmpose/ubody/rtmpose-l_8xb32-270e_coco-ubody-wholebody-384x288.py'
)
DWPOSE_CHECKPOINT = (
    'https://download.openmmlab.com/mmpose/v1/projects/rtmposev1/'
    'rtmpose-l_simcc-ucoco_dw-ucoco_270e-384x288-2438fd99_20230728.pth'
)


class MMPoseEstimator(PoseEstimator):
    """A whole-body top-down model of mmpose, by default DWPose.

    It needs no detector: each frame's box comes from the points of the frame before. It gives no
    depth, so a fit to its points is less sure which way a finger bends.

    Args:
        config: A file, or a path within the configs that mmpose ships.
        checkpoint: A file or a web address.
        models: A folder that holds the checkpoint of a web address, or is to cache it.
        device: By default this process's GPU, if it has one.
    """

    def __init__(
        self,
        config: str | Path = DWPOSE_CONFIG,
        checkpoint: str | Path = DWPOSE_CHECKPOINT,
        models: str | Path | None = None,
        device: str | None = None,
    ) -> None:
        self._config, self._checkpoint, self._device = str(config), str(checkpoint), device
        self._folder = model_folder(models)

    def fetch_model_files(self) -> list[Path]:
        return [checkpoint_file(self._checkpoint, self._folder)]

    def estimate(self, footage: Footage) -> Landmarks:
        finder = SignerFinder.survey(self, footage)
        landmarks = Landmarks.empty(len(footage))
        box = None
        for frame, picture in enumerate(footage.frames()):
            if box is None:
                person = finder.find_signer(picture)
                if person is None and finder.signer is not None:
                    continue
                box = _box(person.region, footage.size) if person else (0, 0, *footage.size)
            landmarks.pixels[frame], landmarks.confidence[frame] = self.read_points(picture, box)
            box = landmarks[frame : frame + 1].signing_box(footage.size)
        return landmarks

    def read_points(
        self, picture: np.ndarray, box: tuple[int, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The 133×2 pixels and 133 confidences of the person in an x, y, width, height box."""
        model, bgr = self._model, np.ascontiguousarray(picture[..., ::-1])
        with mmpose_scope():
            boxes = np.array([box], np.float32)
            (result,) = self._apis.inference_topdown(model, bgr, boxes, bbox_format='xywh')
        pixels, scores = result.pred_instances.keypoints, result.pred_instances.keypoint_scores
        if pixels.shape[1:] != (POINTS, 2):
            raise InputError(
                f'{self._config}: the model gives {pixels.shape[1]} points. Choose a whole-body '
                f'one, which gives {POINTS}.'
            )
        inside = ((pixels[0] >= 0) & (pixels[0] <= picture.shape[1::-1])).all(1)
        return pixels[0], np.clip(scores[0], 0, 1) * np.where(inside, 1, 0.25)

    def people(self, picture: np.ndarray, region: Region) -> list[Person]:
        pixels, confidence = self.read_points(picture, _box(region, picture.shape[1::-1]))
        if np.median(confidence[FACE]) < FOUND:
            return []
        width = max(float(np.ptp(pixels[FACE], axis=0).max()), 1)
        body = Region.enclosing(pixels[confidence >= FOUND], UPRIGHT, 1.2)
        return [Person(pixels[FACE].mean(0), width, body)]

    def body(
        self, picture: np.ndarray, region: Region
    ) -> tuple[np.ndarray, np.ndarray, Region] | None:
        """The nose and the arms, in their places among MediaPipe's points."""
        pixels, confidence = self.read_points(picture, _box(region, picture.shape[1::-1]))
        joints = [0] * 11 + [5, 6, 7, 8, 9, 10]
        return pixels[joints], confidence[joints], region

    def face_of(self, picture: np.ndarray, body: np.ndarray) -> np.ndarray | None:
        """The nose, since ``people`` gives only those who have a face."""
        return body[:1]

    @cached_property
    def _apis(self) -> Any:
        return import_mmpose_apis()

    @cached_property
    def _model(self) -> Any:
        from mmengine.config import Config

        from mmslr.checkpoints.weights import load_weights_file

        shipped = Path(self._apis.__file__).parents[1] / '.mim' / 'configs'
        places = (Path(self._config).expanduser(), shipped / self._config)
        path = next((place for place in places if place.is_file()), None)
        if path is None:
            raise InputError(f'{self._config}: no such mmpose config, here or in {shipped}.')
        (checkpoint,) = self.fetch_model_files()
        gpu = own_gpu()
        device = self._device or ('cpu' if gpu is None else f'cuda:{gpu}')
        with mmpose_scope(), warnings.catch_warnings():
            warnings.filterwarnings('ignore', 'The metainfo config file')
            config = Config.fromfile(path)
            # Reading the mirror image as well would double the time.
            config.model.setdefault('test_cfg', {})['flip_test'] = False
            model = self._apis.init_model(config, device=device)
        # mmpose would run any code in the file, and only warn of weights that do not fit.
        weights = load_weights_file(checkpoint)
        try:
            missing = model.load_state_dict(weights.get('state_dict', weights), False).missing_keys
        except RuntimeError as error:
            missing = [str(error).splitlines()[-1].strip()]
        if missing:
            raise InputError(
                f'{checkpoint} does not fit {path.name} ({missing[0]}). Name the config that it '
                'was trained with.'
            )
        return model


def _box(region: Region, size: tuple[int, ...]) -> tuple[int, ...]:
    """The part of an upright region that lies in a picture of this width and height."""
    low = np.clip(region.centre - region.side / 2, 0, np.subtract(size, 1)).astype(int)
    high = np.clip(region.centre + region.side / 2, low + 1, size).astype(int)
    return (*low.tolist(), *(high - low).tolist())


def import_mmpose_apis() -> ModuleType:
    """Import mmpose 1.3.2 beside numpy 2 and mmcv-lite.

    The workarounds can go when mmpose imports without xtcocotools and compiled operators.
    """
    for package in ('mmpose', 'mmdet'):
        if importlib.util.find_spec(package) is None:
            raise InputError(f'This needs {package}. In the mmslr checkout, run: {_INSTALL}')
    # The plugin makes MMEngine load weights without running code.
    load_plugin()
    _supply_xtcocotools()
    warnings.filterwarnings('ignore', '`torch.cuda.amp.autocast', FutureWarning, 'mmdet')
    with warnings.catch_warnings():
        warnings.simplefilter('ignore')
        _supply_operators()
        return require_extra('mmpose.apis', 'mmpose')


@contextmanager
def mmpose_scope() -> Iterator[None]:
    """mmpose's API makes itself the default scope for good, unless it finds that it already is."""
    from mmengine.registry import DefaultScope

    with DefaultScope.overwrite_default_scope('mmpose'):
        yield


def _supply_xtcocotools() -> None:
    """Use pycocotools in place of its fork xtcocotools, whose wheels were built for numpy 1."""
    try:
        importlib.import_module('xtcocotools.mask')
    except (ImportError, ValueError):
        for part in ('', '.coco', '.cocoeval', '.mask'):
            sys.modules[f'xtcocotools{part}'] = require_extra(f'pycocotools{part}', 'mmpose')


class _MissingOperators(ModuleType):
    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith('__'):
            raise AttributeError(name)

        def missing(*_: object, **__: object) -> NoReturn:
            raise InputError(
                f'This model calls the compiled operator {name}, which mmcv-lite lacks. Install '
                'the full mmcv 2.1, or choose another model.'
            )

        return missing


def _supply_operators() -> None:
    name = 'mmcv._ext'
    if name not in sys.modules and importlib.util.find_spec(name) is None:
        module = _MissingOperators(name)
        module.__spec__ = importlib.machinery.ModuleSpec(name, None)
        sys.modules[name] = module
        # mmcv looks for this layer once, and MMAction2 may have made it look too early.
        attention = importlib.import_module('mmcv.ops').MultiScaleDeformableAttention
        bricks = importlib.import_module('mmcv.cnn.bricks.transformer')
        vars(bricks).setdefault('MultiScaleDeformableAttention', attention)
