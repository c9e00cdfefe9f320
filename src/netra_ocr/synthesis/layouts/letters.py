"""Page headers and footers, letterheads, signatures, and other blocks that stand side by side."""

from collections.abc import Callable

from netra_ocr.pages.layout.labels import Alignment, SegmentType
from netra_ocr.synthesis.layouts.canvas import BODY_FONT, Canvas, Flow, Font
from netra_ocr.synthesis.layouts.fields import add_key_values
from netra_ocr.synthesis.layouts.prose import add_short_lines

__all__ = [
    "add_address_footer",
    "add_business_header",
    "add_letterhead",
    "add_running_line",
    "add_side_by_side_blocks",
    "add_signatures",
]

_Component = Callable[[Canvas, Flow], None]

# A block on the right is read before its left neighbor if it starts higher by more than this.
_STAGGER_THRESHOLD = 0.8


def _add_parallel(canvas: Canvas, flow: Flow, parts: list[tuple[_Component, Flow]]) -> None:
    """Add `parts`, which are given from left to right, in reading order, and move `flow` below them."""
    if parts[-1][1].y < parts[0][1].y - _STAGGER_THRESHOLD:
        parts = parts[::-1]
    for component, part_flow in parts:
        component(canvas, part_flow)
    flow.y = max(part_flow.y for _, part_flow in parts)


def _sample_date_line(canvas: Canvas, width: float) -> str:
    text = canvas.text
    return f"{text.sample_keyword('date')}{text.sample_phrase(max(width - 5, 1))} {text.format_digits(2021)}"


def add_running_line(canvas: Canvas, flow: Flow, segment_type: SegmentType) -> None:
    """Add a page header or footer of one row: a page number, a running title, or both."""
    rng = canvas.rng
    text = canvas.text
    font = rng.choice((BODY_FONT, BODY_FONT, canvas.small, canvas.small, canvas.bold))
    is_header = segment_type == SegmentType.PAGE_HEADER
    template = rng.choice(("{}", "{}", "{}", "- {} -", "{}/12", text.sample_keyword("page") + "{}"))
    number = text.format_digits(template.format(round(rng.log_uniform(1, 900))))
    positions = sorted(rng.sample(list(Alignment), rng.choices((1, 2, 3), (3, 3, 2) if is_header else (7, 2, 1))[0]))
    number_position = (
        rng.choice((positions[0], positions[-1], positions[-1])) if rng.bernoulli(0.6 if is_header else 0.92) else None
    )
    if len(positions) == 1 and number_position is not None:
        positions = [number_position := rng.choices(list(Alignment), (1, 4, 3))[0]]
    elif len(positions) == 1 or positions == [Alignment.CENTER]:
        font = canvas.small
    left, right, y = flow.allocate_row(canvas.pitch)
    if rng.bernoulli(0.12):
        # A gazette's running line fills the width, and is detected as one segment.
        canvas.start_block(segment_type)
        title = f"{text.sample_phrase(3)} {_sample_date_line(canvas, 0.75 * flow.width)} {number}"
        canvas.add_segment(title, left, right, y, Font(rng.uniform(0.85, 1.25), rng.uniform(0.9, 1.3)))
        if rng.bernoulli(0.8):
            canvas.add_horizontal_rule(left, right, y + (0.75 if is_header else -0.75))
        return
    for position in positions:
        title = text.sample_phrase(flow.width * rng.uniform(0.3, 0.85) / max(len(positions), 1.5))
        if rng.bernoulli(0.3):
            title = rng.choice((_sample_date_line(canvas, flow.width / 4), f"{title} {number}"))
        canvas.start_block(segment_type, position)
        start = left + (right - left) * (0, 0.33, 0.67)[position] if len(positions) > 1 else left
        end = start + 0.32 * (right - left) if len(positions) > 1 else right
        canvas.add_text(number if position == number_position else title, start, end, y, font, position)
    if rng.bernoulli(0.5 if len(positions) > 1 else 0.15):
        canvas.add_horizontal_rule(left, right, y + (0.7 if is_header else -0.7))


