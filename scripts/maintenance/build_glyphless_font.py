"""Build the font of the searchable PDF's text layer. Its glyphs are invisible, and differ only in width."""

from typing import Any

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from netra_ocr.exporters.pdf.glyphless_font import DESCENT, FONT_PATH, MAX_WIDTH_UNITS, WIDTH_UNIT

UNITS_PER_EM = 1000
BOTTOM = -round(DESCENT * UNITS_PER_EM)
TOP = BOTTOM + UNITS_PER_EM


def draw_glyph(width: int) -> Any:
    """Return a diagonal contour with zero area.

    PDFium skips text whose bounding box has zero width, which is the case for an empty glyph on a page that is rotated
    by 90 degrees.
    """
    pen = TTGlyphPen(None)
    pen.moveTo((0, BOTTOM))
    pen.lineTo((width, TOP))
    pen.closePath()
    return pen.glyph()


def main() -> None:
    unit = round(WIDTH_UNIT * UNITS_PER_EM)
    widths = {".notdef": unit} | {f"blank{count}": count * unit for count in range(1, MAX_WIDTH_UNITS + 1)}

    builder = FontBuilder(UNITS_PER_EM, isTTF=True)
    builder.setupGlyphOrder(list(widths))
    builder.setupCharacterMap({ord(" "): "blank1"})
    builder.setupGlyf({name: draw_glyph(width) for name, width in widths.items()})
    builder.setupHorizontalMetrics({name: (width, 0) for name, width in widths.items()})
    builder.setupHorizontalHeader(ascent=TOP, descent=BOTTOM)
    builder.setupNameTable({"familyName": "NetraGlyphless", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost(keepGlyphNames=False)
    builder.save(FONT_PATH)


if __name__ == "__main__":
    main()
