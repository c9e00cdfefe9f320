"""Simulate a line detector's crop: margins, fragments of adjacent lines, ruling lines, seals and speckle."""

import cv2
import numpy as np

from netra_ocr.synthesis.augmentation.photometric import UInt8Image
from netra_ocr.synthesis.rng import FloatImage, RandomGenerator

__all__ = ["add_margins", "crop_among_neighbors"]

# Shorter text is padded to this height, so that a dash or a period is not scaled up to the height of a line.
_MIN_LINE_HEIGHT = 18
# Each of these augmentations is applied only above its threshold. Heights and margins are in pixels.
_NEIGHBOR_HEIGHT_THRESHOLD = 25
_NEIGHBOR_ASPECT_RATIO_THRESHOLD = 2
_TIGHT_CROP_HEIGHT_THRESHOLD = 44
_UNDERLINE_ASPECT_RATIO_THRESHOLD = 2
_UNDERLINE_OVERLAP_HEIGHT_THRESHOLD = 40
_STROKE_ASPECT_RATIO_THRESHOLD = 3
_CELL_BORDER_MARGIN_THRESHOLD = 5
# A cell border at this distance outside the image is invisible.
_HIDDEN_BORDER_OFFSET = 9
_SEAL_TEXT_HEIGHT = 24


def add_margins(rng: RandomGenerator, text_mask: FloatImage, severity: float) -> FloatImage:
    """Pad a tightly cropped text mask with random margins, and add distractors. `severity` is in `[0, 1]`."""
    height, width = text_mask.shape
    line_height = max(height, _MIN_LINE_HEIGHT)
    margin_ratio = rng.choices([0.0, 0.12, 0.25, 0.45], [7, 50, 33, 10 * severity])[0]
    top = round(line_height * rng.uniform(0, margin_ratio) + (line_height - height) / 2)
    bottom = round(line_height * rng.uniform(0, margin_ratio) + (line_height - height) / 2)
    horizontal_margin_ratio = 2.5 if rng.bernoulli(0.04) else 2 * margin_ratio
    left = round(line_height * rng.uniform(0, horizontal_margin_ratio))
    right = round(line_height * rng.uniform(0, horizontal_margin_ratio))
    padded = cv2.copyMakeBorder(text_mask, top, bottom, left, right, cv2.BORDER_CONSTANT, value=0)

    if _can_have_neighbors(height, width):
        if rng.bernoulli(0.2 * severity):
            _draw_neighbor_fragment(rng, padded, text_mask, top, left)
        if rng.bernoulli(0.2 * severity):
            _draw_neighbor_fragment(rng, padded[::-1], text_mask[::-1], bottom, left)
    if rng.bernoulli(0.15 * severity):
        distractors = _generate_distractors(rng, text_mask, padded.shape, top + height, left, right)
        np.maximum(padded, distractors, out=padded)
    if height > _TIGHT_CROP_HEIGHT_THRESHOLD and rng.bernoulli(0.06 * severity):
        # A tight bounding box clips the highest and the lowest marks.
        return padded[top + rng.randint(0, 3) : top + height - rng.randint(0, 4)]
    return padded


