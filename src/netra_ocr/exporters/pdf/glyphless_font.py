"""The font of the text layer. It draws nothing, and has a code for every character in each of several widths.

A line is then one string in which every character lies over its printed glyph. Extractors would reorder or split
a line that was positioned with one operator for each word.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pikepdf
from pikepdf import Dictionary, Name

from netra_ocr.errors import DocumentError
from netra_ocr.exporters.pdf.character_maps import create_character_map

__all__ = ["DESCENT", "FONT_NAME", "FONT_PATH", "MAX_WIDTH_UNITS", "WIDTH_UNIT", "GlyphlessFont"]

FONT_NAME = Name("/NetraGlyphless")
# In ems.
DESCENT = 0.2
WIDTH_UNIT = 0.05
# Glyph N of the font program, from 1 to this, is N width units wide.
MAX_WIDTH_UNITS = 31

FONT_PATH = Path(__file__).parents[1] / "glyphless.ttf"
_GLYPH_SPACE_SCALE = 1000
# The two-byte codes are divided evenly among the widths, and are allocated when they are first used.
_CODES_PER_WIDTH = 0x10000 // (MAX_WIDTH_UNITS + 1)


class GlyphlessFont:
    """Encodes the strings of `pdf`. Call `finalize` after the last one. `key` names the font in pages' resources."""

    def __init__(self, pdf: pikepdf.Pdf, key: Name = FONT_NAME) -> None:
        self.key = key
        self._pdf = pdf
        self._hex_codes: dict[tuple[str, int], str] = {}
        self._code_counts: Counter[int] = Counter()

    @cached_property
    def dictionary(self) -> pikepdf.Object:
        """The font dictionary, which is empty until `finalize`."""
        return self._pdf.make_indirect(Dictionary())

    def encode(self, text: str, widths: Sequence[int]) -> str:
        """Return the hexadecimal string of `text`, whose characters have `widths` from 1 to `MAX_WIDTH_UNITS`."""
        keys = zip(text, widths, strict=True)
        return "<" + "".join([self._hex_codes.get(key) or self._allocate_code(*key) for key in keys]) + ">"

    def _allocate_code(self, character: str, width: int) -> str:
        index = self._code_counts[width]
        if index == _CODES_PER_WIDTH:
            raise DocumentError(f"A searchable PDF's text is limited to {_CODES_PER_WIDTH:,} distinct characters")
        self._code_counts[width] += 1
        self._hex_codes[character, width] = f"{width * _CODES_PER_WIDTH + index:04x}"
        return self._hex_codes[character, width]

    def finalize(self) -> None:
        """Fill in the font dictionary. It is not saved unless a page refers to it."""
        self.dictionary.Type = Name.Font
        self.dictionary.Subtype = Name.Type0
        self.dictionary.BaseFont = FONT_NAME
        self.dictionary.Encoding = Name("/Identity-H")
        self.dictionary.DescendantFonts = [self._pdf.make_indirect(self._create_descendant())]
        # Ghostscript 10.0, which OCRmyPDF may run, corrupts the non-Latin destinations of a bfrange section.
        entries = [
            f"<{code}> <{character.encode('utf-16-be', 'replace').hex()}>"
            for (character, _), code in self._hex_codes.items()
        ]
        self.dictionary.ToUnicode = create_character_map(self._pdf, 4, "bfchar", sorted(entries))

    def _create_descendant(self) -> Dictionary:
        unit = round(_GLYPH_SPACE_SCALE * WIDTH_UNIT)
        widths = []
        for width, count in sorted(self._code_counts.items()):
            widths += [width * _CODES_PER_WIDTH, width * _CODES_PER_WIDTH + count - 1, width * unit]
        glyph_ids = np.repeat(np.arange(MAX_WIDTH_UNITS + 1), _CODES_PER_WIDTH).astype(">u2")
        return Dictionary(
            Type=Name.Font,
            Subtype=Name.CIDFontType2,
            BaseFont=FONT_NAME,
            CIDSystemInfo=Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0),
            FontDescriptor=self._pdf.make_indirect(self._create_descriptor(MAX_WIDTH_UNITS * unit)),
            DW=unit,
            W=widths,
            CIDToGIDMap=self._pdf.make_stream(glyph_ids.tobytes()),
        )

    def _create_descriptor(self, max_width: int) -> Dictionary:
        program = FONT_PATH.read_bytes()
        descent = -round(_GLYPH_SPACE_SCALE * DESCENT)
        ascent = _GLYPH_SPACE_SCALE + descent
        return Dictionary(
            Type=Name.FontDescriptor,
            FontName=FONT_NAME,
            Flags=4,
            FontBBox=[0, descent, max_width, ascent],
            Ascent=ascent,
            Descent=descent,
            CapHeight=700,
            ItalicAngle=0,
            StemV=80,
            FontFile2=self._pdf.make_stream(program, Length1=len(program)),
        )
