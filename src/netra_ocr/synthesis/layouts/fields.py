"""Rows that pair a label with a value: key-value lists, forms, tables of contents, totals and cards."""

import itertools

from netra_ocr.pages.layout.labels import Alignment, SegmentType
from netra_ocr.synthesis.layouts.canvas import BODY_FONT, Canvas, Flow, Font
from netra_ocr.synthesis.layouts.prose import add_wrapped_text

__all__ = [
    "add_contents",
    "add_form_rows",
    "add_key_values",
    "add_mrz",
    "add_questions",
    "add_stacked_fields",
    "add_totals",
    "add_valued_list",
]


def _add_leader(canvas: Canvas, x0: float, x1: float, y: float, leader: str, visibility: float) -> None:
    """Add what a detector finds of a leader: nothing, a rule, an extension of the last segment, or fragments."""
    rng = canvas.rng
    if not leader or x1 - x0 < 0.8:
        return
    if leader == "_":
        canvas.add_horizontal_rule(x0, x1, y + 0.35)
        return
    if rng.bernoulli(0.3 * visibility + 0.1):
        last = canvas.segments[-1]
        last.text += leader * rng.randint(1, 4)
        last.x1 = x0 = rng.choice((x0 + 0.5, rng.uniform(x0, x1)))
    while x1 - x0 > 1 and rng.bernoulli(0.55 * visibility):
        start = rng.uniform(x0, x1 - 0.7)
        x0 = min(start + rng.log_uniform(0.6, 9), x1)
        text = leader * rng.randint(1, 6) if rng.bernoulli(0.75) else rng.choice(("• .", "w a a", '"', "a m", "ម", "1"))
        font = Font(rng.uniform(0.4, 1), rng.uniform(0.8, 1.3))
        canvas.add_segment(text, start, x0, y + rng.uniform(-0.25, 0.25), font)


def add_key_values(canvas: Canvas, flow: Flow, row_count: int | None = None) -> None:
    """Add one block of `label: value` lines. Values may be aligned, wrap, or be followed by a second pair."""
    rng = canvas.rng
    text = canvas.text
    label_width = min(rng.uniform(2.5, 9), 0.45 * flow.width)
    value_offset = min(label_width + rng.log_uniform(0.5, 12), 0.7 * flow.width) if rng.bernoulli(0.7) else 0.0
    colon_position = rng.choices(("label", "value", "none"), (6, 2, 1.5 if value_offset else 0))[0]
    label_font = rng.choice((BODY_FONT, BODY_FONT, canvas.bold, canvas.small))
    value_font = rng.choice((BODY_FONT, BODY_FONT, BODY_FONT, canvas.bold))
    pitch = canvas.pitch * rng.choice((1, 1, rng.uniform(1, 1.8)))
    pair_count = 2 if flow.width > 2.6 * max(value_offset, label_width) + 3 and rng.bernoulli(0.2) else 1
    indent = rng.choice((0, 0, min(canvas.indent, 0.1 * flow.width)))
    translation_probability = rng.choice((0, 0, 0, 0.15, 1)) if text.is_khmer else 0
    is_boxed = value_offset > 0 and rng.bernoulli(0.12)
    canvas.start_block(SegmentType.PARAGRAPH)
    for _ in range(row_count or rng.randint(2, 9)):
        left, right, y = flow.allocate_row(pitch + (0.8 if is_boxed else 0))
        pair_width = (right - left - indent) / pair_count
        for pair_index in range(pair_count if rng.bernoulli(0.8) else 1):
            x = left + indent + pair_index * pair_width
            end = x + pair_width - 0.5
            label = text.sample_phrase(label_width * rng.uniform(0.3, 0.95))
            if rng.bernoulli(0.02):
                label = f"{text.sample_keyword('document')} {text.sample_phrase(1)}"
            label += text.colon if colon_position == "label" else ""
            label_end = canvas.add_text(label, x, x + label_width, y, label_font).x1
            x = x + value_offset if value_offset else label_end + rng.uniform(0.2, 0.9)
            if colon_position == "value":
                x = canvas.add_text(text.colon.strip(), x, x + 0.3, y).x1 + 0.3
            if is_boxed:
                canvas.add_frame(x - 0.3, y - 0.75, end, y + 0.75)
            if pair_count == 1 and end - x > 6 and not is_boxed and rng.bernoulli(0.12):
                canvas.add_segment(text.sample_phrase(end - x), x, right - rng.random() * canvas.raggedness, y)
                add_wrapped_text(
                    canvas, flow, rng.randint(1, 2), first_indent=x - left, indent=x - left, is_continuation=True
                )
            elif rng.bernoulli(0.94):
                canvas.add_text(text.sample_value(0.8 * (end - x)), x, end, y + rng.gauss(0, 0.04), value_font)
        canvas.break_line()
        if rng.bernoulli(translation_probability):
            left, right, y = flow.allocate_row(canvas.pitch * 0.9)
            translation = text.sample_phrase(label_width * rng.uniform(0.4, 1), True, rng.bernoulli(0.5))
            canvas.add_text(translation, left + indent + rng.choice((0, label_width)), right, y, canvas.small)
            canvas.break_line()
    flow.y += rng.uniform(0, 1)


