"""Draw a table with a random grid, ruling style and merged cells."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from netra_ocr.synthesis.pages.canvas import ALIGNMENT_FRACTIONS, WHITE, Color, PageCanvas, TextStyle
from netra_ocr.synthesis.pages.context import PageContext

__all__ = ["draw_table"]

_MAX_COLUMN_COUNT = 11
# In x-heights.
_MIN_MEAN_COLUMN_WIDTH = 6
# In pixels.
_PAGE_BOTTOM_MARGIN = 10
_RULINGS_WITH_COLUMN_RULES = {"grid", "columns"}


@dataclass(frozen=True)
class _TableLayout:
    """The properties that all rows share. `ruling` is `"grid"`, `"columns"`, `"rows"` or `"none"`."""

    text_style: TextStyle
    number_style: TextStyle
    header_style: TextStyle
    column_edges: list[float]
    column_styles: list[TextStyle]
    column_alignments: list[str]
    ruling: str
    inner_rule_style: str
    outer_rule_style: str
    rule_color: Color
    line_height: float
    cell_padding: float


@dataclass(frozen=True)
class _Row:
    index: int
    top: float
    bottom: float
    line_count: int


def draw_table(context: PageContext, x0: float, x1: float, y: float) -> float:
    """Draw a table between `x0` and `x1` from the top `y`, and return the y coordinate of the block's bottom."""
    rng = context.rng
    canvas = context.canvas
    layout = _sample_layout(context, x0, x1)
    x_height = layout.text_style.x_height
    top = y + 3
    bottom = top
    for row_index in range(rng.randint(2, 18)):
        line_count = rng.choices([1, 2, 3], [3, 3, 1] if row_index == 0 else [6, 2, 1])[0]
        row_bottom = bottom + line_count * layout.line_height + x_height * 0.2
        if row_bottom > canvas.height - _PAGE_BOTTOM_MARGIN:
            break
        _draw_row(canvas, layout, _Row(row_index, bottom, row_bottom, line_count), x0, x1)
        bottom = row_bottom
    if bottom > top and layout.ruling != "none":
        for rule_y in (top, bottom):
            canvas.draw_rule(x0, rule_y, x1, rule_y, layout.outer_rule_style, layout.rule_color)
        if layout.ruling != "rows" and rng.bernoulli(0.92):
            for rule_x in (x0, x1):
                canvas.draw_rule(rule_x, top, rule_x, bottom, layout.outer_rule_style, layout.rule_color)
    return bottom + x_height


def _sample_layout(context: PageContext, x0: float, x1: float) -> _TableLayout:
    rng = context.rng
    x_height = context.body_style.x_height * rng.uniform(0.75, 1)
    text_style = replace(context.body_style, x_height=x_height)
    number_style = context.sample_style(x_height * rng.uniform(0.9, 1.15), text_style.color, strip_type="numbers")
    header_style = context.sample_style(x_height, text_style.color, bold=True)

    max_column_count = min(_MAX_COLUMN_COUNT, int((x1 - x0) / (_MIN_MEAN_COLUMN_WIDTH * x_height)))
    column_count = rng.randint(2, max(2, max_column_count))
    relative_widths = [rng.log_uniform(1, 3.5) for _ in range(column_count)]
    relative_edges = np.cumsum([0, *relative_widths])
    column_edges = (x0 + (x1 - x0) * relative_edges / relative_edges[-1]).tolist()
    column_styles = [number_style if rng.bernoulli(0.55) else text_style for _ in range(column_count)]
    column_alignments = [
        rng.choice(["right", "right", "center"] if style is number_style else ["left", "left", "center"])
        for style in column_styles
    ]

    ruling = rng.choices(["grid", "columns", "rows", "none"], [62, 20, 9, 9])[0]
    inner_rule_style = rng.choices(["thin", "thick", "dotted", "broken"], [60, 10, 12, 18])[0]
    outer_rule_style = rng.choice([inner_rule_style, inner_rule_style, "thin", "thick", "double"])
    gray_level = rng.choice([0, 0, 0, 60, 130, 180])
    line_spacing = rng.uniform(2.1, 3.3)
    padding_ratio = rng.uniform(0.25, 1) if ruling in _RULINGS_WITH_COLUMN_RULES else rng.uniform(1.4, 2)
    return _TableLayout(
        text_style=text_style,
        number_style=number_style,
        header_style=header_style,
        column_edges=column_edges,
        column_styles=column_styles,
        column_alignments=column_alignments,
        ruling=ruling,
        inner_rule_style=inner_rule_style,
        outer_rule_style=outer_rule_style,
        rule_color=(gray_level, gray_level, gray_level),
        line_height=x_height * line_spacing,
        cell_padding=x_height * padding_ratio,
    )


def _draw_row(canvas: PageCanvas, layout: _TableLayout, row: _Row, x0: float, x1: float) -> None:
    """Draw the fill of a row, and the text, top rule and left rule of each of its cells."""
    rng = canvas.rng
    is_header = row.index == 0
    header_style = layout.header_style
    row_region = canvas.get_slices(x0, row.top, x1, row.bottom)
    if is_header and rng.bernoulli(0.12):
        canvas.pixels[row_region] = rng.numpy.integers(20, 130, 3)
        header_style = replace(header_style, color=WHITE)
    elif rng.bernoulli(0.3 if is_header else 0.05):
        canvas.pixels[row_region] = rng.numpy.integers(190, 245, 3)

    column_count = len(layout.column_styles)
    merge_probability = 0.2 if is_header else 0.02
    inner_boundaries = [index for index in range(1, column_count) if not rng.bernoulli(merge_probability)]
    for start_column, stop_column in itertools.pairwise([0, *inner_boundaries, column_count]):
        left = layout.column_edges[start_column]
        right = layout.column_edges[stop_column]
        style = header_style if is_header else layout.column_styles[start_column]
        align = "center" if is_header else layout.column_alignments[start_column]
        _draw_cell_text(canvas, layout, row, left, right, style, align)
        if not is_header and layout.ruling != "none":
            # The rule below the header is always drawn, and the other row rules are occasionally missing.
            if row.index == 1 or (layout.ruling != "columns" and not rng.bernoulli(0.03)):
                canvas.draw_rule(left, row.top, right, row.top, layout.inner_rule_style, layout.rule_color)
        if start_column > 0 and layout.ruling in _RULINGS_WITH_COLUMN_RULES:
            canvas.draw_rule(left, row.top, left, row.bottom, layout.inner_rule_style, layout.rule_color)


def _draw_cell_text(
    canvas: PageCanvas, layout: _TableLayout, row: _Row, left: float, right: float, style: TextStyle, align: str
) -> None:
    rng = canvas.rng
    x_height = layout.text_style.x_height
    is_numeric = style is layout.number_style
    available_width = right - left - 2 * layout.cell_padding
    if rng.bernoulli(0.08) or available_width < x_height:
        line_count = 0
    elif is_numeric:
        line_count = 1
    else:
        line_count = rng.randint(1, row.line_count)
    # The text is aligned to the top or centered vertically.
    line_offset = rng.choice([0, 0.5]) * (row.line_count - line_count)
    for line_index in range(line_count):
        width = x_height * rng.log_uniform(0.8, 12) if is_numeric else available_width * rng.uniform(0.3, 1.3)
        width = min(width, available_width)
        x = left + layout.cell_padding + (available_width - width) * ALIGNMENT_FRACTIONS[align]
        center_y = row.top + (line_index + line_offset + 0.52) * layout.line_height
        canvas.draw_text(style, x, x + width, center_y, align)
