"""From a page's segments, figures and ruling lines to its blocks, in reading order."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np

from netra_ocr.pages.detection.types import Points
from netra_ocr.pages.layout.column_splitting import split_merged_cells
from netra_ocr.pages.layout.comb_fields import merge_comb_fields, remove_comb_rules
from netra_ocr.pages.layout.decoding import Cell, DecodedPage, decode_page, is_illegible_noise
from netra_ocr.pages.layout.elements import Element, Figure, LayoutBox, Segment, TableBlock, TextElement
from netra_ocr.pages.layout.features import FloatArray, PageGeometry, compute_weighted_median
from netra_ocr.pages.layout.figures import filter_figures, insert_figures
from netra_ocr.pages.layout.leaders import remove_leaders
from netra_ocr.pages.layout.levels import assign_levels
from netra_ocr.pages.layout.line_joining import collect_words
from netra_ocr.pages.layout.predictor import LayoutPredictor
from netra_ocr.pages.layout.table_assignment import assign_tables
from netra_ocr.pages.layout.table_grid import Grid, find_grids
from netra_ocr.pages.layout.text_blocks import build_text_blocks

__all__ = ["analyze_layout", "load_default_predictor"]


def analyze_layout(
    texts: Sequence[TextElement],
    figures: Sequence[Figure],
    horizontal_rules: Sequence[Points],
    vertical_rules: Sequence[Points],
    page: LayoutBox,
    predictor: LayoutPredictor | None = None,
) -> list[Element]:
    """Arrange an upright, deskewed page.

    Args:
        texts: The recognized segments, in any order. Each is in exactly one returned element, unless it is
            illegible noise. Leader dots are removed, and a segment that covers several cells is split.
        figures: The detected figures.
        horizontal_rules: The two end points of each ruling line; likewise `vertical_rules`.
        page: The box of the page.
        predictor: The layout model. The default is `netra/layout-1`.

    Returns:
        The text blocks, tables and figures in reading order. Legible segments that look like noise come last.
    """
    if not texts:
        return sorted(figures, key=lambda figure: figure.y0)
    heights = np.array([text.height for text in texts], np.float32)
    line_height = compute_weighted_median(heights, [text.text for text in texts])
    figures = filter_figures(figures, texts, page, line_height)
    horizontal = np.array(horizontal_rules, np.float32).reshape(-1, 2, 2)
    vertical = np.array(vertical_rules, np.float32).reshape(-1, 2, 2)
    texts, combs = merge_comb_fields(texts, vertical, line_height)
    horizontal = remove_comb_rules(horizontal, combs, line_height)
    vertical = remove_comb_rules(vertical, combs, line_height)
    grids = list(find_grids(list(horizontal.astype(np.float64)), list(vertical.astype(np.float64)), line_height))

    def decode(segments: Sequence[TextElement]) -> DecodedPage:
        segments = sorted(segments, key=lambda text: (text.center_y, text.x0))
        boxes = [
            (text.x0, text.center_y - text.height / 2, text.x1, text.center_y + text.height / 2) for text in segments
        ]
        geometry = PageGeometry(
            boxes=np.array(boxes, np.float32),
            strokes=np.array([text.stroke_width for text in segments], np.float32),
            texts=[text.text for text in segments],
            figures=_stack_boxes(figures),
            horizontal_rules=horizontal,
            vertical_rules=vertical,
            page=_stack_boxes([page])[0],
        )
        return decode_page(predictor or load_default_predictor(), segments, geometry, line_height)

    decoded = decode(texts)
    if parts := _split_unruled_cells(decoded, grids):
        decoded = decode([part for text in texts for part in parts.get(text, [text])])
    remove_leaders(decoded.segments)
    tables = assign_tables(decoded, grids)
    page_words = collect_words(text.text for text in texts)
    elements = _build_elements(decoded, tables, line_height, page_words)
    assign_levels(elements, line_height)
    insert_figures(elements, figures, line_height)
    noise = [segment for segment in decoded.noise if segment not in tables]
    if decoded.segments:
        noise = [segment for segment in noise if not is_illegible_noise(segment)]
    return [*elements, *build_text_blocks(noise, line_height, page_words)]


def _split_unruled_cells(page: DecodedPage, grids: Sequence[Grid]) -> dict[TextElement, list[TextElement]]:
    """Map each segment that covers several cells to its parts. Inside a grid, only ruling lines separate columns."""

    def is_ruled(cell: Cell) -> bool:
        text = cell.segments[0].text
        return any(grid.box.contains(text.center_x, text.center_y) for grid in grids)

    parts: dict[TextElement, list[TextElement]] = {}
    for cells in page.tables:
        parts |= split_merged_cells([cell for cell in cells if not is_ruled(cell)])
    return parts


@cache
def load_default_predictor() -> LayoutPredictor:
    return LayoutPredictor()


def _stack_boxes(items: Sequence[LayoutBox]) -> FloatArray:
    return np.array([(item.x0, item.y0, item.x1, item.y1) for item in items], np.float32).reshape(-1, 4)


def _build_elements(
    page: DecodedPage, tables: dict[Segment, TableBlock], line_height: float, page_words: frozenset[str]
) -> list[Element]:
    """Return the blocks in reading order. A table takes the median position of its segments."""
    table_positions: dict[TableBlock, list[int]] = defaultdict(list)
    items: list[tuple[int, Segment | TableBlock]] = []
    for position, segment in enumerate([*page.segments, *page.noise]):
        if segment in tables:
            table_positions[tables[segment]].append(position)
        elif position < len(page.segments):
            items.append((position, segment))
    items += [(positions[len(positions) // 2], table) for table, positions in table_positions.items()]
    items.sort(key=lambda item: item[0])
    elements: list[Element] = []
    for _, group in itertools.groupby((item for _, item in items), key=type):
        run = list(group)
        elements += build_text_blocks([item for item in run if isinstance(item, Segment)], line_height, page_words)
        elements += [item for item in run if isinstance(item, TableBlock)]
    return elements
