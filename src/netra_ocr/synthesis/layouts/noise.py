"""The errors of detection and recognition, applied to a noise-free page."""

import math
import re
from dataclasses import replace

from netra_ocr.pages.layout.labels import SegmentType
from netra_ocr.synthesis.layouts.canvas import Box, Canvas, Font, Segment

__all__ = ["add_noise"]

_KHMER_LETTER = re.compile("[ក-អ]")
_NOISE_TEXTS = (".", "-", "1", "'", ":", "ក", "o", "I", "|", ",", "។", "•", "8", "ti", "..", "៖")


def add_noise(canvas: Canvas) -> None:
    """Modify `canvas` in place. Each page has its own error rates."""
    _merge_segments(canvas)
    _split_and_drop_segments(canvas)
    _add_false_detections(canvas)
    _perturb_segments(canvas)
    _drop_rules(canvas)
    _warp_page(canvas)


def _merge_segments(canvas: Canvas) -> None:
    rng = canvas.rng
    max_gap = rng.uniform(0.35, 1.6)
    max_cell_gap = 0.0 if canvas.vertical_rules or rng.bernoulli(0.5) else rng.log_uniform(0.4, 1.4)
    merged: list[Segment] = []
    for segment in canvas.segments:
        if not merged or abs(segment.y - merged[-1].y) > 0.3:
            merged.append(segment)
            continue
        last = merged[-1]
        gap = (segment.x0 - last.x1) * rng.uniform(0.8, 1.25)
        is_same_line = segment.line == last.line
        is_same_row = segment.block.row == last.block.row >= 0
        if not (-0.3 < gap < max_gap if is_same_line else is_same_row and 0 < gap < max_cell_gap):
            merged.append(segment)
            continue
        weight = (segment.x1 - segment.x0) / max(segment.x1 - last.x0, segment.x1 - segment.x0)
        last.stroke += weight * (segment.stroke - last.stroke)
        last.height = max(last.height, segment.height)
        last.x1 = max(segment.x1, last.x1)
        last.text += (" " if gap > 0.2 else "") + segment.text
        if not is_same_line:
            last.block.is_spanning = True
    canvas.segments = merged


def _split_and_drop_segments(canvas: Canvas) -> None:
    rng = canvas.rng
    split_probability = rng.choice((0, 0.02, 0.06, rng.uniform(0, 0.3)))
    character_drop_probability = rng.choice((0, 0, rng.uniform(0, 0.4)))
    drop_probability = rng.choice((0, 0, 0, 0.03))
    segments = []
    for segment in canvas.segments:
        if rng.bernoulli(character_drop_probability if len(segment.text) == 1 else drop_probability):
            continue
        while segment.x1 - segment.x0 > 4 and len(segment.text) > 6 and rng.bernoulli(split_probability):
            fraction = rng.uniform(0.08, 0.95)
            x = segment.x0 + fraction * (segment.x1 - segment.x0)
            index = min(max(round(fraction * len(segment.text)), 1), len(segment.text) - 1)
            gap = min(rng.log_uniform(0.1, 0.6 if segment.block.table >= 0 else 1.5), (segment.x1 - x) / 2)
            segments.append(replace(segment, x1=x, text=segment.text[:index].strip() or "a"))
            segment = replace(segment, x0=x + gap, text=segment.text[index:].strip() or "a")
        segments.append(segment)
    canvas.segments = segments


def _add_false_detections(canvas: Canvas) -> None:
    rng = canvas.rng
    x0, y0, x1, y1 = canvas.page
    for _ in range(rng.choice((0, 0, 0, 0, 1, 2, rng.randint(0, 10)))):
        x = rng.choice((rng.uniform(x0, x1), x0 + rng.random(), x1 - 1 - rng.random()))
        canvas.start_block(SegmentType.NOISE)
        font = Font(rng.log_uniform(0.35, 1.5), rng.log_uniform(0.7, 2))
        canvas.add_segment(rng.choice(_NOISE_TEXTS), x, x + rng.log_uniform(0.25, 1.3), rng.uniform(y0, y1), font)
    _add_false_words(canvas)
    if rng.bernoulli(0.12):
        x = rng.uniform(x0, x1 - 2)
        y = rng.uniform(y0, y1)
        canvas.figures.append((x, y, x + rng.uniform(2, 8), y + rng.uniform(1, 7)))
    if rng.bernoulli(0.06):
        inset = rng.uniform(0, 0.5)
        canvas.add_frame(x0 + inset, y0 + inset, x1 - inset, y1 - inset)
    for _ in range(rng.choice((0, 0, 0, 0, 1, 3))):
        x = rng.uniform(x0, x1)
        y = rng.uniform(y0, y1)
        canvas.add_horizontal_rule(x, x + rng.log_uniform(1, 8), y)
        canvas.add_vertical_rule(rng.choice((x0, x1)), y, y + rng.log_uniform(1, 20))


