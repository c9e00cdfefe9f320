"""The hOCR output: its words, baselines, languages and structure, and its conformance to the specification."""

import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from block_building import create_document, create_table, create_text_block

from netra_ocr.document import BLOCK_TYPES, Document, Word
from netra_ocr.exporters import write

# The value grammars of hOCR 1.2. Any other property must be engine-specific.
PROPERTY_PATTERNS = {
    "bbox": r"\d+ \d+ \d+ \d+",
    "baseline": r"-?\d+\.\d+ -?\d+",
    "hardbreak": "[01]",
    "ppageno": r"\d+",
    "scan_res": r"\d+ \d+",
    "textangle": r"\d+",
    "x_fsize": r"\d+",
    "x_wconf": r"100|\d\d?",
}


def export_hocr(document):
    file = io.BytesIO()
    write(document, ".hocr", file)
    return ElementTree.fromstring(file.getvalue())


def find_all(root, class_name):
    return root.findall(f".//*[@class='{class_name}']")


def get_properties(element):
    return dict(item.split(" ", 1) for item in element.get("title").split("; "))


def export_line(text="text", **fields):
    block = create_text_block(text)
    block.lines[0] = replace(block.lines[0], **fields)
    return export_hocr(create_document(block))


def test_write_gives_each_word_its_box_confidence_and_language():
    words = [
        Word("ភាសាខ្មែរ", (60, 86, 130, 104), 0.987),
        Word("<b>&", (140, 88, 200, 100), 0.4, bold=True),
        Word("12", (210, 88, 230, 100), 1.0),
    ]
    root = export_line("ភាសាខ្មែរ <b>& 12", words=words, font_size=50.0)
    (line,) = find_all(root, "ocr_line")
    assert "".join(line.itertext()) == "ភាសាខ្មែរ <b>& 12"
    assert get_properties(line)["x_fsize"] == "18"
    assert [(word.get("title"), word.get("lang"), len(word)) for word in line] == [
        ("bbox 60 86 130 104; x_wconf 99", None, 0),
        ("bbox 140 88 200 100; x_wconf 40", "en", 1),
        ("bbox 210 88 230 100; x_wconf 100", None, 0),
    ]


def test_write_gives_paragraph_without_letters_the_language_of_document():
    root = export_hocr(create_document(*map(create_text_block, ["An English notice", "ខ្មែរ", "12"])))
    assert root.get("lang") == "en"
    assert [paragraph.get("lang") for paragraph in find_all(root, "ocr_par")] == ["en", "km", "en"]


@pytest.mark.parametrize(
    ("quad", "expected"),
    [
        ((0, 80, 200, 80, 200, 100, 0, 100), "baseline 0.0000 -5"),
        ((0, 70, 200, 80, 200, 100, 0, 90), "baseline 0.0500 -15"),
        ((0, 100, 0, 0, 20, 0, 20, 100), "textangle 90"),
        ((200, 100, 0, 100, 0, 80, 200, 80), "textangle 180"),
        ((20, 0, 20, 100, 0, 100, 0, 0), "textangle 270"),
    ],
)
def test_write_gives_baseline_or_text_angle(quad, expected):
    (line,) = find_all(export_line(bbox=(0, 0, 200, 100), quad=quad, descent=5.0), "ocr_line")
    assert line.get("title") == f"bbox 0 0 200 100; {expected}"


def test_write_marks_hard_breaks_soft_hyphens_and_block_structure():
    item = create_text_block("- international\nlaw", ["- inter-", "national", "law"], "list_item", level=2)
    footnote = create_text_block("note", block_type="footnote", right_aligned=True, continues_previous=True)
    root = export_hocr(create_document(item, footnote, create_table([["a\nb"], ["c"]], header_row_count=1)))
    lines = find_all(root, "ocr_line")
    assert ["".join(line.itertext()) for line in lines] == ["- inter\u00ad", "national", "law", "note", "a", "b", "c"]
    assert [index for index, line in enumerate(lines) if "hardbreak 1" in line.get("title")] == [1, 4]
    assert lines[-1].get("title").endswith("x_cell 1 0")
    assert [block.get("title").split("; ")[1:] for block in root.find(".//*[@class='ocr_page']")] == [
        ["x_type list_item", "x_level 2"],
        ["x_type footnote", "x_continues 1"],
        ["x_type table", "x_headerrows 1"],
    ]
    assert root.find(".//*[@id='block_1']/*").get("style") == "text-align: right"


def test_write_follows_specification():
    blocks = [create_text_block("one two\nខ្មែរ", block_type=block_type) for block_type in BLOCK_TYPES]
    page = create_document(*blocks, create_table([["a"], ["b"]], header_row_count=1))
    root = export_hocr(Document.concatenate([page, create_document(), page]))
    metadata = {element.get("name"): element.get("content") for element in root.findall(".//{*}meta")}
    assert len(find_all(root, "ocr_page")) == int(metadata["ocr-number-of-pages"]) == 3
    assert len(find_all(root, "ocr_line")) == 2 * (2 * len(BLOCK_TYPES) + 2)

    elements = root.findall(".//*[@class]")
    assert {element.get("class") for element in elements} | {"ocrp_lang"} <= set(metadata["ocr-capabilities"].split())
    assert len({element.get("id") for element in elements}) == len(elements)
    for properties in map(get_properties, elements):
        assert "bbox" in properties
        for name, value in properties.items():
            assert name in PROPERTY_PATTERNS or re.fullmatch("x_[a-z0-9]+", name)
            assert re.fullmatch(PROPERTY_PATTERNS.get(name, r"[\w ]+"), value)


def test_hocr_is_well_formed_when_text_has_control_character():
    (word,) = find_all(export_line("a\x01b"), "ocrx_word")
    assert word.text == "a\ufffdb"
