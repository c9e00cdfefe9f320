"""Group pages into Word sections. Pages share one while their paper, margins, header and footer are the same."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from netra_ocr.exporters.docx.model import Columns, Element, Paragraph, iter_paragraphs
from netra_ocr.exporters.docx.page_layout import PageLayout, RunningText

__all__ = ["Section", "create_sections"]

# In points.
_MAX_DISTANCE_DIFFERENCE = 8


@dataclass
class Section:
    """A section, whose `elements` end with a paragraph.

    Args:
        page: The page whose setup it has.
        bottom_margin: The least of those of its pages.
        is_continuous: Whether it starts on the page of the previous section, above or below `columns`.
    """

    page: PageLayout
    elements: list[Element]
    bottom_margin: float
    is_continuous: bool = False
    columns: Columns | None = None


def create_sections(pages: Sequence[PageLayout]) -> list[Section]:
    """Return sections in which each of `pages` starts a new page."""
    sections: list[Section] = []
    for previous, page in zip([None, *pages], pages, strict=False):
        groups = [list(group) for _, group in itertools.groupby(page.elements, lambda item: isinstance(item, Columns))]
        first = page.elements[0]
        is_continuation = previous and len(groups) == 1 and _continues_section(sections[-1], previous, page)
        if is_continuation and isinstance(first, Paragraph):
            first.starts_page = True
            sections[-1].elements += page.elements
            sections[-1].bottom_margin = min(sections[-1].bottom_margin, page.margins.bottom)
            continue
        for index, elements in enumerate(groups):
            columns = elements[0] if isinstance(elements[0], Columns) else None
            elements = columns.elements if columns else elements
            sections.append(Section(page, elements, page.margins.bottom, index > 0, columns))
    return sections


def _continues_section(section: Section, previous: PageLayout, page: PageLayout) -> bool:
    first = section.page
    has_same_size = (first.width, first.height, *first.margins[:3]) == (page.width, page.height, *page.margins[:3])
    has_next_number = page.number == (None if previous.number is None else previous.number + 1)
    has_same_text = _is_same_text(first.header, page.header) and _is_same_text(first.footer, page.footer)
    return not section.is_continuous and has_same_size and has_next_number and has_same_text


def _is_same_text(first: RunningText, second: RunningText) -> bool:
    is_aligned = abs(first.distance - second.distance) <= _MAX_DISTANCE_DIFFERENCE
    return is_aligned and _describe_text(first) == _describe_text(second)


def _describe_text(running_text: RunningText) -> list[tuple[str, str]]:
    """Return each paragraph's alignment, and its text without the page number."""
    return [
        (paragraph.alignment, "".join(run.text for run in paragraph.runs if not run.is_page_number))
        for paragraph in iter_paragraphs(running_text.elements)
    ]
