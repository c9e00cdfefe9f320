"""Find the text in a loose or slanted crop, so that it is level and fills the height before it is resized."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

__all__ = ["RotatedRect", "deskew_and_crop"]

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]

# A crop whose text fills at least this much of its height and its width is left alone.
_LOOSE_HEIGHT, _LOOSE_WIDTH = 0.68, 0.5
_MARGIN = 0.1
_LEAST_HEIGHT = 16
_LEAST_CONTRAST = 8
_ROUNDS = 3


@dataclass(frozen=True)
class RotatedRect:
    """A rectangle in an image, turned clockwise about its centre by `angle` radians."""

    x: float
    y: float
    width: float
    height: float
    angle: float = 0.0

    def to_image_coordinates(self, right: float, down: float) -> tuple[float, float]:
        """The place in the image that lies so far from the centre along the window's own axes."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return self.x + right * cos - down * sin, self.y + right * sin + down * cos


def deskew_and_crop(image: Image.Image, height: int, widest: int) -> tuple[Image.Image, RotatedRect]:
    """The text of a greyscale image, resized to `height` and no wider than `widest`, and where in the image it is."""
    window = RotatedRect(image.width / 2, image.height / 2, image.width, image.height)
    view = _resize(image, height)
    # The search works at the small size, so a very loose crop takes more than one round.
    for _ in range(_ROUNDS):
        closer = _find_text(np.asarray(view), window)
        if closer is None or closer.width * height > widest * closer.height:
            break
        paper = int(np.median(np.asarray(view)))
        window, view = closer, _resize(_cut(image, closer, paper), height)
    return view, window


def _resize(image: Image.Image, height: int) -> Image.Image:
    return image.resize((max(1, round(image.width * height / image.height)), height), Image.Resampling.BICUBIC)


def _cut(image: Image.Image, window: RotatedRect, paper: int) -> Image.Image:
    cos, sin = math.cos(window.angle), math.sin(window.angle)
    left, top = window.to_image_coordinates(-window.width / 2, -window.height / 2)
    if not window.angle:
        left, top = round(left), round(top)
    size = max(1, round(window.width)), max(1, round(window.height))
    matrix = (cos, -sin, left, sin, cos, top)
    method = Image.Resampling.BICUBIC if window.angle else Image.Resampling.NEAREST
    return image.transform(size, Image.Transform.AFFINE, matrix, method, fillcolor=paper)


def _find_text(view: NDArray[np.uint8], window: RotatedRect) -> RotatedRect | None:
    """A closer window around the text that `view` shows of `window`, or None if it is close enough."""
    if view.shape[1] < 4:
        return None
    edges = _stroke_edges(view)
    columns, rows = np.arange(edges.shape[1]) + 1.5 - view.shape[1] / 2, np.arange(len(edges)) + 1.0 - len(view) / 2
    moments = (edges.astype(np.float32) @ np.stack([columns**0, columns, columns**2], axis=1, dtype=np.float32)).T
    if moments[0].sum() < 4:
        return None
    angle = 0.0
    if fitted := _fitted_slope(rows, *moments.astype(np.float64)):
        down, right = np.divmod(np.flatnonzero(edges), len(columns))
        x, y = columns[right], rows[down]
        angle = math.atan(_sharpest_slope(x, y, fitted))
    if angle:
        x, y = x * math.cos(angle) + y * math.sin(angle), y * math.cos(angle) - x * math.sin(angle)
        counts = np.bincount((y - y.min() + 0.5).astype(np.intp))
    else:
        # Of a level row, only the two ends and the count matter.
        inked = np.flatnonzero(moments[0])
        x = np.append(columns[edges.argmax(axis=1)[inked]], columns[-1 - edges[:, ::-1].argmax(axis=1)[inked]])
        y, counts = np.append(rows[inked], rows[inked]), moments[0, inked[0] : inked[-1] + 1].astype(np.intp)
    top, bottom = _text_band(counts.tolist(), float(y.min()), len(view), float(x.max() - x.min()))
    within = x[(y >= top) & (y <= bottom)]
    left, right_end = float(within.min()), float(within.max())

    zoom = window.height / len(view)
    tall = min(max((bottom - top) * (1 + 2 * _MARGIN), _LEAST_HEIGHT / zoom), len(view))
    if not angle and (bottom - top >= _LOOSE_HEIGHT * len(view) or tall > 0.9 * len(view)):
        if right_end - left + 2 * len(view) >= _LOOSE_WIDTH * view.shape[1]:
            return None
        top, bottom, tall = 0.0, 0.0, len(view)
    turned = RotatedRect(window.x, window.y, window.width, window.height, window.angle + angle)
    centre = turned.to_image_coordinates(zoom * (left + right_end) / 2, zoom * (top + bottom) / 2)
    return RotatedRect(*centre, zoom * (right_end - left + 0.4 * tall), zoom * tall, turned.angle)