def crop_among_neighbors(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    """Return the upright bounding box of a skewed line, whose corners contain parts of the lines above and below."""
    height, width = text_mask.shape
    if not _can_have_neighbors(height, width):
        return add_margins(rng, text_mask, severity=1)
    line_pitch = round(height * rng.uniform(0.95, 1.35))
    paragraph = np.pad(text_mask, [(line_pitch,), (0,)])
    for region in (paragraph[:height], paragraph[-height:]):
        if rng.bernoulli(0.75):
            neighbor = text_mask[:, ::-1] if rng.bernoulli(0.3) else text_mask
            np.maximum(region, np.roll(neighbor, rng.randrange(width), axis=1), out=region)

    skew = rng.uniform(-0.5, 0.5) * min(rng.choice([1, 1, 2]) * height, 0.15 * width)
    output_height = round(height + abs(skew)) + rng.randint(0, 8)
    side_margin = rng.randint(0, 8)
    matrix = np.array([[1, 0, side_margin], [skew / width, 1, (output_height - len(paragraph) - skew) / 2]])
    return cv2.warpAffine(paragraph, matrix, (width + 2 * side_margin, output_height))


def _can_have_neighbors(height: int, width: int) -> bool:
    return height > _NEIGHBOR_HEIGHT_THRESHOLD and width > _NEIGHBOR_ASPECT_RATIO_THRESHOLD * height


def _draw_neighbor_fragment(
    rng: RandomGenerator, padded: FloatImage, text_mask: FloatImage, top: int, left: int
) -> None:
    """Draw the last rows of `text_mask`, shifted horizontally, at the top of `padded`, to imitate the line above."""
    height, width = text_mask.shape
    # With tight line spacing, the marks of adjacent lines interleave.
    overlap = rng.choice([2, 2, 7])
    row_count = rng.randint(1, min(top + overlap, height // 2))
    fragment = np.roll(text_mask[-row_count:], rng.randrange(width), axis=1)
    region = padded[:row_count, left : left + width]
    np.maximum(region, fragment, out=region)


def _generate_distractors(
    rng: RandomGenerator,
    text_mask: FloatImage,
    shape: tuple[int, ...],
    text_bottom: int,
    left_margin: int,
    right_margin: int,
) -> FloatImage:
    """Generate a mask with one type of non-text mark. A type that does not fit `shape` is replaced with speckle."""
    height, width = shape
    canvas = np.zeros(shape, np.uint8)
    distractor_type = rng.choices(["underline", "cell", "stroke", "seal", "speckle"], [3, 2, 1, 2.5, 3])[0]
    thickness = rng.randint(1, 2)
    opacity = rng.uniform(0.5, 1)
    if distractor_type == "underline" and width > _UNDERLINE_ASPECT_RATIO_THRESHOLD * height:
        _draw_underline(rng, canvas, text_bottom, thickness)
    elif distractor_type == "cell":
        _draw_cell_border(rng, canvas, left_margin, right_margin, thickness)
    elif distractor_type == "stroke" and width > _STROKE_ASPECT_RATIO_THRESHOLD * height:
        start = (rng.randint(-width, 2 * width), -5)
        end = (rng.randint(-width, 2 * width), height + 5)
        cv2.line(canvas, start, end, 255, 1, cv2.LINE_AA)
        opacity *= 0.7
    elif distractor_type == "seal":
        _draw_seal(rng, canvas, text_mask)
        opacity *= 0.85
    else:
        _draw_speckle(rng, canvas)
    return canvas.astype(np.float32) * np.float32(opacity / 255)


def _draw_underline(rng: RandomGenerator, canvas: UInt8Image, text_bottom: int, thickness: int) -> None:
    height, width = canvas.shape
    max_overlap = height // 4 if height > _UNDERLINE_OVERLAP_HEIGHT_THRESHOLD else 0
    y = text_bottom - rng.randint(-3, max_overlap)
    if rng.bernoulli(0.6):
        x0 = 0
        x1 = width
    else:
        x0 = rng.randrange(width)
        x1 = rng.randrange(width)
    cv2.line(canvas, (x0, y), (x1, y + rng.randint(-1, 1)), 255, thickness, cv2.LINE_AA)
    if y >= text_bottom and rng.bernoulli(0.5):
        dash_period = rng.randint(4, 8)
        canvas[:, np.arange(width) % dash_period < 3] = 0


def _draw_cell_border(
    rng: RandomGenerator, canvas: UInt8Image, left_margin: int, right_margin: int, thickness: int
) -> None:
    height, width = canvas.shape
    x0 = 0 if left_margin > _CELL_BORDER_MARGIN_THRESHOLD else -_HIDDEN_BORDER_OFFSET
    x1 = width - 1 if right_margin > _CELL_BORDER_MARGIN_THRESHOLD else width + _HIDDEN_BORDER_OFFSET
    y0 = rng.choice([-_HIDDEN_BORDER_OFFSET, 0])
    y1 = height + rng.choice([-1, _HIDDEN_BORDER_OFFSET])
    cv2.rectangle(canvas, (x0, y0), (x1, y1), 255, thickness)


def _draw_seal(rng: RandomGenerator, canvas: UInt8Image, text_mask: FloatImage) -> None:
    """Draw part of a round seal, whose lettering is `text_mask` warped along the rim."""
    height, width = canvas.shape
    text_height, text_width = text_mask.shape
    center_x = rng.randrange(width)
    center_y = rng.randint(-60, 100)
    radius = rng.randint(60, 130)
    text_radius = radius - 6
    for ring_radius in (radius, text_radius, text_radius - _SEAL_TEXT_HEIGHT):
        cv2.circle(canvas, (center_x, center_y), ring_radius, 255, rng.randint(1, 4), cv2.LINE_AA)
    rows, columns = np.mgrid[:height, :width].astype(np.float32)
    x_offsets = columns - center_x
    y_offsets = rows - center_y
    source_x = np.arctan2(x_offsets, -y_offsets) * (radius * text_height / _SEAL_TEXT_HEIGHT)
    source_y = (text_radius - np.hypot(x_offsets, y_offsets)) * (text_height / _SEAL_TEXT_HEIGHT)
    lettering = cv2.remap(text_mask, source_x % text_width, source_y, cv2.INTER_LINEAR)
    canvas |= (lettering * 255).astype(np.uint8)


def _draw_speckle(rng: RandomGenerator, canvas: UInt8Image) -> None:
    height, width = canvas.shape
    for _ in range(rng.randint(1, 2 + width // 14)):
        x = rng.randrange(width)
        y = rng.randrange(height)
        canvas[y : y + rng.randint(1, 2), x : x + rng.randint(1, 3)] = 255
