"""Draw a receipt on a desk: centered headings, unruled items, dashed rules and totals."""

from netra_ocr.synthesis.pages.context import PageContext
from netra_ocr.synthesis.pages.data_tables import draw_data_table
from netra_ocr.synthesis.pages.display_type import draw_title_words
from netra_ocr.synthesis.pages.fields import sample_field_style, sample_field_text
from netra_ocr.synthesis.pages.figures import draw_logo, draw_stamp
from netra_ocr.synthesis.pages.leaders import draw_dashed_separator

__all__ = ["draw_receipt"]


def draw_receipt(context: PageContext) -> None:
    """Fill the page with a strip of thermal paper on a backdrop."""
    rng = context.rng
    canvas = context.canvas
    context.draw_backdrop()
    paper_width = canvas.width * rng.uniform(0.55, 0.92)
    paper_left = (canvas.width - paper_width) * rng.uniform(0.3, 0.7)
    y = rng.uniform(0, 60)
    paper_color = context.jitter_color((230, 230, 230))
    canvas.pixels[canvas.get_slices(paper_left, y, paper_left + paper_width, canvas.height)] = paper_color
    x_height = paper_width / rng.uniform(36, 70)
    gray_level = rng.randint(10, 90)
    context.body_style = context.sample_style(x_height, (gray_level, gray_level, gray_level))
    margin = x_height * rng.uniform(1, 3)
    x0 = paper_left + margin
    x1 = paper_left + paper_width - margin
    y += margin
    if rng.bernoulli(0.3):
        y = draw_logo(context, int(x0 + x1) // 2, int(y))
    y = draw_title_words(context, x0, x1, y)
    while y < canvas.height:
        y = draw_dashed_separator(context, x0, x1, y)
        if rng.bernoulli(0.55):
            y = draw_data_table(context, x0, x1, y, ruling="none") - x_height
        else:
            y = _draw_totals(context, x0, x1, y)
    if rng.bernoulli(0.4):
        draw_stamp(context, int(rng.uniform(x0, x1)), rng.randrange(canvas.height))


def _draw_totals(context: PageContext, x0: float, x1: float, y: float) -> float:
    """Draw labels, each with a right-aligned value, and return the y coordinate of the bottom."""
    rng = context.rng
    x_height = context.body_style.x_height * rng.uniform(1, 1.4)
    color = context.body_style.color
    label_style = context.sample_style(x_height, color, strip_type=rng.choice([None, "capitals"]))
    value_style = sample_field_style(context, x_height * rng.uniform(1, 1.3), color, rng.bernoulli(0.4))
    width = x1 - x0
    left = x0 + width * rng.choice([0, 0, 0.15])
    line_height = x_height * rng.uniform(2.1, 3)
    for _ in range(rng.randint(2, 5)):
        center_y = y + line_height / 2
        context.canvas.draw_phrase(label_style, left, left + width * rng.uniform(0.15, 0.4), center_y)
        text = sample_field_text(rng, rng.choice(["amount", "amount", "digit", "date", "percent"]))
        value_style.draw_field(context.canvas, text, x1 - 0.36 * width, x1, center_y, "right")
        y += line_height
    return y