def add_address_footer(canvas: Canvas, flow: Flow) -> None:
    rng = canvas.rng
    text = canvas.text
    if rng.bernoulli(0.6):
        canvas.add_horizontal_rule(flow.x0, flow.x1, flow.y - 0.15)
    has_contacts = rng.bernoulli(0.55)
    alignment = Alignment.LEFT if has_contacts else rng.choice((Alignment.LEFT, Alignment.CENTER, Alignment.CENTER))
    address = Flow(flow.x0, flow.x0 + flow.width * (0.68 if has_contacts else 1), flow.y)
    rows = [
        text.sample_phrase(address.width * rng.uniform(0.5, 1.2), rng.bernoulli(0.4)) for _ in range(rng.randint(1, 3))
    ]
    add_short_lines(canvas, address, rows, SegmentType.PAGE_FOOTER, alignment, canvas.small)
    if has_contacts:
        contacts = Flow(flow.x0 + flow.width * rng.uniform(0.72, 0.82), flow.x1, flow.y)
        rows = [
            rng.choice(("", text.sample_keyword("contact"))) + text.sample_code(10) for _ in range(rng.randint(1, 3))
        ]
        add_short_lines(canvas, contacts, rows, SegmentType.PAGE_FOOTER, font=canvas.small)
    flow.y = address.y
    if rng.bernoulli(0.25):
        add_short_lines(canvas, flow, [text.sample_number(1)], SegmentType.PAGE_FOOTER, Alignment.CENTER)


def _add_motto(canvas: Canvas, flow: Flow) -> None:
    rng = canvas.rng
    rows = [canvas.text.sample_keyword("kingdom"), canvas.text.sample_keyword("motto")]
    if rng.bernoulli(0.15):
        rows = [canvas.text.sample_phrase(rng.uniform(6, 9)) for _ in range(rng.randint(2, 4))]
    font = Font(canvas.bold.size * rng.uniform(0.95, 1.3), canvas.bold.stroke * rng.uniform(0.8, 1.2))
    add_short_lines(canvas, flow, rows, SegmentType.HEADING, Alignment.CENTER, font)
    if rng.bernoulli(0.2):
        left, right, y = flow.allocate_row(0.9)
        canvas.start_block(SegmentType.NOISE)
        canvas.add_text(rng.choice(("3", "***", "~", "ក")), left, right, y, canvas.small, Alignment.CENTER)


def _add_issuer(canvas: Canvas, flow: Flow) -> None:
    rng = canvas.rng
    text = canvas.text
    if rng.bernoulli(0.6):
        center = (flow.x0 + flow.x1) / 2
        radius = rng.uniform(1.2, 2.5)
        canvas.figures.append((center - radius, flow.y - 2 * radius, center + radius, flow.y))
    alignment = rng.choice((Alignment.LEFT, Alignment.CENTER))
    rows = [text.sample_phrase(flow.width * rng.uniform(0.4, 0.95)) for _ in range(rng.randint(1, 3))]
    add_short_lines(canvas, flow, rows, alignment=alignment, font=canvas.bold)
    if rng.bernoulli(0.75):
        left, right, y = flow.allocate_row(canvas.pitch * rng.uniform(1, 1.3))
        canvas.start_block(SegmentType.PARAGRAPH)
        for part in (text.sample_phrase(1.3) + text.colon, text.sample_number(3), text.sample_phrase(2.5)):
            font = Font(rng.uniform(0.85, 1.3), rng.uniform(0.9, 1.3))
            left = canvas.add_text(part, left, right + 3, y + rng.gauss(0, 0.1), font).x1 + rng.uniform(0.2, 1.2)


def add_letterhead(canvas: Canvas, flow: Flow) -> None:
    """Add the national motto, the issuing body and the date of an official letter."""
    rng = canvas.rng
    is_motto_centered = rng.bernoulli(0.5)
    motto = Flow(flow.x0 + (rng.choice((0, 0, 0.2)) if is_motto_centered else 0.55) * flow.width, flow.x1, flow.y)
    issuer_offset = rng.uniform(2, 6) if is_motto_centered else rng.log_uniform(0.9, 5)
    if not is_motto_centered and rng.bernoulli(0.25):
        issuer_offset = rng.uniform(-0.3, 0.3)
    issuer = Flow(flow.x0 - rng.uniform(0, 1.5), flow.x0 + flow.width * rng.uniform(0.25, 0.4), flow.y + issuer_offset)
    _add_parallel(
        canvas, flow, [(_add_issuer, issuer), (_add_motto, motto)] if rng.bernoulli(0.85) else [(_add_motto, motto)]
    )
    if rng.bernoulli(0.45):
        date = Flow(flow.x0 + 0.48 * flow.width, flow.x1, max(flow.y - rng.choice((0, 0, canvas.pitch)), motto.y))
        rows = [_sample_date_line(canvas, date.width * rng.uniform(0.6, 1)) for _ in range(rng.randint(1, 2))]
        add_short_lines(canvas, date, rows, alignment=Alignment.RIGHT)
        flow.y = max(flow.y, date.y)
    flow.y += rng.uniform(0, 1.2)


