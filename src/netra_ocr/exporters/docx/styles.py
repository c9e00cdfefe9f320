"""The styles and the bullet lists of a Word file. Each style has the format that most of its text has."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from netra_ocr.exporters.docx.model import SPACER_HEIGHT, Paragraph
from netra_ocr.exporters.docx.printed_tables import CELL_PADDING
from netra_ocr.exporters.docx.text_metrics import LATIN_FONT, MUOL_FONT
from netra_ocr.exporters.docx.xml_text import escape_text, format_part, to_twips

__all__ = ["StyleSheet", "TextFormat", "format_line_height", "format_numbering", "get_style_id"]

_KHMER_LANGUAGE = "km-KH"
_LEVEL_COUNT = 6
_LIST_INDENT_TWIPS = 360
_CUSTOM_STYLES = frozenset({"Table Text", "Figure", "Spacer", "Table Plain", "Table Layout"})
_BORDER_SIDES = ("top", "left", "bottom", "right", "insideH", "insideV")


class TextFormat(NamedTuple):
    font_size: float
    line_height: float
    bold: bool = False
    muol: bool = False


# The formats of the styles that a document does not use.
_BODY_FORMAT = TextFormat(11, 19)
_SMALL_FORMAT = TextFormat(9, 15)
_DEFAULT_FORMATS = {
    **dict.fromkeys(["Normal", "List Bullet", "List Paragraph", "Table Text"], _BODY_FORMAT),
    **dict.fromkeys(["caption", "header", "footer", "footnote text"], _SMALL_FORMAT),
    "heading 1": TextFormat(14, 24, bold=True),
    **{f"heading {level}": TextFormat(12, 21, bold=True) for level in range(2, _LEVEL_COUNT + 1)},
    "Figure": TextFormat(1, 0),
    "Spacer": TextFormat(1, SPACER_HEIGHT),
}


def get_style_id(name: str) -> str:
    return name.title().replace(" ", "")


def format_line_height(line_height: float) -> str:
    """Return the attributes of `w:spacing`. Exact spacing makes a page's height independent of the reader's fonts."""
    if not line_height:
        return ' w:line="240" w:lineRule="auto"'
    return f' w:line="{to_twips(line_height)}" w:lineRule="exact"'


class StyleSheet:
    """The styles of a document that has `paragraphs`."""

    def __init__(self, paragraphs: Iterable[Paragraph], khmer_font: str) -> None:
        self._khmer_font = escape_text(khmer_font)
        counts: dict[str, list[Counter[float]]] = defaultdict(lambda: [Counter() for _ in TextFormat._fields])
        for paragraph in paragraphs:
            for run in paragraph.runs:
                if not run.text:
                    continue
                values = (paragraph.font_size, paragraph.line_height, run.bold, run.muol)
                for counter, value in zip(counts[paragraph.style], values, strict=True):
                    counter[value] += len(run.text)
        self.formats = dict(_DEFAULT_FORMATS)
        for name, counters in counts.items():
            font_size, line_height, bold, muol = (counter.most_common(1)[0][0] for counter in counters)
            self.formats[name] = TextFormat(font_size, line_height, bool(bold), bool(muol))

    def format_font_properties(self, text_format: TextFormat, base: TextFormat | None, character_scale: int) -> str:
        """Return the children of `w:rPr`, up to `w:szCs`, in which `text_format` differs from `base`.

        Word has a separate font, weight and size for complex scripts.
        """
        properties = ""
        if base is None or text_format.muol != base.muol:
            properties += f'<w:rFonts w:cs="{MUOL_FONT if text_format.muol else self._khmer_font}"/>'
        if text_format.bold != (base is not None and base.bold):
            properties += "<w:b/><w:bCs/>" if text_format.bold else '<w:b w:val="0"/><w:bCs w:val="0"/>'
        if character_scale != 100:
            properties += f'<w:w w:val="{character_scale}"/>'
        if base is None or text_format.font_size != base.font_size:
            half_points = round(2 * text_format.font_size)
            properties += f'<w:sz w:val="{half_points}"/><w:szCs w:val="{half_points}"/>'
        return properties

    def format_styles(self) -> str:
        """Return the styles part."""
        fonts = f'w:ascii="{LATIN_FONT}" w:hAnsi="{LATIN_FONT}" w:eastAsia="{LATIN_FONT}" w:cs="{self._khmer_font}"'
        defaults = (
            f'<w:docDefaults><w:rPrDefault><w:rPr><w:rFonts {fonts}/><w:lang w:val="en-US" w:bidi="{_KHMER_LANGUAGE}"/>'
            '</w:rPr></w:rPrDefault><w:pPrDefault><w:pPr><w:widowControl w:val="0"/></w:pPr></w:pPrDefault>'
            "</w:docDefaults>"
        )
        border = 'w:val="single" w:sz="4" w:space="0" w:color="auto"'
        borders = "".join(f"<w:{side} {border}/>" for side in _BORDER_SIDES)
        styles = [
            *map(self._format_paragraph_style, self.formats),
            _format_style("character", "footnote reference", '<w:rPr><w:vertAlign w:val="superscript"/></w:rPr>'),
            _format_table_style("Normal Table", "", CELL_PADDING),
            _format_table_style("Table Grid", f"<w:tblBorders>{borders}</w:tblBorders>", CELL_PADDING),
            _format_table_style("Table Plain", "", CELL_PADDING),
            _format_table_style("Table Layout", "", 0),
        ]
        return format_part("styles", defaults + "".join(styles))

    def _format_paragraph_style(self, name: str) -> str:
        text_format = self.formats[name]
        links = "" if name == "Normal" else '<w:basedOn w:val="Normal"/>'
        properties = f"<w:spacing{format_line_height(text_format.line_height)}/>"
        if name.startswith("heading"):
            links += '<w:next w:val="Normal"/>'
            properties += f'<w:outlineLvl w:val="{int(name.split()[1]) - 1}"/>'
        elif name == "List Bullet":
            properties = '<w:numPr><w:numId w:val="1"/></w:numPr>' + properties
        # The font and the size are stated in full, so that a change to Normal does not reach the headings.
        base = None if name == "Normal" else TextFormat(0, 0, self.formats["Normal"].bold, not text_format.muol)
        font_properties = self.format_font_properties(text_format, base, 100)
        content = f"{links}<w:qFormat/><w:pPr>{properties}</w:pPr><w:rPr>{font_properties}</w:rPr>"
        return _format_style("paragraph", name, content)


def _format_style(style_type: str, name: str, content: str) -> str:
    flags = ' w:default="1"' if name in {"Normal", "Normal Table"} else ""
    flags += ' w:customStyle="1"' if name in _CUSTOM_STYLES else ""
    attributes = f'w:type="{style_type}"{flags} w:styleId="{get_style_id(name)}"'
    return f'<w:style {attributes}><w:name w:val="{name}"/>{content}</w:style>'


def _format_table_style(name: str, borders: str, padding: float) -> str:
    margins = "".join(f'<w:{side} w:w="{to_twips(padding)}" w:type="dxa"/>' for side in ("left", "right"))
    return _format_style("table", name, f"<w:tblPr>{borders}<w:tblCellMar>{margins}</w:tblCellMar></w:tblPr>")


def format_numbering(bullets: Sequence[str]) -> str:
    """Return the numbering part, with a multilevel list for each of `bullets`. Their `w:numId` counts from 1."""
    definitions = ""
    instances = ""
    for list_id, bullet in enumerate(bullets, 1):
        levels = "".join(
            f'<w:lvl w:ilvl="{index}"><w:start w:val="1"/><w:numFmt w:val="bullet"/>'
            f'<w:lvlText w:val="{escape_text(bullet)}"/><w:lvlJc w:val="left"/><w:pPr>'
            f'<w:ind w:left="{(index + 1) * _LIST_INDENT_TWIPS}" w:hanging="{_LIST_INDENT_TWIPS}"/></w:pPr></w:lvl>'
            for index in range(_LEVEL_COUNT)
        )
        definitions += (
            f'<w:abstractNum w:abstractNumId="{list_id}"><w:multiLevelType w:val="multilevel"/>{levels}</w:abstractNum>'
        )
        instances += f'<w:num w:numId="{list_id}"><w:abstractNumId w:val="{list_id}"/></w:num>'
    return format_part("numbering", definitions + instances)
