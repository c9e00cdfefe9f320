"""Round the estimated font sizes of a document to a few, so that text printed in one size is set in one."""

import math
from collections import defaultdict
from collections.abc import Sequence

from netra_ocr.exporters.docx.printed_paragraphs import PrintedParagraph
from netra_ocr.utils.weighted_median import compute_weighted_median

__all__ = ["round_font_size", "unify_font_sizes"]

_MIN_FONT_SIZE = 3.0
_MAX_FONT_SIZE = 400.0
# How far an estimate may be below and above a common size, as ratios. Text that grows may need condensing.
_RATIO_RANGE = (0.95, 1.09)
# The estimates of short texts, up to this many ems, are less exact.
_MAX_SHORT_WIDTH = 10
_SHORT_RATIO_RANGE = (0.86, 1.22)
# To keep a common size, a paragraph's line spacing may grow by this factor.
_MAX_SPACING_EXCESS = 1.08


def round_font_size(size: float) -> float:
    """Round down to the half point, which is Word's unit."""
    return math.floor(2 * min(max(size, _MIN_FONT_SIZE), _MAX_FONT_SIZE) + 0.25) / 2


def unify_font_sizes(pages: Sequence[Sequence[PrintedParagraph]]) -> None:
    """Set each paragraph's `font_size` to the most common size near it in its script.

    Pages are unified first, so that the paragraphs of one page that share a size keep sharing one.
    """
    for is_khmer in (False, True):
        in_script = [[paragraph for paragraph in page if paragraph.is_khmer == is_khmer] for page in pages]
        for paragraphs in in_script:
            _snap_sizes(paragraphs, _SHORT_RATIO_RANGE)
            _limit_sizes(paragraphs)
        _snap_sizes([paragraph for paragraphs in in_script for paragraph in paragraphs], _RATIO_RANGE)


def _snap_sizes(paragraphs: Sequence[PrintedParagraph], short_ratio_range: tuple[float, float]) -> None:
    width_by_size: dict[float, float] = defaultdict(float)
    for paragraph in paragraphs:
        paragraph.font_size = round_font_size(paragraph.font_size)
        width_by_size[paragraph.font_size] += paragraph.em_width
    common_sizes: list[float] = []
    for size in sorted(width_by_size, key=width_by_size.__getitem__, reverse=True):
        if _find_common_size(size, common_sizes, _RATIO_RANGE) is None:
            common_sizes.append(size)
    for paragraph in paragraphs:
        ratio_range = short_ratio_range if paragraph.em_width < _MAX_SHORT_WIDTH else _RATIO_RANGE
        paragraph.font_size = _find_common_size(paragraph.font_size, common_sizes, ratio_range) or paragraph.font_size


def _limit_sizes(paragraphs: Sequence[PrintedParagraph]) -> None:
    """Reduce the size of tightly spaced text, so that Word does not clip its marks."""
    paragraphs_by_size = defaultdict(list)
    for paragraph in paragraphs:
        paragraphs_by_size[paragraph.font_size].append(paragraph)
    for size, members in paragraphs_by_size.items():
        max_sizes = [paragraph.max_font_size for paragraph in members]
        max_size = compute_weighted_median(max_sizes, [paragraph.em_width for paragraph in members])
        for paragraph, own_max_size in zip(members, max_sizes, strict=True):
            paragraph.font_size = round_font_size(min(size, max_size, _MAX_SPACING_EXCESS * own_max_size))


def _find_common_size(size: float, common_sizes: Sequence[float], ratio_range: tuple[float, float]) -> float | None:
    min_ratio, max_ratio = ratio_range
    return next((common for common in common_sizes if min_ratio <= size / common <= max_ratio), None)