def _stroke_edges(view: NDArray[np.uint8]) -> Mask:
    """Where the level changes from left to right. That ignores polarity, uneven light and horizontal rules."""
    levels = view.astype(np.int16)
    pairs = levels[1:] + levels[:-1]
    change = np.abs(pairs[:, 2:] - pairs[:, :-2])
    strongest = int(change.max())
    # The emptiest row shows the paper's grain, unless it lies in the even fill of a turned image. Most pixels do too.
    sample = change[:, ::7].ravel()
    typical = np.partition(sample, rank := 2 * len(sample) // 5)[rank]
    grain = max(change.sum(axis=1, dtype=np.int32).min() / change.shape[1], 1.2 * typical)
    edges: Mask = change > int(max(min(5.5 * grain, 0.5 * strongest), 0.12 * strongest, _LEAST_CONTRAST))
    return edges


def _fitted_slope(y: Floats, count: Floats, x_sum: Floats, x_squares: Floats) -> float:
    """The least-squares slope of edges that are summed row by row, or 0 if they are level enough or too few to tell."""
    total = float(count.sum())
    y = y - count @ y / total
    spread, lean = float(x_squares.sum() / total - (x_sum.sum() / total) ** 2), float(x_sum @ y) / total
    if spread < 0.01:
        return 0.0
    fitted = lean / spread
    thickness = math.sqrt(max(float(count @ y**2) / total - fitted * lean, 0.0))
    length = math.sqrt(12 * spread)
    return 0.0 if length < 10 * thickness or abs(fitted) * length < 1.2 * thickness else fitted


def _sharpest_slope(x: Floats, y: Floats, fitted: float) -> float:
    """The fit is pulled about by tall letters and by the neighbouring lines; the sharpest row profile is not."""

    def sharpness(slope: float) -> float:
        rows = y - slope * x
        counts = np.bincount((rows - rows.min() + 0.5).astype(np.intp))
        return float(counts @ counts)

    best = max((fitted * share / 10 for share in range(5, 21)), key=sharpness)
    return best if sharpness(best) > 1.05 * sharpness(0.0) else 0.0


def _text_band(counts: list[int], first: float, height: int, length: float) -> tuple[float, float]:
    """The top and bottom of the text, marks included, without far specks and slivers of other lines.

    `counts` are the edges in each row, from the one that is `first` below the middle.
    """
    padded = [0, 0, 0, *counts, 0, 0, 0]
    changes = [row for row in range(len(counts) + 1) if bool(padded[row + 2]) != bool(padded[row + 3])]
    runs = [(start, end, sum(counts[start:end])) for start, end in zip(changes[::2], changes[1::2], strict=True)]
    top, bottom, _ = max(runs, key=lambda run: run[2] * (run[1] - run[0]))
    heaviest = max(mass for _, _, mass in runs)
    for start, end, mass in 2 * runs:
        gap = max(start - bottom, top - end)
        cut_off = first + start < 1.5 - height / 2 or first + end > height / 2 - 0.5
        if gap <= (0.25 if cut_off else 0.6) * (bottom - top) or (mass > 0.1 * heaviest and not cut_off):
            top, bottom = min(top, start), max(bottom, end)

    # In a long line the letters' bodies stand out, and tell how far its own marks can reach.
    # The median keeps a dotted rule, which is all edges, from being taken for them.
    smooth = [sorted(padded[row : row + 7])[3] for row in range(len(counts))]
    most = max(smooth)
    peak, sparse = smooth.index(most), [-1, len(counts), *(row for row, n in enumerate(smooth) if n < 0.4 * most)]
    start, end = max(row for row in sparse if row < peak) + 1, min(row for row in sparse if row > peak)
    if length > 12 * (end - start) and top <= start < end <= bottom and sum(counts[start:end]) > 0.4 * sum(counts):
        top = start - _reach(counts[top:start][::-1], end - start, most)
        bottom = end + _reach(counts[end:bottom], end - start, most)
    return first + top - 0.5, first + bottom - 0.5


def _reach(outward: list[int], body: int, peak: float) -> int:
    """How many rows beyond the letters' bodies are their marks: up to a trough from which another line rises."""
    trough = round(0.6 * body)
    for row in range(trough, len(outward)):
        if outward[row] > 2 * outward[trough] + 0.04 * peak:
            return trough
        if outward[row] < outward[trough]:
            trough = row
    farthest = round(1.5 * body)
    if len(outward) <= farthest:
        return len(outward)
    # What goes on farther than any mark is grain or the side of a box, and the marks end where no more than it is left.
    rest = sorted(outward[farthest:])[(len(outward) - farthest) // 2]
    return next((row for row in range(round(0.8 * body), farthest) if outward[row] <= rest), farthest)
