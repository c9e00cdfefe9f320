import shutil

import pytest
from rendering import FONT_FILES, SYSTEM_FONTS

from netra_ocr.errors import DatasetError
from netra_ocr.synthesis.fonts import FontLibrary


def test_font_library_raises_when_no_font_supports_khmer(tmp_path):
    shutil.copy(SYSTEM_FONTS / FONT_FILES["latin"], tmp_path)
    with pytest.raises(DatasetError, match="supports Unicode Khmer"):
        FontLibrary(tmp_path)


def test_filter_by_name_keeps_all_fonts_of_script_without_match(line_generator):
    fonts = line_generator.fonts.filter_by_name(["*muol*"])
    assert [font.path.name for font in fonts.khmer_fonts] == ["KhmerOSmuollight.ttf"]
    assert fonts.latin_fonts == line_generator.fonts.latin_fonts
