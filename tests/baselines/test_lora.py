"""The checks of `netra-ocr finetune-vlm` that precede training. `test_vlm.py` trains adapters."""

from rendering import render_line


def test_finetune_vlm_fails_when_output_directory_is_not_empty(run_cli, tmp_path):
    (tmp_path / "notes.txt").write_text("a")
    status, _, stderr = run_cli("finetune-vlm", tmp_path, "--model", tmp_path / "base", "-o", tmp_path)
    assert status == 1
    assert "is not empty" in stderr


def test_finetune_vlm_fails_when_training_split_is_empty(run_cli, tmp_path):
    (tmp_path / "test").mkdir()
    render_line("a").save(tmp_path / "test" / "a.png")
    (tmp_path / "test" / "a.txt").write_text("a")
    status, _, stderr = run_cli("finetune-vlm", tmp_path, "--model", tmp_path / "base", "-o", tmp_path / "adapter")
    assert status == 1
    assert "no samples in split='train'" in stderr
