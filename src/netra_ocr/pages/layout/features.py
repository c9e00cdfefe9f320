"""The layout model's inputs: one feature vector for each token, and one for each pair of tokens.

The tokens are the text segments, followed by the figures. Lengths are in units of the page's median line height.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from netra_ocr.pages.layout.text_features import TEXT_FEATURE_COUNT, compute_text_features

__all__ = [
    "NEIGHBOR_CHANNELS",
    "PAIR_FEATURE_COUNT",
    "PROXIMITY_CHANNEL",
    "TOKEN_FEATURE_COUNT",
    "FloatArray",
    "PageGeometry",
    "compute_features",
    "compute_weighted_median",
]

FloatArray = NDArray[np.float32]

TOKEN_FEATURE_COUNT = 66 + TEXT_FEATURE_COUNT
PAIR_FEATURE_COUNT = 24
# Pair features that are 1 if the target is the source's nearest neighbor to the left, to the right, above and below.
NEIGHBOR_CHANNELS = slice(0, 4)
# The pair feature that decays from 1 to 0 with vertical distance.
PROXIMITY_CHANNEL = 4

_MIN_SIZE = 1e-3
_MAX_DISTANCE = 60.0
_ALIGNMENT_SCALE = 0.3
_PROXIMITY_SCALE = 2.5
_MARGIN_WINDOWS = (3.5, 12.0)
_DEFAULT_PITCH = 1.3


@dataclass(frozen=True)
class PageGeometry:
    """An upright page, in any one unit of length.

    Args:
        boxes: `[segments, 4]`, as x0, y0, x1, y1, vertically centered on the letters. There must be at least one.
        strokes: `[segments]`, the stroke widths.
        texts: The recognized text of each segment.
        figures: `[figures, 4]`.
        horizontal_rules: `[rules, 2, 2]`, the two end points of each ruling line; likewise `vertical_rules`.
        page: `[4]`, the box of the page.
    """

    boxes: FloatArray
    strokes: FloatArray
    texts: Sequence[str]
    figures: FloatArray
    horizontal_rules: FloatArray
    vertical_rules: FloatArray
    page: FloatArray


class _Tokens:
    """Token coordinates, and the `[source, target]` matrices that several features share."""

    def __init__(self, boxes: FloatArray, strokes: FloatArray, segment_count: int) -> None:
        self.x0, self.y0, self.x1, self.y1 = boxes.T
        self.x = (self.x0 + self.x1) / 2
        self.y = (self.y0 + self.y1) / 2
        self.width = np.maximum(self.x1 - self.x0, _MIN_SIZE)
        self.height = np.maximum(self.y1 - self.y0, _MIN_SIZE)
        self.log_height = np.log(self.height).clip(-2, 2)
        self.log_stroke = np.log(np.maximum(strokes, _MIN_SIZE)).clip(-1, 1.5)
        self.is_figure = np.arange(len(boxes)) >= segment_count
        self.dx = _subtract_pairs(self.x, self.x)
        self.dy = _subtract_pairs(self.y, self.y)
        self.vertical_distance = np.abs(self.dy)
        self.right_gap = _subtract_pairs(self.x1, self.x0)
        self.lower_gap = _subtract_pairs(self.y1, self.y0)
        self.overlap = np.minimum.outer(self.x1, self.x1) - np.maximum.outer(self.x0, self.x0)
        self.same_row = self.vertical_distance < 0.5 * np.maximum.outer(self.height, self.height)


def compute_weighted_median(values: FloatArray, texts: Sequence[str]) -> float:
    """Return the median of the positive `values`, each weighted by the length of its text."""
    order = np.argsort(values)
    totals = np.cumsum(np.array([len(text) + 0.01 for text in texts])[order])
    return max(float(values[order[np.searchsorted(totals, totals[-1] / 2)]]), _MIN_SIZE)


def compute_features(geometry: PageGeometry) -> tuple[FloatArray, FloatArray]:
    """Return arrays of shape `[tokens, TOKEN_FEATURE_COUNT]` and `[PAIR_FEATURE_COUNT, tokens, tokens]`."""
    line_height = compute_weighted_median(geometry.boxes[:, 3] - geometry.boxes[:, 1], geometry.texts)
    strokes = geometry.strokes / compute_weighted_median(geometry.strokes, geometry.texts)
    tokens = _Tokens(
        np.concatenate([geometry.boxes, geometry.figures]) / line_height,
        np.concatenate([strokes, np.ones(len(geometry.figures), np.float32)]),
        len(geometry.boxes),
    )
    neighbors, gaps = _find_neighbors(tokens)
    pitch = _estimate_pitch(tokens, neighbors[3], gaps[3])
    horizontal_rules = geometry.horizontal_rules / line_height
    vertical_rules = geometry.vertical_rules[..., ::-1] / line_height
    horizontal_distances, horizontal_between = _measure_rules(horizontal_rules, tokens.x, tokens.y, tokens.height)
    vertical_distances, vertical_between = _measure_rules(vertical_rules, tokens.y, tokens.x, tokens.width)
    columns = [
        *_compute_position_features(tokens, geometry.page / line_height, pitch),
        *_compute_neighbor_features(tokens, neighbors, gaps, pitch),
        *_compute_margin_features(tokens),
        *horizontal_distances,
        *vertical_distances,
    ]
    text_features = compute_text_features([*geometry.texts, *[""] * len(geometry.figures)])
    token_features = np.concatenate([np.array(columns, np.float32).T, text_features], axis=1)
    pair_features = np.zeros((PAIR_FEATURE_COUNT, *tokens.dx.shape), np.float32)
    sides, sources = np.nonzero(gaps < _MAX_DISTANCE)
    pair_features[sides, sources, neighbors[sides, sources]] = 1
    channels = [*_compute_pair_features(tokens, pitch), horizontal_between, vertical_between]
    np.stack(channels, out=pair_features[PROXIMITY_CHANNEL:])
    return token_features, pair_features


def _subtract_pairs(sources: FloatArray, targets: FloatArray) -> FloatArray:
    return targets[None, :] - sources[:, None]


def _compress(distances: FloatArray) -> FloatArray:
    """Return a signed logarithm, which is linear near zero."""
    return np.copysign(np.log1p(2 * np.minimum(np.abs(distances), _MAX_DISTANCE)), distances) / 2


def _decay(distances: FloatArray, scale: float) -> FloatArray:
    # The lower limit avoids subnormal numbers, which make matrix products slow.
    return np.exp(np.maximum(np.abs(distances) / -scale, -12))


def _find_neighbors(tokens: _Tokens) -> tuple[NDArray[np.intp], FloatArray]:
    """Return each token's nearest neighbor on the four sides, and the gap, which is `_MAX_DISTANCE` if it has none."""
    rightward = np.where(tokens.same_row & (tokens.dx > 0), np.minimum(tokens.right_gap, 50), _MAX_DISTANCE)
    is_below = (tokens.overlap > 0) & ~tokens.same_row & (tokens.dy > 0)
    downward = np.where(is_below, np.minimum(tokens.lower_gap, 50), _MAX_DISTANCE)
    gaps = np.stack([rightward.T, rightward, downward.T, downward])
    neighbors = gaps.argmin(axis=2)
    return neighbors, gaps.min(axis=2)


