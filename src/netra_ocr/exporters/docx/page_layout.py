"""Lay out one page: its margins, its header and footer, and a body that is compressed until it fits."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from netra_ocr.exporters.docx.flow import Flow, place_regions
from netra_ocr.exporters.docx.footnotes import attach_footnotes
from netra_ocr.exporters.docx.geometry import MIN_MARGIN, Rect, get_union
from netra_ocr.exporters.docx.model import Element, Footnote, Paragraph, Picture, create_spacer, iter_paragraphs
from netra_ocr.exporters.docx.paragraph_layout import Area, Spacing, place_paragraph
from netra_ocr.exporters.docx.printed_pages import PrintedPage
from netra_ocr.exporters.docx.printed_paragraphs import PrintedParagraph
from netra_ocr.exporters.docx.printed_rows import slice_runs
from netra_ocr.exporters.docx.regions import Content, arrange_regions
from netra_ocr.utils.weighted_median import compute_weighted_median

__all__ = ["FOOTNOTE_SEPARATOR_HEIGHT", "Margins", "PageLayout", "RunningText", "lay_out_page"]

# All lengths are in points.
FOOTNOTE_SEPARATOR_HEIGHT = 8.0
_DEFAULT_MARGIN = 72.0
_MAX_BOTTOM_MARGIN = 54.0
_MAX_MARGIN_FRACTION = 0.2
# The fraction of the text, such as a letterhead, that may lie in each side margin.
_OUTDENTED_FRACTION = 0.15
# Text that is wider than it was printed may go this near to the paper's edge.
_MIN_EDGE_DISTANCE = 12.0
# A page takes the margins of the previous one if its text is as wide, and shifted as little as scanning shifts it.
_MAX_WIDTH_DIFFERENCE = 7.0
_MAX_SHIFT = 24.0
_MAX_RISE = 5.0
# A line's spacing extends above its ink.
_HEADROOM = 3.0
_MAX_RUNNING_GAP = 18.0
# The room that is left on each page for a line that wraps differently, as it may with other fonts.
_SLACK = 26.0
_MAX_FIT_ITERATIONS = 10
_MIN_SCALE_STEP = 0.005
# Fonts keep their size while the spacing shrinks by this fraction. Text that needs more than the minimum scale was
# lengthened by editing, and runs onto another page instead.
_FONT_SCALE_DELAY = 0.06
_MIN_VERTICAL_SCALE = 0.6
_PAGE_NUMBER = re.compile(r"\W*(?:(?i:page)\W*|ទំព័រ(?:ទី)?\W*)?([1-9][0-9]{0,3})(?: ?(?:/|of) ?[0-9]+)?\W*")


class Margins(NamedTuple):
    left: float
    right: float
    top: float
    bottom: float


@dataclass
class RunningText:
    """A header or a footer, at `distance` from its edge of the paper."""

    elements: list[Element] = field(default_factory=list)
    distance: float = MIN_MARGIN
    height: float = 0.0


@dataclass
class PageLayout:
    """A page whose `elements` start and end with a paragraph. `number` is the value of its PAGE field, if any."""

    width: float
    height: float
    margins: Margins
    header: RunningText
    footer: RunningText
    elements: list[Element]
    number: int | None


def lay_out_page(page: PrintedPage, previous: PageLayout | None) -> PageLayout:
    """Return the layout of `page`, with the margins of the `previous` page where they are about the same."""
    if previous and (previous.width, previous.height) != (page.width, page.height):
        previous = None
    area, shift = _choose_text_area(page, previous)
    top = min((content.rect.y0 for content in page.body), default=_DEFAULT_MARGIN) - _HEADROOM
    header = _place_header(page, area, top)
    footer = _place_footer(page, area)

    top = max(min(top, _MAX_MARGIN_FRACTION * page.height), header.distance + header.height)
    if previous and max(top - _MAX_SHIFT, header.distance + header.height) <= previous.margins.top <= top + _MAX_RISE:
        top = previous.margins.top
    top = math.ceil(top)
    min_bottom_margin = math.ceil(footer.distance + footer.height)
    body, spacing = _fit_body(page, area, top, page.height - min_bottom_margin - _SLACK)
    free_height = page.height - body.bottom - _SLACK
    bottom_margin = max(min(math.floor(free_height), _MAX_BOTTOM_MARGIN), min_bottom_margin)

    elements = body.elements
    # LibreOffice drops an empty paragraph that ends a section, so a blank page needs a second one.
    anchor = elements[0] if page.body and isinstance(elements[0], Paragraph) else create_spacer()
    if anchor is not elements[0]:
        elements.insert(0, anchor)
    anchor.pictures += [_move_picture(picture, page, body, spacing, shift) for picture in page.floating_pictures]
    margins = Margins(area.left + shift, round(page.width - area.right - shift, 1), top, bottom_margin)
    number = _insert_page_field([*footer.elements, *header.elements])
    return PageLayout(page.width, page.height, margins, header, footer, elements, number)


def _move_picture(picture: Picture, page: PrintedPage, body: Flow, spacing: Spacing, shift: float) -> Picture:
    """Move a floating picture as the text beside it has moved."""
    x0, y0, x1, y1 = picture.rect
    y = picture.rect.center_y
    rise = 0.0
    if y > spacing.origin and not any(y > paragraph.rect.y0 for paragraph in page.footer):
        lost_height = max((height for bottom, height in body.rises if bottom < y), default=0)
        rise = y - spacing.map_y(y) + lost_height
    return picture._replace(rect=Rect(x0 + shift, y0 - rise, x1 + shift, y1 - rise))


def _choose_text_area(page: PrintedPage, previous: PageLayout | None) -> tuple[Area, float]:
    """Return the area between the side margins, and the distance by which the page's content moves right."""
    left = _DEFAULT_MARGIN
    right = page.width - _DEFAULT_MARGIN
    if page.body:
        rects = [content.rect for content in page.body]
        weights = [rect.width * rect.height for rect in rects]
        left = compute_weighted_median([rect.x0 for rect in rects], weights, _OUTDENTED_FRACTION)
        left = math.floor(max(min(left, _MAX_MARGIN_FRACTION * page.width), MIN_MARGIN))
        right = compute_weighted_median([rect.x1 for rect in rects], weights, 1 - _OUTDENTED_FRACTION)
        if page.width - right > _MAX_MARGIN_FRACTION * page.width:
            right = max(right, page.width - left)
        right = min(math.ceil(right), page.width - MIN_MARGIN)

    shift = 0.0
    if previous:
        previous_width = page.width - previous.margins.left - previous.margins.right
        is_as_wide = abs(right - left - previous_width) < _MAX_WIDTH_DIFFERENCE
        if is_as_wide and abs(previous.margins.left - left) < _MAX_SHIFT:
            shift = previous.margins.left - left
            right = left + previous_width
    return Area(left, right, _MIN_EDGE_DISTANCE - shift, page.width - _MIN_EDGE_DISTANCE - shift), shift


