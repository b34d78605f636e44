"""What recognition does around the sign encoder, in operators that export to ONNX.

``export_graphs.py`` traces the three modules, and ``mmslr export --landmarks`` joins them to a
model. Each function names the NumPy code that it follows, and the tests compare the two.

T is frames, D a vector's width, C signs, and L the longest span in frames. A flag is 0.0 or 1.0,
since ONNX Runtime has few operators for booleans.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmslr.decoding import spotting as search
from mmslr.decoding.spotting import LONGEST
from mmslr.pose.keypoints import _LEAST_NECK
from mmslr.recognition.rest import _FEW_FRAMES
from mmslr.recognition.spotting import _ByFrames
from mmslr.recognition.steps.hand_tracks import _APPEARING, _CROSSED, _LONE_LEFT
from mmslr.recognition.steps.landmarks import _SHARE_OF_A_HAND
from mmslr.structures import Layout
from mmslr.structures import sign_landmarks as layout
from mmslr.structures.layouts import known_joints
from mmslr.structures.sign_landmarks import BEGINS, BETWEEN, INSIDE, PALM

_HOLISTIC = known_joints(Layout.parse('holistic75:xyz')) or ()
_ROWS = [_HOLISTIC.index(joint) for joint in layout.JOINTS]
_PARENTS = [0 if joint % 4 == 1 else joint - 1 for joint in range(1, 21)]
_FINGERTIPS = [2, 3, 4, 8, 12, 16, 20]
# Finite, so that zero times it is zero.
_HUGE, _TINY = 1e30, 1e-6


class ReadLandmarks(nn.Module):
    """``LoadOwnKeypoints`` and ``SelectLandmarks``, for the layout ``holistic75:xyz``."""

    def forward(self, landmarks: Tensor) -> dict[str, Tensor]:
        """From T×75×3 to the encoder's T×49×4 ``frames``, and T flags for a ``raised`` hand."""
        points = landmarks[:, _ROWS]
        # NaN fails both comparisons.
        size = points.abs().sum(dim=2, keepdim=True)
        is_found = (size > 0) & (size < _HUGE)
        points, found = torch.where(is_found, points, 0.0), is_found.float()
        points = _turn_upright(points, found)

        hands, seen = _whole_hands(points[:, layout.HANDS], found[:, layout.HANDS])
        body = torch.cat([points, found], dim=2)[:, layout.BODY]
        # A hand's own network knows best where its wrist is.
        wrists = torch.cat([hands[:, :, 0], seen], dim=2) + (1 - seen) * body[:, layout.WRISTS]
        body = torch.cat([body[:, : layout.WRISTS.start], wrists], dim=1)
        has_body = found[:, layout.SHOULDERS].amin(dim=1, keepdim=True)
        # MediaPipe only guesses the body's z, and a hand's is meaningful only from its own wrist.
        body = body * has_body * torch.tensor([1.0, 1.0, 0.0, 1.0])
        hands = hands - hands[:, :, :1] * torch.tensor([0.0, 0.0, 1.0])

        hands = torch.cat([hands, seen[:, :, None].expand(-1, -1, 21, -1)], dim=3)
        hands = torch.where(has_body.sum() > 0, hands, _order_hands(hands))
        frames = torch.cat([body, hands.flatten(1, 2)], dim=1)

        # A photo becomes a pose that is held for a second.
        is_photo = torch.ones_like(frames[:, 0, 0]).sum() == 1
        frames = frames.repeat(torch.where(is_photo, round(layout.RATE), 1), 1, 1)  # type: ignore
        return {'frames': frames, 'raised': _has_raised_hand(frames)}


def _turn_upright(points: Tensor, found: Tensor) -> Tensor:
    """``upright_turn``, for a camera that lies on its side or its head."""
    nose, left, right = points[:, :3, :2].unbind(dim=1)
    has_trunk = found[:, :3].amin(dim=1)
    measures = torch.cat([nose - (left + right) / 2, _length(left - right)[:, None]], dim=1)
    neck_x, neck_y, width = _median(measures, has_trunk).unbind()
    least = (_LEAST_NECK * width).clamp(min=_TINY)

    turned, (x, y, z) = points, points.unbind(dim=2)
    for _ in range(3):
        x, y, neck_x, neck_y = -y, x, -neck_y, neck_x
        is_upright = -neck_y >= torch.maximum(least, 2 * neck_x.abs())
        turned = torch.where(is_upright, torch.stack([x, y, z], dim=2), turned)
    return turned


