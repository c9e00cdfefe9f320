"""Write sections as the parts of a Word file."""

import itertools
import zipfile
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from netra_ocr.exporters.docx.content_writer import ContentWriter
from netra_ocr.exporters.docx.footnotes import number_footnotes
from netra_ocr.exporters.docx.model import Paragraph, create_spacer, iter_paragraphs
from netra_ocr.exporters.docx.package import Package
from netra_ocr.exporters.docx.page_layout import FOOTNOTE_SEPARATOR_HEIGHT
from netra_ocr.exporters.docx.sections import Section
from netra_ocr.exporters.docx.styles import StyleSheet, format_line_height, format_numbering
from netra_ocr.exporters.docx.xml_text import format_part, to_twips

__all__ = ["write_sections"]

_SEPARATOR_IDS = {"separator": -1, "continuationSeparator": 0}
# Compatibility mode 15 is that of Word 2013 and later.
_SETTINGS = (
    '<w:footnotePr><w:numStart w:val="{first_number}"/><w:footnote w:id="-1"/><w:footnote w:id="0"/></w:footnotePr>'
    '<w:compat><w:compatSetting w:name="compatibilityMode" '
    'w:uri="http://schemas.microsoft.com/office/word" w:val="15"/>'
    '</w:compat><w:themeFontLang w:val="en-US" w:bidi="km-KH"/>'
)


def write_sections(sections: Sequence[Section], title: str, khmer_font: str, file: BinaryIO) -> None:
    """Write a Word file with `sections`, of which there must be one or more."""
    styles = StyleSheet(_iter_all_paragraphs(sections), khmer_font)
    first_number = number_footnotes(iter_paragraphs(element for section in sections for element in section.elements))
    numbering = f'<w:footnotePr><w:numStart w:val="{first_number}"/></w:footnotePr>' if first_number > 1 else ""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        package = Package(archive)
        writer = ContentWriter(styles, package)
        body = []
        for previous, section in itertools.pairwise([None, *sections]):
            assert section is not None
            references = "" if section.is_continuous else _add_running_text(section, previous, writer, package)
            properties = f"<w:sectPr>{references}{numbering}{_format_page_setup(section)}</w:sectPr>"
            if section is sections[-1]:
                body.append(writer.format_elements(section.elements) + properties)
            else:
                body.append(writer.format_elements(section.elements, properties))

        package.add_part("footnotes", _format_footnotes(writer))
        package.add_part("numbering", format_numbering(writer.bullets))
        package.add_part("styles", styles.format_styles())
        package.add_part("settings", format_part("settings", _SETTINGS.format(first_number=first_number)))
        package.finish(format_part("document", f"<w:body>{''.join(body)}</w:body>"), title)


def _iter_all_paragraphs(sections: Sequence[Section]) -> Iterator[Paragraph]:
    for section in sections:
        yield from iter_paragraphs([*section.page.header.elements, *section.page.footer.elements])
        for paragraph in iter_paragraphs(section.elements):
            yield paragraph
            for run in paragraph.runs:
                if run.footnote:
                    yield from run.footnote.paragraphs


def _add_running_text(section: Section, previous: Section | None, writer: ContentWriter, package: Package) -> str:
    """Write the section's header and footer, and return the references to them."""
    references = ""
    for part_type, root in (("header", "hdr"), ("footer", "ftr")):
        elements = getattr(section.page, part_type).elements
        # A section without a reference inherits the previous one's.
        if elements or (previous and getattr(previous.page, part_type).elements):
            xml = format_part(root, writer.format_elements(elements or [create_spacer()]))
            relationship_id = package.add_part(part_type, xml, is_repeatable=True)
            references += f'<w:{part_type}Reference w:type="default" r:id="{relationship_id}"/>'
    return references


def _format_page_setup(section: Section) -> str:
    page = section.page
    orientation = "landscape" if page.width > page.height else "portrait"
    margins = {**page.margins._asdict(), "bottom": section.bottom_margin, "gutter": 0}
    margins |= {"header": page.header.distance, "footer": page.footer.distance}
    margin_attributes = " ".join(f'w:{name}="{to_twips(points)}"' for name, points in margins.items())
    xml = (
        f'<w:type w:val="{"continuous" if section.is_continuous else "nextPage"}"/>'
        f'<w:pgSz w:w="{to_twips(page.width)}" w:h="{to_twips(page.height)}" w:orient="{orientation}"/>'
        f"<w:pgMar {margin_attributes}/>"
    )
    if page.number is not None and not section.is_continuous:
        xml += f'<w:pgNumType w:start="{page.number}"/>'
    if columns := section.columns:
        sizes = zip(columns.widths, columns.gaps, strict=True)
        content = "".join(f'<w:col w:w="{to_twips(width)}" w:space="{to_twips(gap)}"/>' for width, gap in sizes)
        xml += f'<w:cols w:num="{len(columns.widths)}" w:equalWidth="0">{content}</w:cols>'
    return xml


def _format_footnotes(writer: ContentWriter) -> str:
    spacing = f"<w:pPr><w:spacing{format_line_height(FOOTNOTE_SEPARATOR_HEIGHT)}/></w:pPr>"
    separators = [
        f'<w:footnote w:type="{name}" w:id="{footnote_id}"><w:p>{spacing}<w:r><w:{name}/></w:r></w:p></w:footnote>'
        for name, footnote_id in _SEPARATOR_IDS.items()
    ]
    footnotes = [
        f'<w:footnote w:id="{footnote_id}">{writer.format_elements(footnote.paragraphs)}</w:footnote>'
        for footnote_id, footnote in enumerate(writer.footnotes, 1)
    ]
    return format_part("footnotes", "".join(separators + footnotes))
