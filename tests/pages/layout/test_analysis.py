"""Layout analysis with the bundled model, on pages that are built from boxes."""

import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from layout_pages import (
    PITCH,
    PROSE,
    analyze,
    get_lines,
    get_output_lines,
    get_tables,
    make_cells,
    make_grid,
    make_paragraph,
    make_text,
)

from netra_ocr.errors import ModelError
from netra_ocr.pages.layout.analysis import analyze_layout
from netra_ocr.pages.layout.elements import Figure, LayoutBox
from netra_ocr.pages.layout.labels import Alignment
from netra_ocr.pages.layout.predictor import LayoutPredictor
from netra_ocr.pages.layout.reading_order import decode_reading_order
from netra_ocr.pages.layout.tiling import MAX_TILE_SIZE, split_into_tiles

PRICES = [
    ["No", "Item", "Quantity", "Price"],
    ["1", "Rice", "12", "4,500"],
    ["2", "Fish sauce", "3", "12,000"],
    ["3", "Palm sugar", "", "7,250"],
    ["4", "Salt", "40", "900"],
    ["5", "Green tea", "7", "15,000"],
]
NEEDS_PLAUSIBLE_TEXT = pytest.mark.xfail(strict=True, reason="The model does not take two letters for a row of prose")
coordinates = st.integers(0, 18).map(lambda step: 50 * step)
rule_lists = st.lists(st.tuples(coordinates, coordinates, st.integers(0, 900)), max_size=8)
words = st.sampled_from(["7", "-", ".", "", "Total:", "មាត្រា ១.-", "1,200", "- item", "broken wo-", "rd"])


def count_lines(lines):
    return Counter((line.text, line.bbox) for line in lines)


def count_characters(texts):
    return Counter(character for text in texts for character in text if character not in " \n-")


@pytest.mark.slow
@given(
    st.lists(st.tuples(words, coordinates, st.integers(0, 1370), st.integers(1, 600), st.integers(1, 60)), max_size=40),
    rule_lists,
    rule_lists,
    st.integers(1, 5),
)
def test_analyze_layout_keeps_every_segment_once(segments, horizontal, vertical, grid_row_count):
    texts = [make_text(*segment) for segment in segments]
    rules = make_grid(range(100, 500, 50), range(300, 301 + 50 * grid_row_count, 50))
    rules[0].extend(np.array([[x, y], [x + length + 20, y]], float) for x, y, length in horizontal)
    rules[1].extend(np.array([[x, y], [x, y + length + 20]], float) for x, y, length in vertical)
    elements = analyze(texts, rules, [Figure(300, 700, 700, 900)])
    assert count_lines(get_lines(elements)) == count_lines(text.lines[0] for text in texts)
    assert count_characters(get_output_lines(elements)) == count_characters(text.text for text in texts)


@pytest.mark.slow
@pytest.mark.parametrize("spread", [0, 400, 6000])
def test_analyze_layout_keeps_every_segment_once_when_tiled(spread):
    positions = np.random.default_rng(0).uniform(0, spread, (700, 2))
    texts = [make_text(str(index), x, y) for index, (x, y) in enumerate(positions.tolist())]
    elements = analyze(texts, page=LayoutBox(0, 0, 6100, 6100))
    assert count_lines(get_lines(elements)) == count_lines(text.lines[0] for text in texts)


def test_analyze_layout_returns_figures_when_page_has_no_text():
    figures = [Figure(0, 500, 100, 600), Figure(0, 100, 100, 200)]
    assert analyze([], figures=figures) == figures[::-1]


def test_analyze_layout_classifies_blocks():
    texts = [
        make_text("Annual Report", 400, 130, 200, height=34, stroke=4),
        *make_paragraph(100, 200, 800, 5),
        make_text("2.1 Methods", 100, 380, stroke=3),
        *make_paragraph(100, 420, 800, 4),
        make_text("- Collect the reports", 140, 550),
        make_text("- Compare them with the budget", 140, 580),
        *make_paragraph(100, 620, 800, 6),
        make_text("12", 490, 1320, height=20),
    ]
    blocks = analyze(texts)
    expected = ["heading", "paragraph", "heading", "paragraph", "list_item", "list_item", "paragraph", "page_footer"]
    assert [block.type for block in blocks] == expected
    assert [(block.level, block.alignment) for block in blocks[:3:2]] == [(1, Alignment.CENTER), (3, Alignment.LEFT)]
    assert not any("\n" in block.text for block in blocks)


