"""Read a page's blocks as paragraphs, tables and pictures on its paper, sorted into the parts of a Word page."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from netra_ocr.document import Block, Page
from netra_ocr.exporters.docx.figures import read_figure
from netra_ocr.exporters.docx.geometry import create_page_transform
from netra_ocr.exporters.docx.model import Picture
from netra_ocr.exporters.docx.printed_paragraphs import PrintedParagraph, align_bullets, read_block
from netra_ocr.exporters.docx.printed_rows import RowReader
from netra_ocr.exporters.docx.printed_tables import PrintedTable, read_tables
from netra_ocr.exporters.docx.regions import Content
from netra_ocr.exporters.options import ExportOptions

__all__ = ["PrintedPage", "read_page"]

# Word clips a header or a footer that takes most of the page, so blocks with more ems of text stay in the body.
_MAX_MARGIN_TEXT_WIDTH = 400
_MAX_MARGIN_ROW_COUNT = 10
# In points.
_FOOTNOTE_CLEARANCE = 12


@dataclass
class PrintedPage:
    """A page, with its size in points. Each footnote is a list of paragraphs."""

    width: float
    height: float
    body: list[Content] = field(default_factory=list)
    header: list[PrintedParagraph] = field(default_factory=list)
    footer: list[PrintedParagraph] = field(default_factory=list)
    footnotes: list[list[PrintedParagraph]] = field(default_factory=list)
    floating_pictures: list[Picture] = field(default_factory=list)

    def iter_paragraphs(self) -> Iterator[PrintedParagraph]:
        for content in self.body:
            if isinstance(content, PrintedParagraph):
                yield content
            elif isinstance(content, PrintedTable):
                yield from content.paragraphs
        for paragraphs in (self.header, self.footer, *self.footnotes):
            yield from paragraphs


def read_page(page: Page, blocks: Sequence[Block], options: ExportOptions) -> PrintedPage:
    """Return `page` with all of the text and the figures of `blocks`."""
    transform = create_page_transform(page, blocks)
    reader = RowReader(transform, options)
    tables = [read_tables(reader, block) if block.rows and block.rows[0] else [] for block in blocks]
    paragraphs = [[] if table else read_block(reader, block) for block, table in zip(blocks, tables, strict=True)]
    text_rects = [table.rect for table in itertools.chain.from_iterable(tables)]
    text_rects += [paragraph.rect for paragraph in itertools.chain.from_iterable(paragraphs)]
    has_figures = any(block.image for block in blocks)
    line_rects = [transform.map_line(line) for block in blocks for line in block.lines] if has_figures else []

    printed = PrintedPage(transform.paper_width, transform.paper_height)
    part_by_type = {}
    for block_type, part in (("page_header", printed.header), ("page_footer", printed.footer)):
        of_type = (contents for block, contents in zip(blocks, paragraphs, strict=True) if block.type == block_type)
        if _fits_in_margin([paragraph for contents in of_type for paragraph in contents]):
            part_by_type[block_type] = part

    running_rects = [transform.map_box(block.bbox) for block in blocks if block.type in part_by_type]

    for block, block_tables, block_paragraphs in zip(blocks, tables, paragraphs, strict=True):
        if block.image:
            picture = read_figure(block, transform, line_rects, text_rects, running_rects)
            if picture.is_floating:
                printed.floating_pictures.append(picture)
            else:
                printed.body.append(picture)
        printed.body += block_tables
        if block.type in part_by_type:
            part_by_type[block.type] += block_paragraphs
        elif block.type == "footnote" and block_paragraphs:
            printed.footnotes.append(block_paragraphs)
        else:
            printed.body += block_paragraphs

    if printed.footnotes and not _can_hold_footnotes(printed):
        printed.body += itertools.chain.from_iterable(printed.footnotes)
        printed.footnotes = []
    align_bullets(content for content in printed.body if isinstance(content, PrintedParagraph))
    return printed


def _can_hold_footnotes(page: PrintedPage) -> bool:
    """A footnote needs text to refer to it. LibreOffice moves it to the next page if a picture floats beside it."""
    has_text = any(isinstance(content, PrintedParagraph) for content in page.body) or any(
        cell.paragraphs and cell.span[0] >= content.header_row_count
        for content in page.body
        if isinstance(content, PrintedTable)
        for cell in content.cells
    )
    top = min(footnote[0].rect.y0 for footnote in page.footnotes)
    return has_text and all(picture.rect.y1 + _FOOTNOTE_CLEARANCE < top for picture in page.floating_pictures)


def _fits_in_margin(paragraphs: Sequence[PrintedParagraph]) -> bool:
    row_count = sum(len(paragraph.rows) for paragraph in paragraphs)
    em_width = sum(paragraph.em_width for paragraph in paragraphs)
    return row_count <= _MAX_MARGIN_ROW_COUNT and em_width <= _MAX_MARGIN_TEXT_WIDTH