def add_form_rows(canvas: Canvas, flow: Flow) -> None:
    """Add rows of labels with blanks to fill in, and rows of check boxes."""
    rng = canvas.rng
    text = canvas.text
    leader = rng.choice("....…_")
    visibility = rng.uniform(0, 0.7)
    fill_probability = rng.choice((0, 0, 0.8))
    canvas.start_block(SegmentType.PARAGRAPH)
    for index in range(rng.randint(2, 9)):
        left, right, y = flow.allocate_row(canvas.pitch)
        left += canvas.indent if index == 0 else 0
        field_count = rng.randint(1, max(1, min(4, int(flow.width / 6))))
        has_check_boxes = rng.bernoulli(0.12)
        weights = [rng.uniform(1, 2.2) for _ in range(field_count)]
        x = left
        for field_index, weight in enumerate(weights):
            end = x + (right - left) * weight / sum(weights)
            label = text.sample_phrase(min(rng.uniform(1, 7), 0.6 * (end - x)))
            if has_check_boxes and field_index:
                label = rng.choice("☐☐☑") + " " + label
            elif field_index and leader != "_" and rng.bernoulli(0.3):
                label = leader + label
            label_end = canvas.add_text(label + (text.colon if rng.bernoulli(0.25) else ""), x, end, y).x1
            if rng.bernoulli(fill_probability) and end - label_end > 2:
                font = Font(rng.uniform(0.9, 1.4), rng.uniform(0.8, 1.4))
                value = text.sample_value(end - label_end)
                canvas.add_text(value, label_end + 0.5, end - 0.4, y - rng.uniform(0, 0.3), font, Alignment.CENTER)
            elif not has_check_boxes:
                _add_leader(canvas, label_end, end - 0.2, y, leader, visibility)
            x = end
        canvas.break_line()
    flow.y += rng.uniform(0, 0.8)


def add_contents(canvas: Canvas, flow: Flow) -> None:
    """Add entries of a table of contents, each one logical line with its page number."""
    rng = canvas.rng
    text = canvas.text
    leader = rng.choice((".", ".", ".", ". ", "-", "…", "_", ""))
    visibility = rng.random()
    level_indent = rng.choice((0, rng.uniform(0.6, 2)))
    keyword_kind = rng.choice(("article", "division", "division", "number", "number", "caption", "none"))
    label_gap = rng.log_uniform(0.25, 2)
    label_font = rng.choice((BODY_FONT, BODY_FONT, canvas.bold))
    wrap_probability = rng.choice((0, 0.1, 0.45))
    merge_probability = rng.choice((0, 0, 0.1, 0.5, 0.95)) if leader else 0
    number_template = rng.choice(("{}",) * 6 + ("{} -",))
    pitch = canvas.pitch * rng.uniform(1, 1.3)
    page_number = rng.choice((1, 1, 20, 200))
    level = 0
    for index in range(rng.randint(6, 32)):
        level = min(max(level + rng.choice((-1, 0, 0, 0, 1, 1)), 0), 3)
        font = canvas.bold if level == 0 and rng.bernoulli(0.6) else BODY_FONT
        left, right, y = flow.allocate_row(pitch)
        x = left + level * level_indent
        canvas.start_block(SegmentType.PARAGRAPH)
        if keyword_kind != "none" and rng.bernoulli(0.9):
            kind = "division" if level == 0 and text.is_khmer else keyword_kind
            label = f"{index + 1}" + ".1" * level if kind == "number" else text.sample_keyword(kind) + str(index + 1)
            label = text.format_digits(label) + (".-" if kind == "article" else "")
            x = canvas.add_text(label, x, right, y, font if level == 0 else label_font).x1 + label_gap
        if rng.bernoulli(wrap_probability):
            canvas.add_segment(text.sample_phrase(right - x - 2), x, right - rng.uniform(0, 3.5), y, font)
            left, right, y = flow.allocate_row(pitch)
        title = text.sample_phrase(max(right - x - 3, 1) * rng.uniform(0.12, 0.95))
        entry = canvas.add_text(title, x, right - 2, y, font)
        page_number += rng.randint(0, 5)
        number = text.format_digits(number_template.format(page_number))
        if rng.bernoulli(0.25 * wrap_probability):
            # The title fills its row, so the page number wraps.
            entry.text = text.sample_phrase(right - x - 2) + rng.choice(("", " " + leader)).rstrip()
            entry.x1 = right - rng.uniform(0, 2.5)
            _, _, y = flow.allocate_row(pitch)
            canvas.add_text(number, x, right, y, font, rng.choice((Alignment.LEFT, Alignment.RIGHT)))
        elif rng.bernoulli(merge_probability):
            entry.text += f"{leader * rng.randint(0, 6)} {number}"
            entry.x1 = right
        elif rng.bernoulli(0.96):
            _add_leader(canvas, entry.x1, right - 2, y, leader, visibility)
            has_leader_prefix = leader not in {"", "_"} and rng.bernoulli(0.3 * visibility)
            canvas.add_text(leader * 4 + number if has_leader_prefix else number, x, right, y, font, Alignment.RIGHT)