def test_analyze_layout_finds_footnotes():
    body = [row for index in range(6) for row in make_paragraph(100, 120 + 180 * index, 800, 6)]
    note = make_text("1 See the report of the previous year.", 100, 1235, height=18, stroke=1.7)
    blocks = analyze([*body, note], ([np.array([[100.0, 1225], [340, 1225]])], []))
    assert [block.type for block in blocks] == ["paragraph"] * 6 + ["footnote"]


def test_analyze_layout_gives_each_division_one_level():
    texts = [make_text("Chapter 2", 450, 130, stroke=3)]
    for index in range(4):
        texts += [make_text(f"Article {index + 7}.", 100, 190 + 180 * index, stroke=3)]
        texts += make_paragraph(100, 225 + 180 * index, 800, 4)
    assert [block.level for block in analyze(texts) if block.type == "heading"] == [3, 6, 6, 6, 6]


def test_analyze_layout_nests_list_items():
    items = [("1. Prepare the field", 0), ("a. Remove the weeds", 1), ("b. Plow it twice", 1), ("2. Sow the rice", 0)]
    texts = [make_text(text, 140 + 40 * depth, 330 + PITCH * row) for row, (text, depth) in enumerate(items)]
    blocks = analyze([*make_paragraph(100, 200, 800, 4), *texts])
    assert [block.level for block in blocks if block.type == "list_item"] == [1, 2, 2, 1]


def test_analyze_layout_reads_columns_around_a_figure():
    title = make_text("Floods Reach the Southern Provinces", 50, 120, 870, height=48, stroke=5)
    left = make_paragraph(50, 200, 275, 10) + make_paragraph(50, 500, 275, 10)
    middle, right = (make_paragraph(x, 530, 275, 9) for x in (347, 645))
    texts = [title, *left, *middle, *right]
    elements = analyze(texts, figures=[Figure(347, 200, 920, 500)])
    assert get_lines(elements) == [text.lines[0] for text in texts]


def test_analyze_layout_links_a_paragraph_across_columns():
    rows = make_paragraph(80, 500, 400, 20)
    moved = [make_text(row.text, 520, 200 + PITCH * index, row.width) for index, row in enumerate(rows[10:])]
    texts = [*make_paragraph(80, 200, 400, 10), *rows[:10], *moved, *make_paragraph(520, 500, 400, 10)]
    assert [block.continues_previous for block in analyze(texts)] == [False, False, True, False]


@pytest.mark.parametrize("value_x", [260, 600])
def test_analyze_layout_keeps_a_label_with_its_value(value_x):
    fields = [("Name:", "Sample Person"), ("Sex:", "F"), ("Number:", "004417"), ("Date of birth:", "01.02.1990")]
    texts = [make_text(label, 100, 100 + 44 * row) for row, (label, _) in enumerate(fields)]
    texts += [make_text(value, value_x, 100 + 44 * row) for row, (_, value) in enumerate(fields)]
    assert get_output_lines(analyze(texts, page=LayoutBox(0, 0, 850, 400))) == [" ".join(field) for field in fields]


def test_analyze_layout_keeps_a_contents_entry_with_its_page_number():
    titles = ["Introduction", "Sources of the data", "Methods", "Results by province", "Discussion", "References"]
    entries = [(f"Chapter {row + 1} {title}", str(9 * row + 1)) for row, title in enumerate(titles)]
    texts = [make_text(title, 100, 200 + 38 * row) for row, (title, _) in enumerate(entries)]
    texts += [make_text(page, 900 - 10 * len(page), 200 + 38 * row) for row, (_, page) in enumerate(entries)]
    assert get_output_lines(analyze(texts)) == [" ".join(entry) for entry in entries]


def test_analyze_layout_keeps_each_mrz_row_on_its_own_line():
    rows = ["I<UTOD231458907<<<<<<<<<<<<<<<", "7408122F1204159UTO<<<<<<<<<<<6", "SPECIMEN<<TEST<<<<<<<<<<<<<<<<"]
    texts = [make_text(row, 40, 250 + PITCH * index, 520) for index, row in enumerate(rows)]
    assert get_output_lines(analyze(texts, page=LayoutBox(0, 0, 600, 380))) == rows


def test_analyze_layout_joins_comb_boxes_into_one_value():
    digits = [make_text(digit, 310 + 32 * index, 204) for index, digit in enumerate("4071993")]
    rules = make_grid(range(300, 301 + 32 * 8, 32), [200, 232])
    assert get_output_lines(analyze([make_text("Account:", 100, 204), *digits], rules)) == ["Account: 4071993"]


