"""The result of recognizing pages, and its JSON serialization."""

import base64
import itertools
import math
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from netra_ocr.errors import DocumentError
from netra_ocr.processing.image_io import ImageSource
from netra_ocr.utils.text_boxes import TextBox, TransferredBox, transfer_boxes

__all__ = [
    "BLOCK_TYPES",
    "CONFIDENCE_DECIMALS",
    "LOW_CONFIDENCE_THRESHOLD",
    "Block",
    "Box",
    "CellSpan",
    "Document",
    "Page",
    "PageSource",
    "TextLine",
    "Word",
    "format_table_text",
]

BLOCK_TYPES = (
    "heading",
    "paragraph",
    "list_item",
    "caption",
    "table",
    "figure",
    "page_header",
    "page_footer",
    "footnote",
)
# A word below this calibrated confidence is counted in summaries, and can be highlighted in exports.
LOW_CONFIDENCE_THRESHOLD = 0.8
CONFIDENCE_DECIMALS = 4
_FORMAT_VERSION = 1
# The fraction of a line's height that is below the baseline, where that was not measured.
_DEFAULT_DESCENT_FRACTION = 0.25
_MAX_HEADING_LEVEL = 6
_REVIEW_STATES = frozenset({None, "checked", "added"})

# x0, y0, x1, y1, in pixels.
Box = tuple[int, int, int, int]
# A merged cell: its row index, column index, row count and column count.
CellSpan = tuple[int, int, int, int]


@dataclass(frozen=True)
class Word:
    """A run of a line's text without white space.

    Args:
        text: The recognized text.
        bbox: The axis-aligned bounding box.
        confidence: The calibrated probability that `text` is correct, from 0 to 1.
        bold: Whether it is printed in a bold weight.
    """

    text: str
    bbox: Box
    confidence: float
    bold: bool = False


@dataclass
class TextLine:
    """One recognized line.

    Args:
        text: The recognized text.
        bbox: The axis-aligned bounding box.
        confidence: The recognizer's confidence, from 0 to 1.
        quad: The x and y of the text's top left, top right, bottom right and bottom left corners. The order follows
            the text, whatever the page's rotation.
        cell: In a table, the line's row and column index.
        review: `"checked"` if a person has corrected or confirmed it, and `"added"` if they typed it in an empty cell.
        embedded: Whether `text` is the PDF's own text, confirmed by the pixels.
        words: The words as they were recognized. Call `get_words`, which also covers a line that has been edited.
        font_size: The estimated em size in pixels, or 0 if it is unknown.
        muol: Whether its Khmer is set in a Muol display typeface.
        descent: The distance in pixels from the baseline down to the edge of `quad`, or None if it is unknown.
    """

    text: str
    bbox: Box
    confidence: float
    quad: tuple[int, ...]
    cell: tuple[int, int] | None = None
    review: str | None = None
    embedded: bool = False
    words: list[Word] = field(default_factory=list, compare=False)
    font_size: float = 0.0
    muol: bool = False
    descent: float | None = None

    def get_words(self) -> list[Word]:
        """Return one word for each item of `text.split()`.

        A word that is unchanged since recognition keeps its box and confidence. Those of other words, and of a line
        without `words`, are estimated. In a line that has a `review`, every confidence is 1.
        """
        words = self.words
        if [word.text for word in words] != self.text.split():
            sources = [TextBox(word.text, word.bbox) for word in words]
            words = [self._estimate_word(box) for box in transfer_boxes(sources, self.text, self.quad)]
        return [replace(word, confidence=1.0) for word in words] if self.review else words

    def get_baseline(self) -> tuple[float, float, float, float]:
        """Return the x and y of the baseline's start and end. Without a `descent`, its position is estimated."""
        left_x0, left_y0, right_x0, right_y0, right_x1, right_y1, left_x1, left_y1 = self.quad
        height = max(math.hypot(left_x1 - left_x0, left_y1 - left_y0), 1)
        fraction = _DEFAULT_DESCENT_FRACTION if self.descent is None else self.descent / height
        return (
            left_x1 + fraction * (left_x0 - left_x1),
            left_y1 + fraction * (left_y0 - left_y1),
            right_x1 + fraction * (right_x0 - right_x1),
            right_y1 + fraction * (right_y0 - right_y1),
        )

    def _estimate_word(self, box: TransferredBox) -> Word:
        sources = [self.words[index] for index in box.source_indices]
        if sources:
            confidence = math.prod(source.confidence for source in sources)
        else:
            # The line's confidence is a product over its characters.
            confidence = self.confidence ** (len(box.text) / len(self.text))
        is_bold = bool(sources) and max(sources, key=lambda source: len(source.text)).bold
        return Word(box.text, box.bbox, round(confidence, CONFIDENCE_DECIMALS), is_bold)


