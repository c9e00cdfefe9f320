"""Write the /ToUnicode CMap of a font."""

from collections.abc import Sequence

import pikepdf

__all__ = ["create_character_map"]

# The CMap format's limit on the entries of one section.
_MAX_ENTRIES_PER_SECTION = 100


def create_character_map(pdf: pikepdf.Pdf, digit_count: int, operator: str, entries: Sequence[str]) -> pikepdf.Stream:
    """Return a CMap whose codes have `digit_count` hexadecimal digits. `operator` is bfchar or bfrange."""
    starts = range(0, len(entries), _MAX_ENTRIES_PER_SECTION)
    sections = [entries[start : start + _MAX_ENTRIES_PER_SECTION] for start in starts]
    lines = [
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap",
        "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def",
        "/CMapName /Adobe-Identity-UCS def /CMapType 2 def",
        f"1 begincodespacerange <{'0' * digit_count}> <{'F' * digit_count}> endcodespacerange",
        *(f"{len(section)} begin{operator}\n" + "\n".join(section) + f"\nend{operator}" for section in sections),
        "endcmap CMapName currentdict /CMap defineresource pop end end",
    ]
    return pdf.make_stream("\n".join(lines).encode())
