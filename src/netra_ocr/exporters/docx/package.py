"""The ZIP container of a Word file, with its content types and relationships (ECMA-376, Part 2)."""

import zipfile
from datetime import UTC, datetime

from netra_ocr.exporters.docx.xml_text import RELATIONSHIPS_NAMESPACE, escape_text

__all__ = ["Package"]

_XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_PACKAGE_NAMESPACE = "http://schemas.openxmlformats.org/package/2006"
_WORD_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.{}+xml"
_PACKAGE_CONTENT_TYPE = "application/vnd.openxmlformats-package.{}+xml"
_MAX_TITLE_LENGTH = 255


class Package:
    """Writes the parts of a Word file to `archive`. Call `finish` last."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._content_types = {
            "/word/document.xml": _WORD_CONTENT_TYPE.format("document.main"),
            "/docProps/core.xml": _PACKAGE_CONTENT_TYPE.format("core-properties"),
        }
        # The type and the target of each relationship of the main part.
        self._relationships: list[tuple[str, str]] = []

    def add_part(self, part_type: str, xml: str, is_repeatable: bool = False) -> str:
        """Write a part such as `styles` or `header`, and return the id of the relationship to it."""
        name = f"{part_type}{len(self._relationships) if is_repeatable else ''}.xml"
        self._write_xml(f"word/{name}", xml)
        self._content_types[f"/word/{name}"] = _WORD_CONTENT_TYPE.format(part_type)
        return self._add_relationship(part_type, name)

    def add_image(self, data: bytes, extension: str) -> str:
        """Write a `jpeg` or `png` image, and return the id of the relationship to it."""
        name = f"media/image{len(self._relationships)}.{extension}"
        self._archive.writestr(f"word/{name}", data, zipfile.ZIP_STORED)
        return self._add_relationship("image", name)

    def finish(self, document_xml: str, title: str) -> None:
        """Write the main part, the document's properties and the package's index."""
        self._write_xml("word/document.xml", document_xml)
        self._write_xml("word/_rels/document.xml.rels", _format_relationships(self._relationships))
        self._write_xml("docProps/core.xml", _format_properties(title))
        relationships = [
            (f"{RELATIONSHIPS_NAMESPACE}/officeDocument", "word/document.xml"),
            (f"{_PACKAGE_NAMESPACE}/relationships/metadata/core-properties", "docProps/core.xml"),
        ]
        self._write_xml("_rels/.rels", _format_relationships(relationships))
        overrides = "".join(
            f'<Override PartName="{name}" ContentType="{content_type}"/>'
            for name, content_type in self._content_types.items()
        )
        self._write_xml(
            "[Content_Types].xml",
            f'<Types xmlns="{_PACKAGE_NAMESPACE}/content-types"><Default Extension="jpeg" ContentType="image/jpeg"/>'
            '<Default Extension="png" ContentType="image/png"/>'
            f'<Default Extension="rels" ContentType="{_PACKAGE_CONTENT_TYPE.format("relationships")}"/>'
            f'<Default Extension="xml" ContentType="application/xml"/>{overrides}</Types>',
        )

    def _add_relationship(self, relationship_type: str, target: str) -> str:
        self._relationships.append((f"{RELATIONSHIPS_NAMESPACE}/{relationship_type}", target))
        return f"rId{len(self._relationships)}"

    def _write_xml(self, name: str, xml: str) -> None:
        self._archive.writestr(name, _XML_DECLARATION + xml)


def _format_relationships(relationships: list[tuple[str, str]]) -> str:
    content = "".join(
        f'<Relationship Id="rId{number}" Type="{relationship_type}" Target="{target}"/>'
        for number, (relationship_type, target) in enumerate(relationships, 1)
    )
    return f'<Relationships xmlns="{_PACKAGE_NAMESPACE}/relationships">{content}</Relationships>'


def _format_properties(title: str) -> str:
    creation_time = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    times = "".join(
        f'<dcterms:{name} xsi:type="dcterms:W3CDTF">{creation_time}</dcterms:{name}>'
        for name in ("created", "modified")
    )
    return (
        f'<cp:coreProperties xmlns:cp="{_PACKAGE_NAMESPACE}/metadata/core-properties" '
        'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:dcterms="http://purl.org/dc/terms/" '
        'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">'
        f"<dc:title>{escape_text(title[:_MAX_TITLE_LENGTH])}</dc:title>{times}</cp:coreProperties>"
    )
