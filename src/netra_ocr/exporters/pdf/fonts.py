"""The fonts of a searchable PDF: a glyphless font, and copies of the source's fonts that extract as spaces."""

from functools import cached_property

import pikepdf
from pikepdf import Dictionary, Name

from netra_ocr.exporters.pdf.character_maps import create_character_map
from netra_ocr.exporters.pdf.glyphless_font import GlyphlessFont

__all__ = ["FontFactory"]

_IS_BLANK = Name("/NetraBlank")
_SPACES = "[" + "<0020>" * 256 + "]"


class FontFactory:
    """Creates each font of `pdf` once, when it is first needed."""

    def __init__(self, pdf: pikepdf.Pdf) -> None:
        self.glyphless_font = GlyphlessFont(pdf)
        self._pdf = pdf
        self._blank_fonts: dict[bytes, pikepdf.Object | None] = {}

    def get_blank_font(self, font: pikepdf.Object) -> pikepdf.Object | None:
        """Return a font that draws as `font` does and extracts as spaces, or None if there can be none."""
        if _IS_BLANK in font:
            return font
        # For an indirect object this is its reference, and otherwise its content.
        key = font.unparse()
        if key not in self._blank_fonts:
            self._blank_fonts[key] = self._create_blank_font(font)
        return self._blank_fonts[key]

    def _create_blank_font(self, font: pikepdf.Object) -> pikepdf.Object | None:
        if _selects_glyphs_by_unicode(font):
            return None
        blank_font = Dictionary(dict(font.items()))
        is_composite = font.get(Name.Subtype) == Name.Type0
        blank_font.ToUnicode = self._two_byte_blank_map if is_composite else self._one_byte_blank_map
        blank_font[_IS_BLANK] = True
        return self._pdf.make_indirect(blank_font)

    @cached_property
    def _one_byte_blank_map(self) -> pikepdf.Stream:
        return create_character_map(self._pdf, 2, "bfrange", [f"<00> <FF> {_SPACES}"])

    @cached_property
    def _two_byte_blank_map(self) -> pikepdf.Stream:
        return create_character_map(
            self._pdf, 4, "bfrange", [f"<{high:02X}00> <{high:02X}FF> {_SPACES}" for high in range(256)]
        )


def _selects_glyphs_by_unicode(font: pikepdf.Object) -> bool:
    """Viewers look up the glyphs of a composite font that is not embedded in a system font, through /ToUnicode."""
    descendants = font.get(Name.DescendantFonts)
    if not isinstance(descendants, pikepdf.Array) or not len(descendants) or not isinstance(descendants[0], Dictionary):
        return False
    descriptor = descendants[0].get(Name.FontDescriptor)
    program_keys = (Name.FontFile, Name.FontFile2, Name.FontFile3)
    return not isinstance(descriptor, Dictionary) or not any(key in descriptor for key in program_keys)