def _add_address(canvas: Canvas, flow: Flow, alignment: Alignment = Alignment.LEFT) -> None:
    rng = canvas.rng
    text = canvas.text
    is_uppercase = rng.bernoulli(0.3)
    rows = [
        text.sample_phrase(min(flow.width, 20) * rng.uniform(0.3, 0.95), False, is_uppercase)
        for _ in range(rng.randint(1, 4))
    ]
    if rng.bernoulli(0.5):
        rows.append(text.sample_keyword("contact") + text.sample_code(10))
    add_short_lines(
        canvas, flow, rows, alignment=alignment, font=rng.choice((BODY_FONT, BODY_FONT, canvas.small, canvas.bold))
    )


def _add_named_address(canvas: Canvas, flow: Flow, alignment: Alignment) -> None:
    rng = canvas.rng
    size = rng.log_uniform(1, 2)
    widths = [min(flow.width / size, 14) * rng.uniform(0.4, 0.95) for _ in range(rng.choice((1, 1, 2)))]
    is_uppercase = rng.bernoulli(0.4)
    names = [canvas.text.sample_phrase(width, False, is_uppercase) for width in widths]
    add_short_lines(canvas, flow, names, SegmentType.HEADING, alignment, Font(size, canvas.bold.stroke * size**0.7))
    _add_address(canvas, flow, alignment)


def add_business_header(canvas: Canvas, flow: Flow) -> None:
    """Add a company's name and address, and the title of its invoice, receipt or statement."""
    rng = canvas.rng
    if flow.width < 22 or rng.bernoulli(0.45):
        _add_named_address(canvas, flow, Alignment.CENTER)
        if rng.bernoulli(0.75):
            flow.y += rng.choice((0, rng.uniform(0, 0.8)))
            title = canvas.text.sample_phrase(rng.uniform(3, 9), False, rng.bernoulli(0.6))
            if rng.bernoulli(0.6):
                title = canvas.text.sample_keyword("document")
            if canvas.text.is_khmer and rng.bernoulli(0.4):
                title += rng.choice((" - ", " / ", " ")) + canvas.text.sample_phrase(rng.uniform(3, 5), True, True)
            font = canvas.bold if rng.bernoulli(0.75) else BODY_FONT
            add_short_lines(canvas, flow, [title], SegmentType.HEADING, Alignment.CENTER, font)
    else:
        left = Flow(flow.x0 + rng.choice((0, 3.5)), flow.x0 + 0.47 * flow.width, flow.y + rng.choice((0, 0, 0.4, 1.6)))
        right = Flow(flow.x0 + 0.55 * flow.width, flow.x1, flow.y)
        if left.x0 > flow.x0:
            canvas.figures.append((flow.x0, left.y, flow.x0 + 3, left.y + 3))
        parts: list[tuple[_Component, Flow]] = [
            (lambda canvas, flow: _add_named_address(canvas, flow, Alignment.LEFT), left),
            (lambda canvas, flow: _add_named_address(canvas, flow, Alignment.RIGHT), right),
        ]
        _add_parallel(canvas, flow, parts)
    flow.y += rng.uniform(0.2, 2)


def add_side_by_side_blocks(canvas: Canvas, flow: Flow) -> None:
    """Add two independent blocks, such as a billing address beside an invoice's details."""
    rng = canvas.rng
    left = Flow(flow.x0, flow.x0 + 0.42 * flow.width, flow.y)
    right = Flow(flow.x0 + flow.width * rng.uniform(0.52, 0.62), flow.x1, flow.y + rng.uniform(-0.3, 0.5))

    def add_party(canvas: Canvas, flow: Flow) -> None:
        add_short_lines(
            canvas, flow, [canvas.text.sample_phrase(rng.uniform(2, 5)) + canvas.text.colon], font=canvas.bold
        )
        _add_address(canvas, flow)

    def add_details(canvas: Canvas, flow: Flow) -> None:
        add_key_values(canvas, flow, rng.randint(2, 5))

    _add_parallel(canvas, flow, [(add_party, left), (rng.choice((add_party, add_details)), right)])
    flow.y += rng.uniform(0.4, 1.6)


