import pytest

from netra_ocr.errors import DatasetError
from netra_ocr.evaluation.test_sets import load_test_set


@pytest.fixture
def page_directory(tmp_path):
    """Two labeled pages. Loading a set does not decode its images, so they are empty files."""
    for stem in ("a", "b.v2"):
        (tmp_path / f"{stem}.png").touch()
        (tmp_path / f"{stem}.txt").write_text(stem)
    return tmp_path


def test_load_test_set_loads_optional_table_files(page_directory):
    (page_directory / "b.v2.tables.json").write_text('[[["ក", "007"]], [["x"], [""]]]', "utf-8-sig")
    test_set = load_test_set(str(page_directory), is_page_level=True)
    assert test_set.labels == ["a", "b.v2"]
    assert test_set.tables == [[], [[["ក", "007"]], [["x"], [""]]]]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"[[", "not valid JSON"),
        ("[]".encode("utf-16"), "not UTF-8"),
        (b'{"rows": []}', "expected a list of tables, got dict"),
        (b'[["a", "b"]]', "table 1: expected non-empty rows"),
        (b'[[["a"]], []]', "table 2: expected non-empty rows"),
        (b"[[[]]]", "table 1: expected non-empty rows"),
        (b'[[["a", "b"], ["c"]]]', "row 2 has 1 cells, but row 1 has 2"),
        (b'[[["a", 7]]]', "must be a string, got 7 in row 1"),
    ],
)
def test_load_test_set_raises_when_table_file_is_malformed(page_directory, content, expected_message):
    (page_directory / "a.tables.json").write_bytes(content)
    with pytest.raises(DatasetError, match=rf"a\.tables\.json.*{expected_message}"):
        load_test_set(str(page_directory), is_page_level=True)


def test_load_test_set_raises_when_split_is_empty(line_directory):
    with pytest.raises(DatasetError, match="no samples in split='test'"):
        load_test_set(str(line_directory), is_page_level=False, split="test")
