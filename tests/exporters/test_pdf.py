"""PDFs as input, and searchable PDFs as output."""

import io
import subprocess

import numpy as np
import pikepdf
import pypdfium2
import pytest
from PIL import ExifTags, Image
from rendering import KHMER, encode_image, render_letter, render_notice

from netra_ocr.errors import ImageError
from netra_ocr.evaluation.metric import compute_cer
from netra_ocr.exporters import export

pytestmark = pytest.mark.slow

LETTER_TEXT = "".join(KHMER[:8])


def strip_whitespace(text):
    return "".join(text.split())


def extract_texts(path):
    """Return the text that PDFium extracts, and that Poppler extracts in content order."""
    with pypdfium2.PdfDocument(path) as pdf:
        pdfium = "".join(page.get_textpage().get_text_range() for page in pdf)
    poppler = subprocess.run(["pdftotext", "-raw", path, "-"], capture_output=True, encoding="utf-8", check=True).stdout
    return strip_whitespace(pdfium), strip_whitespace(poppler)


def render_first_page(source):
    with pypdfium2.PdfDocument(source) as pdf:
        return np.array(pdf[0].render(1.5).to_pil().convert("L"))


def build_scanned_pdf(operators=b"", image=None, encryption=None, **page_entries):
    """Return a scanned letter as a PDF, with `operators` appended to its content. /F1 is Helvetica."""
    content = encode_image(image or render_letter().image, "PDF", resolution=150, quality=90)
    helvetica = pikepdf.Dictionary(Type=pikepdf.Name.Font, Subtype=pikepdf.Name.Type1, BaseFont=pikepdf.Name.Helvetica)
    file = io.BytesIO()
    with pikepdf.open(io.BytesIO(content)) as pdf:
        pdf.pages[0].add_resource(helvetica, pikepdf.Name.Font, pikepdf.Name.F1)
        pdf.pages[0].contents_add(operators)
        for key, value in page_entries.items():
            pdf.pages[0][f"/{key}"] = value
        pdf.save(file, encryption=encryption)
    return file.getvalue()


@pytest.mark.parametrize(
    ("operators", "visible_text"),
    [(b"BT /F1 12 Tf 80 100 Td (Received) Tj ET", "Received"), (b"BT 3 Tr /F1 12 Tf 80 690 Td (Exmr junk) Tj ET", "")],
    ids=["digital stamp", "scrambled layer"],
)
def test_pdf_has_only_recognized_text_when_source_has_text(ocr, tmp_path, operators, visible_text):
    source = build_scanned_pdf(operators)
    text = ocr.process_image(source, tmp_path / "out.pdf")
    assert compute_cer([text], [LETTER_TEXT + visible_text]) < 1
    assert extract_texts(tmp_path / "out.pdf") == (strip_whitespace(text),) * 2
    assert np.array_equal(render_first_page(tmp_path / "out.pdf"), render_first_page(source))


def test_pdf_keeps_image_and_one_text_layer_when_recognized_again(ocr, tmp_path):
    builder = render_notice()
    builder.lines(["A word that is broken at the end of a li-", "ne goes on here."], 150, 1450, size=22)
    first = ocr.process_image(encode_image(builder.image, dpi=(150, 150)), tmp_path / "one.pdf")
    second = ocr.process_image(tmp_path / "one.pdf", tmp_path / "two.pdf")
    assert compute_cer([second], [first]) < 1
    for name, text in (("one.pdf", first), ("two.pdf", second)):
        assert extract_texts(tmp_path / name) == (strip_whitespace(text),) * 2
        with pikepdf.open(tmp_path / name) as pdf:
            stored = pikepdf.PdfImage(pdf.pages[0].Resources.XObject.Scan).as_pil_image()
            assert stored.tobytes() == builder.image.tobytes()


def create_rotated_photo(orientation, transpose):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return encode_image(render_letter().image.transpose(transpose), "JPEG", exif=exif)


SOURCE_FACTORIES = {
    "EXIF 5": lambda: create_rotated_photo(5, Image.Transpose.TRANSPOSE),
    "EXIF 6": lambda: create_rotated_photo(6, Image.Transpose.ROTATE_90),
    "EXIF 7": lambda: create_rotated_photo(7, Image.Transpose.TRANSVERSE),
    "EXIF 8": lambda: create_rotated_photo(8, Image.Transpose.ROTATE_270),
    "sideways": lambda: encode_image(render_letter().image.rotate(90, expand=True).convert("1")),
    "rotated PDF": lambda: build_scanned_pdf(image=render_letter().image.rotate(90, expand=True), Rotate=90),
    "cropped, upside down PDF": lambda: build_scanned_pdf(Rotate=180, CropBox=[40, 300, 560, 800]),
}


@pytest.mark.parametrize("name", SOURCE_FACTORIES)
def test_pdf_text_layer_covers_printed_text(ocr, tmp_path, name):
    source = SOURCE_FACTORIES[name]()
    path = tmp_path / "out.pdf"
    export(ocr.process_document(source), path)
    if name.startswith("EXIF"):
        start_of_scan = source.index(b"\xff\xda")
        assert source[start_of_scan:] in path.read_bytes()
    foreground = render_first_page(path) < 128
    covered = np.zeros_like(foreground)
    with pypdfium2.PdfDocument(path) as pdf:
        page = pdf[0]
        text_page = page.get_textpage()
        converter = page.render(1.5).get_posconv(page)
        for index in range(text_page.count_chars()):
            left, bottom, right, top = text_page.get_charbox(index, loose=True)
            (x0, y0), (x1, y1) = np.sort([converter.to_bitmap(left, bottom), converter.to_bitmap(right, top)], axis=0)
            covered[y0 : y1 + 1, x0 : x1 + 1] = True
    assert covered[foreground].mean() > 0.95
    assert covered.mean() < 0.25


@pytest.mark.parametrize(
    ("create_content", "cause"),
    [
        (lambda: build_scanned_pdf(encryption=pikepdf.Encryption(user="secret", owner="secret")), "encrypted"),
        (lambda: build_scanned_pdf()[:-3000], "truncated"),
        (lambda: b"%PDF-1.7\nnothing\n%%EOF\n", "corrupted"),
    ],
)
def test_process_document_names_file_and_cause_when_pdf_is_invalid(ocr, tmp_path, create_content, cause):
    (tmp_path / "bad.pdf").write_bytes(create_content())
    with pytest.raises(ImageError, match=rf"bad\.pdf: .*{cause}"):
        ocr.process_document(tmp_path / "bad.pdf")


def test_process_document_bounds_image_size_when_page_is_oversized(ocr):
    (page,) = ocr.process_document(build_scanned_pdf(MediaBox=[0, 0, 14000, 14000])).pages
    assert page.width * page.height < 17e6
