import pytest
from rendering import KHMER, render_line


@pytest.fixture
def line_directory(tmp_path):
    """Three labeled lines. The last label differs from its image, and contains markup."""
    directory = tmp_path / "lines"
    directory.mkdir()
    texts_and_labels = [(KHMER[0], KHMER[0]), ("this is", "this is"), ("a cat", "<script>a cat")]
    for index, (text, label) in enumerate(texts_and_labels):
        render_line(text).save(directory / f"{index}.png")
        (directory / f"{index}.txt").write_text(label, "utf-8")
    return directory
