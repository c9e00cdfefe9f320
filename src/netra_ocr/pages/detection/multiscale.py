"""Detect text that is too large or too small for the scale at which the rest of the page was detected."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from netra_ocr.pages.candidates import Candidate, RecognizeLines, get_bounds
from netra_ocr.pages.detection.neural import DETECTION_AREA, resize_antialiased
from netra_ocr.pages.detection.postprocessing import estimate_skew
from netra_ocr.pages.detection.types import Detection, Detector, ImageArray, LineGeometry
from netra_ocr.pages.foreground import Boxes, ForegroundMask, find_components
from netra_ocr.pages.layout.elements import LayoutBox

__all__ = ["detect_page", "detect_small_text", "get_min_line_height", "may_have_small_text", "recover_large_text"]

# Heights in pixels, on a page resized to `DETECTION_AREA`.
_MIN_LINE_HEIGHT = 8
_MAX_SMALL_GLYPH_HEIGHT = 6
_MIN_LARGE_LINE_HEIGHT = 50
_MAX_SAFE_LINE_HEIGHT = 36
# Each level of the image pyramid, as a fraction of that size. The detector enlarges small images by half.
_PYRAMID_SCALES = (0.22, 0.11, 0.055)
# A level is skipped if the tallest region is lower than this on it, in pixels.
_MIN_LEVEL_HEIGHT = 9
# A region may be a fragment of its line, so this many of its heights are searched above and below it.
_BAND_MARGIN = 1.0
# Large text is bimodal, unlike a photograph, and has thick strokes, unlike a seal or a signature. These are the
# fractions of the variance that Otsu's threshold explains, and of the foreground that a morphological opening keeps.
_MIN_SEPARABILITY = 0.8
_MIN_THICK_FOREGROUND_FRACTION = 0.3
_OPENING_KERNEL = np.ones((3, 3), np.uint8)
_MIN_LARGE_CONFIDENCE = 0.8
# A ring or a square is recognized as one character, so large text needs two.
_MIN_LARGE_CHARACTER_COUNT = 2
_MIN_OVERLAP = 0.3
_MAX_LINE_OVERLAP = 0.5

# A page that was downscaled less than this has no legible text that is too small for the detector.
_MIN_SAFE_SCALE = 0.4
# On a page that was downscaled more than this, glyphs below this size at that scale merge into false lines.
_MIN_WHOLE_PAGE_SCALE = 0.28
_MIN_RESOLVED_GLYPH_SIZE = 4
# In line heights. Beside large text, ordinary glyphs count as small.
_MAX_RELATIVE_GLYPH_SIZE = 0.25
# In the page's pixels. Smaller glyphs cannot be recognized.
_MIN_GLYPH_SIZE = 6
# A region of small text has at least this many glyphs, and its neighborhood little other foreground.
_MIN_GLYPH_COUNT = 4
_MAX_GLYPH_ASPECT_RATIO = 6
_MAX_FOREGROUND_DENSITY = 0.3
# The glyph size in pixels that a tile is sized for, and the margin around a tile in glyph sizes.
_TILE_GLYPH_SIZE = 11
_TILE_MARGIN = 4


def _get_scale(image: ImageArray) -> float:
    """Return the scale that resizes `image` to `DETECTION_AREA`."""
    return math.sqrt(DETECTION_AREA / (image.shape[0] * image.shape[1]))


def get_min_line_height(image: ImageArray) -> float:
    """Return the height in pixels below which a line that was detected on the whole page may be a fragment."""
    return _MIN_LINE_HEIGHT / _get_scale(image)


def detect_page(detector: Detector, image: ImageArray) -> Detection:
    """Run `detector`, and again on tiles if the page's text is too small for it, so that the text orients the page."""
    detection = detector(image)
    scale = _get_scale(image)
    has_lines = bool(detection.lines) or detection.is_sideways
    if detection.is_final or (has_lines and scale > _MIN_WHOLE_PAGE_SCALE):
        return detection
    foreground = ForegroundMask.from_gray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
    components = find_components(foreground.pixels)
    if has_lines and not _is_mostly_small(components, scale):
        return detection
    small_text = detect_small_text(image, foreground.pixels, components, detector)
    if small_text.is_sideways:
        return replace(detection, candidate_rotations=small_text.candidate_rotations)
    if not small_text.lines:
        return detection
    return _merge_small_text(detection, small_text)


def _merge_small_text(detection: Detection, small_text: Detection) -> Detection:
    """Add the lines of `small_text` to `detection`, and remove the lines and figures that they cover."""
    x, y = np.array([line.center for line in small_text.lines]).T
    areas = np.array([line.length * line.height for line in small_text.lines])

    def is_small_text(box: LayoutBox) -> bool:
        is_inside = (box.x0 < x) & (x < box.x1) & (box.y0 < y) & (y < box.y1)
        return bool(areas[is_inside].sum() > _MIN_OVERLAP * box.width * box.height)

    lines = [line for line in detection.lines if not is_small_text(get_bounds(line.get_polygon()))]
    lines = [line for line in lines if not _is_duplicate(line, small_text.lines)]
    figures = [points for points in detection.figures if not is_small_text(get_bounds(points))]
    return replace(
        detection, lines=lines + small_text.lines, figures=figures, skew=small_text.skew, candidate_rotations=(0,)
    )


