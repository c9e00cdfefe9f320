"""Where Markdown puts its figures."""

import base64
from urllib.parse import unquote

import pytest
from block_building import create_document
from markdown_it import MarkdownIt

from netra_ocr.document import Block
from netra_ocr.errors import OutputError
from netra_ocr.exporters import ExportOptions, export


def create_figures(*images):
    return create_document(*(Block(0, "figure", 0, (0, 0, 9, 9), image=image) for image in images))


def list_image_urls(path):
    tokens = MarkdownIt().parse(path.read_text("utf-8"))
    return [child.attrs["src"] for token in tokens for child in token.children or [] if child.type == "image"]


def list_linked_files(path):
    return [path.parent / unquote(url) for url in list_image_urls(path)]


@pytest.mark.parametrize("name", ["a.md", "my scan (1) #2 50%.md", "លិខិត ១.md", "a:b.MD", "x" * 250 + ".md"])
def test_export_links_to_figure_files(tmp_path, name):
    export(create_figures(b"one", b"two", b"one"), tmp_path / name)
    assert [path.read_bytes() for path in list_linked_files(tmp_path / name)] == [b"one", b"two", b"one"]
    assert len(list(tmp_path.glob("*_figures/*"))) == 2


def test_export_keeps_edited_figure_when_run_again(tmp_path):
    export(create_figures(b"one"), tmp_path / "a.md")
    (edited_path,) = list_linked_files(tmp_path / "a.md")
    edited_path.write_bytes(b"edited")
    for _ in range(2):
        export(create_figures(b"one"), tmp_path / "a.md")
    assert edited_path.read_bytes() == b"edited"
    assert [path.read_bytes() for path in list_linked_files(tmp_path / "a.md")] == [b"one"]
    assert len(list(edited_path.parent.iterdir())) == 2


def test_export_removes_only_new_figures_when_writing_fails(tmp_path, monkeypatch):
    def write_partially(document, file, options, save_figure):
        save_figure(b"one")
        save_figure(b"two")
        raise OSError("disk full")

    export(create_figures(b"one"), tmp_path / "a.md")
    expected_paths = set(tmp_path.rglob("*"))
    monkeypatch.setattr("netra_ocr.exporters.markdown.write", write_partially)
    for name in ("a.md", "b.md"):
        with pytest.raises(OSError, match="disk full"):
            export(create_figures(), tmp_path / name)
    assert set(tmp_path.rglob("*")) == expected_paths


def test_export_keeps_file_when_it_has_name_of_figure_directory(tmp_path):
    (tmp_path / "a_figures").write_text("notes")
    with pytest.raises(OutputError, match="a_figures is a file"):
        export(create_figures(b"one"), tmp_path / "a.md")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["notes"]


def test_export_writes_one_file_when_figures_are_embedded(tmp_path):
    export(create_figures(b"one"), tmp_path / "a.md", ExportOptions(embed_figures=True))
    assert list_image_urls(tmp_path / "a.md") == [f"data:image/jpeg;base64,{base64.b64encode(b'one').decode()}"]
    assert len(list(tmp_path.iterdir())) == 1


def test_to_markdown_marks_figure_without_link():
    assert create_figures(b"one").to_markdown() == "<!-- figure on page 1 -->\n"
