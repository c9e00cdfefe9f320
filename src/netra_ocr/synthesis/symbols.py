"""Symbols that are rendered although they are not in the alphabet, and their labels."""

from netra_ocr.tokenization.clusters import REPLACEMENT_CHARACTER

__all__ = ["SOLID_BULLETS", "UNSUPPORTED_SYMBOLS", "replace_unsupported_symbols"]

SOLID_BULLETS = "●▪■➢❖◆►"
# Examples from which the recognizer learns to report an unknown symbol instead of the most similar letter or digit.
UNSUPPORTED_SYMBOLS = "₹₩₫¶†‰∞√≠≈πΩ∑∆♥☎"
_LABEL_BY_SYMBOL = str.maketrans(
    dict.fromkeys(SOLID_BULLETS, "•") | dict.fromkeys(UNSUPPORTED_SYMBOLS, REPLACEMENT_CHARACTER)
)


def replace_unsupported_symbols(text: str) -> str:
    """Return the label of a rendered `text`: a solid bullet becomes `•`, and an unsupported symbol becomes U+FFFD."""
    return text.translate(_LABEL_BY_SYMBOL)