def _is_mostly_small(components: Boxes, scale: float) -> bool:
    """Whether most of the glyph-sized foreground is in components that the detector cannot resolve at `scale`."""
    sizes = components[:, 2:].min(axis=1)
    is_glyph = (components[:, 2:].max(axis=1) >= _MIN_GLYPH_SIZE) & (sizes * scale < _MAX_SAFE_LINE_HEIGHT)
    is_small = components[:, 2:].mean(axis=1) * scale < _MIN_RESOLVED_GLYPH_SIZE
    return bool(sizes[is_glyph & is_small].sum() > sizes[is_glyph & ~is_small].sum())


def recover_large_text(
    image: ImageArray, detection: Detection, detector: Detector, recognize: RecognizeLines
) -> list[Candidate]:
    """Return the legible lines that an image pyramid shows where `detection` has figures or very tall lines."""
    min_height = _MIN_LARGE_LINE_HEIGHT / _get_scale(image)
    regions = [get_bounds(points) for points in detection.figures]
    regions += [get_bounds(line.get_polygon()) for line in detection.lines if line.height > min_height]
    regions = [region for region in regions if region.height > min_height / 2 and _has_large_strokes(image, region)]
    if not regions:
        return []

    geometries = []
    for line in _detect_on_pyramid(image, regions, detector):
        box = get_bounds(line.get_polygon())
        if line.height > min_height and any(region.compute_overlap_ratio(box) > _MIN_OVERLAP for region in regions):
            geometries.append(line)
    legible = [
        candidate
        for candidate in recognize(geometries)
        if candidate.mean_confidence > _MIN_LARGE_CONFIDENCE
        and candidate.alphanumeric_count >= _MIN_LARGE_CHARACTER_COUNT
    ]
    return [replace(candidate, is_verified=True) for candidate in _suppress_overlaps(legible)]


def _detect_on_pyramid(image: ImageArray, regions: list[LayoutBox], detector: Detector) -> Iterator[LineGeometry]:
    """Yield the lines, in the page's pixels, of each pyramid level of the horizontal band that holds `regions`."""
    scale = _get_scale(image)
    max_height = max(region.height for region in regions)
    top = max(round(min(region.y0 - _BAND_MARGIN * region.height for region in regions)), 0)
    bottom = round(max(region.y1 + _BAND_MARGIN * region.height for region in regions))
    band = image[top:bottom]
    level_image = band
    for level_index, fraction in enumerate(_PYRAMID_SCALES):
        if level_index > 0 and max_height * scale * fraction < _MIN_LEVEL_HEIGHT:
            break
        level_image = resize_antialiased(level_image, min(scale * fraction * band.shape[1] / level_image.shape[1], 1))
        level_to_band = np.array(band.shape[1::-1]) / level_image.shape[1::-1]
        vertical_scale = level_to_band[1]
        for line in detector(level_image).lines:
            centerline = line.centerline * level_to_band + np.array([0, top])
            yield LineGeometry(centerline, line.ascent * vertical_scale, line.descent * vertical_scale)


def _suppress_overlaps(candidates: list[Candidate]) -> list[Candidate]:
    """Non-maximum suppression by `total_confidence`."""
    selected: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda item: item.total_confidence, reverse=True):
        if all(_compute_overlap(candidate.box, other.box) < _MAX_LINE_OVERLAP for other in selected):
            selected.append(candidate)
    return selected


def _compute_overlap(first: LayoutBox, second: LayoutBox) -> float:
    """Return the area of the intersection divided by that of the smaller box."""
    return max(first.compute_overlap_ratio(second), second.compute_overlap_ratio(first))


def _has_large_strokes(image: ImageArray, region: LayoutBox) -> bool:
    crop = image[max(round(region.y0), 0) : round(region.y1), max(round(region.x0), 0) : round(region.x1)]
    if crop.size == 0:
        return False
    gray = cv2.cvtColor(resize_antialiased(crop, min(_get_scale(image), 1)), cv2.COLOR_RGB2GRAY)
    _, light_mask = cv2.threshold(gray, 0, 1, cv2.THRESH_OTSU)
    light_fraction = float(light_mask.mean())
    if not 0 < light_fraction < 1:
        return False
    dark_mask = 1 - light_mask
    contrast = cv2.mean(gray, light_mask)[0] - cv2.mean(gray, dark_mask)[0]
    between_class_variance = light_fraction * (1 - light_fraction) * contrast**2
    if between_class_variance < _MIN_SEPARABILITY * gray.var():
        return False
    # The foreground is the minority class.
    foreground = light_mask if light_fraction < 0.5 else dark_mask
    thick_strokes = cv2.morphologyEx(foreground, cv2.MORPH_OPEN, _OPENING_KERNEL)
    return cv2.countNonZero(thick_strokes) > _MIN_THICK_FOREGROUND_FRACTION * cv2.countNonZero(foreground)