@dataclass
class Block:
    """One layout element, such as a paragraph, a table or a figure.

    Args:
        id: The block's index in the document's reading order.
        type: One of `BLOCK_TYPES`.
        page: The `index` of its page.
        bbox: The axis-aligned bounding box.
        text: Its text, with soft wraps joined and a newline for each hard line break. A table has a row on each line
            and tabs between cells.
        lines: Its recognized lines.
        rows: A table's full grid, with `""` at the positions that a merged cell covers.
        spans: A table's merged cells.
        level: A heading's level, or a list item's nesting depth, from 1.
        centred: Whether the text is centered in its column.
        image: A figure's orientation-corrected pixels, as JPEG.
        right_aligned: Whether the text is aligned to the right of its column.
        header_row_count: The number of a table's header rows.
        continues_previous: Whether it continues the last block of its type, from the previous column or page.
    """

    id: int
    type: str
    page: int
    bbox: Box
    text: str = ""
    lines: list[TextLine] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    spans: list[CellSpan] = field(default_factory=list)
    level: int = 1
    centred: bool = False
    image: bytes = field(default=b"", repr=False)
    right_aligned: bool = False
    header_row_count: int = 0
    continues_previous: bool = False

    def get_sorted_lines(self) -> list[TextLine]:
        """Return the lines in the order of `text`. In `lines`, a line that was added to a table comes last."""
        return sorted(self.lines, key=lambda line: line.cell or (0, 0))

    def iter_cells(self) -> Iterator[list[tuple[str, CellSpan]]]:
        """Yield each table row as the text and span of the cells that start in it."""
        span_by_position = {span[:2]: span for span in self.spans}
        covered_positions: set[tuple[int, int]] = set()
        for first_row, first_column, row_count, column_count in self.spans:
            row_indices = range(first_row, first_row + row_count)
            column_indices = range(first_column, first_column + column_count)
            covered_positions.update(itertools.product(row_indices, column_indices))

        for row_index, row in enumerate(self.rows):
            cells = []
            for column_index, text in enumerate(row):
                position = (row_index, column_index)
                if position in span_by_position:
                    cells.append((text, span_by_position[position]))
                elif position not in covered_positions:
                    cells.append((text, (row_index, column_index, 1, 1)))
            yield cells


@dataclass(frozen=True)
class PageSource:
    """The location of a page's pixels.

    Args:
        source: A file or an image.
        page_index: The page's index in `source`, from 0.
        sha256: The file's SHA-256 when its pages were listed, or `""` if it is unknown.
        frame: The frame of an image file that holds the page, or None to look it up from `page_index`.
        correct_aspect_ratio: Whether non-square pixels are resampled. Documents without a source hash were not.
    """

    source: ImageSource
    page_index: int
    sha256: str = ""
    frame: int | None = field(default=None, compare=False)
    correct_aspect_ratio: bool = True


