"""The encoder that is pretrained on generated sentences, and the hand features that it reads."""

import torch
from mmaction.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from mmslr.models.backbones.base import KeypointBackbone
from mmslr.models.packing import length_mask, unpack_rows
from mmslr.safety import InputError
from mmslr.structures import sign_landmarks as layout
from mmslr.structures.sign_landmarks import BETWEEN, JOINTS

FEATURES = 112
# The frames over which the trunk and a hand's size are averaged.
_MEAN_FRAMES = 8
# How many earlier and later frames can change a frame's features.
_FEATURE_PAST, _FEATURE_AHEAD = 2 * _MEAN_FRAMES, 1

_PARENTS = [0 if joint % 4 == 1 else joint - 1 for joint in range(1, 21)]
_BONE_GAINS = [1.5 if parent == 0 else 4.0 for parent in _PARENTS]
# Between the thumb and each fingertip, and between neighbouring fingertips.
_GAPS_FROM, _GAPS_TO = [4, 4, 4, 4, 8, 12, 16, 4], [8, 12, 16, 20, 12, 16, 20, 5]
_THUMB_TIP, _INDEX_TIP = 4, 8
# The sine of a yaw that is as likely a twist of the trunk, or an error of depth, as the camera's.
_DOUBTFUL_YAW = 0.3
_TINY = 1e-6

# A block sees so many earlier and later frames. Each later one delays a live gloss.
_BLOCK_PAST, _BLOCK_AHEAD = 5, 1
_GATES = 8


