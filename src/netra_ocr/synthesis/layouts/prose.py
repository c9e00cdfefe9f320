"""Running text: paragraphs, headings, articles, lists, verse, equations, captions and footnotes."""

from collections.abc import Callable

from netra_ocr.pages.layout.labels import Alignment, SegmentType
from netra_ocr.synthesis.layouts.canvas import BODY_FONT, Canvas, Flow, Font

__all__ = [
    "add_caption",
    "add_divisions",
    "add_equation",
    "add_figure",
    "add_footnotes",
    "add_heading",
    "add_indented_paragraphs",
    "add_list",
    "add_paragraph",
    "add_short_lines",
    "add_title",
    "add_verse",
    "add_wrapped_text",
    "create_article_writer",
]

_LONG_WORD_WIDTH = 3.2


def add_wrapped_text(
    canvas: Canvas,
    flow: Flow,
    row_count: int,
    *,
    font: Font = BODY_FONT,
    first_indent: float = 0.0,
    indent: float = 0.0,
    prefix: str = "",
    prefix_font: Font | None = None,
    prefix_gap: float = 0.25,
    ending: str = "",
    last_fraction: float | None = None,
    is_continuation: bool = False,
) -> None:
    """Add soft-wrapped rows to the current logical line. The last row fills `last_fraction` of its width."""
    rng = canvas.rng
    for index in range(row_count):
        left, right, y = flow.allocate_row(canvas.pitch * font.size)
        left += min(indent if index else first_indent, 0.6 * (right - left))
        if index == 0 and prefix:
            left = canvas.add_text(prefix, left, (left + right) / 2, y, prefix_font or font).x1 + prefix_gap
        width = max(right - left, 1)
        is_last = index == row_count - 1
        if is_last:
            width = max(width * (last_fraction or rng.uniform(0.06, 1)), 1)
        else:
            width -= (
                min(canvas.raggedness * _LONG_WORD_WIDTH, max(0.3, 0.14 * canvas.raggedness) * width)
                * rng.random() ** 1.5
            )
        sample = canvas.text.sample_phrase if index == 0 and not is_continuation else canvas.text.sample_prose
        text = sample(width / font.size)
        if is_last:
            text = text.rstrip(" .,។") + ending or text
        elif text[-1].isascii() and text[-1].isalpha() and rng.bernoulli(0.1):
            text += "-"
        # A few bold words raise the mean stroke width of a row.
        stroke = font.stroke * rng.uniform(1, canvas.bold.stroke) if rng.bernoulli(0.04) else font.stroke
        canvas.add_segment(text, left, left + width, y, Font(font.size, stroke))


def add_paragraph(canvas: Canvas, flow: Flow, is_continuation: bool = False, ending: str | None = None) -> None:
    rng = canvas.rng
    canvas.start_block(SegmentType.PARAGRAPH)
    row_count = max(1, round(rng.log_uniform(0.9, 7) * (1.8 if flow.width < 18 else 1)))
    indent = min(canvas.indent, 0.15 * flow.width)
    if ending is None:
        ending = rng.choices((canvas.text.period, canvas.text.colon, ""), (90, 5, 5))[0]
    has_lead_in = not is_continuation and rng.bernoulli(0.07)
    add_wrapped_text(
        canvas,
        flow,
        row_count,
        font=canvas.bold if rng.bernoulli(0.015) and row_count > 2 else BODY_FONT,
        first_indent=0 if is_continuation or rng.bernoulli(0.06) else indent,
        prefix=canvas.text.sample_phrase(rng.uniform(2, 6)) if has_lead_in else "",
        prefix_font=canvas.bold,
        ending=ending,
        is_continuation=is_continuation,
    )
    flow.y += canvas.paragraph_gap


