"""Export to CommonMark with pipe tables, as one flow of text without page breaks."""

import itertools
import re
from collections.abc import Iterator
from typing import BinaryIO

from netra_ocr.document import Block, Document
from netra_ocr.exporters.common import compute_list_depths, encode_data_uri, split_hard_lines, strip_bullet
from netra_ocr.exporters.figure_files import FigureSaver
from netra_ocr.exporters.flow import RUNNING_HEADER_TYPES, is_table, join_continued_blocks
from netra_ocr.exporters.options import DEFAULT_EXPORT_OPTIONS, ExportOptions

# Characters that are markup anywhere (a dollar sign starts math on GitHub), or only at the start of a line (a colon
# starts a table's delimiter row).
_MARKUP_PATTERN = re.compile(r"[\\`*_\[\]<>|#&~$]|^[-+=:]")
_ORDERED_LIST_PATTERN = re.compile(r"^([0-9]+)([.)])(?=\s|$)")
_HARD_BREAK = "\\\n"
# A heading or a table row cannot span source lines.
_INLINE_HARD_BREAK = "<br>"
_BULLET = "- "
_INDENT = " " * len(_BULLET)


def write(
    document: Document,
    file: BinaryIO,
    options: ExportOptions = DEFAULT_EXPORT_OPTIONS,
    save_figure: FigureSaver | None = None,
) -> None:
    """Write the result of `format_markdown` to `file`."""
    file.write(format_markdown(document, options, save_figure).encode())


def format_markdown(
    document: Document, options: ExportOptions = DEFAULT_EXPORT_OPTIONS, save_figure: FigureSaver | None = None
) -> str:
    """Return `document` as Markdown.

    A figure is a data URI at the end if `options.embed_figures` is set, or else a link to the file that `save_figure`
    writes. Without either, a comment marks its position.
    """
    blocks = join_continued_blocks(document)
    if not options.running_headers:
        blocks = [block for block in blocks if block.type not in RUNNING_HEADER_TYPES]
    parts: list[str] = []
    for block_type, group in itertools.groupby(blocks, lambda block: block.type):
        if block_type == "list_item":
            parts += _render_list([block for block in group if block.text.strip()])
        elif block_type == "figure":
            parts += (_render_figure(block, options, save_figure) for block in group if block.image)
        else:
            parts += filter(None, map(_render_block, group))
    if options.embed_figures:
        parts += (f"[figure-{block.id}]: {encode_data_uri(block)}" for block in blocks if block.image)
    return "\n\n".join(parts) + "\n" if parts else ""


def _escape_line(line: str) -> str:
    line = " ".join(line.split())
    line = _MARKUP_PATTERN.sub(r"\\\g<0>", line)
    return _ORDERED_LIST_PATTERN.sub(r"\1\\\2", line)


def _render_text(text: str, hard_break: str = _HARD_BREAK) -> str:
    return hard_break.join(map(_escape_line, split_hard_lines(text)))


def _render_figure(block: Block, options: ExportOptions, save_figure: FigureSaver | None) -> str:
    if options.embed_figures:
        return f"![][figure-{block.id}]"
    if save_figure is not None:
        return f"![]({save_figure(block.image)})"
    return f"<!-- figure on page {block.page + 1} -->"


def _render_list(items: list[Block]) -> Iterator[str]:
    """Yield each item. Markdown renumbers ordered lists, so a printed number is always text.

    A numbered item is a paragraph, except in a nested list, where only a bullet can give it a depth.
    """
    depths = compute_list_depths(items)
    is_nested = any(depths)
    for item, depth in zip(items, depths, strict=True):
        item_text = strip_bullet(item)
        if item_text or is_nested:
            prefix = _INDENT * depth + _BULLET
            yield prefix + _render_text(item_text or item.text, _HARD_BREAK + " " * len(prefix))
        else:
            yield _render_block(item)


def _render_block(block: Block) -> str:
    if is_table(block):
        return _render_table(block)
    if not block.text.strip():
        return ""
    if block.type == "heading":
        markup = f"{'#' * block.level} {_render_text(block.text, _INLINE_HARD_BREAK)}"
    elif block.type == "footnote":
        # Renderers drop a `[^1]:` definition that nothing references.
        markup = f"<small>{_render_text(block.text)}</small>"
    else:
        markup = _render_text(block.text)
    return f'<div align="right">\n\n{markup}\n\n</div>' if block.right_aligned else markup


def _render_table(block: Block) -> str:
    """A pipe table has exactly one header row, so the first row is always the header. Further ones are bold."""
    rows = [[_render_text(cell, _INLINE_HARD_BREAK) for cell in row] for row in block.rows]
    for index in range(1, block.header_row_count):
        rows[index] = [f"**{cell}**" if cell else "" for cell in rows[index]]
    rows.insert(1, ["---"] * len(rows[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
