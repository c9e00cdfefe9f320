"""Tables in every ruling style, with headers, wrapped and empty cells, section rows and spans."""

import itertools
from dataclasses import dataclass

from netra_ocr.pages.layout.labels import Alignment, SegmentType
from netra_ocr.synthesis.layouts.canvas import BODY_FONT, Canvas, Flow, Font
from netra_ocr.synthesis.layouts.prose import add_caption

__all__ = ["add_table"]

_RULE_STYLES = {"grid": 3.5, "columns": 1.2, "rows": 1.5, "header": 2.0, "none": 3.0}


@dataclass
class _Column:
    kind: str
    width: float
    alignment: Alignment
    empty_probability: float
    digit_count: int
    template: str
    x0: float = 0.0
    x1: float = 0.0


@dataclass
class _Cell:
    """`rows` are the visual rows of text. A row that starts with a bullet starts a logical line."""

    column: int
    rows: list[str]
    alignment: Alignment
    font: Font = BODY_FONT
    column_span: int = 1
    indent: float = 0.0
    has_subtitle: bool = False


def add_table(canvas: Canvas, flow: Flow, max_cell_count: int = 45, is_receipt: bool = False) -> None:
    rng = canvas.rng
    has_caption = not is_receipt and rng.bernoulli(0.3)
    is_caption_above = rng.bernoulli(0.75)
    flow.y += rng.uniform(0.1, 0.9)
    flow.reserve_height(5)
    if has_caption and is_caption_above:
        add_caption(canvas, flow, is_numbered=True)
        flow.reserve_height(3)
    _TableWriter(canvas, flow, is_receipt).write_table(max_cell_count)
    flow.y += rng.uniform(0.1, 1.4)
    if has_caption and not is_caption_above:
        add_caption(canvas, flow, is_numbered=True)