def _median(values: Tensor, counted: Tensor) -> Tensor:
    """Of each column of T×N values, over the rows that T×1 flags count. Zero with no row."""
    ordered = torch.where(counted > 0, values, _HUGE).sort(dim=0).values
    count = counted.sum()
    middle = torch.stack([(count - 1).clamp(min=0) / 2, count / 2]).long()
    return ordered[middle].mean(dim=0) * (count > 0)


def _whole_hands(points: Tensor, found: Tensor) -> tuple[Tensor, Tensor]:
    """T×2×21×3 hands with no lost joint, and T×2×1 flags. A hand that lacks many is zeros."""
    hands, found = points.reshape(-1, 2, 21, 3), found.reshape(-1, 2, 21, 1)
    seen = (found.mean(dim=2) > _SHARE_OF_A_HAND).float()
    middle = hands.sum(dim=2, keepdim=True) / found.sum(dim=2, keepdim=True).clamp(min=1)
    return (hands + (1 - found) * middle) * seen[:, :, None], seen


def _order_hands(hands: Tensor) -> Tensor:
    """``order_hands``: put the left of T×2×21×4 hands first, where no body tells which it is."""
    points = hands[..., :3]
    centres = points[:, :, PALM].mean(dim=2)
    bones = _length(points[:, :, 1:] - points[:, :, _PARENTS]).sum(dim=2)
    sizes = (bones + 3 * _length(points[:, :, 5] - points[:, :, 17])) / 11
    seen = (sizes > 0).float()
    size = (sizes.sum() / seen.sum().clamp(min=1)).clamp(min=_TINY)
    # One hand may have been found twice.
    is_twice = seen[:, 0] * (_length(points[:, 0] - points[:, 1]).mean(dim=1) <= 0.3 * size)
    seen = torch.stack([seen[:, 0], seen[:, 1] * (1 - is_twice)], dim=1)

    # Each frame's cost as it is listed, and swapped.
    rightness = _rightness(points, sizes) * seen
    across = ((centres[:, 1, 0] - centres[:, 0, 0]) / size).clamp(-2, 2) * seen.amin(dim=1)
    listed = 0.3 * (rightness[:, 0] - rightness[:, 1]) + _CROSSED * across
    own = torch.stack([listed, -listed], dim=1) + _LONE_LEFT * seen * (1 - seen.flip(1))

    # Frames with no hand are skipped. The last one stays, so that the search has something.
    rows = _rows_and_last(seen.amax(dim=1))
    following = torch.cat([rows[1:], rows[-1:]])
    before = centres[rows] / size, seen[rows]
    same = _travel(*before, centres[following] / size, seen[following])
    other = _travel(*before, centres[following].flip(1) / size, seen[following].flip(1))
    travel = torch.stack([same, other, other, same], dim=1).reshape(-1, 2, 2)
    swaps = _best_path(-own[rows][:, :, None] - travel)

    is_swapped = torch.zeros_like(listed).scatter(0, rows, swaps.float()) > 0
    hands = hands * seen[:, :, None, None]
    return torch.where(is_swapped[:, None, None, None], hands.flip(1), hands)


def _rightness(hands: Tensor, sizes: Tensor) -> Tensor:
    """T×2, from -1 to 1. Fingers and thumb lie on the palm's side, which tells a hand in 3D."""
    hands = (hands - hands[:, :, :1]) / sizes.clamp(min=_TINY)[:, :, None, None]
    normal = torch.cross(hands[:, :, 5], hands[:, :, 17], dim=2)
    return torch.tanh(1.5 * (normal * hands[:, :, _FINGERTIPS].sum(dim=2)).sum(dim=2))