def _add_false_words(canvas: Canvas) -> None:
    """Add what the recognizer makes of dashed rules, bleed-through and the texture of photographs."""
    rng = canvas.rng
    x0, y0, x1, y1 = canvas.page
    regions: list[tuple[Box, Font, float, int]] = []
    if canvas.segments and rng.bernoulli(0.1):
        y = rng.choice(canvas.segments).y + 0.6 * canvas.pitch
        regions.append(((x0, y, x1 - 4, y + 0.1), Font(rng.uniform(0.2, 0.45), rng.uniform(0.4, 1)), 10, 3))
    if rng.bernoulli(0.05):
        regions.append((canvas.page, Font(rng.uniform(0.7, 1), rng.uniform(0.35, 0.6)), 2.5, 10))
    for figure in canvas.figures:
        if rng.bernoulli(0.15):
            regions.append((figure, Font(rng.log_uniform(0.5, 1.6), rng.log_uniform(0.6, 2)), 1.5, 7))
    for (x0, y0, x1, y1), font, max_width, max_count in regions:
        for _ in range(rng.randint(1, max_count)):
            x = rng.uniform(x0, x1 - 1)
            width = rng.log_uniform(0.4, max_width)
            canvas.start_block(SegmentType.NOISE)
            canvas.add_segment(
                canvas.text.sample_prose(width, rng.bernoulli(0.3)), x, x + width, rng.uniform(y0, y1), font
            )


def _perturb_segments(canvas: Canvas) -> None:
    rng = canvas.rng
    x_jitter = rng.log_uniform(0.02, 0.12)
    y_jitter = rng.log_uniform(0.015, 0.08)
    height_jitter = rng.uniform(0.02, 0.08)
    stroke_jitter = rng.log_uniform(0.015, 0.09)
    # Blur hides differences in stroke width.
    stroke_exponent = rng.choice((1, 1, rng.uniform(0.4, 1)))
    digit_height = rng.uniform(0.5, 0.95) if canvas.text.is_khmer else rng.uniform(0.78, 1)
    latin_height = rng.uniform(digit_height, 1) if canvas.text.is_khmer else 1
    # Users' detectors may pad their boxes.
    padding = rng.uniform(0, 0.3) if rng.bernoulli(0.15) else 0
    error_probability = rng.choice((0, 0.02, 0.05, 0.15))
    noise = rng.numpy.standard_normal((len(canvas.segments), 5)).tolist()
    for segment, (left, right, vertical, height, stroke) in zip(canvas.segments, noise, strict=True):
        is_short = segment.x1 - segment.x0 < 4 * segment.height
        if _KHMER_LETTER.search(segment.text):
            scale = 0.92 if is_short else 1
        else:
            scale = latin_height if segment.text.upper() != segment.text else digit_height
        spread = 1.7 if is_short else 1
        segment.height = segment.height * scale * math.exp(spread * height_jitter * height) + padding
        segment.stroke = segment.stroke**stroke_exponent * math.exp(spread * stroke_jitter * stroke)
        segment.x0 += x_jitter * left - padding / 2
        segment.x1 = max(segment.x1 + x_jitter * right + padding / 2, segment.x0 + 0.15)
        segment.y += y_jitter * vertical
        if rng.bernoulli(error_probability):
            segment.text = rng.choice(("", *_NOISE_TEXTS, *"កមសា")) + segment.text[1:] or "1"
        if rng.bernoulli(error_probability):
            segment.text = segment.text[:-1] + rng.choice(("", "", "", *_NOISE_TEXTS)) or "1"


def _drop_rules(canvas: Canvas) -> None:
    rng = canvas.rng
    drop_probability = rng.choice((0, 0, 0.05, 0.25))
    canvas.horizontal_rules = [rule for rule in canvas.horizontal_rules if not rng.bernoulli(drop_probability)]
    canvas.vertical_rules = [rule for rule in canvas.vertical_rules if not rng.bernoulli(drop_probability)]
    if rng.bernoulli(0.12):
        pieces = []
        for x0, y, x1, _ in canvas.horizontal_rules:
            cut = rng.uniform(x0, x1)
            pieces += [(x0, y, cut, y), (min(cut + rng.log_uniform(0.3, 6), x1), y, x1, y)]
        canvas.horizontal_rules = pieces
    if rng.bernoulli(0.05):
        # Users' detectors and the classical detector may report neither rules nor figures.
        canvas.horizontal_rules.clear()
        canvas.vertical_rules.clear()
        canvas.figures.clear()


def _warp_page(canvas: Canvas) -> None:
    """Apply the shear, perspective and curvature that remain after deskewing."""
    rng = canvas.rng
    strength = rng.choices((0.05, 0.3, 1), (6, 2.5, 1.5))[0]
    x0, y0, x1, y1 = canvas.page
    center_x = (x0 + x1) / 2
    center_y = (y0 + y1) / 2
    width = x1 - x0
    height = max(y1 - y0, width / 2)
    shear = strength * rng.gauss(0, 0.04)
    slope = strength * rng.gauss(0, 0.008)
    taper = strength * rng.gauss(0, 0.12) / height
    fan = strength * rng.gauss(0, 0.035) / height
    curvature = strength * rng.gauss(0, 0.03) / width

    def warp_point(x: float, y: float) -> tuple[float, float]:
        dx = x - center_x
        dy = y - center_y
        return x + shear * dy + taper * dx * dy, y + dx * (slope + fan * dy + curvature * dx) + taper * dy * dy / 2

    def warp_box(box: Box) -> Box:
        return *warp_point(*box[:2]), *warp_point(*box[2:])

    for segment in canvas.segments:
        scale = max(1 + taper * (segment.y - center_y), 0.5)
        x, segment.y = warp_point((segment.x0 + segment.x1) / 2, segment.y)
        half_width = scale * (segment.x1 - segment.x0) / 2
        segment.x0 = x - half_width
        segment.x1 = x + half_width
        segment.height *= scale
    canvas.figures = list(map(warp_box, canvas.figures))
    canvas.horizontal_rules = list(map(warp_box, canvas.horizontal_rules))
    canvas.vertical_rules = list(map(warp_box, canvas.vertical_rules))
