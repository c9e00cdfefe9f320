"""Draw a table of whole values, such as a statement: lone digits and dashes, and tightly spaced unruled columns."""

from dataclasses import dataclass, replace

from netra_ocr.synthesis.pages.canvas import ALIGNMENT_FRACTIONS, TextStyle
from netra_ocr.synthesis.pages.context import PageContext
from netra_ocr.synthesis.pages.fields import FieldStyle, sample_field_style, sample_field_text

__all__ = ["draw_data_table"]

_COLUMN_TYPE_WEIGHTS = {"text": 5, "digit": 6, "count": 3, "amount": 5, "percent": 1, "date": 1.5, "code": 1.5}
# Rendering is slow, so the cells of a column share this many values.
_VALUES_PER_COLUMN = 5
_MAX_COLUMN_COUNT = 12


@dataclass(frozen=True)
class _Column:
    """The horizontal limits of a column's text, and its values. A column without `values` has phrases."""

    left: float
    right: float
    align: str
    values: list[str]


def draw_data_table(context: PageContext, x0: float, x1: float, y: float, ruling: str | None = None) -> float:
    """Draw a table from the top `y`, and return the y coordinate of the block's bottom.

    `ruling` is `"grid"`, `"rows"`, `"stripes"` or `"none"`. It is sampled if it is `None`.
    """
    rng = context.rng
    canvas = context.canvas
    text_style = context.body_style
    x_height = text_style.x_height
    if ruling is None:
        ruling = rng.choices(["grid", "rows", "stripes", "none"], [36, 16, 14, 34])[0]
    field_color = context.jitter_color((110, 110, 110)) if rng.bernoulli(0.15) else text_style.color
    field_style = sample_field_style(context, x_height * rng.uniform(0.95, 1.35), field_color, rng.bernoulli(0.12))
    gap = x_height * rng.log_uniform(0.9 if ruling == "grid" else 1.7, 6)
    columns = _sample_columns(context, field_style, x0 + gap / 2, x1 - gap / 2, gap)
    right = columns[-1].right + gap / 2
    row_height = x_height * rng.log_uniform(2.2, 4.8)
    rule_color = context.jitter_color(rng.choice([(0, 0, 0), (0, 0, 0), (120, 120, 120), (190, 190, 190)]))
    stripe_color = rng.numpy.integers(-6, 6, 3) + rng.randint(220, 246)
    header_style = context.sample_style(x_height, text_style.color, bold=True)

    top = y + 3
    row_count = rng.randint(3, 14)
    bottom = top + row_count * row_height
    for row_index in range(row_count):
        row_top = top + row_index * row_height
        if row_top > canvas.height:
            break
        if ruling == "stripes" and row_index % 2 == 0:
            canvas.pixels[canvas.get_slices(x0, row_top, right, row_top + row_height)] = stripe_color
        for column in columns:
            if row_index == 0:
                _draw_cell(context, replace(column, values=[]), header_style, field_style, row_top + row_height / 2)
            elif not rng.bernoulli(0.07):
                _draw_cell(context, column, text_style, field_style, row_top + row_height / 2)
    if ruling in {"grid", "rows"}:
        for row_index in range(row_count + 1):
            rule_y = top + row_index * row_height
            canvas.draw_rule(x0, rule_y, right, rule_y, "thin", rule_color)
    if ruling == "grid":
        for rule_x in [x0, *(column.right + gap / 2 for column in columns)]:
            canvas.draw_rule(rule_x, top, rule_x, bottom, "thin", rule_color)
    return bottom + x_height


def _sample_columns(context: PageContext, field_style: FieldStyle, x0: float, x1: float, gap: float) -> list[_Column]:
    """Sample as many columns as fit, and at least one. Each is as wide as its widest value, or wider."""
    rng = context.rng
    x_height = context.body_style.x_height
    dash_probability = rng.choice([0, 0.15, 0.4])
    columns: list[_Column] = []
    left = x0
    while len(columns) < _MAX_COLUMN_COUNT:
        column_type = rng.weighted_choice(_COLUMN_TYPE_WEIGHTS)
        if column_type == "text":
            values = []
            width = x_height * rng.log_uniform(4, 24)
            align = rng.choice(["left", "left", "left", "center"])
        else:
            values = [sample_field_text(rng, column_type) for _ in range(_VALUES_PER_COLUMN)]
            values = [rng.choice("--0") if rng.bernoulli(dash_probability) else value for value in values]
            width = max(2 * x_height, *map(field_style.measure_width, values))
            width += x_height * rng.choice([0, 0, rng.uniform(0, 5)])
            align = rng.choice(["right", "right", "center", "center", "left"])
        if columns and left + width > x1:
            break
        columns.append(_Column(left, left + width, align, values))
        left += width + gap
    return columns


def _draw_cell(context: PageContext, column: _Column, text_style: TextStyle, field_style: FieldStyle, y: float) -> None:
    rng = context.rng
    if column.values:
        field_style.draw_field(context.canvas, rng.choice(column.values), column.left, column.right, y, column.align)
        return
    column_width = column.right - column.left
    width = min(column_width, max(column_width * rng.uniform(0.35, 1.3), 2 * text_style.x_height))
    left = column.left + (column_width - width) * ALIGNMENT_FRACTIONS[column.align]
    context.canvas.draw_phrase(text_style, left, left + width, y, column.align)
