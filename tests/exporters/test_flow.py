"""Paragraphs, lists and tables that continue across pages, and running headers, in Markdown and HTML."""

import copy
import io

import pytest
from block_building import create_document, create_table, create_text_block
from hypothesis import given
from hypothesis import strategies as st

from netra_ocr.document import Document
from netra_ocr.exporters import ExportOptions, write
from netra_ocr.exporters.flow import join_continued_blocks

HEADER = ["Item name", "2021"]


def create_pages(*block_lists):
    return Document.concatenate(create_document(*blocks) for blocks in block_lists)


def export_text(document, extension, **options):
    file = io.BytesIO()
    write(document, extension, file, ExportOptions(**options))
    return file.getvalue().decode()


def create_interrupted_paragraph(first="The court", second="decides."):
    return create_pages(
        [
            create_text_block(first),
            create_text_block("note", block_type="footnote"),
            create_text_block("12", block_type="page_footer"),
        ],
        [create_text_block("Code", block_type="page_header"), create_text_block(second, continues_previous=True)],
    )


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("The court", "decides.", "The court decides."),
        ("ភាសា", "ខ្មែរ", "ភាសាខ្មែរ"),
        ("an inter-", "national law", "an international law"),
    ],
)
def test_export_joins_paragraph_across_pages(first, second, expected):
    document = create_interrupted_paragraph(first, second)
    assert document.to_markdown() == f"{expected}\n\n<small>note</small>\n"
    assert f"<p>{expected}</p>" in export_text(document, ".html")


def test_running_headers_are_in_html_and_optional_in_markdown():
    document = create_interrupted_paragraph()
    assert export_text(document, ".md", running_headers=True).endswith("</small>\n\n12\n\nCode\n")
    assert "<footer>12</footer>\n<header>Code</header>" in export_text(document, ".html")


def test_export_keeps_list_nested_across_pages():
    document = create_pages(
        [create_text_block("- a", block_type="list_item"), create_text_block("12", block_type="page_footer")],
        [create_text_block("- b", block_type="list_item", level=2)],
        [create_text_block("c", block_type="list_item", level=2, continues_previous=True)],
    )
    assert document.to_markdown() == "- a\n\n  - b c\n"
    assert "<ul><li>a<ul><li>b c</li></ul></li></ul>\n<footer>" in export_text(document, ".html")


def test_join_keeps_parts_separate_when_page_between_them_is_omitted():
    document = create_interrupted_paragraph()
    document.pages[1].source_page = 2
    assert len(join_continued_blocks(document)) == len(document.blocks)


@pytest.mark.parametrize(
    ("first_row", "header_row_count", "is_dropped"),
    [
        (HEADER, 1, True),
        (HEADER, 0, True),
        (["Item narne", "2021"], 1, True),
        (["Item name", "2022"], 1, False),
        (["Rice", "5"], 1, False),
    ],
)
def test_join_drops_only_repeated_header_rows(first_row, header_row_count, is_dropped):
    rest = [["Total", ""]]
    second = create_table(
        [first_row, *rest], spans=[(1, 0, 1, 2)], header_row_count=header_row_count, continues_previous=True
    )
    document = create_pages([create_table([HEADER, ["Salt", "1"]], header_row_count=1)], [second])
    (table,) = join_continued_blocks(document)
    assert table.rows == [HEADER, ["Salt", "1"], *([] if is_dropped else [first_row]), *rest]
    assert table.spans == [(len(table.rows) - 1, 0, 1, 2)]
    assert all(table.rows[line.cell[0]][line.cell[1]] == line.text for line in table.lines)


@given(st.lists(st.lists(st.tuples(st.sampled_from(["paragraph", "list_item", "footnote", 1, 2]), st.booleans()))))
def test_join_keeps_every_word_and_leaves_document_unchanged(pages):
    def create_block(kind, continues, word):
        if isinstance(kind, int):
            return create_table([[word] * kind], continues_previous=continues)
        return create_text_block(word, block_type=kind, continues_previous=continues)

    document = create_pages(
        *([create_block(*spec, f"w{page}_{i}") for i, spec in enumerate(specs)] for page, specs in enumerate(pages))
    )
    original = copy.deepcopy(document)
    blocks = join_continued_blocks(document)
    assert sorted(word for block in blocks for word in block.text.split()) == sorted(document.text.split())
    assert all(len({len(row) for row in block.rows}) <= 1 for block in blocks)
    assert document == original
