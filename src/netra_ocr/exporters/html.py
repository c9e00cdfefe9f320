"""Export to one self-contained HTML file, as one flow of text, with embedded figures and no scripts."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from html import escape
from typing import BinaryIO

from netra_ocr.document import Block, CellSpan, Document, Page, TextLine
from netra_ocr.exporters.common import (
    compute_list_depths,
    count_separable_rows,
    encode_data_uri,
    get_figure_width_inches,
    get_title,
    split_hard_lines,
    strip_bullet,
)
from netra_ocr.exporters.flow import is_table, join_continued_blocks
from netra_ocr.exporters.low_confidence import find_low_confidence_ranges
from netra_ocr.exporters.options import DEFAULT_EXPORT_OPTIONS, ExportOptions

_HEAD = """<!doctype html>
<html lang="km">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; }}
body {{ max-width: 52rem; margin: 2rem auto; padding: 0 1rem; line-height: 1.9; overflow-wrap: break-word;
  font-family: "Khmer OS Siemreap", "Noto Sans Khmer", "Khmer UI", "Khmer Sangam MN", system-ui, sans-serif; }}
h1 {{ font-size: 1.3rem; }} h2 {{ font-size: 1.1rem; }} h3, h4, h5, h6 {{ font-size: 1rem; }}
h1, h2, h3, h4, h5, h6 {{ margin: .6rem 0; }}
header, footer, .caption {{ font-size: .85rem; opacity: .75; }}
header, footer {{ display: inline-block; margin-right: 1.5rem; }}
figure {{ margin: 1rem 0; }} figure, .centred, .caption {{ text-align: center; }} img {{ max-width: 100%; }}
.right {{ text-align: right; }} ul, ol {{ text-align: left; }}
.footnote {{ font-size: .85rem; }} :not(.footnote) + .footnote {{ border-top: 1px solid #8886; margin-top: 1rem; }}
.numbered {{ list-style: none; padding-left: 1.5rem; }}
.table {{ overflow-x: auto; margin: 1rem 0; }} table {{ border-collapse: collapse; margin: auto; font-size: .9rem; }}
td, th {{ border: 1px solid #888; padding: 0 .5rem; }}
</style>
"""
_TAG_BY_BLOCK_TYPE = {"page_header": "header", "page_footer": "footer", "footnote": "aside"}
_CSS_PIXELS_PER_INCH = 96


def write(document: Document, file: BinaryIO, options: ExportOptions = DEFAULT_EXPORT_OPTIONS) -> None:
    """Write `document` to `file` as HTML. Consecutive list items share their lists."""
    page_by_index = {page.index: page for page in document.pages}
    elements = [_HEAD.format(title=escape(get_title(document))) + "<main>"]
    for is_list, group in itertools.groupby(join_continued_blocks(document), lambda block: block.type == "list_item"):
        if is_list:
            elements.append(_render_lists(list(group), options))
        else:
            elements += (_render_block(page_by_index[block.page], block, options) for block in group)
    elements.append("</main>\n</html>")
    file.writelines(f"{element}\n".encode() for element in elements)


def _render_lists(items: list[Block], options: ExportOptions) -> str:
    """Nest each item in its parent's `<li>`. Numbers stay as printed, so an `<ol>` has no markers of its own."""
    parts = []
    # The tag of the open list at each depth. Each of them has an open `<li>`.
    open_tags: list[str] = []
    for item, depth in zip(items, compute_list_depths(items), strict=True):
        item_text = strip_bullet(item)
        tag = "ul" if item_text else "ol"
        while len(open_tags) > depth and open_tags[depth:] != [tag]:
            parts.append(f"</li></{open_tags.pop()}>")
        if len(open_tags) > depth:
            parts.append("</li>")
        else:
            parts.append("<ul>" if item_text else '<ol class="numbered">')
            open_tags.append(tag)
        bullet_length = len(item.text) - len(item_text or item.text)
        parts.append(f"<li{_format_attributes(item)}>{_render_text(item.text, item.lines, options, bullet_length)}")
    parts += [f"</li></{tag}>" for tag in reversed(open_tags)]
    return "".join(parts)


def _render_text(text: str, lines: Sequence[TextLine], options: ExportOptions, start: int = 0) -> str:
    """Return the markup of `text[start:]`. `lines` are the printed lines of `text`, which have the confidences."""
    ranges = find_low_confidence_ranges(text, lines) if options.highlight_low_confidence else []
    parts = []
    position = start
    for word_start, word_end in ranges:
        if word_end > position:
            word_start = max(word_start, position)
            parts.append(escape(text[position:word_start]))
            parts.append(f'<mark title="Low confidence">{escape(text[word_start:word_end])}</mark>')
            position = word_end
    parts.append(escape(text[position:]))
    return "<br>".join(split_hard_lines("".join(parts)))


def _render_block(page: Page, block: Block, options: ExportOptions) -> str:
    if block.type == "figure":
        return _render_figure(page, block)
    if is_table(block):
        return _render_table(block, options)
    tag = f"h{block.level}" if block.type == "heading" else _TAG_BY_BLOCK_TYPE.get(block.type, "p")
    return f"<{tag}{_format_attributes(block)}>{_render_text(block.text, block.lines, options)}</{tag}>"


def _format_attributes(block: Block) -> str:
    classes = [block.type] if block.type in {"caption", "footnote"} else []
    if block.right_aligned:
        classes.append("right")
    elif block.centred and block.type != "caption":
        classes.append("centred")
    attributes = f' class="{" ".join(classes)}"' if classes else ""
    if block.type == "footnote":
        attributes += ' role="doc-footnote"'
    return attributes


def _render_figure(page: Page, block: Block) -> str:
    if not block.image:
        return ""
    width = round(_CSS_PIXELS_PER_INCH * get_figure_width_inches(block, page))
    return f'<figure><img alt="" width="{width}" src="{encode_data_uri(block)}"></figure>'


def _render_table(block: Block, options: ExportOptions) -> str:
    lines_by_cell = defaultdict(list)
    for line in block.lines:
        lines_by_cell[line.cell].append(line)
    rows = []
    for row_index, cells in enumerate(block.iter_cells()):
        tag = "th" if row_index < block.header_row_count else "td"
        elements = [
            _render_cell(tag, _render_text(text, lines_by_cell[span[:2]], options), span) for text, span in cells
        ]
        rows.append(f"<tr>{''.join(elements)}</tr>\n")
    # Browsers cut off a `rowspan` at the end of its row group.
    thead_row_count = count_separable_rows(block, block.header_row_count)
    groups = {"thead": rows[:thead_row_count], "tbody": rows[thead_row_count:]}
    content = "".join(f"<{tag}>\n{''.join(group)}</{tag}>\n" for tag, group in groups.items() if group)
    return f'<div class="table"><table>\n{content}</table></div>'


def _render_cell(tag: str, markup: str, span: CellSpan) -> str:
    _, _, row_span, column_span = span
    attributes = ""
    if row_span > 1:
        attributes += f' rowspan="{row_span}"'
    if column_span > 1:
        attributes += f' colspan="{column_span}"'
    return f"<{tag}{attributes}>{markup}</{tag}>"
