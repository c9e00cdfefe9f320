"""The OCRmyPDF plug-in, run by OCRmyPDF itself with neither Tesseract nor Ghostscript on its PATH."""

import os
import subprocess
import sys

import numpy as np
import ocrmypdf
import pikepdf
import pypdfium2
import pytest
from ocrmypdf.cli import get_options_and_plugins
from pdf_building import extract_texts, find_text_box
from PIL import Image
from rendering import ENGLISH, KHMER, render_letter

from netra_ocr.evaluation.metric import compute_cer

pytestmark = pytest.mark.slow

PLUGIN = "netra_ocr.integrations.ocrmypdf"
DPI = 150
TEXTS = [*KHMER[:5], ENGLISH[1]]


def save_scan(path, *images):
    images[0].save(path, "PDF", resolution=DPI, quality=95, save_all=True, append_images=images[1:])
    return path


def run_ocrmypdf(directory, *arguments):
    command = [sys.executable, "-m", "ocrmypdf", "--plugin", PLUGIN, *map(str, arguments)]
    environment = os.environ | {"PATH": str(directory), "XDG_CACHE_HOME": str(directory)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def find_text_rows(page):
    """Return the pixel rows of the displayed `page` that have ink."""
    return np.array(page.render(DPI / 72).to_pil().convert("L")).min(axis=1) < 128


@pytest.fixture
def run_api(tmp_path, monkeypatch):
    """Runs OCRmyPDF in this process on one image, and returns the output."""

    def run(image, **options):
        with monkeypatch.context() as patch:
            patch.setenv("PATH", str(tmp_path))
            patch.setenv("XDG_CACHE_HOME", str(tmp_path))
            # OCRmyPDF sets this for the whole process.
            patch.setattr(Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
            source = save_scan(tmp_path / "in.pdf", image)
            ocrmypdf.ocr(source, tmp_path / "out.pdf", plugins=[PLUGIN], progress_bar=False, **options)
        return tmp_path / "out.pdf"

    return run


def test_command_writes_upright_deskewed_pdfa_and_sidecar(tmp_path):
    upright = render_letter(TEXTS).image
    skewed = upright.rotate(3, Image.Resampling.BICUBIC, fillcolor="white")
    blank = Image.new("RGB", (600, 800), "white")
    source = save_scan(tmp_path / "in.pdf", skewed.rotate(90, expand=True), blank, upright.rotate(180))
    options = "--rotate-pages --deskew --jobs 2 --no-use-threads --output-type pdfa --pdfa-backend internal".split()
    run_ocrmypdf(tmp_path, *options, "--sidecar", tmp_path / "out.txt", source, tmp_path / "out.pdf")

    sidecar = (tmp_path / "out.txt").read_text("utf-8")
    first, second, third = sidecar.split("\f")
    assert compute_cer([first, third], ["".join(TEXTS)] * 2) < 2
    assert not second.strip()
    for text in extract_texts((tmp_path / "out.pdf").read_bytes()):
        assert "".join(text.split()) == "".join(sidecar.split())
    expected_rows = np.array(upright.convert("L")).min(axis=1) < 128
    with pypdfium2.PdfDocument(tmp_path / "out.pdf") as pdf:
        for index in (0, 2):
            rows = find_text_rows(pdf[index])
            # Skewed lines would cover twice as many rows.
            assert rows.sum() == pytest.approx(expected_rows.sum(), rel=0.1)
            assert rows.argmax() == pytest.approx(expected_rows.argmax(), abs=5)
    with pikepdf.open(tmp_path / "out.pdf") as pdf:
        assert pdf.open_metadata().pdfa_status == "2B"
        assert "Netra OCR" in str(pdf.docinfo.Creator)
        assert pdf.Root.Lang == "km"


def test_api_gives_pdfa_with_hit_over_printed_text_by_default(run_api):
    builder = render_letter(TEXTS)
    path = run_api(builder.image)
    words = ENGLISH[1].split()
    x0, y0, x1, y1 = builder.boxes[ENGLISH[1]]
    height = builder.image.height
    left, bottom, _, top = np.array(find_text_box(path, words[0] + " " + words[1])) * DPI / 72
    right = find_text_box(path, words[-2] + " " + words[-1])[2] * DPI / 72
    assert [left, height - top, right, height - bottom] == pytest.approx([x0, y0, x1, y1], abs=10)
    with pikepdf.open(path) as pdf:
        assert pdf.open_metadata().pdfa_status == "2B"
        assert pdf.Root.Lang == "km"


def test_optimization_shrinks_output_and_keeps_text(run_api):
    image = render_letter(TEXTS).image
    plain = run_api(image, optimize=0).read_bytes()
    optimized = run_api(image, optimize=1, jpeg_quality=40).read_bytes()
    assert len(optimized) < len(plain)
    assert extract_texts(optimized) == extract_texts(plain)


def test_hocr_renderer_gives_the_text(run_api):
    path = run_api(render_letter(TEXTS).image, pdf_renderer="fpdf2", output_type="pdf")
    assert compute_cer([extract_texts(path.read_bytes())[1]], ["".join(TEXTS)]) < 2


def test_command_keeps_language_and_engine_that_user_names():
    arguments = ["--plugin", PLUGIN, "-l", "eng", "--ocr-engine", "none", "in.pdf", "out.pdf"]
    options, manager = get_options_and_plugins(arguments)
    manager.check_options(options=options)
    assert options.languages == ["eng"]
    assert str(manager.get_ocr_engine(options=options)) == "No OCR engine"


def test_api_rejects_unsupported_language(run_api):
    with pytest.raises(ocrmypdf.MissingDependencyError, match="tha"):
        run_api(render_letter(TEXTS).image, language="tha")


def test_ocrmypdf_does_not_load_plugin_unless_it_is_named():
    code = (
        "import sys; from ocrmypdf.cli import get_options_and_plugins;"
        "options, manager = get_options_and_plugins(['in.pdf', 'out.pdf']);"
        "print(type(manager.get_ocr_engine(options=options)).__name__, options.languages, 'netra_ocr' in sys.modules)"
    )
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert output == "TesseractOcrEngine ['eng'] False\n"
