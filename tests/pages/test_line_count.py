"""`read --line` reports an image that holds several lines."""

import pytest
from rendering import ENGLISH, KHMER, PageBuilder


@pytest.mark.slow
@pytest.mark.parametrize("texts", [KHMER[:2], ENGLISH[:2], KHMER[:6]])
def test_read_command_reports_several_lines_when_line_is_set(run_cli, tmp_path, texts):
    page = PageBuilder((900, 20 + 50 * len(texts)))
    page.lines(texts, 20, 42)
    page.image.save(tmp_path / "lines.png")
    status, _, error = run_cli("read", "--line", tmp_path / "lines.png")
    assert status == 1
    assert "lines.png: the image has several lines" in error


@pytest.mark.parametrize("texts", [KHMER[:3], ENGLISH[:3]])
def test_read_command_accepts_a_line_when_its_neighbors_are_cut_off(run_cli, tmp_path, texts):
    page = PageBuilder((900, 200))
    page.lines(texts, 20, 50, 44)
    page.image.crop((0, 46, 900, 124)).save(tmp_path / "line.png")
    status, _, error = run_cli("read", "--line", tmp_path / "line.png")
    assert (status, error) == (0, "")
