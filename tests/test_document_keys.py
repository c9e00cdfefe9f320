"""The keys of the document JSON, and their order, which users' files depend on."""

from netra_ocr.document import Block, Document, Page, PageSource, TextLine, Word

BOX = (0, 0, 9, 9)
QUAD = (0, 0, 9, 0, 9, 9, 0, 9)


def test_to_dict_writes_page_keys_in_order():
    (page,) = Document([Page(0, 10, 10, origin=PageSource("scan.png", 0))]).to_dict()["pages"]
    assert " ".join(page) == "index width height dpi rotation source source_page source_sha256 warnings"


def test_to_dict_writes_optional_line_keys_only_when_set():
    lines = [TextLine("a", BOX, 0.0, QUAD), TextLine("b", BOX, 1.0, QUAD, (0, 0), "checked", embedded=True)]
    document = Document([Page(0, 10, 10)], [Block(0, "table", 0, BOX, lines=lines, rows=[["b"]])])
    (block,) = document.to_dict()["blocks"]
    expected_keys = "id type page bbox text lines centred right_aligned continues_previous rows spans header_row_count"
    assert " ".join(block) == expected_keys
    assert " ".join(block["lines"][0]) == "text bbox confidence quad words"
    assert " ".join(block["lines"][1]) == "text bbox confidence quad words cell review embedded"
    assert Document.from_dict(document.to_dict()) == document


def test_to_dict_writes_word_and_typography_keys_in_order():
    words = [Word("a", BOX, 0.5), Word("b", BOX, 0.5, bold=True)]
    line = TextLine("a b", BOX, 0.0, QUAD, words=words, font_size=9.0, muol=True, descent=0.0)
    (block,) = Document([Page(0, 10, 10)], [Block(0, "paragraph", 0, BOX, lines=[line])]).to_dict()["blocks"]
    (saved_line,) = block["lines"]
    assert " ".join(saved_line) == "text bbox confidence quad words font_size muol descent"
    assert [" ".join(word) for word in saved_line["words"]] == ["text bbox confidence", "text bbox confidence bold"]