def add_valued_list(canvas: Canvas, flow: Flow) -> None:
    """Add list items that end in an aligned value, such as a price or a committee role."""
    rng = canvas.rng
    text = canvas.text
    template = text.sample_marker_template()
    number_template = text.sample_number_template() if rng.bernoulli(0.55) else ""
    indent = rng.uniform(0, 0.12) * flow.width
    value_offset = flow.width * rng.uniform(0.42, 0.85)
    alignment = Alignment.RIGHT if number_template and rng.bernoulli(0.7) else Alignment.LEFT
    leader = rng.choice(("", "", "."))
    visibility = rng.uniform(0, 0.6)
    value_prefix = rng.choice(("", "", "", text.colon.strip() + " "))
    role = text.sample_phrase(rng.uniform(1.5, 4))
    has_names = not number_template and value_offset > 15 and rng.bernoulli(0.3)
    for index in range(round(rng.log_uniform(2, 18))):
        left, right, y = flow.allocate_row(canvas.pitch)
        canvas.start_block(SegmentType.LIST_ITEM)
        x = left + indent + (1 if rng.bernoulli(0.1) else 0)
        value_x = left + value_offset
        x = canvas.add_text(text.format_marker(template, index), x, right, y).x1 + 0.3
        if has_names:
            canvas.add_text(text.sample_phrase(rng.uniform(3, 5)), x, x + 5, y)
            x = left + indent + 7.5
        if rng.bernoulli(0.12):
            end = rng.choice((value_x, right)) - rng.uniform(0.7, 2)
            canvas.add_segment(text.sample_phrase(end - x), x, end, y)
            _, _, y = flow.allocate_row(canvas.pitch)
        label = canvas.add_text(text.sample_phrase((value_x - x) * rng.uniform(0.3, 0.95)), x, value_x - 0.5, y)
        _add_leader(canvas, label.x1, value_x - 0.3, y, leader, visibility)
        if number_template:
            value = text.sample_number(7, number_template)
        else:
            value = role if right - value_x < 7 else text.sample_phrase((right - value_x) * rng.uniform(0.3, 0.9))
        canvas.add_text(value_prefix + value, value_x, right, y, alignment=alignment)
    flow.y += canvas.paragraph_gap


