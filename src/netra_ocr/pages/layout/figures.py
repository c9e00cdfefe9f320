"""Filter the detected figures, and insert them into the reading order."""

from collections.abc import Sequence

from netra_ocr.pages.layout.elements import (
    Element,
    Figure,
    LayoutBox,
    TableBlock,
    TextBlock,
    TextElement,
    compute_bounds,
)

__all__ = ["filter_figures", "insert_figures"]

# As a fraction of the page's width.
_EDGE_TOLERANCE = 0.02
# In line heights.
_MIN_SIZE = 1.0
_MIN_SIZE_IN_TABLE = 4.0
_MAX_CAPTION_GAP = 2.0
_MIN_TABLE_OVERLAP = 0.8


def filter_figures(
    figures: Sequence[Figure], texts: Sequence[TextElement], page: LayoutBox, line_height: float
) -> list[Figure]:
    """Merge overlapping figures, and remove blots and the background of a photographed page."""
    merged: list[Figure] = []
    for figure in figures:
        if _is_background(figure, texts, page):
            continue
        while other := next((other for other in merged if other.compute_overlap_ratio(figure) > 0), None):
            merged.remove(other)
            figure = Figure(*compute_bounds([figure, other]))
        merged.append(figure)
    return [figure for figure in merged if min(figure.width, figure.height) >= _MIN_SIZE * line_height]


def _is_background(figure: Figure, texts: Sequence[TextElement], page: LayoutBox) -> bool:
    """Return whether `figure` touches two edges of the page and contains most of its text."""
    gaps = (figure.x0 - page.x0, figure.y0 - page.y0, page.x1 - figure.x1, page.y1 - figure.y1)
    edge_count = sum(gap < _EDGE_TOLERANCE * page.width for gap in gaps)
    return edge_count > 1 and sum(text.compute_overlap_ratio(figure) > 0.5 for text in texts) > len(texts) / 2


def insert_figures(elements: list[Element], figures: Sequence[Figure], line_height: float) -> None:
    """Insert each figure before its caption, or else after the last element above it. Table shading is left out."""
    tables = [element for element in elements if isinstance(element, TableBlock)]
    for figure in sorted(figures, key=lambda figure: (figure.y0, figure.x0)):
        is_small = min(figure.width, figure.height) < _MIN_SIZE_IN_TABLE * line_height
        if not (is_small and any(figure.compute_overlap_ratio(table) > _MIN_TABLE_OVERLAP for table in tables)):
            elements.insert(_find_insertion_index(elements, figure, line_height), figure)


def _find_insertion_index(elements: list[Element], figure: Figure, line_height: float) -> int:
    stacked = [index for index, item in enumerate(elements) if item.x0 < figure.x1 and item.x1 > figure.x0]
    for index in stacked:
        element = elements[index]
        is_caption = isinstance(element, TextBlock) and element.type == "caption"
        if is_caption and abs(element.y0 - figure.y1) < _MAX_CAPTION_GAP * line_height:
            return _move_caption(elements, index)
    above = [index for index, item in enumerate(elements) if item.y0 < figure.center_y - line_height]
    if stacked_above := set(stacked).intersection(above):
        index = max(stacked_above) + 1
        # Short blocks further down the same column need not overlap the figure horizontally.
        while index < len(elements) and elements[index - 1].y0 < elements[index].y0 < figure.y0:
            index += 1
    else:
        index = stacked[0] if stacked else max(above, default=-1) + 1
    while index < len(elements) and _is_continuation(elements[index]):
        index += 1
    return index


def _move_caption(elements: list[Element], index: int) -> int:
    """Move the caption of a figure at the top of some columns before the first of them, and return its index."""
    caption = elements[index]
    for position, element in enumerate(elements[:index]):
        if element.y0 > caption.center_y and element.x0 < caption.x1 and element.x1 > caption.x0:
            previous = elements[position - 1]
            if position > 0 and previous.x1 < element.x0 and previous.y1 > element.y0:
                elements.insert(position, elements.pop(index))
                return position
            break
    return index


def _is_continuation(element: Element) -> bool:
    return isinstance(element, TextBlock) and element.continues_previous
