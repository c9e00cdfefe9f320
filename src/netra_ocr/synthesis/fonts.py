"""Load fonts, and determine which characters each one renders correctly."""

import copy
import logging
from collections.abc import Container, Mapping, Sequence
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

from fontTools.ttLib import TTFont, TTLibError
from PIL import ImageFont, features

from netra_ocr.errors import DatasetError, ExternalError
from netra_ocr.synthesis.corpus import get_file_weight, has_khmer
from netra_ocr.synthesis.rng import RandomGenerator
from netra_ocr.synthesis.symbols import SOLID_BULLETS, UNSUPPORTED_SYMBOLS
from netra_ocr.tokenization.clusters import ALPHABET, COENG, CONSONANTS, REPLACEMENT_CHARACTER

__all__ = ["Font", "FontLibrary", "find_font_files"]

# fontTools warns about harmless defects in tables that are not used here.
logging.getLogger("fontTools").setLevel(logging.ERROR)

_FONT_SUFFIXES = {".ttf", ".otf"}
# Glyphs are inspected at this font size, in pixels.
_PROBE_SIZE = 32
_MIN_DESCENDER_PIXELS = 3
_RENDERED_CHARACTERS = ALPHABET.replace(REPLACEMENT_CHARACTER, "") + SOLID_BULLETS + UNSUPPORTED_SYMBOLS
_LOWERCASE_LETTERS = frozenset(filter(str.islower, ALPHABET))
_REQUIRED_KHMER_CHARACTERS = frozenset(CONSONANTS[:29] + COENG)


class Font:
    """A font file.

    Attributes:
        path: The path of the file.
        weight: The sampling weight.
        code_points: All code points that the font maps.
        characters: The characters of the alphabet and the other symbols that have a visible, correct glyph.
        is_khmer: Whether the font has the glyphs and the substitution table that Khmer shaping requires.
        is_monospaced: Whether the font has a fixed pitch and the MRZ filler character `<`.

    Raises:
        DatasetError: The file cannot be loaded as a font.
    """

    def __init__(self, path: Path, weight: float = 1.0) -> None:
        self.path = path
        self.weight = weight
        try:
            with TTFont(path, lazy=True) as tables:
                character_map = tables.getBestCmap() or {}
                has_substitution_table = "GSUB" in tables
            unshaped_font = ImageFont.truetype(path, _PROBE_SIZE, layout_engine=ImageFont.Layout.BASIC)
        except (TTLibError, OSError) as error:
            raise DatasetError(f"{path}: cannot be loaded as a font ({error})") from error
        self.code_points = frozenset(character_map)
        characters = _find_renderable_characters(unshaped_font, self.code_points)
        self.is_khmer = has_substitution_table and characters >= _REQUIRED_KHMER_CHARACTERS
        self.is_monospaced = "<" in characters and unshaped_font.getlength("I") == unshaped_font.getlength("W")
        if not self.is_khmer:
            characters = {character for character in characters if not has_khmer(character)}
        self.characters = frozenset(characters)

    def load_size(self, size: int) -> ImageFont.FreeTypeFont:
        """Return the Pillow font at `size` pixels, with complex text shaping. The result is cached."""
        return _load_shaping_font(self.path, size)


def _find_renderable_characters(font: ImageFont.FreeTypeFont, code_points: Container[int]) -> set[str]:
    characters = {
        character
        for character in _RENDERED_CHARACTERS
        if ord(character) in code_points and (character == COENG or font.getmask(character).getbbox())
    }
    # Some display fonts map lowercase letters to capital glyphs, which have no descenders.
    has_descenders = all(font.getbbox(letter, anchor="ls")[3] >= _MIN_DESCENDER_PIXELS for letter in "gpy")
    return characters if has_descenders else characters - _LOWERCASE_LETTERS


@cache
def _load_shaping_font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.RAQM)


def find_font_files(directory: Path) -> list[Path]:
    """Return the sorted paths of the `.ttf` and `.otf` files under `directory`."""
    return sorted(path for path in directory.rglob("*") if path.suffix.lower() in _FONT_SUFFIXES)


class FontLibrary:
    """The `.ttf` and `.otf` files under a directory, grouped by script.

    Args:
        directory: The directory, which is searched recursively.
        weights: Sampling weights by file name pattern. A weight of 0 excludes a font.

    Raises:
        ExternalError: Pillow has no complex text shaping, because FriBiDi is not installed.
        DatasetError: A font cannot be loaded, or no font supports Khmer.
    """

    def __init__(self, directory: Path, weights: Mapping[str, float] | None = None) -> None:
        if not features.check("raqm"):
            raise ExternalError(
                "Pillow cannot shape Khmer, because the FriBiDi library is missing. Install it with "
                "`apt install libfribidi0`, `brew install fribidi` or `conda install fribidi`."
            )
        fonts = [Font(path, get_file_weight(path, weights or {})) for path in find_font_files(directory)]
        fonts = [font for font in fonts if font.weight > 0]
        self.khmer_fonts = [font for font in fonts if font.is_khmer]
        if not self.khmer_fonts:
            raise DatasetError(f"fonts={str(directory)!r} has no .ttf or .otf font that supports Unicode Khmer")
        self.latin_fonts = [font for font in fonts if not font.is_khmer] or self.khmer_fonts
        self.monospaced_fonts = [font for font in self.latin_fonts if font.is_monospaced] or self.latin_fonts

    @staticmethod
    def sample_font(rng: RandomGenerator, fonts: list[Font]) -> Font:
        """Sample one of `fonts` by weight."""
        return rng.choices(fonts, [font.weight for font in fonts])[0]

    def sample_pair(self, rng: RandomGenerator) -> "FontLibrary":
        """Return a library of one Khmer and one Latin font, so that separately rendered parts of a line match."""
        return self._restrict([self.sample_font(rng, self.khmer_fonts)], [self.sample_font(rng, self.latin_fonts)])

    def filter_by_name(self, patterns: Sequence[str]) -> "FontLibrary":
        """Return a library of the fonts whose file name matches a glob pattern. A script without any keeps all."""

        def is_match(font: Font) -> bool:
            return any(fnmatch(font.path.name, pattern) for pattern in patterns)

        return self._restrict(list(filter(is_match, self.khmer_fonts)), list(filter(is_match, self.latin_fonts)))

    def filter_by_glyphs(self, text: str) -> "FontLibrary":
        """Return a library whose Latin fonts, if there are any such, have all non-Khmer characters of `text`."""
        characters = {character for character in text if character != " " and not has_khmer(character)}
        return self._restrict(self.khmer_fonts, [font for font in self.latin_fonts if font.characters >= characters])

    def _restrict(self, khmer_fonts: list[Font], latin_fonts: list[Font]) -> "FontLibrary":
        library = copy.copy(self)
        library.khmer_fonts = khmer_fonts or self.khmer_fonts
        library.latin_fonts = latin_fonts or self.latin_fonts
        library.monospaced_fonts = latin_fonts or self.monospaced_fonts
        return library
