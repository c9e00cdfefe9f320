"""Whole pages: each genre fills a text area with its own mixture of components."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from netra_ocr.pages.layout.labels import Alignment, SegmentType
from netra_ocr.synthesis.layouts import fields, letters, prose
from netra_ocr.synthesis.layouts.canvas import Box, Canvas, Flow, Font, PageFullError
from netra_ocr.synthesis.layouts.tables import add_table
from netra_ocr.synthesis.layouts.text import TextPool
from netra_ocr.synthesis.rng import RandomGenerator

__all__ = ["GENRES", "compose_page"]

_Component = Callable[[Canvas, Flow], None]

_KHMER_PROBABILITY = 0.72
_REPORT_COMPONENTS: dict[_Component, float] = {
    prose.add_paragraph: 10,
    prose.add_heading: 4,
    prose.add_list: 3,
    prose.add_figure: 1,
    add_table: 1,
    prose.add_equation: 0.4,
    prose.add_verse: 0.3,
    prose.add_indented_paragraphs: 0.5,
    fields.add_valued_list: 0.5,
    fields.add_key_values: 0.5,
}


def _add_components(canvas: Canvas, flow: Flow, weights: Mapping[_Component, float], count: int) -> None:
    for component in canvas.rng.choices(list(weights), list(weights.values()), k=count):
        component(canvas, flow)


def _add_continuation(canvas: Canvas, flow: Flow) -> None:
    if canvas.rng.bernoulli(0.45):
        prose.add_paragraph(canvas, flow, is_continuation=True)


def _write_letter(canvas: Canvas, flow: Flow) -> None:
    rng = canvas.rng
    is_first_page = rng.bernoulli(0.7)
    if is_first_page:
        rng.choices((letters.add_letterhead, letters.add_business_header), (5, 1))[0](canvas, flow)
        if rng.bernoulli(0.9):
            prose.add_title(canvas, flow)
        if rng.bernoulli(0.25):
            fields.add_key_values(canvas, flow, rng.randint(1, 3))
        elif rng.bernoulli(0.15):
            prose.add_indented_paragraphs(canvas, flow)
    weights: dict[_Component, float] = {
        prose.add_paragraph: 8,
        prose.add_list: 2,
        prose.add_heading: 0.7,
        fields.add_valued_list: 0.6,
        add_table: 0.5,
    }
    _add_components(canvas, flow, weights, rng.randint(1 if is_first_page else 0, 4))
    letters.add_signatures(canvas, flow)


def _write_report(canvas: Canvas, flow: Flow) -> None:
    _add_continuation(canvas, flow)
    _add_components(canvas, flow, _REPORT_COMPONENTS, canvas.rng.randint(1, 6))
    if canvas.rng.bernoulli(0.25):
        _add_wrapped_figure(canvas, flow)
    _add_components(canvas, flow, _REPORT_COMPONENTS, canvas.rng.randint(0, 8))


def _write_law(canvas: Canvas, flow: Flow) -> None:
    rng = canvas.rng
    _add_continuation(canvas, flow)
    weights = {
        prose.create_article_writer(canvas): 8,
        prose.add_title: 0.6,
        prose.add_divisions: 1.4,
        fields.add_valued_list: 1.3,
        prose.add_list: 0.7,
    }
    _add_components(canvas, flow, weights, rng.choice((1, 2, 12, 12, 12)))
    letters.add_signatures(canvas, flow)


def _write_book(canvas: Canvas, flow: Flow) -> None:
    _add_continuation(canvas, flow)
    weights: dict[_Component, float] = {
        prose.add_paragraph: 8,
        prose.add_title: 1,
        prose.add_heading: 1,
        prose.add_verse: 0.4,
    }
    _add_components(canvas, flow, weights, canvas.rng.choice((1, 2, 4, 15, 15)))


def _add_float(canvas: Canvas, box: Box, flow: Flow, write_text: Callable[[], None]) -> None:
    """Let `write_text` wrap around `box`, and then add the figure, pull quote or sidebar that occupies it."""
    rng = canvas.rng
    x0, y0, x1, y1 = box
    flow.obstacles.append(box)
    with contextlib.suppress(PageFullError):
        write_text()
    flow.obstacles.remove(box)
    with contextlib.suppress(PageFullError):
        if rng.bernoulli(0.15):
            if rng.bernoulli(0.5):
                canvas.add_frame(x0, y0, x1, y1)
            canvas.start_block(SegmentType.PARAGRAPH)
            font = rng.choice((canvas.small, Font(1.3, 1.5)))
            prose.add_wrapped_text(canvas, Flow(x0 + 0.6, x1 - 0.6, y0 + 0.5, y1 - 0.3), 8, font=font)
            return
        caption_height = rng.choice((0, 2, 2, 3.5))
        if rng.bernoulli(0.93):
            canvas.figures.append((x0, y0, x1, y1 - caption_height))
        prose.add_caption(canvas, Flow(x0, x1, y1 - caption_height + 0.15, y1), is_numbered=rng.bernoulli(0.3))


def _add_wrapped_figure(canvas: Canvas, flow: Flow) -> None:
    rng = canvas.rng
    height = rng.uniform(6, 13)
    flow.reserve_height(height)
    width = flow.width * rng.uniform(0.25, 0.55)
    x0 = rng.choice((flow.x0, flow.x1 - width))
    bottom = flow.y + height

    def write_text() -> None:
        while flow.y < bottom:
            prose.add_paragraph(canvas, flow)

    _add_float(canvas, (x0, flow.y + 0.3, x0 + width, bottom), flow, write_text)


def _add_column_section(canvas: Canvas, flow: Flow, bottom: float, is_news: bool) -> None:
    rng = canvas.rng
    column_count = rng.randint(2, max(2, min(5, int(flow.width / (8 if canvas.text.is_khmer else 13)))))
    # The wide gutter is that of a two-page spread.
    gutter = rng.uniform(3, 7) if column_count == 2 and rng.bernoulli(0.1) else rng.log_uniform(0.6, 3)
    width = (flow.width + gutter) / column_count - gutter
    lefts = [flow.x0 + index * (width + gutter) for index in range(column_count)]
    boxes = [(left, flow.y + rng.choice((0, 0, rng.uniform(0, 0.5))), left + width, bottom) for left in lefts]
    if rng.bernoulli(0.3):
        boxes[-1] = (*boxes[-1][:3], rng.uniform(flow.y + 2, bottom))
    if rng.bernoulli(0.15):
        for left in lefts[1:]:
            canvas.add_vertical_rule(left - gutter / 2, flow.y, bottom)
    columns = Flow(flow.x0, flow.x0 + width, flow.y, bottom, boxes[1:])
    has_float = bottom - flow.y > 14 and rng.bernoulli(0.6 if is_news else 0.15)
    weights: Mapping[_Component, float] = _REPORT_COMPONENTS
    if is_news or has_float:
        weights = {prose.add_paragraph: 10, prose.add_heading: 0.8, prose.add_list: 0.3}

    def write_text() -> None:
        _add_continuation(canvas, columns)
        _add_components(canvas, columns, weights, 80)

    if has_float:
        height = rng.uniform(7, 0.65 * (bottom - flow.y))
        top = rng.choice((flow.y, flow.y, bottom - height, rng.uniform(flow.y, bottom - height)))
        first = rng.randint(0, column_count - 2)
        last = rng.randint(first + 1, column_count - 1)
        inset = width * rng.uniform(0.4, 0.65) if last - first + 1 == column_count or rng.bernoulli(0.25) else 0
        _add_float(canvas, (lefts[first] + inset, top, lefts[last] + width - inset, top + height), columns, write_text)
    else:
        with contextlib.suppress(PageFullError):
            write_text()
    flow.y = bottom + rng.uniform(0.6, 2)


def _write_columns(canvas: Canvas, flow: Flow) -> None:
    rng = canvas.rng
    if rng.bernoulli(0.08):
        letters.add_letterhead(canvas, flow)
    is_news = rng.bernoulli(0.55)
    canvas.pitch = min(canvas.pitch, rng.uniform(1, 1.45))
    section_count = rng.choice((1, 1, 1, 2))
    for index in range(section_count):
        if index or rng.bernoulli(0.55):
            alignment = rng.choice((Alignment.LEFT, Alignment.CENTER))
            prose.add_title(canvas, flow, alignment, rng.log_uniform(1.2, 2.6) if is_news else 1.1)
            if rng.bernoulli(0.35):
                rng.choice((prose.add_paragraph, prose.add_figure, add_table))(canvas, flow)
                flow.y += rng.uniform(0.4, 1.2)
        flow.reserve_height(6)
        height = (flow.bottom - flow.y) / (section_count - index) * rng.choice((1, 1, rng.uniform(0.4, 1)))
        _add_column_section(canvas, flow, flow.y + max(height, 4), is_news)
    prose.add_paragraph(canvas, flow)


def _write_panels(canvas: Canvas, flow: Flow) -> None:
    """Write bands of independent panels of unequal width, as on a front page, a brochure or a résumé."""
    rng = canvas.rng
    if rng.bernoulli(0.6):
        prose.add_title(canvas, flow, rng.choice((Alignment.LEFT, Alignment.CENTER)), rng.log_uniform(1, 2.5))
    weights = _REPORT_COMPONENTS | {prose.add_figure: 3, fields.add_key_values: 1.5, prose.add_verse: 1}
    for _ in range(rng.randint(1, 2)):
        flow.reserve_height(8)
        bottom = min(flow.y + rng.uniform(10, 30), flow.bottom)
        split = flow.x0 + flow.width * rng.uniform(0.28, 0.72)
        gutter = rng.log_uniform(0.8, 3)
        for x0, x1 in ((flow.x0, split - gutter / 2), (split + gutter / 2, flow.x1)):
            panel = Flow(x0, x1, flow.y, bottom)
            with contextlib.suppress(PageFullError):
                if rng.bernoulli(0.3):
                    prose.add_figure(canvas, panel)
                prose.add_title(canvas, panel, rng.choice((Alignment.LEFT, Alignment.CENTER)), rng.log_uniform(1, 1.8))
                _add_components(canvas, panel, weights, rng.randint(2, 10))
            if rng.bernoulli(0.15):
                canvas.add_frame(x0 - 0.3, flow.y, x1 + 0.3, bottom)
        flow.y = bottom + rng.uniform(0.8, 2)
        if rng.bernoulli(0.5):
            canvas.add_horizontal_rule(flow.x0, flow.x1, bottom + 0.5)


def _write_table(canvas: Canvas, flow: Flow) -> None:
    rng = canvas.rng
    if rng.bernoulli(0.15):
        letters.add_letterhead(canvas, flow)
    if rng.bernoulli(0.55):
        prose.add_title(canvas, flow)
    elif rng.bernoulli(0.5):
        prose.add_paragraph(canvas, flow)
    if rng.bernoulli(0.2):
        prose.add_short_lines(
            canvas, flow, [canvas.text.sample_phrase(5)], alignment=Alignment.RIGHT, font=canvas.small
        )
    add_table(canvas, flow, round(rng.log_uniform(30, 190)))
    _add_components(canvas, flow, {prose.add_paragraph: 3, add_table: 2, prose.add_heading: 1}, rng.randint(0, 2))
    if rng.bernoulli(0.35):
        letters.add_signatures(canvas, flow)


def _write_invoice(canvas: Canvas, flow: Flow) -> None:
    rng = canvas.rng
    letters.add_business_header(canvas, flow)
    details = (fields.add_key_values, fields.add_stacked_fields, letters.add_side_by_side_blocks, fields.add_form_rows)
    _add_components(canvas, flow, dict.fromkeys(details, 1), rng.randint(1, 2))
    add_table(canvas, flow, 70)
    if rng.bernoulli(0.6):
        fields.add_totals(canvas, flow)
    rng.choice((prose.add_paragraph, letters.add_signatures))(canvas, flow)


def _write_receipt(canvas: Canvas, flow: Flow) -> None:
    rng = canvas.rng
    if rng.bernoulli(0.8):
        letters.add_business_header(canvas, flow)
        fields.add_key_values(canvas, flow, rng.randint(1, 5))
    if rng.bernoulli(0.8):
        add_table(canvas, flow, rng.choice((12, 45, 45)), is_receipt=True)
    for _ in range(rng.randint(1, 2)):
        fields.add_totals(canvas, flow)
    if rng.bernoulli(0.5):
        add_table(canvas, flow, rng.choice((3, 6)), is_receipt=True)
    rows = [
        canvas.text.sample_phrase(flow.width * rng.uniform(0.3, 0.95), False, True) for _ in range(rng.randint(0, 3))
    ]
    prose.add_short_lines(canvas, flow, rows, alignment=Alignment.CENTER)


def _write_form(canvas: Canvas, flow: Flow) -> None:
    rng = canvas.rng
    if rng.bernoulli(0.4):
        letters.add_letterhead(canvas, flow)
    if rng.bernoulli(0.7):
        prose.add_title(canvas, flow)
    weights: dict[_Component, float] = {
        fields.add_form_rows: 4,
        fields.add_key_values: 4,
        fields.add_valued_list: 1.5,
        fields.add_questions: 1,
        prose.add_paragraph: 2,
        prose.add_heading: 1.5,
        add_table: 0.5,
    }
    _add_components(canvas, flow, weights, rng.randint(1, 6))
    if rng.bernoulli(0.6):
        letters.add_signatures(canvas, flow)


def _write_contents(canvas: Canvas, flow: Flow) -> None:
    if canvas.rng.bernoulli(0.45):
        prose.add_short_lines(
            canvas, flow, [canvas.text.sample_phrase(3)], SegmentType.HEADING, Alignment.CENTER, canvas.bold
        )
        flow.y += canvas.rng.uniform(0, 1.5)
    fields.add_contents(canvas, flow)


def _write_verse(canvas: Canvas, flow: Flow) -> None:
    if canvas.rng.bernoulli(0.7):
        prose.add_heading(canvas, flow)
    prose.add_verse(canvas, flow)
    _add_components(canvas, flow, _REPORT_COMPONENTS, canvas.rng.randint(0, 2))


def _write_cover(canvas: Canvas, flow: Flow) -> None:
    """Write a cover, a poster, a slide or a sign."""
    rng = canvas.rng
    if rng.bernoulli(0.4):
        letters.add_letterhead(canvas, flow)
    for _ in range(rng.randint(1, 5)):
        alignment = rng.choices(list(Alignment), (2, 5, 1))[0]
        if rng.bernoulli(0.5):
            prose.add_title(canvas, flow, alignment, rng.uniform(1, 3))
        elif rng.bernoulli(0.25):
            prose.add_list(canvas, flow)
        else:
            rows = [canvas.text.sample_value(0.7 * flow.width) for _ in range(rng.randint(1, 3))]
            prose.add_short_lines(canvas, flow, rows, alignment=alignment)
        flow.y += rng.log_uniform(0.3, 8)


def _write_card(canvas: Canvas, flow: Flow) -> None:
    rng = canvas.rng
    if rng.bernoulli(0.5):
        is_title = rng.bernoulli(0.6)
        text = canvas.text.sample_phrase(rng.uniform(4, 12)) if is_title else canvas.text.sample_code(10)
        segment_type = SegmentType.HEADING if is_title else SegmentType.PARAGRAPH
        prose.add_short_lines(
            canvas, flow, [text], segment_type, Alignment.CENTER if is_title else Alignment.RIGHT, canvas.bold
        )
        flow.y -= 0 if is_title else rng.uniform(0, 0.5)
    photo_width = rng.choice((0, rng.uniform(0.2, 0.3))) * flow.width
    details = Flow(flow.x0 + photo_width, flow.x1, flow.y)
    if photo_width:
        canvas.figures.append((flow.x0, flow.y, details.x0 - 0.5, flow.y + 1.2 * photo_width))
    if rng.bernoulli(0.9):
        rng.choices((fields.add_key_values, fields.add_stacked_fields), (4, 1))[0](canvas, details)
    flow.y = max(details.y, flow.y + 1.2 * photo_width)
    if flow.y == 0 or rng.bernoulli(0.55):
        fields.add_mrz(canvas, flow)


@dataclass(frozen=True)
class _Genre:
    """`width_range` is that of the text area of a Khmer page. `is_paged` genres have headers, footers and footnotes."""

    write: _Component
    weight: float
    width_range: tuple[float, float] = (19, 34)
    is_paged: bool = True


GENRES = {
    "letter": _Genre(_write_letter, 5),
    "report": _Genre(_write_report, 5),
    "law": _Genre(_write_law, 4),
    "columns": _Genre(_write_columns, 2.5, (22, 42)),
    "panels": _Genre(_write_panels, 1.2, (26, 42)),
    "table": _Genre(_write_table, 3, (20, 50)),
    "invoice": _Genre(_write_invoice, 1.5, (22, 55)),
    "receipt": _Genre(_write_receipt, 1.8, (13, 24), is_paged=False),
    "form": _Genre(_write_form, 2.2),
    "contents": _Genre(_write_contents, 1.8),
    "book": _Genre(_write_book, 2, (11, 26)),
    "verse": _Genre(_write_verse, 1),
    "cover": _Genre(_write_cover, 1.4, is_paged=False),
    "card": _Genre(_write_card, 1.8, (12, 26), is_paged=False),
}


def compose_page(rng: RandomGenerator, pool: TextPool, genre_name: str | None = None) -> Canvas:
    """Return a noise-free page of the genre `genre_name`, or of a random one. It may be empty."""
    genre = (
        GENRES[genre_name] if genre_name else rng.choices(list(GENRES.values()), [g.weight for g in GENRES.values()])[0]
    )
    canvas = Canvas(rng, pool, rng.bernoulli(_KHMER_PROBABILITY))
    width = rng.uniform(*genre.width_range) * (1 if canvas.text.is_khmer else rng.uniform(1.1, 1.55))
    is_cropped = not genre.is_paged or rng.bernoulli(0.15)
    height = width * rng.choices((rng.uniform(1.35, 1.7), rng.uniform(0.6, 1.3)), (5, 1))[0] if genre.is_paged else 60
    top = 0.0
    if not is_cropped and rng.bernoulli(0.08 if genre.write is _write_letter else 0.4):
        top = -canvas.pitch - rng.uniform(0.4, 2.5)
        letters.add_running_line(canvas, Flow(0, width, top), SegmentType.PAGE_HEADER)
    has_footnotes = not is_cropped and rng.bernoulli(0.14)
    footnote_rows = [rng.choice((1, 1, 2, 3)) for _ in range(rng.randint(1, 3))] if has_footnotes else []
    footnote_height = sum(footnote_rows) * canvas.pitch * canvas.small.size + 1 if has_footnotes else 0
    with contextlib.suppress(PageFullError):
        genre.write(canvas, Flow(0, width, 0, height - footnote_height))
    content_bottom = max((segment.y + segment.height / 2 for segment in canvas.segments), default=1)
    footer = Flow(0, width, max(height - footnote_height, content_bottom) + rng.uniform(0.2, 0.8))
    if has_footnotes:
        prose.add_footnotes(canvas, footer, footnote_rows)
    if not is_cropped and rng.bernoulli(0.7):
        footer.y += rng.log_uniform(0.2, 2.5)
        if rng.bernoulli(0.65 if genre.write in {_write_letter, _write_invoice, _write_form} else 0.12):
            letters.add_address_footer(canvas, footer)
        else:
            letters.add_running_line(canvas, footer, SegmentType.PAGE_FOOTER)
    bottom = content_bottom if is_cropped else footer.y
    margin = rng.log_uniform(0.3, 6) if is_cropped else width * rng.uniform(0.05, 0.22)
    left_margin, right_margin = (margin * rng.uniform(0.75, 1.25) for _ in range(2))
    top_margin, bottom_margin = (margin * rng.uniform(0.2, 1.2) for _ in range(2))
    canvas.page = (-left_margin, top - top_margin, width + right_margin, bottom + bottom_margin)
    return canvas
