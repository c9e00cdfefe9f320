"""Draw a page's lines, blocks and reading order on its image."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from netra_ocr.document import Block
from netra_ocr.exporters.line_alignment import align_block
from netra_ocr.pages.detection.types import ImageArray

__all__ = ["draw_overlay"]

_COLOR_BY_BLOCK_TYPE = {
    "heading": (214, 39, 40),
    "paragraph": (31, 119, 180),
    "list_item": (44, 160, 44),
    "caption": (227, 80, 194),
    "table": (148, 70, 189),
    "figure": (255, 127, 14),
    "page_header": (100, 100, 100),
    "page_footer": (100, 100, 100),
    "footnote": (13, 148, 136),
}
_LINE_FILL_ALPHA = 40
_HEADER_ROW_FILL_ALPHA = 100
_LINE_OUTLINE_ALPHA = 110
_LABEL_ALPHA = 215
# The stroke width and the font size are the image's longer side divided by these.
_STROKE_WIDTH_DIVISOR = 900
_FONT_SIZE_DIVISOR = 90
_MIN_FONT_SIZE = 10
# In stroke widths.
_HARD_BREAK_RADIUS = 3


def draw_overlay(page_image: ImageArray, blocks: Sequence[Block]) -> Image.Image:
    """Return the page with its lines tinted, and its blocks outlined and numbered in reading order, colored by type."""
    image = Image.fromarray(page_image)
    draw = ImageDraw.Draw(image, "RGBA")
    stroke_width = max(1, round(max(image.size) / _STROKE_WIDTH_DIVISOR))
    font = ImageFont.load_default(max(_MIN_FONT_SIZE, max(image.size) // _FONT_SIZE_DIVISOR))
    for block in blocks:
        color = _COLOR_BY_BLOCK_TYPE[block.type]
        _draw_lines(draw, block, stroke_width)
        draw.rectangle(block.bbox, outline=color, width=stroke_width)
    # Labels are drawn last, so that no outline covers one.
    for block_number, block in enumerate(blocks, start=1):
        _draw_label(draw, block, block_number, font, padding=stroke_width)
    return image


def _draw_lines(draw: ImageDraw.ImageDraw, block: Block, stroke_width: int) -> None:
    """Tint each line, darker in a header row, and put a dot at the bottom right corner of one with a hard break."""
    color = _COLOR_BY_BLOCK_TYPE[block.type]
    for aligned in align_block(block):
        line = aligned.line
        is_header = line.cell is not None and line.cell[0] < block.header_row_count
        fill_alpha = _HEADER_ROW_FILL_ALPHA if is_header else _LINE_FILL_ALPHA
        draw.polygon(line.quad, fill=(*color, fill_alpha), outline=(*color, _LINE_OUTLINE_ALPHA))
        if aligned.has_hard_break:
            draw.circle(line.quad[4:6], _HARD_BREAK_RADIUS * stroke_width, fill=color)


def _format_label(block: Block, block_number: int) -> str:
    label = f"{block_number} {block.type.replace('_', ' ')}"
    if block.type in {"heading", "list_item"}:
        label += f" {block.level}"
    if block.right_aligned:
        label += ", right"
    if block.continues_previous:
        label += ", continued"
    return label


def _draw_label(
    draw: ImageDraw.ImageDraw,
    block: Block,
    block_number: int,
    font: ImageFont.FreeTypeFont | ImageFont.ImageFont,
    padding: int,
) -> None:
    """Draw the block's number and type to the left of its top left corner."""
    label = _format_label(block, block_number)
    label_width = draw.textlength(label, font) + 2 * padding
    position = (max(block.bbox[0] - label_width, 0) + padding, block.bbox[1])
    left, top, right, bottom = draw.textbbox(position, label, font)
    background_color = (*_COLOR_BY_BLOCK_TYPE[block.type], _LABEL_ALPHA)
    draw.rectangle((left - padding, top - padding, right + padding, bottom + padding), fill=background_color)
    draw.text(position, label, "white", font)
