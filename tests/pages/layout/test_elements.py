"""The text predicates of layout analysis."""

from netra_ocr.pages.layout.elements import starts_list_item


def test_starts_list_item_accepts_only_markers_before_words():
    assert all(map(starts_list_item, ["- ក", "• a", "១. ក", "១-ក", "(2) b", "ខ. ក", "3.1. Scope"]))
    assert not any(map(starts_list_item, ["-12 degrees", "1.5 litres", "12/03/2026 ក", "គ.ជ.ប", "e-mail us", "-"]))