def add_totals(canvas: Canvas, flow: Flow) -> None:
    """Add labels with right-aligned amounts, as at the end of a receipt."""
    rng = canvas.rng
    text = canvas.text
    start = flow.width * rng.choice((0, rng.uniform(0, 0.55)))
    label_end = min(start + rng.uniform(6, 12), flow.width - 3.5)
    label_alignment = rng.choice((Alignment.LEFT, Alignment.RIGHT))
    suffix = rng.choice(("", text.colon))
    template = text.sample_number_template()
    pitch = canvas.pitch * rng.uniform(1, 1.4)
    canvas.start_block(SegmentType.PARAGRAPH)
    for _ in range(rng.randint(2, 8)):
        left, right, y = flow.allocate_row(pitch)
        font = canvas.bold if rng.bernoulli(0.2) else BODY_FONT
        label = text.sample_keyword("total") if rng.bernoulli(0.35) else text.sample_phrase(rng.uniform(2, 7))
        canvas.add_text(label + suffix, left + start, left + label_end, y, font, label_alignment)
        canvas.add_text(text.sample_number(5, template), left + label_end + 0.5, right, y, font, Alignment.RIGHT)
        canvas.break_line()
        if rng.bernoulli(0.12):
            canvas.add_horizontal_rule(rng.choice((left, right - 5)), right, flow.y)
    flow.y += rng.uniform(0, 1)


def add_stacked_fields(canvas: Canvas, flow: Flow) -> None:
    """Add fields side by side, each with its label above its value."""
    rng = canvas.rng
    text = canvas.text
    field_count = rng.randint(2, 4) if flow.width > 16 else 2
    field_width = flow.width / field_count
    value_font = rng.choice((BODY_FONT, canvas.bold, Font(1.6, 2.2)))
    is_framed = rng.bernoulli(0.25)
    for _ in range(rng.choice((1, 1, 2, 3))):
        flow.reserve_height(4)
        for index in range(field_count):
            left = flow.x0 + index * field_width
            right = left + field_width - 1
            canvas.start_block(SegmentType.PARAGRAPH)
            canvas.add_text(
                text.sample_phrase(field_width * rng.uniform(0.25, 0.8)), left, right, flow.y + 0.8, canvas.small
            )
            canvas.break_line()
            y = flow.y + 0.8 + canvas.pitch * (1 + value_font.size) / 2
            canvas.add_text(text.sample_value(0.6 * field_width), left, right, y, value_font)
            if is_framed:
                canvas.add_frame(left - 0.4, flow.y, right + 0.4, y + value_font.size)
        flow.y += canvas.pitch * (1 + value_font.size) + rng.uniform(0.9, 2.5)


def add_mrz(canvas: Canvas, flow: Flow) -> None:
    """Add the full-width rows of a machine-readable zone."""
    rng = canvas.rng
    row_count, length = rng.choice(((3, 30), (2, 44), (2, 36)))
    font = Font(rng.uniform(0.8, 1.5), rng.uniform(0.9, 1.9))
    flow.y += rng.uniform(0.2, 2)
    pitch = font.size * rng.uniform(0.75, 1.5)
    character_width = flow.width / length
    canvas.start_block(SegmentType.PARAGRAPH)
    for _ in range(row_count):
        left, _, y = flow.allocate_row(pitch)
        row = canvas.text.sample_mrz_row(length)
        # The detector breaks a run of fillers into pieces, and misses some of them.
        cuts = sorted(rng.sample(range(10, length), rng.choice((0, 0, 1, 2, 4))))
        for start, end in itertools.pairwise([0, *cuts, length]):
            if start == 0 or rng.bernoulli(0.7):
                canvas.add_segment(
                    row[start:end], left + start * character_width, left + end * character_width, y, font
                )
        canvas.break_line()


def add_questions(canvas: Canvas, flow: Flow) -> None:
    """Add numbered questions, each followed by rows of options or check boxes."""
    rng = canvas.rng
    text = canvas.text
    template = rng.choice(("{letter}.", "{letter})", "☐", "☐", "○"))
    for index in range(rng.randint(1, 5)):
        canvas.start_block(SegmentType.LIST_ITEM)
        marker = text.format_marker("{number}.", index)
        add_wrapped_text(canvas, flow, rng.choice((1, 1, 2)), indent=1, prefix=marker, ending=rng.choice("?:"))
        option_count = rng.choice((2, 2, 3, 4))
        for row in range(rng.choice((1, 2)) if option_count == 2 else 1):
            left, right, y = flow.allocate_row(canvas.pitch)
            width = (right - left - 1.5) / option_count
            canvas.start_block(SegmentType.LIST_ITEM)
            for option in range(option_count):
                x = left + 1.5 + option * width
                label = f"{text.format_marker(template, row * option_count + option)} {text.sample_value(0.6 * width)}"
                canvas.add_text(label, x, x + width - 0.5, y)
        flow.y += canvas.paragraph_gap
