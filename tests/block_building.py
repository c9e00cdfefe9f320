"""Build blocks whose text has hard breaks and rejoined words, without running recognition."""

from hypothesis import strategies as st

from netra_ocr.document import Block, Document, Page, TextLine
from netra_ocr.pages.layout.line_joining import join_wrapped_rows

_WORDS = ["inter-", "national", "Khmer-", "language", "pre-", "and", "-", "--", "1.", "ខ្មែរ", "ភាសា", "a"]
LINE_TEXTS = st.lists(st.sampled_from(_WORDS), min_size=1, max_size=3).map(" ".join)
# The printed lines between hard breaks.
LINE_GROUPS = st.lists(st.lists(LINE_TEXTS, min_size=1, max_size=3), min_size=1, max_size=3)


def create_lines(texts, cell=None, top=86):
    """Return a line for each of `texts`, one below the other."""
    lines = []
    for index, text in enumerate(texts):
        y0 = top + 24 * index
        y1 = y0 + 18
        lines.append(TextLine(text, (60, y0, 280, y1), 0.9, (60, y0, 280, y0, 280, y1, 60, y1), cell))
    return lines


def create_text_block(text, line_texts=None, block_type="paragraph", **fields):
    lines = create_lines(line_texts or text.split("\n"))
    return Block(0, block_type, 0, (60, 86, 280, lines[-1].bbox[3]), text, lines, **fields)


def create_table(rows, line_texts_by_cell=None, **fields):
    """A cell that is not in `line_texts_by_cell` has a line for each of its hard lines."""
    lines = []
    for row_index, row in enumerate(rows):
        for column_index, text in enumerate(row):
            cell = (row_index, column_index)
            line_texts = (line_texts_by_cell or {}).get(cell, text.splitlines())
            lines += create_lines(line_texts, cell, top=86 + 24 * len(lines))
    text = "\n".join("\t".join(row).replace("\n", " ") for row in rows)
    return Block(0, "table", 0, (60, 86, 280, 380), text, lines, rows, **fields)


def join_line_groups(groups, is_table=False):
    """Return a paragraph, or a table with that content in one cell, joined as layout analysis joins it."""
    text = "\n".join(map(join_wrapped_rows, groups))
    line_texts = [line_text for group in groups for line_text in group]
    if is_table:
        return create_table([["key", text]], {(0, 1): line_texts})
    return create_text_block(text, line_texts)


def create_document(*blocks):
    return Document.concatenate([Document([Page(0, 420, 400)], list(blocks))])