def _travel(centres: Tensor, seen: Tensor, next_centres: Tensor, next_seen: Tensor) -> Tensor:
    moved = _length(centres - next_centres) * seen * next_seen
    return (moved + _APPEARING * (seen - next_seen).abs()).sum(dim=1)


def _has_raised_hand(frames: Tensor) -> Tensor:
    """``has_raised_hand``."""
    nose, left, right = frames[:, :3].unbind(dim=1)
    level = (left[:, 1] + right[:, 1]) / 2
    neck = (level - nose[:, 1]) * nose[:, 3]
    width = torch.maximum(_length(left - right), layout.WIDTH_PER_NECK * neck)
    line = torch.where(left[:, 3] > 0, level + layout.REST_LINE * width, _HUGE)
    palms = frames[:, layout.HANDS].reshape(-1, 2, 21, 4)[:, :, PALM].mean(dim=2)
    return (palms[..., 3] * (palms[..., 1] < line[:, None])).amax(dim=1)


class AverageSpans(nn.Module):
    """The vectors that the model's head scores."""

    def forward(self, vectors: Tensor) -> dict[str, Tensor]:
        """From T×D to (T+1)×L×D.

        Row t has the spans of 1 to L frames that end with frame t. The last has the whole clip.
        """
        with_count = F.pad(vectors, (0, 1), value=1.0)
        after = F.pad(with_count[_ByFrames._AFTER :], (0, 0, 0, _ByFrames._AFTER))
        sums = _looking_back(with_count).cumsum(dim=1) + after[:, None]
        whole = vectors.mean(dim=0).expand(1, LONGEST, -1)
        return {'span_means': torch.cat([sums[..., :-1] / sums[..., -1:], whole])}


class NameSigns(nn.Module):
    """``IsolatedRecognizer.predict`` for the clip as one sign, and ``Spotter`` for its frames."""

    def forward(
        self,
        landmarks: Tensor,
        raised: Tensor,
        tags: Tensor,
        span_logits: Tensor,
        temperature: Tensor,
        none_logit: Tensor,
    ) -> dict[str, Tensor]:
        """``span_logits`` are (T+1)×L×C, and the last two are those of a ``Calibration``."""
        logits = span_logits / temperature
        best, labels = logits.max(dim=2)
        total = best + (logits - best[..., None]).exp().sum(dim=2).log()
        log_odds, shares = total - none_logit / temperature, (best - total).exp()

        # Just one frame of many is more likely the estimator's mistake.
        least = torch.where(torch.ones_like(raised).sum() > _FEW_FRAMES, 2.0, 1.0)
        none = torch.where(raised.sum() >= least, torch.sigmoid(-log_odds[-1, :1]), 1.0)

        span_odds = log_odds[:-1] - _ByFrames._LOG_ODDS_PENALTY
        signs, confidences = _spot(raised, tags, labels[:-1], span_odds, shares[:-1])
        # A photo was repeated.
        given = landmarks.shape[0]
        return {
            'scores': logits[-1, 0].softmax(dim=0),
            'none_of_these': none,
            'frame_signs': signs[:given],
            'frame_confidences': confidences[:given],
        }


def _spot(
    raised: Tensor, tags: Tensor, labels: Tensor, log_odds: Tensor, shares: Tensor
) -> tuple[Tensor, Tensor]:
    """Each frame's sign or -1, and its confidence. The last three are T×L, by span."""
    # Whether a span shows a raised hand, and is long enough to be a sign.
    is_raised = _looking_back(raised[:, None])[..., 0].cumsum(dim=1) > 0
    is_tried = (is_raised & (torch.arange(LONGEST) + 1 >= _ByFrames._SHORTEST)).float()
    rest_tags = torch.tensor(_ByFrames._REST_TAGS, dtype=torch.float32)
    tags = torch.where(is_raised[:, _ByFrames._LOST_FRAMES, None], tags, rest_tags)
    ages = _cut_into_spans(tags, log_odds, is_tried)

    def at_age(by_span: Tensor) -> Tensor:
        return by_span.gather(1, ages[:, None])[:, 0]

    is_end = F.pad(ages[1:], (0, 1)) == 0
    is_match = is_end * at_age(is_tried)
    last = _rows_and_last(is_match)
    first, label = last - ages[last], at_age(labels)[last]
    supported = _with_support(first, last, label, at_age(log_odds)[last], is_match[last])
    is_kept = (supported >= 0) * is_match[last]

    frames = torch.arange(tags.shape[0])[:, None]
    is_within = ((frames >= first) & (frames <= last)) * is_kept
    signs = (is_within * (label + 1)).sum(dim=1).int() - 1
    return signs, (is_within * supported.sigmoid() * at_age(shares)[last]).sum(dim=1)


