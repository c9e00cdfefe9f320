"""The levels of headings and the nesting depths of list items on one page."""

from collections.abc import Sequence

from netra_ocr.pages.layout.elements import Element, TextBlock
from netra_ocr.pages.layout.headings import MAX_LEVEL, get_page_level
from netra_ocr.pages.layout.labels import Alignment

__all__ = ["assign_levels"]

# In line heights.
_MIN_TITLE_HEIGHT = 1.6
_MIN_NESTING_INDENT = 0.55


def assign_levels(elements: Sequence[Element], line_height: float) -> None:
    """Set the `level` of each heading and list item in `elements`, which are in reading order."""
    indents: list[float] = []
    previous: TextBlock | None = None
    for block in elements:
        if not isinstance(block, TextBlock) or block.type != "list_item":
            indents.clear()
            if isinstance(block, TextBlock) and block.type == "heading":
                block.level = _get_heading_level(block, line_height)
            continue
        if previous is not None and block.continues_previous:
            block.level = previous.level
            continue
        if previous is not None and block.y0 < previous.y0:
            indents.clear()
        indent = block.rows[0].x0 / line_height
        while indents and indent < indents[-1] + _MIN_NESTING_INDENT:
            indents.pop()
        indents.append(indent)
        block.level = min(len(indents), MAX_LEVEL)
        previous = block


def _get_heading_level(heading: TextBlock, line_height: float) -> int:
    is_large = heading.rows[0].height > _MIN_TITLE_HEIGHT * line_height
    return get_page_level(heading.text, is_prominent=is_large or heading.alignment == Alignment.CENTER)
