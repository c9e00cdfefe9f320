"""Write paragraphs, tables and pictures as WordprocessingML. Word requires the schema's order of child elements."""

import re
from collections.abc import Iterable, Iterator

from netra_ocr.exporters.docx.model import Cell, Element, Footnote, Paragraph, Picture, Run, Table
from netra_ocr.exporters.docx.package import Package
from netra_ocr.exporters.docx.styles import StyleSheet, TextFormat, format_line_height, get_style_id
from netra_ocr.exporters.docx.text_metrics import KHMER_RUN
from netra_ocr.exporters.docx.xml_text import escape_text, to_emus, to_twips

__all__ = ["ContentWriter"]

_CONTROL_ELEMENTS = {"\n": "<w:br/>", "\t": "<w:tab/>"}
_CONTROL_CHARACTER = re.compile("([\n\t])")
_SPACE_AFTER_MARK = re.compile("(?:(?<=[\u17b7-\u17d3])|(?<=\u17d2.))( +)")
_REFERENCE_STYLE = '<w:rPr><w:rStyle w:val="FootnoteReference"/></w:rPr>'
_PICTURE_URI = "http://schemas.openxmlformats.org/drawingml/2006/picture"


class ContentWriter:
    """Formats elements, and collects what they refer to.

    Attributes:
        footnotes: Those that were referred to. Their ids count from 1.
        bullets: The bullet of each list. Their ids count from 1.
    """

    def __init__(self, styles: StyleSheet, package: Package) -> None:
        self._styles = styles
        self._package = package
        self._picture_count = 0
        self.footnotes: list[Footnote] = []
        self.bullets = ["•"]

    def format_elements(self, elements: Iterable[Element], section_properties: str = "") -> str:
        """Return the XML of paragraphs and tables. The last paragraph ends a section with `section_properties`."""
        *others, last = elements
        assert isinstance(last, Paragraph)
        parts = [
            self._format_table(element) if isinstance(element, Table) else self._format_paragraph(element, "")
            for element in others
            if isinstance(element, Table | Paragraph)
        ]
        return "".join(parts) + self._format_paragraph(last, section_properties)

    def _format_paragraph(self, paragraph: Paragraph, section_properties: str) -> str:
        style = self._styles.formats[paragraph.style]
        properties = f'<w:pStyle w:val="{get_style_id(paragraph.style)}"/>'
        if paragraph.starts_page:
            properties += "<w:pageBreakBefore/>"
        if paragraph.bullet:
            if paragraph.bullet not in self.bullets:
                self.bullets.append(paragraph.bullet)
            list_id = self.bullets.index(paragraph.bullet) + 1
            properties += f'<w:numPr><w:ilvl w:val="{paragraph.list_level - 1}"/><w:numId w:val="{list_id}"/></w:numPr>'
        properties += _format_position(paragraph, style)
        # The paragraph mark's format is that of the bullet, and of text that is typed in an empty paragraph.
        if paragraph.font_size != style.font_size:
            mark_format = style._replace(font_size=paragraph.font_size)
            properties += f"<w:rPr>{self._styles.format_font_properties(mark_format, style, 100)}</w:rPr>"

        content = "".join(map(self._format_picture, paragraph.pictures))
        content += "".join(self._format_run(run, paragraph, style) for run in paragraph.runs)
        if paragraph.ends_column:
            content += '<w:r><w:br w:type="column"/></w:r>'
        return f"<w:p><w:pPr>{properties}{section_properties}</w:pPr>{content}</w:p>"

    def _format_run(self, run: Run, paragraph: Paragraph, style: TextFormat) -> str:
        text_format = TextFormat(paragraph.font_size, paragraph.line_height, run.bold, run.muol)
        properties = self._styles.format_font_properties(text_format, style, paragraph.character_scale)
        if run.highlighted:
            properties += '<w:highlight w:val="yellow"/>'
        if run.superscript:
            properties += '<w:vertAlign w:val="superscript"/>'
        xml = ""
        for text, script_properties in _split_scripts(run.text, paragraph.alignment == "both"):
            prefix = f"<w:rPr>{properties}{script_properties}</w:rPr>" if properties or script_properties else ""
            xml += f"<w:r>{prefix}{_format_text(text)}</w:r>"
        if run.is_page_number:
            return f'<w:fldSimple w:instr=" PAGE ">{xml}</w:fldSimple>'
        if run.is_footnote_number:
            return f"<w:r>{_REFERENCE_STYLE}<w:footnoteRef/></w:r>"
        if not run.footnote:
            return xml

        self.footnotes.append(run.footnote)
        footnote_id = f'w:id="{len(self.footnotes)}"'
        if run.footnote.is_automatic:
            return f"<w:r>{_REFERENCE_STYLE}<w:footnoteReference {footnote_id}/></w:r>"
        # LibreOffice 7 shows a custom mark twice, so the mark is a zero-width space and the printed one is text.
        return f'<w:r><w:footnoteReference w:customMarkFollows="1" {footnote_id}/><w:t>\u200b</w:t></w:r>{xml}'

    def _format_table(self, table: Table) -> str:
        widths = [to_twips(width) for width in table.column_widths]
        parts = [
            f'<w:tbl><w:tblPr><w:tblStyle w:val="{get_style_id(table.style)}"/>'
            f'<w:tblW w:w="{sum(widths)}" w:type="dxa"/><w:tblInd w:w="{to_twips(table.indent)}" w:type="dxa"/>'
            '<w:tblLayout w:type="fixed"/></w:tblPr><w:tblGrid>',
            *(f'<w:gridCol w:w="{width}"/>' for width in widths),
            "</w:tblGrid>",
        ]
        for row in table.rows:
            height = f'<w:trHeight w:val="{to_twips(row.min_height)}" w:hRule="atLeast"/>'
            parts.append(f"<w:tr><w:trPr>{height}{'<w:tblHeader/>' if row.is_header else ''}</w:trPr>")
            column_index = 0
            for cell in row.cells:
                parts.append(self._format_cell(cell, sum(widths[column_index : column_index + cell.column_span])))
                column_index += cell.column_span
            parts.append("</w:tr>")
        return "".join(parts) + "</w:tbl>"

    def _format_cell(self, cell: Cell, width_twips: int) -> str:
        properties = f'<w:tcW w:w="{width_twips}" w:type="dxa"/>'
        if cell.column_span > 1:
            properties += f'<w:gridSpan w:val="{cell.column_span}"/>'
        if cell.vertical_merge:
            properties += f'<w:vMerge w:val="{cell.vertical_merge}"/>'
        if cell.side_margins:
            left, right = map(to_twips, cell.side_margins)
            properties += f'<w:tcMar><w:left w:w="{left}" w:type="dxa"/><w:right w:w="{right}" w:type="dxa"/></w:tcMar>'
        if cell.text_direction:
            properties += f'<w:textDirection w:val="{cell.text_direction}"/>'
        if cell.is_vertically_centered:
            properties += '<w:vAlign w:val="center"/>'
        return f"<w:tc><w:tcPr>{properties}</w:tcPr>{self.format_elements(cell.elements)}</w:tc>"

    def _format_picture(self, picture: Picture) -> str:
        self._picture_count += 1
        name = f'id="{self._picture_count}" name="Figure {self._picture_count}"'
        size = f'cx="{to_emus(picture.rect.width)}" cy="{to_emus(picture.rect.height)}"'
        graphic = (
            f'<wp:docPr {name}/><a:graphic><a:graphicData uri="{_PICTURE_URI}"><pic:pic>'
            f"<pic:nvPicPr><pic:cNvPr {name}/><pic:cNvPicPr/></pic:nvPicPr>"
            f'<pic:blipFill><a:blip r:embed="{self._package.add_image(picture.image, picture.extension)}"/>'
            "<a:stretch><a:fillRect/></a:stretch></pic:blipFill>"
            f'<pic:spPr><a:xfrm><a:off x="0" y="0"/><a:ext {size}/></a:xfrm>'
            '<a:prstGeom prst="rect"><a:avLst/></a:prstGeom></pic:spPr></pic:pic></a:graphicData></a:graphic>'
        )
        distances = 'distT="0" distB="0" distL="0" distR="0"'
        if not picture.is_floating:
            return f"<w:r><w:drawing><wp:inline {distances}><wp:extent {size}/>{graphic}</wp:inline></w:drawing></w:r>"
        position = "".join(
            f'<wp:position{axis} relativeFrom="page"><wp:posOffset>{to_emus(offset)}</wp:posOffset></wp:position{axis}>'
            for axis, offset in (("H", picture.rect.x0), ("V", picture.rect.y0))
        )
        return (
            f'<w:r><w:drawing><wp:anchor {distances} simplePos="0" relativeHeight="{self._picture_count}" '
            'behindDoc="1" locked="0" layoutInCell="0" allowOverlap="1"><wp:simplePos x="0" y="0"/>'
            f"{position}<wp:extent {size}/><wp:wrapNone/>{graphic}</wp:anchor></w:drawing></w:r>"
        )


