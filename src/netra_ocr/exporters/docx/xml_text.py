"""Escaping, units and namespaces of WordprocessingML."""

import html

from netra_ocr.exporters.common import replace_invalid_xml_characters

__all__ = ["RELATIONSHIPS_NAMESPACE", "escape_text", "format_part", "to_emus", "to_twips"]

RELATIONSHIPS_NAMESPACE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_NAMESPACES = {
    "w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "r": RELATIONSHIPS_NAMESPACE,
    "wp": "http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing",
    "a": "http://schemas.openxmlformats.org/drawingml/2006/main",
    "pic": "http://schemas.openxmlformats.org/drawingml/2006/picture",
}
_DECLARATIONS = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in _NAMESPACES.items())
_TWIPS_PER_POINT = 20
_EMUS_PER_POINT = 12700


def escape_text(text: str) -> str:
    """Escape `text` for an element or an attribute. A character that XML cannot hold becomes U+FFFD."""
    return html.escape(replace_invalid_xml_characters(text))


def format_part(root: str, content: str) -> str:
    """Return `content` in the root element `w:root`."""
    return f"<w:{root} {_DECLARATIONS}>{content}</w:{root}>"


def to_twips(points: float) -> int:
    return round(_TWIPS_PER_POINT * points)


def to_emus(points: float) -> int:
    return round(_EMUS_PER_POINT * points)
