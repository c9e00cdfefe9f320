import pytest
from rendering import render_line

from netra_ocr.data import load_samples
from netra_ocr.synthesis.generator import LineGenerator, Sample


@pytest.fixture
def run_synth(run_cli, sources):
    def run_command(*arguments):
        return run_cli("synth", "--corpus", sources.corpus, "--fonts", sources.fonts, *arguments)

    return run_command


def test_synth_writes_identical_files_when_seed_is_equal(run_synth, tmp_path):
    def generate_files(name, seed):
        status, _, _ = run_synth("-o", tmp_path / name, "-n", 20, "--seed", seed)
        assert status == 0
        return {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}

    assert generate_files("a", 1) == generate_files("b", 1) != generate_files("c", 2)
    assert len(load_samples(tmp_path / "a")) == 20


def test_synth_writes_empty_labels_only_when_requested(run_synth, tmp_path):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text("[mixture.kinds]\nblank = 1000\nornament = 1000")
    run_synth("-o", tmp_path / "default", "-n", 5, "--recipe", recipe)
    run_synth("-o", tmp_path / "blank", "-n", 5, "--kinds", "blank", "ornament")
    assert [bool(sample.text) for sample in load_samples(tmp_path / "default")] == [True] * 5
    assert [path.read_text() for path in (tmp_path / "blank").glob("*.txt")] == ["\n"] * 5


def test_synth_replaces_line_when_label_is_too_long_for_image(run_synth, tmp_path, monkeypatch):
    samples = iter([Sample(render_line("a"), "a" * 50, "word"), Sample(render_line("a"), "a", "word")])
    monkeypatch.setattr(LineGenerator, "sample", lambda *_: next(samples))
    run_synth("-o", tmp_path, "-n", 1)
    assert [sample.text for sample in load_samples(tmp_path)] == ["a"]


def test_synth_fails_when_output_directory_is_not_empty(run_synth, tmp_path):
    (tmp_path / "notes.txt").write_text("existing", "utf-8")
    status, _, stderr = run_synth("-o", tmp_path, "-n", 1)
    assert status == 1
    assert "not empty" in stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("flag", "value", "expected_message"),
    [
        ("--count", "0", "--count must be at least 1, got 0"),
        ("--severity", "1.5", "--severity must be in [0, 1], got 1.5"),
        ("--styles", "sepia", "unknown styles ['sepia']"),
        ("--french-words", "missing.txt", "missing.txt: No such file"),
        ("--foreign-fonts", "missing", "foreign_fonts='missing' has no .ttf or .otf file"),
        ("--kinds", "poem", "unknown text types ['poem']"),
    ],
)
def test_synth_fails_before_writing_when_argument_is_invalid(run_synth, tmp_path, flag, value, expected_message):
    status, _, stderr = run_synth("-o", tmp_path / "output", flag, value)
    assert status == 1
    assert expected_message in stderr
    assert not (tmp_path / "output").exists()
