"""The fonts of a Word file, and the width of text in them, for predicting where it wraps.

The advance widths are tabulated, so the result does not depend on the fonts of the machine that exports.
"""

import re

__all__ = ["KHMER_RUN", "LATIN_FONT", "MUOL_FONT", "get_khmer_width_factor", "is_khmer", "measure_text"]

LATIN_FONT = "Times New Roman"
MUOL_FONT = "Khmer OS Muol Light"
# A run in the complex-script font. It includes the spaces and joiners that follow its letters.
KHMER_RUN = re.compile("([\u1780-\u17ff\u19e0-\u19ff][\u1780-\u17ff\u19e0-\u19ff \u200b-\u200d]*)")

_SUBSCRIPT = re.compile("\u17d2(.)")
# The subscripts that have a stem beside their base, as wide as the vowel sign AA.
_SPACING_SUBSCRIPTS = frozenset("ឃឈឍបយរឞស")
_NONSPACING = "".join(
    map(chr, [*range(0x17B7, 0x17BE), 0x17C6, *range(0x17C9, 0x17D4), 0x17DD, *range(0x200B, 0x200E)])
)
_KHMER_CHARACTERS = "".join(map(chr, range(0x1780, 0x1800)))
_OTHER_WIDTH = 60
# The mean width of text in other fonts, relative to Khmer OS Siemreap. An unlisted one is taken to be as wide as the
# widest common ones, Khmer OS and Khmer OS System.
_WIDTH_FACTOR_BY_FONT = {
    **dict.fromkeys(["khmer os siemreap", "siemreap", "khmer os content", "content", "noto serif khmer"], 1.0),
    **dict.fromkeys(["noto sans khmer", "kantumruy pro", "nokora"], 0.93),
    "khmer os battambang": 1.03,
    "battambang": 0.9,
    "hanuman": 0.95,
}
_UNLISTED_WIDTH_FACTOR = 1.13
# The widening of a Khmer font without a bold face, when it is emboldened.
_KHMER_BOLD_FACTOR = 1.03


def _build_table(characters_by_width: dict[int, str]) -> dict[str, int]:
    """Later entries replace earlier ones."""
    return {character: width for width, characters in characters_by_width.items() for character in characters}


# In hundredths of an em. The first is Khmer OS Siemreap.
_KHMER_WIDTHS = _build_table(
    {68: _KHMER_CHARACTERS, 0: _NONSPACING, 29: " ", 32: "រវាើេែៃ៛", 44: "ៈះ", 56: "៖", 64: "ឿៀោៅ។"}
    | {76: "០១៤៥៦៨៩", 85: "២៣៧៕៙", 100: "ឃញយហឡឤឦលសឍ", 132: "ឈណ", 178: "៚", 230: "៘"}
)
_MUOL_WIDTHS = _build_table(
    {88: _KHMER_CHARACTERS, 0: _NONSPACING, 29: " ", 44: "រាើេែៃ៛ៈះ៖", 66: "ឿៀ", 78: "។០១៤៥៦៨៩", 101: "២៕៙"}
    | {114: "លស", 127: "ហឡឤឃយញឍឦ", 154: "ឈណ", 188: "៚", 266: "៘"}
)
_LATIN_WIDTHS = _build_table(
    {19: "'|", 25: " ,.", 28: "/:;\\ijlt", 33: "!()-I[]`fr‘’•", 40: 'Js"', 44: "?acez“”", 56: "+<=>FPS", 61: "ELTZ"}
    | {50: "#$*0123456789_bdghknopquvxy–«»", 67: "BCR", 72: "ADGHKNOQUVXYw", 78: "&m", 90: "%M@W", 100: "—…"}
)
_LATIN_BOLD_WIDTHS = _LATIN_WIDTHS | _build_table(
    {33: ":;jt", 39: "I", 44: "r", 50: "?Ja“”", 56: '"bdhknpqu', 61: "FP", 67: "ELTZ", 72: "CR", 78: "GHKOQ"}
    | {83: "&m", 97: "%MW"}
)


def get_khmer_width_factor(khmer_font: str) -> float:
    return _WIDTH_FACTOR_BY_FONT.get(khmer_font.lower(), _UNLISTED_WIDTH_FACTOR)


def measure_text(text: str, bold: bool, muol: bool, khmer_width_factor: float = 1.0) -> float:
    """Return the width of `text` in ems. `khmer_width_factor` applies to the body font."""
    latin_widths = _LATIN_BOLD_WIDTHS if bold else _LATIN_WIDTHS
    khmer_widths = _MUOL_WIDTHS if muol else _KHMER_WIDTHS
    parts = KHMER_RUN.split(text)
    latin_width = sum(latin_widths.get(character, _OTHER_WIDTH) for character in "".join(parts[::2]))
    khmer_text = _SUBSCRIPT.sub(lambda match: "ា" if match[1] in _SPACING_SUBSCRIPTS else "", "".join(parts[1::2]))
    khmer_width = sum(khmer_widths.get(character, _OTHER_WIDTH) for character in khmer_text)
    factor = (1 if muol else khmer_width_factor) * (_KHMER_BOLD_FACTOR if bold else 1)
    return (latin_width + factor * khmer_width) / 100


def is_khmer(text: str) -> bool:
    """Return whether `text` has any Khmer, which needs taller lines."""
    return KHMER_RUN.search(text) is not None