def _place_running_text(paragraphs: Sequence[Content], area: Area) -> tuple[list[Element], float, float]:
    """Return the elements of a header or a footer, with their printed top and their height."""
    top = get_union(paragraph.rect for paragraph in paragraphs).y0 - _HEADROOM
    flow = place_regions(arrange_regions(paragraphs), area, top, Spacing(max_gap=_MAX_RUNNING_GAP))
    return flow.elements, top, flow.bottom - top


def _place_header(page: PrintedPage, area: Area, body_top: float) -> RunningText:
    if not page.header:
        return RunningText(distance=_MIN_EDGE_DISTANCE)
    elements, top, height = _place_running_text(page.header, area)
    distance = min(top, body_top - height, _MAX_MARGIN_FRACTION * page.height)
    return RunningText(elements, math.floor(max(distance, _MIN_EDGE_DISTANCE)), height)


def _place_footer(page: PrintedPage, area: Area) -> RunningText:
    if not page.footer:
        return RunningText(distance=_MIN_EDGE_DISTANCE)
    elements, top, height = _place_running_text(page.footer, area)
    contents = [*page.body, *(paragraph for footnote in page.footnotes for paragraph in footnote)]
    # A footer that was printed right below the text moves down, so that the text need not be compressed.
    top = max([top, *(content.rect.y1 + _SLACK + _HEADROOM for content in contents)])
    distance = min(page.height - top - height, _MAX_MARGIN_FRACTION * page.height)
    return RunningText(elements, math.floor(max(distance, _MIN_EDGE_DISTANCE)), height)


def _fit_body(page: PrintedPage, area: Area, top: float, max_bottom: float) -> tuple[Flow, Spacing]:
    """Return the body, whose height includes that of its footnotes, and the spacing at which it fits."""
    regions = arrange_regions(page.body)

    def place_body(scale: float) -> tuple[Flow, Spacing]:
        spacing = Spacing(top, scale, min(scale + _FONT_SCALE_DELAY, 1))
        # In a section with columns, Word would set the footnotes in one of them.
        flow = place_regions(regions, area, top, spacing, allow_sections=not page.footnotes)
        footnotes, footnote_height = _place_footnotes(page.footnotes, area, spacing)
        attach_footnotes(flow.elements, footnotes)
        return flow._replace(bottom=flow.bottom + footnote_height), spacing

    scale = 1.0
    uncompressed = place_body(scale)
    body, spacing = uncompressed
    for _ in range(_MAX_FIT_ITERATIONS):
        if body.bottom <= max_bottom:
            break
        ratio = max(max_bottom - top, 0) / max(body.bottom - top, 1)
        # Once its font shrinks, text also takes fewer lines.
        scale *= min(ratio if ratio > 1 - _FONT_SCALE_DELAY else math.sqrt(ratio), 1) - _MIN_SCALE_STEP
        if scale < _MIN_VERTICAL_SCALE:
            return uncompressed
        body, spacing = place_body(scale)
    return body, spacing


def _place_footnotes(
    footnotes: Sequence[Sequence[PrintedParagraph]], area: Area, spacing: Spacing
) -> tuple[list[Footnote], float]:
    """Return the footnotes and their height, with that of the separator."""
    if not footnotes:
        return [], 0
    spacing = Spacing(font_scale=spacing.font_scale, max_gap=0)
    placed = []
    height = FOOTNOTE_SEPARATOR_HEIGHT
    for printed_paragraphs in footnotes:
        paragraphs = []
        for printed in printed_paragraphs:
            paragraphs.append(place_paragraph(printed, area, printed.rect.y0 - _HEADROOM, spacing))
            height += paragraphs[-1].height
        placed.append(Footnote(paragraphs))
    return placed, height


def _insert_page_field(elements: Sequence[Element]) -> int | None:
    """Make a field of the first paragraph that is a page number in Arabic digits, and return its value."""
    for paragraph in iter_paragraphs(elements):
        if match := _PAGE_NUMBER.fullmatch("".join(run.text for run in paragraph.runs)):
            start, end = match.span(1)
            runs = paragraph.runs
            number = slice_runs(runs, start, end)[0]._replace(text=match[1], is_page_number=True)
            paragraph.runs = [*slice_runs(runs, 0, start), number, *slice_runs(runs, end)]
            return int(match[1])
    return None