@MODELS.register_module()
class LandmarkEncoder(KeypointBackbone):
    """Gives each frame a vector, so that the sum over a sign's frames is the sign's vector.

    It reads the landmarks of ``SelectLandmarks``. The two hands go through the same weights and
    are added at the end, so it makes no difference which hand signs.

    Args:
        channels: The width of each hand's blocks, a multiple of 8.
        blocks: How many blocks there are.
        out_channels: The width of a vector.
        dropout: The share of the hands for which each block is skipped in training.
        pretrained: A checkpoint to start from. ``mmslr://sign_encoder`` is the shipped one.

    Attributes:
        reach, ahead: How many earlier and how many later frames can change a frame's output.
    """

    def __init__(
        self,
        channels: int = 128,
        blocks: int = 4,
        out_channels: int = 256,
        dropout: float = 0.0,
        pretrained: str | None = None,
    ) -> None:
        super().__init__(pretrained)
        if channels % _GATES:
            raise InputError(f'LandmarkEncoder takes channels in steps of 8, not {channels}.')
        self.stage_channels = (out_channels,)
        self.reach: int = _FEATURE_PAST + blocks * _BLOCK_PAST
        self.ahead = _FEATURE_AHEAD + blocks * _BLOCK_AHEAD
        self.hand = nn.Sequential(
            nn.Linear(FEATURES, 2 * channels),
            nn.ReLU(),
            nn.Linear(2 * channels, channels),
        )
        self.blocks = nn.ModuleList(_Block(channels, dropout) for _ in range(blocks))
        self.norm = nn.LayerNorm(channels)
        self.values = nn.Linear(channels, 3 * channels)
        self.gates = nn.Linear(channels, _GATES)
        self.out = nn.Linear(3 * channels, out_channels, bias=False)
        self.tags = nn.Linear(3 * channels, 3)

    def forward_stage(self, stage: int, x: Tensor, lengths: Tensor) -> Tensor:
        """From N×49×4 to N×D."""
        if not torch.jit.is_tracing() and x.shape[1:] != (len(JOINTS), 4):
            raise InputError(
                'LandmarkEncoder reads what SelectLandmarks gives. Put that before PackSignInputs.'
            )
        # One clip needs no padding, which would fix its length in an exported graph.
        if len(lengths) == 1:
            return self.describe(x[None])[0][0]
        clips = unpack_rows(x, lengths)
        real = length_mask(lengths, clips.shape[1]).to(x.device)
        return self.describe(clips, real)[0][real]

    def describe(self, landmarks: Tensor, real: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """As ``read``, with log-probabilities, and each vector scaled by P(inside a sign)."""
        vectors, logits = self.read(landmarks, real)
        tags = logits.log_softmax(dim=2)
        return vectors * (1 - tags[..., BETWEEN, None].exp()), tags

    def read(self, landmarks: Tensor, real: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The B×T×D vectors of B×T×49×4 landmarks, and the B×T×3 logits of each frame's tag.

        ``real`` is B×T, and false where a clip is padded.
        """
        # Pixels lose their detail in half precision.
        with torch.autocast(landmarks.device.type, enabled=False):
            features = _describe_hands(landmarks.float())
        x = self.hand(features.transpose(1, 2))
        for block in self.blocks:
            x = block(x, real)
        x = self.norm(x)
        values = F.relu(self.values(x))
        # The gates shut out an idle hand, a transition and the rest of a long hold.
        gates = self.gates(x).sigmoid()[..., None]
        gated = (values.reshape(*x.shape[:3], _GATES, -1) * gates).flatten(3)
        return self.out(gated.sum(dim=1)), self.tags(values.sum(dim=1))


class _Block(nn.Module):
    """Each frame of a hand with its neighbours and the other hand, through an MLP."""

    def __init__(self, channels: int, dropout: float) -> None:
        super().__init__()
        self.shared = channels // 4
        self.norm = nn.LayerNorm(channels)
        self.along_time = nn.Conv2d(
            channels, channels, (1, _BLOCK_PAST + 1 + _BLOCK_AHEAD), groups=channels
        )
        self.widen = nn.Linear(channels + self.shared, 2 * channels)
        self.narrow = nn.Linear(2 * channels, channels)
        self.dropout = nn.Dropout2d(dropout)
        # At first a frame sees mostly itself.
        with torch.no_grad():
            self.along_time.weight[..., _BLOCK_PAST] += 1

    def forward(self, x: Tensor, real: Tensor | None) -> Tensor:
        """B×2×T×C."""
        y = self.norm(x)
        if real is not None:
            y = y * real[:, None, :, None]
        # As a picture two rows high, with its channels last, it needs no copy.
        y = self.along_time(
            F.pad(y, (0, 0, _BLOCK_PAST, _BLOCK_AHEAD)).permute(0, 3, 1, 2)
        ).permute(0, 2, 3, 1)
        y = torch.cat([y, y[..., : self.shared].flip(1)], dim=3)
        return x + self.dropout(self.narrow(F.relu(self.widen(y))))


def _describe_hands(landmarks: Tensor) -> Tensor:
    """From B×T×49×4 landmarks to B×T×2×``FEATURES``, in operators that export to ONNX.

    The third axis is the left and the right hand. Each is described as a right hand, so mirroring
    the signer only swaps the two.
    """
    points, found = landmarks[..., :3], landmarks[..., 3:]
    has_depth = [
        (points[:, :, part, 2:].abs().sum(dim=2, keepdim=True) > 0).to(points)
        for part in (layout.BODY, layout.HANDS)
    ]
    has_body = found[:, :, layout.SHOULDERS].amin(dim=2, keepdim=True)
    points, width, yaw = _face_the_camera(points, has_body)

    # A resting hand says nothing of the sign, and estimators find it only now and then.
    rest_line = layout.REST_LINE * width + 1e9 * (1 - has_body)
    hands = _as_right(points[:, :, layout.HANDS].reshape(*points.shape[:2], 2, 21, 3))
    centres = hands[:, :, :, layout.PALM].mean(dim=3)
    seen = found[:, :, layout.HANDS][:, :, ::21] * (centres[..., 1:2] < rest_line)
    shape, size = _describe_shape(hands, seen)

    nose = _as_right(points[:, :, [layout.NOSE] * 2])
    has_nose = has_body * found[:, :, :1]
    on_body = [_squash(3 * centres / width) * has_body]
    for tip in (_THUMB_TIP, _INDEX_TIP):
        on_body.append(_squash(4 * (hands[:, :, :, tip] - nose) / width) * has_nose)

    from_other = []
    for own in (centres, hands[:, :, :, _INDEX_TIP]):
        other = own.flip(2) * own.new_tensor([-1, 1, 1])
        from_other.append(_squash((own - other) / size) * seen.flip(2))

    motion = _describe_motion(centres, seen, size)
    from_recent_mean = _squash((centres - _recent_mean(centres, seen)) / size)
    hand = torch.cat(
        [shape, *on_body, *from_other, motion, from_recent_mean, torch.ones_like(seen)], dim=3
    )

    # An arm still shows where a hand is when the hand itself is lost.
    elbows, wrists = (_as_right(points[:, :, part]) for part in (layout.ELBOWS, layout.WRISTS))
    has_arm = has_body * found[:, :, layout.WRISTS] * (wrists[..., 1:2] < rest_line)
    has_elbow = has_arm * found[:, :, layout.ELBOWS]
    arm = [
        _squash(3 * wrists / width) * has_arm,
        _squash(3 * (elbows - wrists) / width) * has_elbow,
        _describe_motion(wrists, has_arm, width / 4)[..., :3],
    ]
    camera = [flag.expand_as(seen) for flag in (has_body, *has_depth)]
    camera.append(torch.cat([-yaw, yaw], dim=2))
    return torch.cat([hand * seen, *arm, has_arm, has_elbow, *camera], dim=3)


def _face_the_camera(points: Tensor, has_body: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The points in a frontal view, centred between the shoulders; shoulder width; sin(yaw)."""
    left, right = points[:, :, layout.SHOULDERS].split(1, dim=2)
    middle = _recent_mean((left + right) / 2, has_body)
    across = _recent_mean(left - right, has_body)
    nose = points[:, :, :1]
    neck = _recent_mean(middle[..., 1:2] - nose[..., 1:2], has_body * (nose[..., 1:2] != 0))
    width = torch.maximum(_length(across), layout.WIDTH_PER_NECK * neck)

    turned = across[..., 2:] ** 2
    cos = across[..., :1] + _TINY
    sin = across[..., 2:] * turned / (turned + (_DOUBTFUL_YAW * width) ** 2)
    cos, sin = (part / (cos**2 + sin**2).sqrt() for part in (cos, sin))
    x, y, z = (points - middle).split(1, dim=3)
    return torch.cat([cos * x + sin * z, y, cos * z - sin * x], dim=3), width, sin


def _describe_shape(hands: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
    """The handshape and its orientation; and the signer's palm length, B×T×1×1."""
    bones = hands[:, :, :, 1:] - hands[:, :, :, _PARENTS]
    index, little = (hands[:, :, :, knuckle] - hands[:, :, :, 0] for knuckle in (5, 17))
    # All bones count, since any one can point at the camera.
    own_size = (_length(bones).sum(dim=3) + 3 * _length(index - little)) / 11
    count = seen.sum(dim=2, keepdim=True)
    size = _recent_mean((own_size * seen).sum(dim=2, keepdim=True) / count.clamp(min=1), count)
    size = size.clamp(min=_TINY)
    own_size = torch.maximum(own_size, 0.1 * size)

    bones = bones / own_size[..., None] * bones.new_tensor(_BONE_GAINS)[:, None]
    normal = 3 * torch.cross(index / own_size, little / own_size, dim=3)
    gaps = _length(hands[:, :, :, _GAPS_FROM] - hands[:, :, :, _GAPS_TO])[..., 0]
    nearness = 3 * (own_size / size).log().clamp(-1, 1)
    return torch.cat([bones.flatten(3), normal, 2 * gaps / own_size - 1, nearness], dim=3), size


def _describe_motion(places: Tensor, found: Tensor, unit: Tensor) -> Tensor:
    """The displacements from the previous frame and to the next."""
    steps = (places[:, 1:] - places[:, :-1]) * found[:, 1:] * found[:, :-1]
    both = [F.pad(steps, (0, 0, 0, 0, *ends)) for ends in ((1, 0), (0, 1))]
    return _squash(4 * torch.cat(both, dim=3) / unit)


def _recent_mean(values: Tensor, weights: Tensor) -> Tensor:
    """The weighted mean of B×T×N×C values over the latest frames, or zero with no weight."""
    both = torch.cat([values * weights, weights], dim=3).permute(0, 2, 1, 3)
    padded = F.pad(both, (0, 0, _MEAN_FRAMES - 1, 0))
    means = F.avg_pool2d(padded, (_MEAN_FRAMES, 1), stride=1).permute(0, 2, 1, 3)
    return means[..., :-1] / means[..., -1:].clamp(min=_TINY)


def _as_right(pair: Tensor) -> Tensor:
    """Mirror the left of B×T×2×…×3 points."""
    mirrors = pair.new_tensor([[-1, 1, 1], [1, 1, 1]])
    return pair * (mirrors[:, None] if pair.ndim == 5 else mirrors)


def _length(vectors: Tensor) -> Tensor:
    return torch.linalg.vector_norm(vectors, dim=-1, keepdim=True).clamp(min=_TINY)


def _squash(values: Tensor) -> Tensor:
    """Compress large values, so that small distances keep their detail and outliers are bounded."""
    return (1.7 * values / (1 + values.abs()).sqrt()).clamp(-8, 8)
