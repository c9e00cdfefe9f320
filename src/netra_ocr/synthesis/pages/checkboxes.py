"""Draw form lines with checkboxes. A checkbox is a character, so it is annotated as part of its text line."""

import cv2
import numpy as np

from netra_ocr.synthesis.augmentation.photometric import UInt8Image
from netra_ocr.synthesis.pages.context import PageContext
from netra_ocr.synthesis.pages.text_strips import TextStrip

__all__ = ["draw_checkbox_rows"]

# Polylines in the unit square, by state.
_FRAME = [(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]
_MARKS = {
    "empty": [],
    "checked": [[(0.2, 0.55), (0.42, 0.8), (0.85, 0.15)]],
    "crossed": [[(0.15, 0.15), (0.85, 0.85)], [(0.15, 0.85), (0.85, 0.15)]],
}


def _generate_checkbox(strip: TextStrip, state: str, size_ratio: float, thickness: int) -> UInt8Image:
    """Generate the mask of a checkbox of `size_ratio` x-heights, with the height of `strip`."""
    height = strip.mask.shape[0]
    size = min(int(strip.x_height * size_ratio), height - 3)
    top = np.clip(round(strip.center_y - 0.55 * size), 1, height - size - 2)
    mask = np.zeros((height, size + 3), np.uint8)
    polylines = [(np.array(points) * size + (1, top)).astype(np.int32) for points in [_FRAME, *_MARKS[state]]]
    cv2.polylines(mask, polylines, isClosed=False, color=255, thickness=thickness, lineType=cv2.LINE_AA)
    return mask


def draw_checkbox_rows(context: PageContext, x0: float, x1: float, y: float) -> float:
    """Draw lines of an optional label and options with checkboxes, and return the y coordinate of the bottom."""
    rng = context.rng
    style = context.body_style
    strip = style.strip
    size_ratio = rng.uniform(1, 1.7)
    thickness = rng.choice([1, 1, 2])
    box_gap = np.zeros((strip.mask.shape[0], int(strip.x_height * rng.uniform(0.3, 0.9))), np.uint8)
    option_gap = np.zeros((strip.mask.shape[0], int(strip.x_height * rng.uniform(0.6, 2.4))), np.uint8)
    line_height = style.x_height * max(context.line_spacing, 2.4)
    has_labels = rng.bernoulli(0.6)
    for _ in range(rng.randint(2, 6)):
        segments = [strip.sample_phrase(rng, strip.x_height * rng.uniform(3, 10)), option_gap] if has_labels else []
        for _ in range(rng.randint(1, 3)):
            checkbox = _generate_checkbox(strip, rng.choice(["empty", *_MARKS]), size_ratio, thickness)
            segments += [checkbox, box_gap, strip.sample_phrase(rng, strip.x_height * rng.uniform(2, 9)), option_gap]
        context.canvas.draw_text_mask(style, np.hstack(segments[:-1]), x0, x1, y + line_height / 2)
        y += line_height
    return y
