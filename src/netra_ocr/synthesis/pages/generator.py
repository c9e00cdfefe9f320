"""Generate a page layout: select the blocks and position them.

A block function takes a `PageContext`, the horizontal limits `x0` and `x1` and the top `y`, draws one block, and
returns the y coordinate of its bottom.
"""

from collections.abc import Callable

from netra_ocr.synthesis.augmentation.photometric import UInt8Image
from netra_ocr.synthesis.pages.canvas import PageCanvas
from netra_ocr.synthesis.pages.cards import draw_cards
from netra_ocr.synthesis.pages.checkboxes import draw_checkbox_rows
from netra_ocr.synthesis.pages.context import PageContext
from netra_ocr.synthesis.pages.data_tables import draw_data_table
from netra_ocr.synthesis.pages.display_type import draw_cover, draw_signs, draw_title_words
from netra_ocr.synthesis.pages.figures import draw_figure, draw_logo, draw_stamp
from netra_ocr.synthesis.pages.infographics import draw_bar_chart, draw_contacts, draw_poster
from netra_ocr.synthesis.pages.leaders import draw_contents, draw_dashed_separator
from netra_ocr.synthesis.pages.receipts import draw_receipt
from netra_ocr.synthesis.pages.tables import draw_table
from netra_ocr.synthesis.pages.text_blocks import (
    draw_form,
    draw_heading,
    draw_list,
    draw_panel,
    draw_paragraph,
    draw_separator,
)
from netra_ocr.synthesis.pages.text_strips import TextStripCache
from netra_ocr.synthesis.rng import RandomGenerator

__all__ = ["PageGenerator"]

_BlockFunction = Callable[[PageContext, float, float, float], float]

# Widths in x-heights of the body text.
_MIN_WIDE_BLOCK_WIDTH = 26
_MIN_COLUMN_WIDTH = 15
# The distance of the page number from the bottom edge, in pixels.
_PAGE_NUMBER_OFFSET = 20


class PageGenerator:
    """Generates one synthetic page with its detection targets.

    Args:
        rng: The random number generator.
        strip_cache: The source of text.
        photographs: Grayscale photographs for figures and posters. If empty, all are generated.
    """

    def __init__(self, rng: RandomGenerator, strip_cache: TextStripCache, photographs: list[UInt8Image]) -> None:
        self._context = PageContext(rng, strip_cache, photographs)

    def generate(self) -> PageCanvas:
        """Draw a page of a random type, and return the canvas."""
        page_weights: dict[Callable[[PageContext], None], int] = {
            _draw_document: 62,
            _draw_statement: 13,
            draw_receipt: 7,
            draw_cards: 5,
            draw_cover: 5,
            draw_signs: 5,
            draw_poster: 3,
        }
        draw_page = self._context.rng.weighted_choice(page_weights)
        draw_page(self._context)
        return self._context.canvas


def _draw_document(context: PageContext) -> None:
    rng = context.rng
    canvas = context.canvas
    x0 = canvas.width * rng.uniform(0.01, 0.14)
    x1 = canvas.width * rng.uniform(0.87, 0.99)
    y = rng.uniform(5, 70)
    if rng.bernoulli(0.4):
        y = _draw_letterhead(context, x0, x1, y)
    bottom = canvas.height - rng.uniform(30, 90) if rng.bernoulli(0.88) else rng.uniform(y, canvas.height)
    if rng.bernoulli(0.32):
        _draw_columns(context, x0, x1, y, bottom)
    else:
        y = _draw_blocks(context, x0, x1, y, bottom)
        if y < canvas.height - _PAGE_NUMBER_OFFSET - 2 * context.body_style.x_height:
            _draw_page_number(context)
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        draw_stamp(context, rng.randrange(canvas.width), rng.randrange(canvas.height))


def _draw_statement(context: PageContext) -> None:
    """Fill the page with data tables, some of them below a heading."""
    rng = context.rng
    canvas = context.canvas
    x0 = canvas.width * rng.uniform(0.02, 0.1)
    y = rng.uniform(5, 50)
    while y < canvas.height:
        if rng.bernoulli(0.3):
            y = draw_heading(context, x0, canvas.width - x0, y)
        y = draw_data_table(context, x0, canvas.width - x0, y)


