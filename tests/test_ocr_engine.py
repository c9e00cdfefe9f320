"""The arguments of `KhmerOCRPipeline`."""

import pytest
from rendering import KHMER, encode_image, render_letter

from netra_ocr.errors import ImageError, InvalidArgumentError
from netra_ocr.evaluation.metric import compute_cer
from netra_ocr.ocr_engine import KhmerOCRPipeline


@pytest.mark.slow
def test_process_image_runs_the_documented_example(tmp_path):
    render_letter().image.save(tmp_path / "document.png")
    ocr = KhmerOCRPipeline(detector="yolo", decoder="blockwise")
    text = ocr.process_image(image_path=str(tmp_path / "document.png"), output_path=str(tmp_path / "document.docx"))
    assert compute_cer([text], ["".join(KHMER[:8])]) < 1
    assert (tmp_path / "document.docx").exists()


@pytest.mark.parametrize("line_index", [3, 4])
def test_pipeline_recognizes_only_the_boxes_of_a_custom_detector(line_index):
    page = render_letter()
    boxes = [page.boxes[KHMER[line_index]], page.boxes[KHMER[1]]]
    text = KhmerOCRPipeline(lambda image: boxes).process_image(page.image)
    assert compute_cer([text], [KHMER[1] + KHMER[line_index]]) < 2


def test_pipeline_raises_when_a_custom_detector_returns_an_inverted_box():
    with pytest.raises(InvalidArgumentError, match="x0, y0, x1, y1"):
        KhmerOCRPipeline(lambda image: [(5, 5, 1, 1)]).process_image(render_letter().image)


def test_pipeline_raises_when_detector_is_unknown():
    with pytest.raises(InvalidArgumentError, match="Unknown detector"):
        KhmerOCRPipeline("magic")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file_format", "last_text_index"),
    [
        ("TIFF", 3),
        ("TIFF", 4),
        pytest.param("PDF", 3, marks=pytest.mark.xfail(strict=True, reason="the model misrecognizes ភ្ជួររាស់")),
        ("PDF", 4),
    ],
)
def test_process_document_recognizes_only_the_selected_pages(ocr, file_format, last_text_index):
    first, *rest = (render_letter([text]).image for text in (*KHMER[:3], KHMER[last_text_index]))
    content = encode_image(first, file_format, save_all=True, append_images=rest, resolution=150)
    document = ocr.process_document(content, "1,3-")
    assert [(page.index, page.source_page) for page in document.pages] == [(0, 0), (1, 2), (2, 3)]
    expected = "\n\n".join(KHMER[index] for index in (0, 2, last_text_index))
    assert document.text.replace(" ", "") == expected.replace(" ", "")
    with pytest.raises(ImageError, match="has 4 pages"):
        ocr.process_document(content, "9")
