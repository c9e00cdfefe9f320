"""Removing leader dots."""

import pytest
from layout_pages import analyze, get_lines, get_output_lines, make_paragraph, make_text

TITLES = ["Introduction", "Sources", "Methods", "Results", "Discussion", "References"]


def test_remove_leaders_cleans_contents_entries():
    leaders = ["…", " ..", ". .", "", " ............", "..."]
    texts = [make_text(TITLES[row] + leader, 100, 200 + 38 * row) for row, leader in enumerate(leaders)]
    texts += [make_text(f"{'..' * (row % 2)}{row + 11}", 860, 200 + 38 * row) for row in range(6)]
    elements = analyze(texts)
    assert get_output_lines(elements) == [f"{title} {row + 11}" for row, title in enumerate(TITLES)]
    assert not any("." in line.text for line in get_lines(elements))


@pytest.mark.parametrize(("label", "value"), [("Acme Ltd.", "12"), ("Rate", ".75"), ("ព.ស.", "២៥៦៩")])
def test_remove_leaders_keeps_abbreviations_and_decimal_points(label, value):
    entries = [(title + "…", "7") for title in TITLES] + [(label, value)]
    texts = [
        make_text(text, x, 200 + 38 * row)
        for row, pair in enumerate(entries)
        for text, x in zip(pair, (100, 860), strict=True)
    ]
    assert get_output_lines(analyze(texts))[-1] == f"{label} {value}"


def test_remove_leaders_keeps_an_ellipsis_in_running_text():
    rows = make_paragraph(100, 200, 800, 5)
    rows[1].lines[0].text = "...and then . . . nothing...."
    rows[-1].lines[0].text = "and so on…"
    expected = [row.text for row in rows]
    assert [line.text for line in get_lines(analyze(rows))] == expected