def _add_signature(canvas: Canvas, flow: Flow) -> None:
    rng = canvas.rng
    text = canvas.text
    alignment = Alignment.CENTER if rng.bernoulli(0.85) else Alignment.LEFT
    if rng.bernoulli(0.15):
        reference = text.sample_phrase(1.3) + "." + text.format_digits(text.sample_code(8))
        add_short_lines(canvas, flow, [reference], alignment=alignment)
        flow.y += rng.uniform(0, 2.5)
    dates = [_sample_date_line(canvas, flow.width * rng.uniform(0.7, 1)) for _ in range(rng.choice((0, 1, 1, 2)))]
    add_short_lines(canvas, flow, dates, alignment=alignment)
    for _ in range(rng.choice((1, 1, 2, 3, 4))):
        left, right, y = flow.allocate_row(canvas.pitch * rng.uniform(1, 1.25))
        role = text.sample_phrase(min(flow.width, 14) * rng.uniform(0.2, 0.95))
        canvas.add_text(role, left, right, y, rng.choice((BODY_FONT, canvas.bold)), alignment)
        canvas.break_line()
    gap = rng.choice((0.2, rng.uniform(1, 4.5), rng.uniform(1, 4.5)))
    center = (flow.x0 + flow.x1) / 2 + rng.uniform(-3, 1)
    if gap > 1 and rng.bernoulli(0.6):
        radius = rng.uniform(2, 3.4)
        canvas.figures.append((center - radius, flow.y + gap / 2 - radius, center + radius, flow.y + gap / 2 + radius))
        for _ in range(rng.choice((0, 0, 1, 3))):
            canvas.start_block(SegmentType.NOISE)
            font = Font(rng.uniform(0.6, 1.8), rng.uniform(0.8, 1.6))
            x = center + rng.uniform(-radius, radius - 1)
            canvas.add_text(text.sample_prose(rng.uniform(0.3, 1.3)), x, x + 3, flow.y + rng.uniform(0.3, gap), font)
    flow.y += gap
    if rng.bernoulli(0.85):
        if rng.bernoulli(0.15):
            canvas.add_horizontal_rule(flow.x0 + 1, flow.x1 - 1, flow.y)
        size = rng.choice((1, rng.uniform(1, 1.6)))
        font = rng.choice((BODY_FONT, Font(size, canvas.bold.stroke * size), Font(size, canvas.bold.stroke * size)))
        shift = rng.choice((0, 0, rng.uniform(0, 5)))
        name = Flow(flow.x0 + shift, flow.x1 + shift / 2, flow.y)
        add_short_lines(canvas, name, [text.sample_phrase(rng.uniform(2.5, 9))], alignment=alignment, font=font)
        flow.y = name.y


def _add_recipients(canvas: Canvas, flow: Flow) -> None:
    rng = canvas.rng
    font = canvas.small
    label = canvas.text.sample_phrase(rng.uniform(2, 4)) + canvas.text.colon
    add_short_lines(canvas, flow, [label], font=Font(font.size, canvas.bold.stroke * font.stroke))
    for _ in range(rng.randint(2, 7)):
        item = "- " + canvas.text.sample_phrase(flow.width * rng.uniform(0.25, 1.1))
        add_short_lines(canvas, flow, [item], SegmentType.LIST_ITEM, font=font)


def add_signatures(canvas: Canvas, flow: Flow) -> None:
    """Add one to three signature blocks, level or staggered, or one with a list of recipients."""
    rng = canvas.rng
    flow.y += rng.choice((-canvas.paragraph_gap, rng.uniform(0, 1.5), rng.uniform(0, 1.5)))
    flow.reserve_height(3)
    style = rng.choices(("single", "recipients", "staggered", "level"), (3, 3, 3, 3))[0]
    parts: list[tuple[_Component, Flow]] = []
    if style == "level":
        count = rng.choice((2, 2, 3))
        width = flow.width / count
        for index in range(count):
            x0 = flow.x0 + index * width
            parts.append((_add_signature, Flow(x0, x0 + width - 1.5, flow.y + rng.choice((0, rng.uniform(0, 0.5))))))
    else:
        split = flow.x0 + flow.width * rng.uniform(0.4, 0.58)
        if style != "single":
            offset = rng.uniform(1, 9)
            left = Flow(
                flow.x0 - rng.uniform(0, 1), split + (rng.uniform(-2, 3) if offset > 7 else -1), flow.y + offset
            )
            parts.append((_add_recipients if style == "recipients" else _add_signature, left))
        parts.append((_add_signature, Flow(split, flow.x1, flow.y)))
    _add_parallel(canvas, flow, parts)
    if style == "staggered" and rng.bernoulli(0.4):
        _add_signature(canvas, Flow(flow.x0 + 0.45 * flow.width, flow.x1, flow.y + rng.uniform(0, 1.5)))
        flow.y = canvas.segments[-1].y + 1
