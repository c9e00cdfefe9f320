"""Render random Chinese and Thai, which the recognizer learns to report as U+FFFD instead of misreading them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from netra_ocr.errors import DatasetError
from netra_ocr.synthesis.fonts import Font, find_font_files
from netra_ocr.synthesis.rng import FloatImage, RandomGenerator

__all__ = ["ForeignFontLibrary"]

# In pixels.
_FONT_SIZE = 30
_MIN_HAN_CHARACTER_COUNT = 100
# The first and the second bytes of the frequent characters, level 1, in the encoding GB 2312.
_GB2312_ROWS = range(0xB0, 0xD7)
_GB2312_CELLS = range(0xA1, 0xFF)
_THAI_CONSONANTS = "กขคงจชดตถทนบปผพมยรลวสหอ"
_THAI_LEADING_VOWELS = ["", "", "", "เ", "แ", "ไ", "โ"]
_THAI_TRAILING_SIGNS = ["", "า", "ะ", "ั", "ิ", "ี", "ุ", "้", "่า", "ื่"]
_THAI_CHARACTERS = "".join([_THAI_CONSONANTS, *_THAI_LEADING_VOWELS, *_THAI_TRAILING_SIGNS])


@dataclass(frozen=True)
class _ForeignFont:
    """A font, and its frequent Chinese characters. A font without any is used for Thai."""

    font: Font
    han_characters: list[str]


@cache
def _get_frequent_han_characters() -> str:
    return b"".join(bytes([row, cell]) for row in _GB2312_ROWS for cell in _GB2312_CELLS).decode("gb2312")


def _load_foreign_font(path: Path) -> _ForeignFont:
    font = Font(path)
    han_characters = [character for character in _get_frequent_han_characters() if ord(character) in font.code_points]
    if len(han_characters) >= _MIN_HAN_CHARACTER_COUNT:
        return _ForeignFont(font, han_characters)
    if font.code_points.issuperset(map(ord, _THAI_CHARACTERS)):
        return _ForeignFont(font, [])
    raise DatasetError(f"{path}: this foreign font supports neither Chinese nor Thai")


def _sample_thai_syllable(rng: RandomGenerator) -> str:
    return rng.choice(_THAI_LEADING_VOWELS) + rng.choice(_THAI_CONSONANTS) + rng.choice(_THAI_TRAILING_SIGNS)


class ForeignFontLibrary:
    """The Chinese and Thai `.ttf` and `.otf` files under `directory`.

    Raises:
        DatasetError: There is no font, or a font cannot be loaded or supports neither script.
    """

    def __init__(self, directory: Path) -> None:
        self._fonts = [_load_foreign_font(path) for path in find_font_files(directory)]
        if not self._fonts:
            raise DatasetError(f"foreign_fonts={str(directory)!r} has no .ttf or .otf file")

    def render_random_text(self, rng: RandomGenerator) -> FloatImage:
        """Return the tightly cropped mask of a few random characters or syllables."""
        foreign_font = rng.choice(self._fonts)
        if foreign_font.han_characters:
            text = "".join(rng.choices(foreign_font.han_characters, k=rng.randint(2, 10)))
        else:
            text = "".join(_sample_thai_syllable(rng) for _ in range(rng.randint(4, 14)))
        font = foreign_font.font.load_size(_FONT_SIZE)
        left, top, right, bottom = map(round, font.getbbox(text))
        canvas = Image.new("L", (right - left, bottom - top))
        ImageDraw.Draw(canvas).text((-left, -top), text, fill=255, font=font)
        return np.asarray(canvas, np.float32) / np.float32(255)
