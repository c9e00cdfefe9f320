"""`export` and `load_json`, for the text formats."""

import json
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image
from rendering import encode_image

from netra_ocr.document import Block, Document, Page, TextLine
from netra_ocr.exporters import export, load_json, markdown

MARKUP_STRINGS = [
    "<script>alert(1)</script>",
    "*a* _b_ `c`",
    "# not a heading",
    "a | b",
    "=1+1",
    "1. x",
    "&amp; [a](b) \\",
]
BOX = (10, 20, 300, 60)


def create_block(block_type, text, **extra):
    return Block(0, block_type, 0, BOX, text, [TextLine(text, BOX, 0.9, (10, 20, 300, 20, 300, 60, 10, 60))], **extra)


def create_document(*blocks):
    return Document.concatenate([Document([Page(0, 800, 1000)], list(blocks))])


SAMPLE_DOCUMENT = Document.concatenate(
    [
        create_document(
            create_block("heading", "ចំណងជើង", level=2),
            create_block("list_item", "- ក"),
            create_block("list_item", "១. ខ"),
            create_block(
                "table", "a\t\tb\nc\td\t", rows=[["a", "", "b"], ["c", "d", ""]], spans=[(0, 0, 1, 2), (0, 2, 2, 1)]
            ),
            Block(0, "figure", 0, BOX, image=encode_image(Image.new("RGB", (29, 4)), "JPEG")),
        ),
        create_document(),
        create_document(create_block("paragraph", "ខ្មែរ")),
    ]
)


class HtmlCollector(HTMLParser):
    """Collects the start tags and the non-blank text nodes of `markup`."""

    def __init__(self, markup):
        super().__init__()
        self.tags = []
        self.texts = []
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if data.strip():
            self.texts.append(data.strip())


def parse_markdown(source):
    return HtmlCollector(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(source))


def extract_texts(path):
    parse = parse_markdown if path.suffix == ".md" else HtmlCollector
    return parse(path.read_text("utf-8")).texts


@pytest.mark.parametrize("suffix", [".html", ".md"])
@pytest.mark.parametrize("text", MARKUP_STRINGS)
def test_export_escapes_markup(tmp_path, suffix, text):
    path = tmp_path / f"out{suffix}"
    export(
        create_document(
            create_block("heading", text), create_block("paragraph", text), create_block("table", text, rows=[[text]])
        ),
        path,
    )
    assert extract_texts(path)[-3:] == 3 * [text]


@given(st.text("ab1ក .)-+=*_#>|`~<[]()!&;\\:", min_size=1).map(lambda text: " ".join(text.split())).filter(bool))
def test_markdown_renders_any_paragraph_as_itself(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.md"
    with path.open("wb") as file:
        markdown.write(create_document(create_block("paragraph", text)), file)
    parsed = parse_markdown(path.read_text("utf-8"))
    assert parsed.tags == [("p", {})]
    assert parsed.texts == [text]


def test_load_json_restores_exported_document(tmp_path):
    export(SAMPLE_DOCUMENT, tmp_path / "a.json")
    loaded = load_json(tmp_path / "a.json")
    assert loaded == SAMPLE_DOCUMENT
    assert loaded.to_dict() == json.loads((tmp_path / "a.json").read_bytes())


def test_from_dict_loads_version_1_with_only_required_fields():
    line = {"text": "ក", "bbox": [1, 2, 3, 4], "confidence": 0.5}
    blocks = [{"id": 0, "type": "paragraph", "page": 0, "bbox": [1, 2, 3, 4], "text": "ក", "lines": [line]}]
    data = {"version": 1, "pages": [{"index": 0, "width": 9, "height": 9}], "blocks": blocks}
    assert Document.from_dict(data).text == "ក"


@pytest.mark.parametrize("content", ["", "[]", '{"version": 2}', '{"version": 1, "pages": [{}]}'])
def test_load_json_names_the_file_when_it_is_not_a_document(tmp_path, content):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(ValueError, match=r"a\.json"):
        load_json(tmp_path / "a.json")


def test_export_keeps_structure_in_html_and_markdown(tmp_path):
    for suffix in (".html", ".md"):
        export(SAMPLE_DOCUMENT, tmp_path / f"a{suffix}")
    html = HtmlCollector((tmp_path / "a.html").read_text("utf-8")).tags
    assert [attributes for tag, attributes in html if tag == "td"] == [{"colspan": "2"}, {"rowspan": "2"}, {}, {}]
    for tags in (html, parse_markdown((tmp_path / "a.md").read_text("utf-8")).tags):
        assert {"h2", "ul", "table", "img"} <= {tag for tag, _ in tags}


def test_export_keeps_existing_file_when_writing_fails(tmp_path, monkeypatch):
    def write_partially(document, file, options):
        file.write(b"half")
        raise OSError("disk full")

    (tmp_path / "a.txt").write_text("old")
    monkeypatch.setattr("netra_ocr.exporters.text.write", write_partially)
    with pytest.raises(OSError, match="disk full"):
        export(SAMPLE_DOCUMENT, tmp_path / "a.txt")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.txt": "old"}