def _draw_page_number(context: PageContext) -> None:
    canvas = context.canvas
    x0 = canvas.width * context.rng.choice([0.5, 0.5, 0.9])
    style = context.sample_style(context.body_style.x_height, context.body_style.color, strip_type="numbers")
    x1 = x0 + style.x_height * context.rng.uniform(0.8, 3)
    canvas.draw_text(style, x0, x1, canvas.height - _PAGE_NUMBER_OFFSET)


def _draw_blocks(context: PageContext, x0: float, x1: float, y: float, bottom: float) -> float:
    """Fill a single column with random blocks until one reaches `bottom`, and return the final y coordinate."""
    rng = context.rng
    x_height = context.body_style.x_height
    block_weights: dict[_BlockFunction, int] = {
        draw_paragraph: 34,
        draw_heading: 15,
        draw_list: 12,
        draw_form: 7,
        draw_figure: 8,
        draw_panel: 3,
        draw_separator: 3,
        _draw_signature_block: 3,
        draw_contacts: 4,
        draw_title_words: 4,
        draw_dashed_separator: 2,
    }
    if x1 - x0 > _MIN_WIDE_BLOCK_WIDTH * x_height:
        block_weights |= {
            draw_table: 11,
            draw_data_table: 6,
            _draw_letterhead: 5,
            draw_contents: 4,
            draw_checkbox_rows: 4,
            draw_bar_chart: 2,
        }
    while y < bottom:
        draw_block = rng.weighted_choice(block_weights)
        y = draw_block(context, x0, x1, y)
        y += x_height * rng.choice([0, 0, 0.6, 1.5, 3])
    return y


def _draw_columns(context: PageContext, x0: float, x1: float, y: float, bottom: float) -> None:
    """Draw an optional heading, and up to four columns below it."""
    rng = context.rng
    x_height = context.body_style.x_height
    if rng.bernoulli(0.6):
        y = draw_heading(context, x0, x1, y)
    max_column_count = int((x1 - x0) / (_MIN_COLUMN_WIDTH * x_height))
    column_count = max(1, min(rng.randint(2, 4), max_column_count))
    gutter = x_height * rng.log_uniform(0.8, 4)
    has_column_rules = rng.bernoulli(0.15)
    column_stride = (x1 - x0 + gutter) / column_count
    other_blocks: list[_BlockFunction] = [draw_heading, draw_figure, draw_list]
    for column_index in range(column_count):
        left = x0 + column_index * column_stride
        right = left + column_stride - gutter
        column_y = y + rng.choice([0, 0, x_height])
        while column_y < bottom:
            draw_block = draw_paragraph if rng.bernoulli(0.82) else rng.choice(other_blocks)
            column_y = draw_block(context, left, right, column_y)
        if has_column_rules and column_index > 0:
            rule_x = left - gutter / 2
            context.canvas.draw_rule(rule_x, y, rule_x, bottom, "thin", context.body_style.color)


def _draw_letterhead(context: PageContext, x0: float, x1: float, y: float) -> float:
    """Draw a letterhead or a footer: short text blocks side by side, some below a logo."""
    rng = context.rng
    column_count = rng.randint(2, 3)
    column_stride = (x1 - x0) / column_count
    column_width = max(column_stride - 6 * context.body_style.x_height, column_stride / 2)
    bottom = y + 5
    for column_index in range(column_count):
        if not rng.bernoulli(0.85):
            continue
        left = x0 + column_index * column_stride
        offset = rng.uniform(0, 60)
        column_y = y + offset if rng.bernoulli(0.5) else y
        if rng.bernoulli(0.55):
            column_y = draw_logo(context, int(left + column_stride / 2), int(column_y))
        if rng.bernoulli(0.6):
            column_y = draw_heading(context, left, left + column_width, column_y)
        else:
            column_y = draw_paragraph(context, left, left + column_width, column_y, line_count=rng.randint(1, 3))
        bottom = max(bottom, column_y)
    return bottom


def _draw_signature_block(context: PageContext, x0: float, x1: float, y: float) -> float:
    """Draw the closing of an official letter: two lines, a title, and seals or signatures."""
    rng = context.rng
    left = x0 + (x1 - x0) * rng.uniform(0.2, 0.55)
    y = draw_paragraph(context, left, x1, y, line_count=2)
    y = draw_heading(context, left, x1, y)
    for _ in range(rng.randint(1, 2)):
        draw_stamp(context, int(rng.uniform(left, x1)), int(y + rng.uniform(-10, 50)))
    return y + 70