@pytest.mark.parametrize("is_ruled", [False, True])
def test_analyze_layout_finds_table_cells(is_ruled):
    rules = make_grid([100, 180, 500, 700, 900], range(394, 395 + 36 * 6, 36)) if is_ruled else ([], [])
    texts = [*make_paragraph(100, 200, 800, 5), *make_cells(PRICES, [110, 190, 510, 710], 400)]
    (table,) = get_tables(analyze(texts, rules))
    assert table.rows == PRICES
    assert table.header_row_count == 1
    assert all(line.text == PRICES[line.cell[0]][line.cell[1]] for line in table.lines)


def test_analyze_layout_finds_a_span_in_an_unruled_table():
    rows = [["Province", "Men", "Women", "Total"]] + [["Kampot", "1,204", "1,310", "2,514"]] * 6
    title = make_text("Registered residents", 430, 264, stroke=3)
    (table,) = get_tables(analyze([title, *make_cells(rows, [110, 410, 590, 780], 300)]))
    assert table.rows == [["", "Registered residents", "", ""], *rows]
    assert (table.spans, table.header_row_count) == ([(0, 1, 1, 2)], 2)


@pytest.mark.parametrize("group_size", [2, 3, 4])
def test_analyze_layout_finds_row_spans_in_an_unruled_table(group_size):
    provinces = ["Kampot", "Takeo", "Pursat"]
    rows = [["Province", "Crop", "Area", "Yield"]] + [["", "Rice", "1,204", "3.4"]] * (3 * group_size)
    labels = [
        make_text(name, 110, 336 + 36 * (group_size * index + (group_size - 1) / 2))
        for index, name in enumerate(provinces)
    ]
    (table,) = get_tables(analyze([*labels, *make_cells(rows, [110, 350, 590, 780], 300)]))
    assert table.spans == [(1 + group_size * index, 0, group_size, 1) for index in range(3)]
    assert [row[0] for row in table.rows[1::group_size]] == provinces
    assert [row[1:] for row in table.rows] == [row[1:] for row in rows]


def test_analyze_layout_finds_no_row_span_when_labels_are_top_aligned():
    rows = [["Province", "Crop", "Area"]] + [[name, "Rice", "1,204"] for name in ("Kampot", "", "Takeo", "")]
    (table,) = get_tables(analyze(make_cells(rows, [110, 350, 590], 300)))
    assert (table.rows, table.spans) == (rows, [])


def test_analyze_layout_joins_a_wrapped_label_with_the_values_on_its_last_line():
    label = ["Investment in roads and bridges financed by the", "national budget"]
    rows = [["Item", "Amount"], ["Salaries", "1,200"], ["Equipment", "450"], [label[0], ""], [label[1], "3,100"]]
    rows += [["Interest", "75"], ["Transfers", "610"]]
    rows = [[*row, row[1]] for row in rows]
    (table,) = get_tables(analyze(make_cells(rows, [110, 640, 800], 300)))
    assert table.rows == [*rows[:3], [" ".join(label), "3,100", "3,100"], *rows[5:]]


def test_analyze_layout_adds_no_row_for_an_underline_above_a_table():
    horizontal, vertical = make_grid([100, 180, 500, 700, 900], range(394, 395 + 36 * 6, 36))
    horizontal.append(np.array([[100.0, 370], [900, 370]]))
    vertical[0][0, 1] = 370
    vertical[-1][0, 1] = 370
    (table,) = get_tables(analyze(make_cells(PRICES, [110, 190, 510, 710], 400), (horizontal, vertical)))
    assert table.rows == PRICES


@pytest.mark.parametrize(("confidence", "is_kept"), [(0.01, False), (1.0, True)])
def test_analyze_layout_discards_noise_only_when_it_is_illegible(confidence, is_kept):
    noise = make_text("w", 960, 700, 8, height=9, stroke=1)
    noise.lines[0].confidence = confidence
    body = [row for index in range(5) for row in make_paragraph(100, 120 + 180 * index, 800, 6)]
    for row in body:
        row.lines[0].confidence = confidence
    assert get_lines(analyze([*body, noise])) == [row.lines[0] for row in body] + noise.lines * is_kept


