"""Helpers that the exporters share."""

import base64
import re
from collections.abc import Iterable

from netra_ocr.document import Block, Document, Page
from netra_ocr.pages.amounts import starts_with_signed_number

__all__ = [
    "KHMER_PATTERN",
    "POINTS_PER_INCH",
    "compute_list_depths",
    "count_separable_rows",
    "encode_data_uri",
    "get_figure_width_inches",
    "get_title",
    "replace_invalid_xml_characters",
    "split_hard_lines",
    "strip_bullet",
]

KHMER_PATTERN = re.compile("[\u1780-\u17ff]")
POINTS_PER_INCH = 72

_INVALID_XML_PATTERN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_BULLET_PATTERN = re.compile(r"[-–—•·*+●◦▪]\s*")
_DEFAULT_TITLE = "Document"


def strip_bullet(block: Block) -> str | None:
    """Return the text of a bulleted list item without its bullet, for formats that render their own bullets.

    Returns:
        None for any other block. A numbered item keeps its number as printed, in any script, because the number is
        content. So does an item whose bullet may be the sign of a number, as in `- 75 USD`.
    """
    if block.type != "list_item" or starts_with_signed_number(block.text):
        return None
    bullet = _BULLET_PATTERN.match(block.text)
    return block.text[bullet.end() :] if bullet else None


def replace_invalid_xml_characters(text: str) -> str:
    """Replace each character that XML 1.0 cannot hold, even escaped, with U+FFFD."""
    return _INVALID_XML_PATTERN.sub("\ufffd", text)


def split_hard_lines(text: str) -> list[str]:
    """Split `text` at its hard line breaks, and drop blank lines."""
    return [line for line in text.split("\n") if line.strip()]


def compute_list_depths(items: Iterable[Block]) -> list[int]:
    """Return the number of ancestors of each of the consecutive list `items`, whose levels may have gaps."""
    open_levels: list[int] = []
    depths = []
    for item in items:
        while open_levels and open_levels[-1] >= item.level:
            open_levels.pop()
        depths.append(len(open_levels))
        open_levels.append(item.level)
    return depths


def count_separable_rows(table: Block, max_row_count: int) -> int:
    """Return how many leading rows of `table`, up to `max_row_count`, share no merged cell with the rest."""
    row_count = max_row_count
    for row, _, row_span, _ in sorted(table.spans, reverse=True):
        if row < row_count < row + row_span:
            row_count = row
    return row_count


def encode_data_uri(block: Block) -> str:
    """Return the image of a figure block as a data URI."""
    return f"data:image/jpeg;base64,{base64.b64encode(block.image).decode()}"


def get_figure_width_inches(block: Block, page: Page) -> float:
    """Return the width of a figure after orientation correction."""
    left, top, right, bottom = block.bbox
    is_sideways = page.rotation % 180 != 0
    width_pixels = bottom - top if is_sideways else right - left
    return max(width_pixels, 1) / page.dpi


def get_title(document: Document) -> str:
    """Return the text of the first heading on one line, or a default title."""
    title = next((block.text for block in document.blocks if block.type == "heading"), _DEFAULT_TITLE)
    return " ".join(title.split())