def add_short_lines(
    canvas: Canvas,
    flow: Flow,
    texts: list[str],
    segment_type: SegmentType = SegmentType.PARAGRAPH,
    alignment: Alignment = Alignment.LEFT,
    font: Font = BODY_FONT,
) -> None:
    """Add one block with a hard line break after each of `texts`."""
    canvas.start_block(segment_type, alignment)
    for text in texts:
        left, right, y = flow.allocate_row(canvas.pitch * font.size)
        canvas.add_text(text, left, right, y, font, alignment)
        canvas.break_line()


def add_title(
    canvas: Canvas, flow: Flow, alignment: Alignment = Alignment.CENTER, scale: float = 1.0, is_division: bool = False
) -> None:
    """Add a heading with optional short label rows, such as a chapter number, above a subject that may wrap."""
    rng = canvas.rng
    text = canvas.text
    size = canvas.bold.size * scale * rng.choice((1, 1, rng.uniform(1, 1.45)))
    font = Font(size, canvas.bold.stroke * size**0.7)
    is_uppercase = rng.bernoulli(0.25)
    labels = rng.choice(
        (
            [],
            [],
            [text.sample_keyword("division") + text.format_digits(rng.randint(1, 12))],
            [
                rng.choice((text.sample_phrase(rng.uniform(2, 7)), text.sample_keyword("document"))),
                text.sample_phrase(1.6),
            ][: rng.randint(1, 2)],
        )
    )
    if is_division:
        labels = [text.sample_keyword("division") + text.format_digits(rng.randint(1, 12))]
    flow.y += rng.choice((0, rng.uniform(0, 0.9)))
    add_short_lines(canvas, flow, labels, SegmentType.HEADING, alignment, font)
    row_count = rng.choices((1, 2, 3, 4), (12, 6, 2, 0.5))[0]
    for index in range(row_count):
        left, right, y = flow.allocate_row(canvas.pitch * size)
        fraction = rng.uniform(0.15, 0.85) if index == row_count - 1 else rng.uniform(0.55, 1)
        canvas.add_text(
            text.sample_phrase(fraction * flow.width / size, False, is_uppercase), left, right, y, font, alignment
        )
    flow.y += rng.choice((0, rng.uniform(0, 0.9), rng.uniform(0, 0.9)))


def add_divisions(canvas: Canvas, flow: Flow) -> None:
    """Add consecutive numbered headings, such as a chapter's and its first section's."""
    for _ in range(canvas.rng.choice((1, 1, 2, 2, 3))):
        add_title(canvas, flow, is_division=True)


def add_indented_paragraphs(canvas: Canvas, flow: Flow) -> None:
    """Add a block quotation, or entries with a hanging indent, as in a bibliography or a glossary."""
    rng = canvas.rng
    indent = rng.uniform(1, 3)
    is_quotation = rng.bernoulli(0.4)
    has_terms = not is_quotation and rng.bernoulli(0.5)
    gap = rng.uniform(0.3, 0.8) if is_quotation else canvas.paragraph_gap
    flow.y += gap
    for _ in range(1 if is_quotation else round(rng.log_uniform(1, 9))):
        canvas.start_block(SegmentType.PARAGRAPH)
        add_wrapped_text(
            canvas,
            flow,
            rng.randint(2 if is_quotation else 1, 4),
            first_indent=indent if is_quotation else 0,
            indent=indent,
            prefix=canvas.text.sample_phrase(rng.uniform(1.5, 5)) if has_terms else "",
            prefix_font=canvas.bold,
            ending=canvas.text.period,
        )
        flow.y += gap