@dataclass
class Page:
    """One page's metadata. Sizes and boxes are in pixels of the source image, or of the PDF page rendered at `dpi`.

    Args:
        index: The page's index in the document, from 0.
        width: The image's width.
        height: The image's height.
        dpi: The image's resolution.
        rotation: The counterclockwise rotation that corrects the image's orientation: 0, 90, 180 or 270 degrees.
        source: The name of the file, without its directory.
        source_page: The page's index in that file, from 0.
        origin: The location of the pixels, which a searchable PDF needs. It is not saved in JSON.
        source_sha256: The SHA-256 of that file, or `""` if it is unknown.
        warnings: Messages about content that may be missing from the page's blocks.
        saved_lines: For a page loaded without a hash, its lines as saved, which identify its scan. Not saved in JSON.
    """

    index: int
    width: int
    height: int
    dpi: float = 200.0
    rotation: int = 0
    source: str = ""
    source_page: int = 0
    origin: PageSource | None = field(default=None, repr=False, compare=False)
    source_sha256: str = ""
    warnings: list[str] = field(default_factory=list)
    saved_lines: tuple[TextLine, ...] = field(default=(), repr=False, compare=False)


@dataclass
class Document:
    """The recognized content of one or more pages.

    Args:
        pages: The metadata of each page.
        blocks: The blocks of all pages, in reading order.
    """

    pages: list[Page] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)

    @classmethod
    def concatenate(cls, parts: Iterable["Document"]) -> "Document":
        """Return one document with the pages of all `parts`, with page indices and block ids renumbered from 0."""
        document = cls()
        for part in parts:
            for page, blocks in part.group_by_page():
                page_index = len(document.pages)
                document.pages.append(replace(page, index=page_index))
                for block in blocks:
                    document.blocks.append(replace(block, id=len(document.blocks), page=page_index))
        return document

    def group_by_page(self) -> list[tuple[Page, list[Block]]]:
        """Return each page with its blocks."""
        blocks_by_page: dict[int, list[Block]] = {page.index: [] for page in self.pages}
        for block in self.blocks:
            blocks_by_page[block.page].append(block)
        return [(page, blocks_by_page[page.index]) for page in self.pages]

    @property
    def text(self) -> str:
        """The plain text: a block on each line, tabs between table cells, and a blank line between pages."""
        page_texts = ("\n".join(block.text for block in blocks if block.text) for _, blocks in self.group_by_page())
        return "\n\n".join(text for text in page_texts if text)

    def to_markdown(self) -> str:
        """Return the document as Markdown."""
        # Imported here because the exporters depend on this module.
        from netra_ocr.exporters.markdown import format_markdown

        return format_markdown(self)

    def to_dict(self) -> dict[str, Any]:
        """Serialize the document.

        Returns:
            The document JSON, as values that `json.dumps` accepts.
        """
        return {
            "version": _FORMAT_VERSION,
            "pages": [_serialize_page(page) for page in self.pages],
            "blocks": [_serialize_block(block) for block in self.blocks],
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Document":
        """Deserialize a document.

        Args:
            data: The result of `to_dict`, or the parsed document JSON.

        Returns:
            The document. Its pages have no `origin`.

        Raises:
            DocumentError: If `data` is not a valid document. It is a `ValueError`.
        """
        try:
            if data["version"] != _FORMAT_VERSION:
                raise DocumentError(f"version is {data['version']!r}, but only version {_FORMAT_VERSION} is supported")
            pages = [_parse_page(page) for page in data["pages"]]
            blocks = [_parse_block(block) for block in data["blocks"]]
            _validate_page_indices(pages, blocks)
        except KeyError as error:
            raise DocumentError(f"not a Netra OCR document: {error} is missing") from error
        except (TypeError, ValueError, OverflowError) as error:
            raise DocumentError(f"not a Netra OCR document: {error}") from error

        document = cls(pages, blocks)
        for page, page_blocks in document.group_by_page():
            if not page.source_sha256:
                page.saved_lines = tuple(replace(line) for block in page_blocks for line in block.lines)
        return document


# The keys below, and their order, are the stored format. They do not follow renames of the dataclass fields.


def _serialize_page(page: Page) -> dict[str, Any]:
    return {
        "index": page.index,
        "width": page.width,
        "height": page.height,
        "dpi": page.dpi,
        "rotation": page.rotation,
        "source": page.source,
        "source_page": page.source_page,
        "source_sha256": page.source_sha256,
        "warnings": list(page.warnings),
    }


def _serialize_line(line: TextLine) -> dict[str, Any]:
    data: dict[str, Any] = {
        "text": line.text,
        "bbox": list(line.bbox),
        "confidence": line.confidence,
        "quad": list(line.quad),
        "words": [_serialize_word(word) for word in line.get_words()],
    }
    if line.cell is not None:
        data["cell"] = list(line.cell)
    if line.review is not None:
        data["review"] = line.review
    if line.embedded:
        data["embedded"] = True
    if line.font_size:
        data["font_size"] = line.font_size
    if line.muol:
        data["muol"] = True
    if line.descent is not None:
        data["descent"] = line.descent
    return data


def _serialize_word(word: Word) -> dict[str, Any]:
    data: dict[str, Any] = {"text": word.text, "bbox": list(word.bbox), "confidence": word.confidence}
    if word.bold:
        data["bold"] = True
    return data


def format_table_text(rows: Iterable[Iterable[str]]) -> str:
    """Return a table block's `text`: a row on each line, tabs between cells, and a space for a break in a cell."""
    return "\n".join("\t".join(row).replace("\n", " ") for row in rows)


def _serialize_block(block: Block) -> dict[str, Any]:
    data: dict[str, Any] = {
        "id": block.id,
        "type": block.type,
        "page": block.page,
        "bbox": list(block.bbox),
        "text": block.text,
        "lines": [_serialize_line(line) for line in block.lines],
        "centred": block.centred,
        "right_aligned": block.right_aligned,
        "continues_previous": block.continues_previous,
    }
    match block.type:
        case "table":
            data["rows"] = [list(row) for row in block.rows]
            data["spans"] = [list(span) for span in block.spans]
            data["header_row_count"] = block.header_row_count
        case "heading" | "list_item":
            data["level"] = block.level
        case "figure":
            data["image"] = base64.b64encode(block.image).decode()
    return data


def _parse_text(value: Any, name: str) -> str:
    """Parse a string. A number is accepted too, as in a table cell that was edited by hand."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        description = "null" if value is None else reprlib.repr(value)
        raise DocumentError(f"{name} must be a string, got {description}")
    return str(value)


def _parse_page(data: Mapping[str, Any]) -> Page:
    page = Page(
        index=int(data["index"]),
        width=int(data["width"]),
        height=int(data["height"]),
        dpi=float(data.get("dpi", Page.dpi)),
        rotation=int(data.get("rotation", 0)),
        source=_parse_text(data.get("source", ""), f"source of page {data['index']}"),
        source_page=int(data.get("source_page", 0)),
        source_sha256=_parse_text(data.get("source_sha256", ""), f"source_sha256 of page {data['index']}"),
        warnings=[_parse_text(warning, f"a warning of page {data['index']}") for warning in data.get("warnings", [])],
    )
    if min(page.width, page.height) < 1 or not 0 < page.dpi < math.inf:
        raise DocumentError(
            f"page {page.index} must have a positive, finite size, "
            f"got width={page.width}, height={page.height} and dpi={page.dpi}"
        )
    return page


def _parse_box(values: Iterable[Any]) -> Box:
    """Parse exactly four integers."""
    x0, y0, x1, y1 = map(int, values)
    return x0, y0, x1, y1


def _parse_word(data: Mapping[str, Any]) -> Word:
    text = _parse_text(data["text"], f"text of the word at {data['bbox']}")
    word = Word(text, _parse_box(data["bbox"]), float(data["confidence"]), bool(data.get("bold", False)))
    if word.text.split() != [word.text]:
        raise DocumentError(f"text of a word must be nonempty and without white space, got {word.text!r}")
    if not 0 <= word.confidence <= 1:
        raise DocumentError(f"confidence of word {word.text!r} must be from 0 to 1, got {word.confidence}")
    x0, y0, x1, y1 = word.bbox
    if x1 < x0 or y1 < y0:
        raise DocumentError(f"bbox of word {word.text!r} must have x0 <= x1 and y0 <= y1, got {list(word.bbox)}")
    return word


def _parse_line(data: Mapping[str, Any]) -> TextLine:
    bbox = _parse_box(data["bbox"])
    x0, y0, x1, y1 = bbox
    quad = data.get("quad", (x0, y0, x1, y0, x1, y1, x0, y1))
    line = TextLine(
        text=_parse_text(data["text"], f"text of the line at {data['bbox']}"),
        bbox=bbox,
        confidence=float(data["confidence"]),
        quad=_parse_box(quad[:4]) + _parse_box(quad[4:]),
        review=data.get("review"),
        embedded=bool(data.get("embedded", False)),
        words=[_parse_word(word) for word in data.get("words", [])],
        font_size=float(data.get("font_size", 0)),
        muol=bool(data.get("muol", False)),
        descent=float(data["descent"]) if "descent" in data else None,
    )
    if not 0 <= line.confidence <= 1:
        raise DocumentError(f"confidence of line {line.text!r} must be from 0 to 1, got {line.confidence}")
    if not 0 <= line.font_size < math.inf:
        raise DocumentError(f"font_size of line {line.text!r} must be finite and at least 0, got {line.font_size}")
    if line.descent is not None and not math.isfinite(line.descent):
        raise DocumentError(f"descent of line {line.text!r} must be finite, got {line.descent}")
    if line.review not in _REVIEW_STATES:
        raise DocumentError(f"review of line {line.text!r} must be 'checked' or 'added', got {line.review!r}")
    if "cell" in data:
        row_index, column_index = map(int, data["cell"])
        line.cell = (row_index, column_index)
    return line


def _parse_block(data: Mapping[str, Any]) -> Block:
    block = Block(
        id=int(data["id"]),
        type=data["type"],
        page=int(data["page"]),
        bbox=_parse_box(data["bbox"]),
        text=_parse_text(data["text"], f"text of block {data['id']}"),
        lines=[_parse_line(line) for line in data.get("lines", [])],
        rows=[[_parse_text(cell, f"a cell of table {data['id']}") for cell in row] for row in data.get("rows", [])],
        spans=[_parse_box(span) for span in data.get("spans", [])],
        level=min(max(int(data.get("level", 1)), 1), _MAX_HEADING_LEVEL),
        centred=bool(data.get("centred", False)),
        image=base64.b64decode(data.get("image", ""), validate=True),
        right_aligned=bool(data.get("right_aligned", False)),
        header_row_count=int(data.get("header_row_count", 0)),
        continues_previous=bool(data.get("continues_previous", False)),
    )
    if block.type not in BLOCK_TYPES:
        raise DocumentError(f"block {block.id} has the unknown type {block.type!r}")
    _validate_table(block)
    return block


def _validate_table(block: Block) -> None:
    """Check that the rows form a rectangular grid that contains every span and every line's cell."""
    row_lengths = {len(row) for row in block.rows}
    if len(row_lengths) > 1:
        raise DocumentError(f"the rows of table {block.id} differ in length: {sorted(row_lengths)}")
    total_row_count = len(block.rows)
    if not 0 <= block.header_row_count <= total_row_count:
        raise DocumentError(f"table {block.id} has header_row_count={block.header_row_count} of {total_row_count} rows")
    total_column_count = max(row_lengths, default=0)
    line_cells = [(*line.cell, 1, 1) for line in block.lines if line.cell and block.rows]
    for row_index, column_index, row_count, column_count in block.spans + line_cells:
        has_valid_rows = 0 <= row_index < row_index + row_count <= total_row_count
        has_valid_columns = 0 <= column_index < column_index + column_count <= total_column_count
        if not (has_valid_rows and has_valid_columns):
            raise DocumentError(f"the cell at row {row_index}, column {column_index} lies outside table {block.id}")


def _validate_page_indices(pages: list[Page], blocks: list[Block]) -> None:
    page_indices = set()
    for page in pages:
        if page.index in page_indices:
            raise DocumentError(f"page {page.index} is listed twice")
        page_indices.add(page.index)
    for block in blocks:
        if block.page not in page_indices:
            raise DocumentError(f"block {block.id} is on page {block.page}, which is not listed")
