"""`netra-ocr read` on pages, files and directories, with the original models."""

import json

import pytest
from PIL import Image
from rendering import ENGLISH, PageBuilder

from netra_ocr.ocr_engine import KhmerOCRPipeline

pytestmark = pytest.mark.slow

TEXT_A, TEXT_B, TEXT_C = ENGLISH[:3]


def render_page(text):
    builder = PageBuilder((900, 300))
    builder.write(text, 60, 150)
    return builder.image


@pytest.fixture(autouse=True)
def isolate_state_directory(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture
def scan_directory(tmp_path):
    directory = tmp_path / "scans"
    (directory / "more").mkdir(parents=True)
    for name, text in {"p2.png": TEXT_A, "p10.png": TEXT_B, "more/p2.PNG": TEXT_C}.items():
        render_page(text).save(directory / name)
    return directory


@pytest.fixture
def recognized_origins(monkeypatch):
    """The list of the pages that have been recognized."""
    origins = []
    original = KhmerOCRPipeline.recognize_page

    def record_page(self, origin, parallel_lines, **options):
        origins.append(origin)
        return original(self, origin, parallel_lines, **options)

    monkeypatch.setattr(KhmerOCRPipeline, "recognize_page", record_page)
    return origins


def read_outputs(directory):
    return {str(path.relative_to(directory)): path.read_text().strip() for path in directory.rglob("[!.]*.txt")}


def test_read_prints_directory_in_natural_order(run_cli, scan_directory):
    assert run_cli("read", scan_directory) == (0, f"{TEXT_C}\n\n{TEXT_A}\n\n{TEXT_B}\n", "")


def test_read_joins_inputs_into_one_reloadable_document(run_cli, scan_directory, tmp_path):
    assert (
        run_cli("read", scan_directory / "p10.png", scan_directory / "p2.png", "-o", scan_directory / "all.json")[0]
        == 0
    )
    assert str(tmp_path) not in (scan_directory / "all.json").read_text()
    assert run_cli("read", scan_directory / "all.json", "--pages", "2")[1] == f"{TEXT_A}\n"
    assert run_cli("read", scan_directory / "all.json", "-o", tmp_path / "all.pdf")[0] == 0
    assert json.loads(run_cli("read", tmp_path / "all.pdf", "--json")[1])["blocks"][0]["text"] == TEXT_B


def test_read_continues_when_a_file_is_corrupted(run_cli, scan_directory, tmp_path):
    (scan_directory / "p3.png").write_bytes((scan_directory / "p2.png").read_bytes()[:500])
    (scan_directory / "p4.pdf").write_text("no")
    exit_code, _, stderr = run_cli("read", scan_directory, "-o", tmp_path / "out")
    assert exit_code == 1
    assert "p3.png: a corrupted" in stderr
    assert "p4.pdf: not an image" in stderr
    assert read_outputs(tmp_path / "out") == {"p2.txt": TEXT_A, "p10.txt": TEXT_B, "more/p2.txt": TEXT_C}


def test_read_writes_no_empty_output_when_a_page_fails(run_cli, scan_directory, tmp_path, monkeypatch):
    original = KhmerOCRPipeline.recognize_page

    def fail_on_first_file(self, origin, parallel_lines, **options):
        if origin.source.suffix != ".png":
            raise ValueError("simulated error")
        return original(self, origin, parallel_lines, **options)

    monkeypatch.setattr(KhmerOCRPipeline, "recognize_page", fail_on_first_file)
    exit_code, _, stderr = run_cli("read", scan_directory, "-o", tmp_path / "out")
    assert exit_code == 1
    assert "p2.PNG: page 1" in stderr
    assert read_outputs(tmp_path / "out") == {"p2.txt": TEXT_A, "p10.txt": TEXT_B}


def test_read_assigns_distinct_names_when_stems_collide(run_cli, scan_directory, tmp_path):
    render_page(TEXT_B).save(scan_directory / "p2.jpg", quality=95)
    assert (
        run_cli(
            "read",
            scan_directory / "p2.png",
            scan_directory / "p2.jpg",
            scan_directory / "more/p2.PNG",
            "-o",
            tmp_path / "out",
        )[0]
        == 0
    )
    assert read_outputs(tmp_path / "out") == {"p2.png.txt": TEXT_A, "p2.jpg.txt": TEXT_B, "more/p2.PNG.txt": TEXT_C}


def test_read_rejects_output_when_it_is_an_input(run_cli, ocr, scan_directory):
    render_page(TEXT_A).save(scan_directory / "a.pdf")
    (scan_directory / "link.pdf").symlink_to(scan_directory / "a.pdf")
    original_content = (scan_directory / "a.pdf").read_bytes()
    for output in (
        [scan_directory / "a.pdf"],
        [scan_directory / "link.pdf"],
        [scan_directory, "--format", "pdf", "--overwrite"],
    ):
        exit_code, _, stderr = run_cli("read", scan_directory / "a.pdf", "-o", *output)
        assert exit_code == 1
        assert "an input too" in stderr
    with pytest.raises(ValueError, match="an input too"):
        ocr.process_image(scan_directory / "a.pdf", scan_directory / "a.pdf")
    assert (scan_directory / "a.pdf").read_bytes() == original_content


def test_read_keeps_unrecorded_and_modified_files_in_output_directory(run_cli, scan_directory):
    (scan_directory / "p2.txt").write_text("my label")
    assert run_cli("read", scan_directory, "-o", scan_directory)[0] == 1
    (scan_directory / "p10.txt").write_text("my correction")
    assert run_cli("read", scan_directory, "-o", scan_directory)[0] == 1
    assert read_outputs(scan_directory) == {"p2.txt": "my label", "p10.txt": "my correction", "more/p2.txt": TEXT_C}
    assert run_cli("read", scan_directory, "-o", scan_directory, "--overwrite")[0] == 0
    assert read_outputs(scan_directory)["p2.txt"] == TEXT_A


def test_read_recognizes_only_changed_files_when_run_again(run_cli, scan_directory, recognized_origins):
    assert run_cli("read", scan_directory, "-o", scan_directory, "--format", "pdf")[0] == 0
    render_page(TEXT_C).save(scan_directory / "p2.png")
    assert run_cli("read", scan_directory, "-o", scan_directory, "--format", "pdf")[0] == 0
    assert [origin.source.name for origin in recognized_origins[3:]] == ["p2.png"]


def test_read_resumes_at_the_interrupted_page(run_cli, tmp_path, recognized_origins, monkeypatch):
    render_page(TEXT_A).save(
        tmp_path / "a.tif", save_all=True, append_images=[render_page(TEXT_B), render_page(TEXT_C)]
    )
    original = KhmerOCRPipeline.recognize_page

    def interrupt_at_last_page(self, origin, parallel_lines, **options):
        if origin.page_index == 2:
            raise KeyboardInterrupt
        return original(self, origin, parallel_lines, **options)

    with monkeypatch.context() as patch:
        patch.setattr(KhmerOCRPipeline, "recognize_page", interrupt_at_last_page)
        assert run_cli("read", tmp_path / "a.tif", "-o", tmp_path / "a.txt")[0] == 130
    assert run_cli("read", tmp_path / "a.tif", "-o", tmp_path / "a.txt")[0] == 0
    assert sorted(origin.page_index for origin in recognized_origins) == [0, 1, 2]
    assert (tmp_path / "a.txt").read_text() == f"{TEXT_A}\n\n{TEXT_B}\n\n{TEXT_C}\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tif", "a.txt"]


def test_read_writes_overlay_beside_the_output(run_cli, scan_directory, tmp_path):
    assert run_cli("read", scan_directory / "p2.png", "-o", tmp_path / "a.txt", "--overlay")[0] == 0
    overlay = Image.open(tmp_path / "p2.1.overlay.png")
    assert overlay.size == (900, 300)
    assert overlay.tobytes() != render_page(TEXT_A).tobytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "a.xyz"], "unknown format"),
        (["--pages", "3-1"], "not a range"),
        (["--format", "xyz"], "must be one of"),
        (["--format", "md", "--format", "html"], "takes one --format"),
        (["--format", "md", "-o", "a.txt"], "conflicts with -o"),
        (["--line", "--pages", "1"], "cannot be used with --line"),
    ],
)
def test_read_rejects_invalid_options_before_recognition(
    run_cli, scan_directory, recognized_origins, arguments, message
):
    exit_code, _, stderr = run_cli("read", scan_directory / "p2.png", *arguments)
    assert exit_code == 1
    assert message in stderr
    assert recognized_origins == []