def add_heading(canvas: Canvas, flow: Flow) -> None:
    rng = canvas.rng
    if rng.bernoulli(0.22):
        add_title(canvas, flow)
        return
    size = canvas.bold.size * rng.choice((1, 1, rng.uniform(1, 1.6)))
    has_weight = size < 1.3 or rng.bernoulli(0.7)
    font = Font(size, (canvas.bold.stroke if has_weight else 1) * size**0.7)
    number = rng.choice(("", "", "", "", "3.", "3", "2.1", "2.1.", "4.2.1", "II.", "1)", "1-", "A."))
    flow.y += rng.uniform(0, 1)
    canvas.start_block(SegmentType.HEADING)
    add_wrapped_text(
        canvas,
        flow,
        2 if rng.bernoulli(0.12) else 1,
        font=font,
        first_indent=rng.choice((0, 0, canvas.indent)),
        prefix=canvas.text.format_digits(number),
        prefix_gap=rng.uniform(0.2, 1.2),
        ending=canvas.text.colon if rng.bernoulli(0.12) else "",
        last_fraction=rng.uniform(0.12, 0.85),
    )
    if rng.bernoulli(0.1):
        last = canvas.segments[-1]
        canvas.add_horizontal_rule(last.x0, rng.choice((last.x1, flow.x1)), last.y + 0.55 * size)
    flow.y += rng.uniform(0, 0.5)


def create_article_writer(canvas: Canvas) -> Callable[[Canvas, Flow], None]:
    """Return a component that adds legal articles in one style: a label alone, with a title, or run into the text."""
    rng = canvas.rng
    style = rng.choices(("alone", "titled", "run-in", "margin"), (5, 3, 1.5, 0.7))[0]
    keyword = canvas.text.sample_keyword("article")
    suffix = rng.choice((".-", ".-", " .-", ".", "", ":", "._", " ."))
    label_font = canvas.bold if rng.bernoulli(0.8) else BODY_FONT
    title_font = rng.choice((label_font, BODY_FONT))
    alignment = Alignment.CENTER if rng.bernoulli(0.12) else Alignment.LEFT
    outdent = rng.uniform(0.5, 2.5) if rng.bernoulli(0.25) else 0.0
    title_gap = rng.uniform(0.25, 1.6)
    max_number = rng.choice((9, 60, 900))

    def add_article(canvas: Canvas, flow: Flow) -> None:
        label = keyword + canvas.text.format_digits(rng.randint(1, max_number)) + suffix
        flow.y += rng.uniform(0, 0.3) + canvas.paragraph_gap
        body = Flow(flow.x0 + outdent, flow.x1, flow.y, flow.bottom)
        if style == "alone":
            add_short_lines(canvas, flow, [label], SegmentType.HEADING, alignment, label_font)
        else:
            is_titled = style == "titled"
            canvas.start_block(SegmentType.HEADING if is_titled else SegmentType.PARAGRAPH)
            hanging_indent = canvas.text.measure_width(label) * label_font.size + title_gap
            add_wrapped_text(
                canvas,
                flow,
                rng.choice((1, 1, 1, 2)) if is_titled else rng.randint(2, 5),
                font=title_font if is_titled else BODY_FONT,
                indent=0 if style == "run-in" else hanging_indent,
                prefix=label,
                prefix_font=label_font,
                prefix_gap=title_gap,
                ending="" if is_titled else canvas.text.period,
            )
        body.y = flow.y + rng.uniform(0, 0.25)
        for _ in range(rng.choice((1, 1, 2, 3))):
            if rng.bernoulli(0.3):
                add_list(canvas, body)
            else:
                add_paragraph(canvas, body)
        flow.y = body.y

    return add_article