def may_have_small_text(image: ImageArray, line_height: float) -> bool:
    """Return whether detection downscaled the page enough to lose legible text, for its size or large text."""
    scale = _get_scale(image)
    return scale < _MIN_SAFE_SCALE or line_height == 0 or line_height * scale > _MAX_SAFE_LINE_HEIGHT


def detect_small_text(
    image: ImageArray, residual: ImageArray, components: Boxes, detector: Detector, line_height: float = 0
) -> Detection:
    """Run `detector` on tiles around clusters of small glyphs.

    Args:
        image: The RGB page.
        residual: The mask of the foreground that no line covers.
        components: The boxes of its connected components.
        detector: Resizes each tile to suit its text.
        line_height: The typical height of the lines that are already known, or 0.

    Returns:
        The lines in the page's pixels, and the quarter turns that most tiles suggest.
    """
    lines: list[LineGeometry] = []
    vertical_tile_count = 0
    horizontal_tile_count = 0
    max_size = max(_MAX_SMALL_GLYPH_HEIGHT / _get_scale(image), _MAX_RELATIVE_GLYPH_SIZE * line_height)
    for region, glyph_size in _find_small_text_regions(residual, components, max_size):
        for core, tile in _split_region(region, glyph_size):
            left = max(round(tile.x0), 0)
            top = max(round(tile.y0), 0)
            detection = detector(image[top : round(tile.y1), left : round(tile.x1)])
            if detection.is_sideways:
                vertical_tile_count += 1
                continue
            if detection.lines:
                horizontal_tile_count += 1
            for line in detection.lines:
                page_line = replace(line, centerline=line.centerline + np.array([left, top]))
                if core.contains(*page_line.center.tolist()) and not _is_duplicate(page_line, lines):
                    lines.append(page_line)
    candidate_rotations = (1,) if vertical_tile_count > horizontal_tile_count else (0,)
    return Detection(lines, skew=estimate_skew(lines), candidate_rotations=candidate_rotations)


def _is_duplicate(line: LineGeometry, others: Sequence[LineGeometry]) -> bool:
    x, y = line.center.tolist()
    return any(
        other.centerline[0, 0] <= x <= other.centerline[-1, 0]
        and abs(np.interp(x, *other.centerline.T) - y) < line.x_height
        for other in others
    )


def _find_small_text_regions(
    residual: ImageArray, components: Boxes, max_size: float
) -> Iterator[tuple[LayoutBox, float]]:
    """Yield the box of each cluster of small glyphs, with their median size in pixels."""
    short_sides = components[:, 2:].min(axis=1)
    long_sides = components[:, 2:].max(axis=1)
    is_glyph = (long_sides >= _MIN_GLYPH_SIZE) & (short_sides <= max_size) & (2 * short_sides >= _MIN_GLYPH_SIZE)
    glyphs = components[is_glyph & (long_sides <= _MAX_GLYPH_ASPECT_RATIO * short_sides)]
    if len(glyphs) < _MIN_GLYPH_COUNT:
        return

    # Glyphs in adjacent cells of a coarse grid belong to one region.
    cell_size = max(round(max_size), 1)
    grid = np.zeros([side // cell_size + 2 for side in residual.shape], np.uint8)
    starts = glyphs[:, :2] // cell_size
    ends = (glyphs[:, :2] + glyphs[:, 2:]) // cell_size + 2
    for (x0, y0), (x1, y1) in zip(starts.tolist(), ends.tolist(), strict=True):
        grid[y0:y1, x0:x1] = 1
    _, grid_labels = cv2.connectedComponents(grid)
    labels = grid_labels[starts[:, 1], starts[:, 0]]
    for label in np.flatnonzero(np.bincount(labels) >= _MIN_GLYPH_COUNT):
        members = glyphs[labels == label]
        x0, y0 = members[:, :2].min(axis=0).tolist()
        x1, y1 = (members[:, :2] + members[:, 2:]).max(axis=0).tolist()
        neighborhood = residual[max(y0 - cell_size, 0) : y1 + cell_size, max(x0 - cell_size, 0) : x1 + cell_size]
        if np.count_nonzero(neighborhood) < _MAX_FOREGROUND_DENSITY * neighborhood.size:
            yield LayoutBox(x0, y0, x1, y1), float(np.median(members[:, 3]))


def _split_region(region: LayoutBox, glyph_size: float) -> Iterator[tuple[LayoutBox, LayoutBox]]:
    """Yield horizontal strips that the detector need not downscale, each without and with its overlap margin."""
    margin = _TILE_MARGIN * glyph_size
    max_area = DETECTION_AREA * (glyph_size / _TILE_GLYPH_SIZE) ** 2
    strip_height = max(max_area / (region.width + 2 * margin) - 2 * margin, 2 * margin)
    for top in np.arange(region.y0, region.y1, strip_height).tolist():
        core = LayoutBox(region.x0, top, region.x1, min(top + strip_height, region.y1))
        yield core, LayoutBox(core.x0 - margin, core.y0 - margin, core.x1 + margin, core.y1 + margin)
