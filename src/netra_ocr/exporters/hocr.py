"""Export to hOCR 1.2."""

import math
import re
from dataclasses import replace
from html import escape
from typing import BinaryIO

from netra_ocr.document import Block, Box, Document, Page, TextLine, Word
from netra_ocr.exporters.common import KHMER_PATTERN, POINTS_PER_INCH, replace_invalid_xml_characters
from netra_ocr.exporters.line_alignment import AlignedLine, align_block
from netra_ocr.exporters.options import DEFAULT_EXPORT_OPTIONS, ExportOptions

_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml" xml:lang="{language}" lang="{language}">
<head>
<title>OCR output</title>
<meta http-equiv="Content-Type" content="text/html;charset=utf-8"/>
<meta name="ocr-system" content="netra-ocr"/>
<meta name="ocr-capabilities" content="ocr_page ocr_carea ocr_par ocr_line ocrx_word ocr_table ocr_photo \
ocr_header ocr_footer ocr_caption ocrp_font ocrp_lang ocrp_wconf"/>
<meta name="ocr-number-of-pages" content="{page_count}"/>
<meta name="ocr-langs" content="km en"/>
<meta name="ocr-scripts" content="Khmr Latn"/>
</head>
<body>
"""
_CLASS_BY_BLOCK_TYPE = {
    "table": "ocr_table",
    "figure": "ocr_photo",
    "caption": "ocr_caption",
    "page_header": "ocr_header",
    "page_footer": "ocr_footer",
}
_SOFT_HYPHEN = "\u00ad"
_LATIN_LETTER = re.compile("[A-Za-z]")


def write(document: Document, file: BinaryIO, options: ExportOptions = DEFAULT_EXPORT_OPTIONS) -> None:
    """Write `document` to `file` as hOCR, in the pixel coordinates of each page."""
    language = _detect_language(document.text, default="km")
    file.write(_HEAD.format(language=language, page_count=len(document.pages)).encode())
    for page, blocks in document.group_by_page():
        resolution = f"{page.dpi:.0f}"
        properties = f"bbox 0 0 {page.width} {page.height}; ppageno {page.index}; scan_res {resolution} {resolution}"
        start_tag = f'<div class="ocr_page" id="page_{page.index}" title="{properties}">'
        rendered_blocks = [_render_block(block, page, language) for block in blocks]
        file.write("\n".join([start_tag, *rendered_blocks, "</div>\n"]).encode())
    file.write(b"</body>\n</html>\n")


def _detect_language(text: str, default: str) -> str:
    """Return the language of the script that most of `text` is in, or `default` if it has no letters."""
    _, khmer_count = KHMER_PATTERN.subn("", text)
    _, latin_count = _LATIN_LETTER.subn("", text)
    if khmer_count == latin_count == 0:
        return default
    return "km" if khmer_count >= latin_count else "en"


def _format_bbox(box: Box) -> str:
    return "bbox " + " ".join(map(str, box))


def _render_block(block: Block, page: Page, document_language: str) -> str:
    language = _detect_language(block.text, document_language)
    lines = "".join(
        _render_line(aligned, f"{block.id}_{index}", page, language)
        for index, aligned in enumerate(align_block(block))
        if aligned.line.text.strip()
    )
    attributes = f'id="par_{block.id}" lang="{language}" title="{_format_bbox(block.bbox)}"{_format_style(block)}'
    paragraph = f'<p class="ocr_par" {attributes}>\n{lines}</p>' if lines else ""
    class_name = _CLASS_BY_BLOCK_TYPE.get(block.type, "ocr_carea")
    return f'<div class="{class_name}" id="block_{block.id}" title="{_format_properties(block)}">{paragraph}</div>'


def _format_style(block: Block) -> str:
    if block.right_aligned:
        return ' style="text-align: right"'
    return ' style="text-align: center"' if block.centred else ""


def _format_properties(block: Block) -> str:
    """Structure that hOCR has no class for goes in engine-specific properties, whose names are `x_` and letters."""
    properties = [_format_bbox(block.bbox), f"x_type {block.type}"]
    if block.type in {"heading", "list_item"}:
        properties.append(f"x_level {block.level}")
    if block.header_row_count:
        properties.append(f"x_headerrows {block.header_row_count}")
    if block.continues_previous:
        properties.append("x_continues 1")
    return "; ".join(properties)


def _render_line(aligned: AlignedLine, line_id: str, page: Page, block_language: str) -> str:
    line = aligned.line
    words = line.get_words()
    if aligned.is_hyphen_removed:
        words = [*words[:-1], replace(words[-1], text=words[-1].text.removesuffix("-") + _SOFT_HYPHEN)]
    content = " ".join(_render_word(word, f"{line_id}_{index}", block_language) for index, word in enumerate(words))
    properties = [_format_bbox(line.bbox), _format_orientation(line)]
    if line.font_size:
        properties.append(f"x_fsize {line.font_size * POINTS_PER_INCH / page.dpi:.0f}")
    if line.cell:
        properties.append(f"x_cell {line.cell[0]} {line.cell[1]}")
    if aligned.has_hard_break:
        properties.append("hardbreak 1")
        content += "<br/>"
    return f'<span class="ocr_line" id="line_{line_id}" title="{"; ".join(properties)}">{content}</span>\n'


def _format_orientation(line: TextLine) -> str:
    """Return the baseline's slope and offset from the bottom left of the box, or the angle of a rotated line."""
    x0, y0, x1, y1 = line.get_baseline()
    if abs(y1 - y0) > x1 - x0:
        return f"textangle {round(math.degrees(math.atan2(y0 - y1, x1 - x0))) % 360}"
    slope = (y1 - y0) / max(x1 - x0, 1)
    left, _, _, bottom = line.bbox
    return f"baseline {slope:z.4f} {round(y0 + slope * (left - x0) - bottom)}"


def _render_word(word: Word, word_id: str, block_language: str) -> str:
    language = _detect_language(word.text, block_language)
    language_attribute = "" if language == block_language else f' lang="{language}"'
    properties = f"{_format_bbox(word.bbox)}; x_wconf {100 * word.confidence:.0f}"
    text = escape(replace_invalid_xml_characters(word.text))
    content = f"<strong>{text}</strong>" if word.bold else text
    return f'<span class="ocrx_word" id="word_{word_id}"{language_attribute} title="{properties}">{content}</span>'