def _estimate_pitch(tokens: _Tokens, lower_neighbors: NDArray[np.intp], lower_gaps: FloatArray) -> float:
    """Return the typical distance between consecutive rows of one paragraph."""
    pitches = np.sort((tokens.y[lower_neighbors] - tokens.y)[(lower_gaps < 3) & ~tokens.is_figure])
    return max(float(pitches[len(pitches) // 3]), 0.5) if len(pitches) else _DEFAULT_PITCH


def _compute_position_features(tokens: _Tokens, page: FloatArray, pitch: float) -> list[FloatArray]:
    is_text = ~tokens.is_figure
    left = tokens.x0[is_text].min()
    right = tokens.x1[is_text].max()
    top = tokens.y[is_text].min()
    bottom = tokens.y[is_text].max()
    text_width = max(right - left, 1)
    page_width = max(page[2] - page[0], 1)
    page_height = max(page[3] - page[1], 1)
    page_y = ((tokens.y - page[1]) / page_height).clip(0, 1)
    return [
        (2 * (tokens.x0 - left) / text_width - 1).clip(-2, 2),
        (2 * (tokens.x1 - left) / text_width - 1).clip(-2, 2),
        (2 * (tokens.y - top) / max(bottom - top, 1) - 1).clip(-2, 2),
        _compress(tokens.x0 - left),
        _compress(right - tokens.x1),
        _compress(tokens.y - top) - 1,
        _compress(bottom - tokens.y) - 1,
        _decay(tokens.x - (left + right) / 2, 1),
        _decay(tokens.x - (page[0] + page[2]) / 2, 1),
        (2 * (tokens.x - page[0]) / page_width - 1).clip(-1, 1),
        2 * _decay(page_y, 0.08),
        2 * _decay(1 - page_y, 0.08),
        _decay(np.minimum(tokens.x0 - page[0], page[2] - tokens.x1), 1),
        np.log(tokens.width).clip(-2, 5) / 2 - 1,
        3 * tokens.log_height,
        4 * tokens.log_stroke,
        tokens.is_figure.astype(np.float32),
        np.full_like(tokens.x, np.log(pitch)),
        np.full_like(tokens.x, np.log(min(text_width, 100) / 25)),
        np.full_like(tokens.x, np.log(page_height / page_width).clip(-1.5, 1.5)),
    ]


def _compute_neighbor_features(
    tokens: _Tokens, neighbors: NDArray[np.intp], gaps: FloatArray, pitch: float
) -> list[FloatArray]:
    exists = gaps < _MAX_DISTANCE
    dy = tokens.y[neighbors] - tokens.y
    offsets = np.stack([values[neighbors[2:]] - values for values in (tokens.x0, tokens.x1, tokens.x)])
    return [
        *exists.astype(np.float32),
        *(_compress(gaps) * exists),
        *(2 * (tokens.log_stroke[neighbors] - tokens.log_stroke) * exists),
        *(2 * dy[:2].clip(-1, 1) * exists[:2]),
        *(2 * (np.abs(dy[2:]) / pitch - 1).clip(-0.5, 1) * exists[2:]),
        *(_compress(offsets) * exists[2:]).reshape(6, -1),
        *(_decay(offsets, _ALIGNMENT_SCALE) * exists[2:]).reshape(6, -1),
    ]


def _compute_margin_features(tokens: _Tokens) -> list[FloatArray]:
    """Return the distances to the local column margins, and how many tokens are aligned with each token."""
    features = []
    is_stacked = (tokens.overlap > 0) & ~tokens.is_figure
    np.fill_diagonal(is_stacked, True)
    for window in _MARGIN_WINDOWS:
        is_near = is_stacked & (tokens.vertical_distance < window)
        left_margin = tokens.x0 - np.where(is_near, tokens.x0, np.inf).min(axis=1)
        right_margin = np.where(is_near, tokens.x1, -np.inf).max(axis=1) - tokens.x1
        features += [_compress(left_margin), _compress(right_margin), _compress(left_margin - right_margin)]
    is_near = tokens.vertical_distance < _MARGIN_WINDOWS[-1]
    for values in (tokens.x0, tokens.x1, tokens.x):
        is_aligned = is_near & (np.abs(_subtract_pairs(values, values)) < _ALIGNMENT_SCALE)
        features.append(np.log1p(is_aligned.sum(axis=1, dtype=np.float32)) / 2)
    features.append(np.log1p(tokens.same_row.sum(axis=1)) - 1)
    return features


def _measure_rules(
    rules: FloatArray, along: FloatArray, across: FloatArray, sizes: FloatArray
) -> tuple[list[FloatArray], FloatArray]:
    """Return features of the nearest rule on each side of a token, and whether a rule separates each pair.

    Args:
        rules: `[rules, 2, 2]`, end points with the coordinate along the rule first.
        along: The token centers in the rules' direction; `across` is the other coordinate.
        sizes: The token sizes across the rules.
    """
    if not len(rules):
        return [np.zeros_like(along)] * 4, np.zeros((len(along), len(along)), np.float32)
    starts = rules[:, :, 0].min(axis=1)
    ends = rules[:, :, 0].max(axis=1)
    lengths = np.maximum(ends - starts, _MIN_SIZE)
    directions = rules[:, 1] - rules[:, 0]
    slopes = directions[:, 1] / np.copysign(lengths, directions[:, 0])
    offsets = rules[:, 0, 1] + slopes * (along[:, None] - rules[:, 0, 0]) - across[:, None]
    covers = (along[:, None] > starts - 0.3) & (along[:, None] < ends + 0.3)
    is_after = offsets > 0
    features = []
    crossings = np.zeros((len(along), len(along)), np.float32)
    for side in (~is_after, is_after):
        distances = np.where(covers & side, np.abs(offsets), np.inf)
        proximity = _decay(np.maximum(distances.min(axis=1) - sizes / 2, 0), _PROXIMITY_SCALE)
        features += [2 * proximity, proximity * _compress(lengths[distances.argmin(axis=1)])]
        crossings += (covers & side).astype(np.float32) @ (~side).astype(np.float32).T
    crossings = np.minimum(crossings, 1)
    return features, (crossings + crossings.T) / 2


def _compute_pair_features(tokens: _Tokens, pitch: float) -> list[FloatArray]:
    left_offsets = _subtract_pairs(tokens.x0, tokens.x0)
    right_offsets = _subtract_pairs(tokens.x1, tokens.x1)
    right_gaps = _compress(tokens.right_gap)
    return [
        _decay(tokens.dy, _PROXIMITY_SCALE),
        _compress(left_offsets),
        _compress(right_offsets),
        _compress(tokens.dx),
        _compress(tokens.dy),
        _decay(left_offsets, _ALIGNMENT_SCALE),
        _decay(right_offsets, _ALIGNMENT_SCALE),
        _decay(tokens.dx, _ALIGNMENT_SCALE),
        _decay(tokens.dy, _ALIGNMENT_SCALE),
        right_gaps,
        right_gaps.T,
        (tokens.overlap / np.minimum.outer(tokens.width, tokens.width)).clip(0, 1),
        (tokens.dy / (2 * pitch)).clip(-1.5, 1.5),
        _decay(tokens.vertical_distance - pitch, _ALIGNMENT_SCALE),
        _compress(np.maximum(tokens.lower_gap, tokens.lower_gap.T)),
        tokens.same_row.astype(np.float32),
        2 * np.abs(_subtract_pairs(tokens.log_height, tokens.log_height)),
        3 * np.abs(_subtract_pairs(tokens.log_stroke, tokens.log_stroke)),
    ]