def add_list(canvas: Canvas, flow: Flow, depth: int = 0, parent_indent: float = 0.0) -> None:
    rng = canvas.rng
    text = canvas.text
    if depth == 0 and rng.bernoulli(0.5):
        add_paragraph(canvas, flow, ending=text.colon)
    template = text.sample_marker_template()
    indent = parent_indent + (rng.uniform(0.7, 2.2) if depth else rng.choice((0, canvas.indent, rng.uniform(0, 3))))
    marker_gap = rng.log_uniform(0.15, 1.3)
    is_hanging = rng.bernoulli(0.65)
    max_row_count = rng.choice((1, 1, 2, 3, 5))
    ending = rng.choice(("", "", text.period, text.period, ";", ","))
    item_gap = rng.choice((0, canvas.paragraph_gap, rng.uniform(0, 0.4)))
    # The detector often misses small bullets.
    has_markers = len(template) > 1 or rng.bernoulli(0.93)
    has_bold_terms = rng.bernoulli(0.1)
    first_index = rng.choice((0, 0, 0, rng.randint(0, 20)))
    for index in range(first_index, first_index + round(rng.log_uniform(2, 5 if depth else 10))):
        marker = text.format_marker(template, index) if has_markers or rng.bernoulli(0.3) else ""
        text_indent = indent + text.measure_width(marker) + marker_gap
        canvas.start_block(SegmentType.LIST_ITEM)
        add_wrapped_text(
            canvas,
            flow,
            rng.randint(1, max_row_count),
            first_indent=indent if marker else text_indent + 0.6,
            indent=text_indent + (0 if marker else 0.6) if is_hanging else parent_indent,
            prefix=f"{marker} {text.sample_phrase(rng.uniform(2, 7))}".strip() if has_bold_terms else marker,
            prefix_font=canvas.bold if has_bold_terms else None,
            prefix_gap=marker_gap,
            ending=ending,
        )
        flow.y += item_gap
        if depth < 2 and rng.bernoulli(0.1):
            add_list(canvas, flow, depth + 1, indent)
    flow.y += max(canvas.paragraph_gap - item_gap, 0)


def add_verse(canvas: Canvas, flow: Flow) -> None:
    """Add rows that each end in a hard break: verse, an address or a list without markers."""
    rng = canvas.rng
    text = canvas.text
    alignment = Alignment.CENTER if rng.bernoulli(0.25) else Alignment.LEFT
    has_half_lines = text.is_khmer and flow.width > 18 and rng.bernoulli(0.3)
    width = min(rng.uniform(5, 8 if has_half_lines else 24), 0.75 * flow.width)
    min_fraction = 0.8 if has_half_lines else rng.choice((0.2, 0.4, 0.7))
    endings = rng.choice((("",), ("", "", ",", text.period), (text.period,)))
    indent = rng.choice((0, rng.uniform(0, 0.2) * flow.width)) if alignment == Alignment.LEFT else 0
    half_line_gap = rng.uniform(1, 3)
    stanza_count = rng.randint(1, 4)
    row_count = rng.randint(2, 6) if stanza_count > 1 else rng.randint(3, 20)
    for _ in range(stanza_count):
        canvas.start_block(SegmentType.PARAGRAPH, Alignment.LEFT if has_half_lines else alignment)
        for _ in range(row_count):
            left, right, y = flow.allocate_row(canvas.pitch)
            if has_half_lines:
                canvas.add_text(text.sample_phrase(width * rng.uniform(min_fraction, 1)), left + indent, right, y)
                left += width + half_line_gap
            line = text.sample_phrase(width * rng.uniform(min_fraction, 1)) + rng.choice(endings)
            canvas.add_text(line, left + indent, right, y, BODY_FONT, Alignment.LEFT if has_half_lines else alignment)
            canvas.break_line()
        flow.y += rng.uniform(0.5, 1.3)


def add_equation(canvas: Canvas, flow: Flow) -> None:
    rng = canvas.rng
    left, right, y = flow.allocate_row(rng.uniform(2.6, 4))
    center = left + (right - left) * rng.uniform(0.35, 0.5)
    canvas.start_block(SegmentType.PARAGRAPH, Alignment.CENTER)
    canvas.add_text(canvas.text.sample_code(rng.randint(1, 8)) + " =", left, center, y, alignment=Alignment.RIGHT)
    end = center + (right - center) * rng.uniform(0.3, 0.8)
    offsets = rng.choice(((0.0,), (-0.7, 0.7)))
    for offset in offsets:
        term = f"{canvas.text.sample_code(2)}({canvas.text.sample_phrase(rng.uniform(1, 6), True)})"
        canvas.add_text(term, center + 0.3, end, y + offset, Font(rng.uniform(0.9, 1.3)), Alignment.CENTER)
    if len(offsets) > 1:
        canvas.add_horizontal_rule(center + 0.3, end, y)
    if rng.bernoulli(0.4):
        canvas.add_text(f"({rng.randint(1, 20)})", end, right, y, alignment=Alignment.RIGHT)