def _cut_into_spans(tags: Tensor, log_odds: Tensor, is_tried: Tensor) -> Tensor:
    """``SpanDecoder``. Each frame's age: how many earlier frames its span has."""
    back = _looking_back(tags)
    inside = back[..., INSIDE].cumsum(dim=1) - back[..., INSIDE]
    signing = (1 - back[..., BETWEEN].exp() / search._SURELY_BETWEEN).clamp(min=0).cumsum(dim=1)
    match = (log_odds - search._LEAST_LOG_ODDS).clamp(min=0) ** 2
    spans = back[..., BEGINS] + inside + search._MATCH_WEIGHT * signing * match * is_tried
    # A frame between signs counts as a span of one.
    spans = torch.cat([torch.maximum(spans[:, :1], tags[:, BETWEEN, None]), spans[:, 1:]], dim=1)

    # After each frame its span either ends and is scored, or grows older.
    frames, ages = torch.arange(tags.shape[0])[:, None], torch.arange(LONGEST)
    ending = torch.where(ages <= frames, spans, -_HUGE)
    may_grow = (ages[:, None] + 1 == ages[1:]) & (frames < frames[-1])[..., None]
    return _best_path(torch.cat([ending[..., None], torch.where(may_grow, 0.0, -_HUGE)], dim=2))


def _with_support(
    first: Tensor, last: Tensor, label: Tensor, log_odds: Tensor, is_match: Tensor
) -> Tensor:
    """``SpanFilter``: the best log-odds that each span has while it is among the recent ones."""
    # Row n flags the spans that are recent when span n is the newest.
    is_near = (last <= last[:, None]) & (first[:, None] - (last + 1) <= search._NEARBY)
    recent = is_near * is_match * is_match[:, None]
    votes = torch.tanh((log_odds - search._NEUTRAL_LOG_ODDS) / 2)
    from_others = (recent * votes) @ (label[:, None] != label).float()
    support = (_ByFrames.support * from_others).clamp(*search._SUPPORT_LIMITS)
    return torch.where(recent > 0, log_odds + support, -_HUGE).amax(dim=0)


@torch.jit.script
def _best_path(steps: Tensor) -> Tensor:
    """A Viterbi search: the state before each of T steps, whose scores are T×from×to.

    It is scripted, since tracing would fix the loops' length.
    """
    scores = torch.zeros_like(steps[0, 0])
    came_from = []
    for step in range(steps.size(0)):
        scores, earlier = (scores.unsqueeze(1) + steps[step]).max(dim=0)
        # Only their differences count, and small numbers keep more of those.
        scores = scores - scores.max()
        came_from.append(earlier)

    backwards, state = torch.stack(came_from).flip(0), scores.argmax().reshape(1)
    path = []
    for step in range(steps.size(0)):
        state = backwards[step].index_select(0, state)
        path.append(state)
    return torch.cat(path).flip(0)


def _looking_back(values: Tensor) -> Tensor:
    """From T×N to T×L×N: each frame and those before it, with zeros before the first."""
    rows = torch.arange(values.shape[0])[:, None] + torch.arange(LONGEST).flip(0)
    return F.pad(values, (0, 0, LONGEST - 1, 0))[rows]


def _rows_and_last(flags: Tensor) -> Tensor:
    """The rows that are flagged, and always the last, so that no tensor is empty."""
    return F.pad(flags[:-1], (0, 1), value=1.0).nonzero()[:, 0]


def _length(vectors: Tensor) -> Tensor:
    return torch.linalg.vector_norm(vectors, dim=-1)
