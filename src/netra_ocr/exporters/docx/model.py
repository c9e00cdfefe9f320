"""The content of a Word file after layout and before it is written as XML. All lengths are in points."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from netra_ocr.exporters.docx.geometry import Rect

__all__ = [
    "MIN_GAP",
    "SPACER_HEIGHT",
    "Alignment",
    "Cell",
    "Columns",
    "Element",
    "Footnote",
    "Paragraph",
    "Picture",
    "Run",
    "TabStop",
    "Table",
    "TableRow",
    "add_space",
    "create_spacer",
    "end_with_paragraph",
    "iter_paragraphs",
]

Alignment = Literal["left", "center", "right", "both"]
SPACER_HEIGHT = 1.0
# Smaller gaps are measurement noise.
MIN_GAP = 2.0


class Run(NamedTuple):
    """Text with one format. A newline is a line break, and a tab advances to the next tab stop.

    Args:
        footnote: The footnote whose reference mark is `text`, which may be empty.
        is_page_number: Whether `text` is the value of a PAGE field.
        is_footnote_number: Whether `text` is the automatic number at the start of a footnote.
    """

    text: str
    bold: bool = False
    muol: bool = False
    highlighted: bool = False
    superscript: bool = False
    footnote: "Footnote | None" = None
    is_page_number: bool = False
    is_footnote_number: bool = False


class TabStop(NamedTuple):
    position: float
    alignment: Alignment


class Picture(NamedTuple):
    """A JPEG or a PNG. A floating one is behind the text at `rect`, and an inline one has only its size."""

    image: bytes
    rect: Rect
    is_floating: bool
    extension: str = "jpeg"


@dataclass
class Paragraph:
    """A paragraph.

    Args:
        style: The name of its style.
        line_height: The exact line spacing, or 0 for the automatic spacing that an inline picture needs.
        line_count: The predicted number of its lines.
        character_scale: The width of its glyphs, in percent.
        bullet: The bullet of a list item, or `""`.
        list_level: The nesting depth of a bulleted item, from 1.
    """

    style: str
    runs: list[Run] = field(default_factory=list)
    font_size: float = 1.0
    line_height: float = SPACER_HEIGHT
    line_count: int = 1
    character_scale: int = 100
    alignment: Alignment = "left"
    left_indent: float = 0.0
    right_indent: float = 0.0
    first_line_indent: float = 0.0
    space_before: float = 0.0
    space_after: float = 0.0
    tab_stops: list[TabStop] = field(default_factory=list)
    bullet: str = ""
    list_level: int = 1
    pictures: list[Picture] = field(default_factory=list)
    starts_page: bool = False
    ends_column: bool = False

    @property
    def height(self) -> float:
        """The predicted height of its text, with the space before it."""
        return self.space_before + self.line_count * self.line_height


@dataclass(eq=False)
class Footnote:
    """A footnote. If `is_automatic`, its reference and its first run are a number that Word generates."""

    paragraphs: list[Paragraph]
    is_automatic: bool = False


@dataclass
class Cell:
    """A table cell. One that spans rows has `vertical_merge="restart"`, and `"continue"` in each further row."""

    elements: list["Element"]
    column_span: int = 1
    vertical_merge: str = ""
    text_direction: str = ""
    is_vertically_centered: bool = False
    side_margins: tuple[float, float] | None = None


@dataclass
class TableRow:
    cells: list[Cell]
    min_height: float = 0.0
    is_header: bool = False


@dataclass
class Table:
    style: str
    indent: float
    column_widths: list[float]
    rows: list[TableRow]


@dataclass
class Columns:
    """A section with newspaper columns. `gaps` has the space after each column, and 0 for the last."""

    widths: list[float]
    gaps: list[float]
    elements: list["Element"]


Element = Paragraph | Table | Columns


def create_spacer(height: float = SPACER_HEIGHT) -> Paragraph:
    """Return an empty paragraph, for where Word needs one: between tables, and to carry a break."""
    return Paragraph("Spacer", space_after=max(height - SPACER_HEIGHT, 0))


def add_space(elements: list[Element], height: float) -> float:
    """Append about `height` of vertical space before a table or columns, and return the height that was added."""
    if elements and isinstance(elements[-1], Paragraph):
        height = round(height) if height >= MIN_GAP else 0
        elements[-1].space_after += height
        return height
    if not elements and height < MIN_GAP:
        return 0
    height = max(round(height), SPACER_HEIGHT)
    elements.append(create_spacer(height))
    return height


def end_with_paragraph(elements: list[Element]) -> float:
    """Append a spacer unless `elements` end with a paragraph, as a cell and a section must. Return its height."""
    if elements and isinstance(elements[-1], Paragraph):
        return 0
    elements.append(create_spacer())
    return SPACER_HEIGHT


def iter_paragraphs(elements: Iterable[Element], include_header_rows: bool = True) -> Iterator[Paragraph]:
    """Yield the paragraphs of `elements` in document order, including those in tables."""
    for element in elements:
        if isinstance(element, Paragraph):
            yield element
        elif isinstance(element, Columns):
            yield from iter_paragraphs(element.elements, include_header_rows)
        else:
            for row in element.rows:
                if include_header_rows or not row.is_header:
                    for cell in row.cells:
                        yield from iter_paragraphs(cell.elements, include_header_rows)