@pytest.mark.parametrize("is_prose", [True, pytest.param(False, marks=NEEDS_PLAUSIBLE_TEXT)])
def test_analyze_layout_starts_a_paragraph_at_an_indent_or_after_a_short_line(is_prose):
    rows = [(140, 760), (100, 800), (100, 800), (140, 760), (100, 300), (100, 800), (100, 800)]
    contents = [PROSE[:76].capitalize(), PROSE[:80], PROSE[:79] + ".", PROSE[:76].capitalize(), PROSE[:29] + "."]
    contents += [PROSE[:80].capitalize(), PROSE[:80]]
    texts = [
        make_text(contents[index] if is_prose else "w", x, 300 + 32 * index, width)
        for index, (x, width) in enumerate(rows)
    ]
    assert [len(block.rows) for block in analyze(texts)] == [3, 2, 2]


@pytest.mark.parametrize("prefix", [PROSE[:25], pytest.param("", marks=NEEDS_PLAUSIBLE_TEXT)])
def test_analyze_layout_reads_three_columns_around_a_figure_when_rows_are_uniform(prefix):
    left = [make_text(f"{prefix}a{index}", 50, 200 + 30 * index, 280) for index in range(20)]
    middle = [make_text(f"{prefix}b{index}", 345, 530 + 30 * index, 280) for index in range(9)]
    right = [make_text(f"{prefix}c{index}", 640, 530 + 30 * index, 280) for index in range(9)]
    texts = [make_text("title", 50, 150, 870), *left, *middle, *right]
    assert get_lines(analyze(texts, figures=[Figure(345, 200, 920, 480)])) == [text.lines[0] for text in texts]


def test_analyze_layout_keeps_bullets_in_a_cell_on_separate_lines():
    texts = make_cells([["Stage", "Tasks"], ["Survey", "- Visit each village"]], [110, 410], 306)
    texts += [make_text("- Count the wells", 410, 372), make_text("Report", 110, 414), make_text("None", 410, 414)]
    (table,) = get_tables(analyze(texts, make_grid([100, 400, 700], [300, 336, 405, 445])))
    assert table.rows[1] == ["Survey", "- Visit each village\n- Count the wells"]


def test_analyze_layout_joins_a_table_across_tiles():
    rows = [["Code", "Name", "Stock", "Sold", "Price"]]
    rows += [[f"A{index:03}", "Green tea", f"{index + 10}", f"{index + 20}", "1,500"] for index in range(150)]
    elements = analyze(make_cells(rows, [100, 250, 500, 650, 800], 100), page=LayoutBox(0, 0, 1000, 5700))
    assert [table.rows for table in get_tables(elements)] == [rows]


def test_analyze_layout_reads_columns_in_order_when_tiled():
    texts = [make_text("A Headline Across All Columns", 50, 40, 1700, height=60, stroke=6)]
    for column in range(4):
        for index in range(12):
            texts += make_paragraph(50 + 440 * column, 150 + 300 * index, 400, 10)
    assert get_lines(analyze(texts, page=LayoutBox(0, 0, 1850, 3850))) == [text.lines[0] for text in texts]


@pytest.mark.slow
def test_analyze_layout_predicts_a_linear_number_of_pairs():
    sizes = []

    class RecordingPredictor(LayoutPredictor):
        def predict(self, geometry):
            sizes.append(len(geometry.boxes))
            return super().predict(geometry)

    texts = [make_text(str(index), 100 * (index % 20), 36 * (index // 20)) for index in range(3000)]
    analyze_layout(texts, [], [], [], LayoutBox(0, 0, 2000, 5500), RecordingPredictor())
    assert sum(size**2 for size in sizes) < MAX_TILE_SIZE * len(texts)


@pytest.mark.slow
def test_analysis_does_not_import_torch():
    code = "import sys, netra_ocr.pages.layout.analysis; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_layout_predictor_raises_when_graph_is_missing(tmp_path):
    with pytest.raises(ModelError, match="layout.onnx"):
        LayoutPredictor(tmp_path)


@given(st.integers(1, 2000), st.integers(1, 3000), st.integers(1, 400))
def test_split_into_tiles_partitions_segments(count, spread, width):
    corners = np.random.default_rng(count).integers(0, spread, (count, 2))
    tiles = list(split_into_tiles(np.hstack([corners, corners + (width, 20)]).astype(np.float32), 20))
    assert sorted(np.concatenate(tiles)) == list(range(count))
    assert all(0 < len(tile) <= MAX_TILE_SIZE for tile in tiles)


@given(st.integers(0, 30), st.integers(0, 1000))
def test_decode_reading_order_returns_a_permutation(count, seed):
    rng = np.random.default_rng(seed)
    order = decode_reading_order(rng.normal(0, 10, (count, count)), rng.random((count, count)))
    assert sorted(order) == list(range(count))
