"""Reuse of an open PDF for consecutive pages."""

import os

import pikepdf
import pypdfium2
import pytest

from netra_ocr.pages.pdf.opening import open_pdf, reuse_open_pdfs


def save_pdf(path, page_count, has_form=False):
    """The width of each page is 100 plus its index."""
    with pikepdf.new() as pdf:
        for index in range(page_count):
            pdf.add_blank_page(page_size=(100 + index, 50))
        if has_form:
            pdf.Root.AcroForm = pikepdf.Dictionary(Fields=[])
        pdf.save(path)
    return path


@pytest.fixture
def opened_documents(monkeypatch):
    documents = []
    document_class = pypdfium2.PdfDocument

    def open_document(*arguments):
        documents.append(document_class(*arguments))
        return documents[-1]

    monkeypatch.setattr(pypdfium2, "PdfDocument", open_document)
    return documents


@pytest.mark.parametrize(
    ("page_count", "has_form", "expected_open_count"),
    [(20, False, 20), (192, False, 64), (640, False, 64), (192, True, 192)],
)
def test_open_pdf_opens_long_document_a_constant_number_of_times(
    tmp_path, opened_documents, page_count, has_form, expected_open_count
):
    path = save_pdf(tmp_path / "long.pdf", page_count, has_form)
    with reuse_open_pdfs():
        for index in range(page_count):
            with open_pdf(path) as pdf:
                assert pdf.get_page_size(index)[0] == 100 + index
    assert len(opened_documents) == expected_open_count


def test_open_pdf_keeps_document_open_only_within_reuse_block(tmp_path, opened_documents):
    content = save_pdf(tmp_path / "long.pdf", 200).read_bytes()
    with reuse_open_pdfs():
        with open_pdf(content) as pdf:
            pass
        assert pdf.raw is not None
    with open_pdf(content):
        pass
    assert [document.raw for document in opened_documents] == [None, None]


def test_open_pdf_opens_file_again_when_it_was_replaced(tmp_path):
    path = save_pdf(tmp_path / "long.pdf", 200)
    with reuse_open_pdfs():
        with open_pdf(path) as pdf:
            assert len(pdf) == 200
        os.replace(save_pdf(tmp_path / "short.pdf", 2), path)
        with open_pdf(path) as pdf:
            assert len(pdf) == 2
