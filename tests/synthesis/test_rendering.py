from fontTools.ttLib import TTFont
from fontTools.ttLib.tables._g_l_y_f import Glyph
from rendering import FONT_FILES, SYSTEM_FONTS

from netra_ocr.synthesis.fonts import Font, FontLibrary
from netra_ocr.synthesis.rendering import render_text
from netra_ocr.synthesis.rng import RandomGenerator


def test_render_text_returns_none_when_glyph_is_blank_or_missing(tmp_path):
    font_path = SYSTEM_FONTS / FONT_FILES["khmer"]
    with TTFont(font_path) as font:
        font["glyf"][font.getBestCmap()[ord(":")]] = Glyph()
        font.save(tmp_path / "blank_colon.ttf")
    assert ":" in Font(font_path).characters

    fonts = FontLibrary(tmp_path)
    assert render_text(RandomGenerator(0), "ក.", fonts) is not None
    assert render_text(RandomGenerator(0), "ក:", fonts) is None
    assert render_text(RandomGenerator(0), "ក中", fonts) is None
