"""The canonical encoding of labels, of recognized text and of the text that metrics compare."""

import pheasa

__all__ = ["normalize"]


def normalize(text: str) -> str:
    """Reorder Khmer as in Unicode Technical Note 61, remove zero-width spaces and collapse white space.

    Coeng-da becomes coeng-ta, which has the same glyph. Spelling and digits never change. Pass search queries
    through this function so that they match recognized text.

    Args:
        text: Any text.

    Returns:
        The normalized text, without leading or trailing white space.
    """
    normalized = pheasa.normalize(text, zwsp="strip", fold_deprecated=True)
    return " ".join(normalized.split())