def add_caption(canvas: Canvas, flow: Flow, is_numbered: bool) -> None:
    rng = canvas.rng
    text = canvas.text
    font = rng.choice((BODY_FONT, canvas.small, canvas.small, canvas.bold))
    label = text.sample_keyword("caption") + text.format_digits(rng.randint(1, 15)) + rng.choice((".", ":", ""))
    prefix = label if is_numbered else ""
    if rng.bernoulli(0.55):
        caption = f"{prefix} {text.sample_phrase(flow.width * rng.uniform(0.2, 0.85))}".strip()
        add_short_lines(canvas, flow, [caption], SegmentType.CAPTION, Alignment.CENTER, font)
    else:
        canvas.start_block(SegmentType.CAPTION)
        add_wrapped_text(
            canvas, flow, rng.randint(1, 3), font=font, prefix=prefix, ending=rng.choice(("", text.period))
        )
    flow.y += rng.uniform(0.1, 0.7)


def add_figure(canvas: Canvas, flow: Flow) -> None:
    """Add a figure between two paragraphs. It may be a chart with labels, or be missed by the detector."""
    rng = canvas.rng
    height = rng.uniform(4, 13)
    flow.reserve_height(height + 2)
    margin = flow.width * rng.uniform(0, 0.22)
    left = flow.x0 + margin
    right = flow.x1 - margin
    top = flow.y + 0.4
    is_numbered = rng.bernoulli(0.6)
    if not is_numbered or rng.bernoulli(0.85):
        canvas.figures.append((left, top, right, top + height))
    if margin > 3 and rng.bernoulli(0.35):
        label_count = rng.randint(2, int(height / 1.3))
        for index in range(label_count):
            y = top + (index + 0.5) * height / label_count
            canvas.start_block(SegmentType.PARAGRAPH)
            canvas.add_text(canvas.text.sample_value(margin), flow.x0, left, y, canvas.small, Alignment.RIGHT)
            if rng.bernoulli(0.5):
                canvas.add_text(canvas.text.sample_number(2), rng.uniform(left + 1, right), flow.x1, y, canvas.small)
    elif rng.bernoulli(0.15):
        for y in sorted(rng.uniform(top + 0.5, top + height - 1) for _ in range(rng.randint(2, 8))):
            canvas.start_block(SegmentType.PARAGRAPH)
            canvas.add_text(canvas.text.sample_value(4), rng.uniform(left, right - 1), right, y, canvas.small)
    flow.y = top + height + rng.uniform(0, 0.6)
    if rng.bernoulli(0.8):
        add_caption(canvas, flow, is_numbered)
    flow.y += rng.uniform(0.4, 1.2)


def add_footnotes(canvas: Canvas, flow: Flow, row_counts: list[int]) -> None:
    rng = canvas.rng
    if rng.bernoulli(0.75):
        canvas.add_horizontal_rule(flow.x0, flow.x0 + flow.width * rng.choice((0.25, 0.3, 0.4, 1)), flow.y)
    flow.y += 0.2
    markers = rng.choice(("123", "456", "¹²³", "¹²³", "***", ("(1)", "(2)", "(3)"), ("", "", "")))
    for marker, row_count in zip(markers, row_counts, strict=False):
        canvas.start_block(SegmentType.FOOTNOTE)
        add_wrapped_text(
            canvas,
            flow,
            row_count,
            font=canvas.small,
            prefix=canvas.text.format_digits(marker),
            prefix_font=Font(0.7 * canvas.small.size, canvas.small.stroke),
            ending=rng.choice(("", canvas.text.period)),
        )