class _TableWriter:
    def __init__(self, canvas: Canvas, flow: Flow, is_receipt: bool) -> None:
        rng = canvas.rng
        self.canvas = canvas
        self.flow = flow
        self.rng = rng
        self.text = canvas.text
        self.index = canvas.allocate_index()
        styles = ("none", "header") if is_receipt else rng.choices(list(_RULE_STYLES), list(_RULE_STYLES.values()))
        self.style = rng.choice(styles)
        self.padding = rng.log_uniform(0.2, 0.7) if self.style in {"grid", "columns"} else rng.log_uniform(0.3, 1.2)
        self.pitch = canvas.pitch * rng.uniform(0.85, 1)
        self.row_gap = rng.log_uniform(0.1, 1.6) if self.style in {"grid", "rows"} or rng.bernoulli(0.6) else 0.0
        self.vertical_alignment = rng.choice((0, 0, 0, 0.5, 0.5, 1 if is_receipt else 0))
        self.has_subtitles = self.row_gap > 0.4 and rng.bernoulli(0.2)
        self.wrap_probability = rng.choice((0, 0.1, 0.25))
        self.is_receipt = is_receipt
        # A financial statement has long labels in sections, and a few sparse columns of amounts.
        self.is_statement = not is_receipt and self.style != "grid" and rng.bernoulli(0.2)
        marker_count = rng.randint(1, 3) if rng.bernoulli(0.45 if self.is_statement or is_receipt else 0.1) else 0
        self.marker_templates = [self.text.sample_marker_template() for _ in range(marker_count)]
        self.columns = self._sample_columns()
        self.left = self.columns[0].x0
        self.right = self.columns[-1].x1

    def write_table(self, max_cell_count: int) -> None:
        rng = self.rng
        top = self.flow.y
        has_header = rng.bernoulli(0.85) or (len(self.columns) == 2 and self.style in {"none", "header"})
        if self.style != "none" and rng.bernoulli(0.85):
            self.canvas.add_horizontal_rule(self.left, self.right, top)
        if has_header:
            self._write_header()
        is_blank = self.style == "grid" and has_header and rng.bernoulli(0.08)
        section_probability = rng.uniform(0.1, 0.3) if self.is_statement else rng.choice((0, 0, 0, 0.2))
        has_name_rows = self.is_receipt and self.columns[0].kind == "text" and rng.bernoulli(0.3)
        blank_rule_probability = rng.choice((0, 0.2, 0.8))
        row_count = max(1 if has_header else 2, round(max_cell_count * rng.uniform(0.3, 1) / len(self.columns)))
        if self.style == "grid" and not has_header and rng.bernoulli(0.45):
            row_count = 1
        for index in range(row_count):
            if index > 1 and self.flow.y + self.pitch > self.flow.bottom:
                break
            if index < row_count - 1 and rng.bernoulli(section_probability):
                self.flow.y += rng.choice((0, 0.6)) if self.style in {"none", "header", "columns"} else 0
                self._write_row([self._sample_section_cell()])
            cells = [self._sample_cell(column, index) for column in range(len(self.columns))]
            if section_probability and cells[0].alignment == Alignment.LEFT and self.columns[0].kind == "text":
                cells[0].indent = rng.choice((0, 0.7, 0.7, 1.4))
            if has_name_rows:
                self._write_row([cells.pop(0)])
            if row_count == 1 and rng.bernoulli(0.5):
                cells = [max(cells, key=lambda cell: len(cell.rows))]
            self._write_row(cells[:1] if is_blank else cells)
            if self.style == "columns" and rng.bernoulli(0.1):
                self.canvas.add_horizontal_rule(self.left, self.right, self.flow.y)
            elif self.is_statement and rng.bernoulli(blank_rule_probability):
                for column in self.columns[1:]:
                    self.canvas.add_horizontal_rule(column.x0 + 0.3, column.x1, self.flow.y)
        if rng.bernoulli(0.3):
            self._write_total()
        if self.style in {"columns", "header"} and rng.bernoulli(0.8):
            self.canvas.add_horizontal_rule(self.left, self.right, self.flow.y)
        if self.style in {"grid", "columns"} and rng.bernoulli(0.85):
            self.canvas.add_vertical_rule(self.left, top, self.flow.y)
            self.canvas.add_vertical_rule(self.right, top, self.flow.y)

    def _sample_columns(self) -> list[_Column]:
        rng = self.rng
        is_receipt = self.is_receipt
        profile = "numeric" if is_receipt else rng.choices(("numeric", "mixed", "prose"), (5, 3, 2))[0]
        kinds = [rng.choice(("index", "index", "date", "code"))] if rng.bernoulli(0.5) else []
        kinds.append("prose" if profile == "prose" and rng.bernoulli(0.4) else "text")
        choices = {
            "numeric": ("number",) * 9 + ("word",),
            "mixed": ("number", "number", "word", "word", "text", "date", "code"),
            "prose": ("prose", "prose", "text", "word"),
        }[profile]
        kinds += rng.choices(
            choices, k=round(rng.log_uniform(1, 3.4 if profile == "prose" else 10)) + (1 if is_receipt else 0)
        )
        sparsity = rng.choice((0, 0, 0.1, 0.5))
        if self.is_statement:
            kinds = ["text", *[rng.choice(("number", "number", "number", "word"))] * rng.randint(1, 3)]
            sparsity = rng.choice((0.1, 0.3, 0.6))
        alignments = {
            "number": rng.choices(list(Alignment), (1, 2.5, 6))[0],
            "text": rng.choices(list(Alignment), (8, 1.5, 0))[0],
            "prose": Alignment.LEFT,
        }
        columns: list[_Column] = []
        for kind in kinds:
            digit_count = rng.randint(1, 8)
            template = self.text.sample_number_template()
            width = {
                "index": 1.2,
                "date": 4.5,
                "code": 0.45 * digit_count + 1.5,
                "word": rng.uniform(1.5, 4),
                "text": rng.uniform(10, 18) if self.is_statement else rng.uniform(3.5, 10),
                "prose": rng.uniform(5, 12),
                "number": max(self.text.measure_width(template.format("0" * (digit_count * 4 // 3))), 1.4),
            }[kind] + 2 * self.padding
            if len(columns) > 1 and sum(column.width for column in columns) + width > 1.1 * self.flow.width:
                break
            alignment = alignments.get(kind, rng.choice((Alignment.LEFT, Alignment.CENTER)))
            empty_probability = sparsity * rng.uniform(0, 1.6) if columns and kind != "text" else 0
            columns.append(_Column(kind, width, alignment, empty_probability, digit_count, template))
        natural_width = sum(column.width for column in columns)
        width = (
            self.flow.width
            if is_receipt or rng.bernoulli(0.65)
            else min(natural_width * rng.uniform(1, 1.4), self.flow.width)
        )
        x = self.flow.x0 + (self.flow.width - width) * rng.choice((0, 0.5, 0.5))
        for column in columns:
            column.x0 = x
            x += column.width * width / natural_width
            column.x1 = x
        return columns

    def _get_text_width(self, column: int, column_span: int = 1) -> float:
        return max(self.columns[column + column_span - 1].x1 - self.columns[column].x0 - 2 * self.padding, 0.6)

    def _sample_wrapped_rows(self, width: float, row_count: int) -> list[str]:
        widths = [width * self.rng.uniform(0.72, 1) for _ in range(row_count - 1)] + [
            width * self.rng.uniform(0.2, 0.95)
        ]
        return [self.text.sample_phrase(widths[0]), *map(self.text.sample_prose, widths[1:])]

    def _sample_cell(self, column_index: int, row_index: int) -> _Cell:
        rng = self.rng
        column = self.columns[column_index]
        width = self._get_text_width(column_index)
        cell = _Cell(column_index, [], column.alignment)
        if rng.bernoulli(column.empty_probability):
            cell.rows = ["-"] if rng.bernoulli(0.2) else []
        elif column.kind == "index":
            cell.rows = [self.text.format_digits(row_index + 1)]
        elif column.kind == "date":
            cell.rows = [self.text.sample_date()]
        elif column.kind == "code":
            cell.rows = [self.text.sample_code(column.digit_count + 1)]
        elif column.kind == "number":
            cell.rows = [self.text.sample_number(column.digit_count, column.template)]
        elif column.kind == "word":
            cell.rows = [self.text.sample_phrase(min(width, 2 if self.is_statement else 4) * rng.uniform(0.4, 1))]
        elif column.kind == "prose" and rng.bernoulli(0.2):
            for _ in range(rng.choice((2, 2, 3, 4, 7))):
                first, *others = self._sample_wrapped_rows(width, rng.randint(1, 2))
                cell.rows += ["• " + first if self.index % 2 else "- " + first, *others]
        elif column.kind == "prose":
            cell.rows = self._sample_wrapped_rows(width, rng.randint(1, 4))
        elif self.has_subtitles:
            cell.rows = [self.text.sample_phrase(width * rng.uniform(0.3, 0.9), rng.bernoulli(0.5)) for _ in range(2)]
            cell.has_subtitle = True
        else:
            cell.rows = self._sample_wrapped_rows(width, 2 if rng.bernoulli(self.wrap_probability) else 1)
            if column_index == 0 and self.marker_templates and rng.bernoulli(0.8):
                marker = self.text.format_marker(rng.choice(self.marker_templates), row_index)
                cell.rows[0] = f"{marker} {cell.rows[0]}"
        return cell

    def _sample_section_cell(self) -> _Cell:
        column_span = self.rng.choice((1, 1, len(self.columns)))
        column = 1 if column_span == 1 and self.columns[0].kind != "text" else 0
        width = self._get_text_width(column, column_span) * self.rng.uniform(0.4, 0.9)
        if width < self._get_text_width(column) + self.padding:
            column_span = 1
        return _Cell(column, [self.text.sample_phrase(width)], Alignment.LEFT, self.canvas.bold, column_span)

    def _write_header(self) -> None:
        rng = self.rng
        font = self.canvas.bold if rng.bernoulli(0.65) else BODY_FONT
        is_centered = rng.bernoulli(0.55)
        is_uppercase = rng.bernoulli(0.2)
        row_counts = rng.choice(((1,), (1,), (1, 1, 2), (2,), (1, 2, 3)))
        cells = []
        for index, column in enumerate(self.columns):
            width = min(self._get_text_width(index), 6) / font.size
            rows = [
                self.text.sample_phrase(width * rng.uniform(0.5, 1), False, is_uppercase)
                for _ in range(rng.choice(row_counts))
            ]
            if column.kind == "index":
                rows = [self.text.sample_keyword("index")]
            elif index == 0 and rng.bernoulli(0.55 if self.is_statement else 0.12):
                rows = []
            cells.append(_Cell(index, rows, Alignment.CENTER if is_centered else column.alignment, font))
        if len(self.columns) > 2 and rng.bernoulli(0.3):
            groups = []
            index = rng.randint(1, min(2, len(self.columns) - 2))
            while index < len(self.columns) - 1:
                span = rng.randint(2, min(4, len(self.columns) - index))
                title = self.text.sample_phrase(self._get_text_width(index, span) * rng.uniform(0.35, 0.85))
                groups.append(_Cell(index, [title], Alignment.CENTER, font, span))
                index += span + rng.choice((0, 0, 1))
            if rng.bernoulli(0.5):
                groups.insert(0, cells.pop(0))
            self._write_row(groups, is_header=True)
        self._write_row(cells, is_header=True)
        if self.style in {"columns", "header"}:
            self.canvas.add_horizontal_rule(self.left, self.right, self.flow.y)
        self.flow.y += rng.choice((0, 0, rng.uniform(0, 0.8))) if self.style != "grid" else 0

    def _write_total(self) -> None:
        first_number = next((index for index, column in enumerate(self.columns) if column.kind == "number"), 0)
        if first_number == 0:
            return
        font = self.rng.choice((BODY_FONT, self.canvas.bold))
        label = [self.text.sample_keyword("total")]
        if self.style == "grid":
            cells = [_Cell(0, label, Alignment.CENTER, font, first_number)]
        else:
            cells = [_Cell(first_number - 1, label, self.columns[first_number - 1].alignment, font)]
            if self.style != "none":
                self.canvas.add_horizontal_rule(self.left, self.right, self.flow.y)
        for index, column in enumerate(self.columns[first_number:], first_number):
            if column.kind == "number":
                cells.append(
                    _Cell(index, [self.text.sample_number(column.digit_count, column.template)], column.alignment, font)
                )
        self._write_row(cells)

    def _write_row(self, cells: list[_Cell], is_header: bool = False) -> None:
        canvas = self.canvas
        row_index = canvas.allocate_index()
        max_row_count = max(1, *(len(cell.rows) for cell in cells))
        top = self.flow.y
        self.flow.y += max_row_count * self.pitch + self.row_gap
        vertical_alignment = self.rng.choice((0, 0.5, 0.5, 1)) if is_header else self.vertical_alignment
        for cell in cells:
            label = canvas.start_block(SegmentType.TABLE)
            label.table = self.index
            label.row = row_index
            label.column = cell.column
            label.is_header = is_header
            label.is_spanning = cell.column_span > 1
            left = self.columns[cell.column].x0 + self.padding
            right = left + self._get_text_width(cell.column, cell.column_span)
            y = top + self.row_gap / 2 + self.pitch * (0.5 + vertical_alignment * (max_row_count - len(cell.rows)))
            for index, text in enumerate(cell.rows):
                is_subtitle = cell.has_subtitle and index > 0
                if is_subtitle or text.startswith(("• ", "- ")):
                    canvas.break_line()
                font = canvas.small if is_subtitle else cell.font
                canvas.add_text(text, left + cell.indent, right, y + index * self.pitch, font, cell.alignment)
        if self.style in {"grid", "rows"}:
            canvas.add_horizontal_rule(self.left, self.right, self.flow.y)
        if self.style in {"grid", "columns"}:
            covered = {cell.column + offset for cell in cells for offset in range(1, cell.column_span)}
            for index, (_, column) in enumerate(itertools.pairwise(self.columns), 1):
                if index not in covered:
                    self._extend_vertical_rule(column.x0, top, self.flow.y)

    def _extend_vertical_rule(self, x: float, top: float, bottom: float) -> None:
        rules = self.canvas.vertical_rules
        for index, (rule_x, rule_top, _, rule_bottom) in enumerate(rules):
            if rule_x == x and top - rule_bottom < 1:
                rules[index] = (x, rule_top, x, bottom)
                return
        self.canvas.add_vertical_rule(x, top, bottom)