def _split_scripts(text: str, is_justified: bool) -> Iterator[tuple[str, str]]:
    """Yield the runs of `text` with the last children of their `w:rPr`."""
    for index, part in enumerate(KHMER_RUN.split(text)):
        if index % 2 == 0:
            if part:
                yield part, ""
            continue
        # Without `w:cs`, Word sets Khmer in the run's Latin font. LibreOffice 7 moves a mark into a justified space
        # that follows it, unless their formats differ.
        for piece in filter(None, _SPACE_AFTER_MARK.split(part) if is_justified else [part]):
            yield piece, '<w:cs/><w:lang w:val="en-GB"/>' if piece.isspace() else "<w:cs/>"


def _format_position(paragraph: Paragraph, style: TextFormat) -> str:
    """Return the children of `w:pPr` from `w:tabs` to `w:jc`, where they differ from the style."""
    properties = ""
    if paragraph.tab_stops:
        tabs = (f'<w:tab w:val="{stop.alignment}" w:pos="{to_twips(stop.position)}"/>' for stop in paragraph.tab_stops)
        properties += f"<w:tabs>{''.join(tabs)}</w:tabs>"
    spacing = _format_lengths(before=paragraph.space_before, after=paragraph.space_after)
    if paragraph.line_height != style.line_height:
        spacing += format_line_height(paragraph.line_height)
    if spacing:
        properties += f"<w:spacing{spacing}/>"
    first_line = paragraph.first_line_indent
    if paragraph.left_indent or paragraph.right_indent or first_line or paragraph.bullet:
        # Zeros are stated, since they override the indents of a list level.
        sides = f'w:left="{to_twips(paragraph.left_indent)}" w:right="{to_twips(paragraph.right_indent)}"'
        properties += f'<w:ind {sides} w:{"hanging" if first_line < 0 else "firstLine"}="{to_twips(abs(first_line))}"/>'
    if paragraph.alignment != "left":
        properties += f'<w:jc w:val="{paragraph.alignment}"/>'
    return properties


def _format_lengths(**points_by_name: float) -> str:
    return "".join(f' w:{name}="{to_twips(points)}"' for name, points in points_by_name.items() if points)


def _format_text(text: str) -> str:
    return "".join(
        _CONTROL_ELEMENTS.get(part) or f'<w:t xml:space="preserve">{escape_text(part)}</w:t>'
        for part in _CONTROL_CHARACTER.split(text)
        if part
    )
