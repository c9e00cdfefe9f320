"""The orientation and the bookmarks of a searchable PDF."""

import numpy as np
import pikepdf
import pypdfium2
import pytest
from pdf_building import HEIGHT, create_document, create_pdf, export_pdf, open_pdf, serialize_pdf
from rendering import HEADING, encode_image, render_notice

from netra_ocr.document import Block


def add_heading(document, page_index, text, level):
    document.blocks.append(Block(0, "heading", page_index, (50, 40, 200, 60), text, level=level))


def list_bookmarks(pdf, items):
    """Return the title, the page index and the children of each item."""
    page_ids = [page.obj.objgen for page in pdf.pages]
    return [
        (item.title, page_ids.index(item.destination[0].objgen), list_bookmarks(pdf, item.children)) for item in items
    ]


def test_headings_become_bookmarks_nested_by_level():
    document = create_document(serialize_pdf(create_pdf(b"", b"")))
    for arguments in [(0, "Preface", 2), (0, "ជំពូក\n១", 1), (0, "(a) \\", 3), (1, " ", 1), (1, "b", 2), (1, "End", 1)]:
        add_heading(document, *arguments)
    with open_pdf(export_pdf(document)) as pdf:
        items = pdf.open_outline().root
        expected = [("Preface", 0, []), ("ជំពូក ១", 0, [("(a) \\", 0, []), ("b", 1, [])]), ("End", 1, [])]
        assert list_bookmarks(pdf, items) == expected
        assert list(items[0].destination)[1:] == [pikepdf.Name.XYZ, 50, HEIGHT - 40, None]


def test_headings_add_no_bookmarks_when_source_has_some():
    pdf = create_pdf(b"")
    with pdf.open_outline() as outline:
        outline.root.append(pikepdf.OutlineItem("Original", 0))
    document = create_document(serialize_pdf(pdf))
    add_heading(document, 0, "Heading", 1)
    with open_pdf(export_pdf(document)) as output:
        assert list_bookmarks(output, output.open_outline().root) == [("Original", 0, [])]


def test_pdf_has_no_outline_when_there_are_no_headings():
    with open_pdf(export_pdf(create_document(serialize_pdf(create_pdf(b""))))) as pdf:
        assert pikepdf.Name.Outlines not in pdf.Root


@pytest.mark.slow
@pytest.mark.parametrize(("angle", "pdf_rotation"), [(90, None), (180, None), (270, 0), (90, 270)])
def test_page_is_upright_and_its_bookmark_leads_to_its_heading(ocr, angle, pdf_rotation):
    builder = render_notice()
    image = builder.image.rotate(angle, expand=True)
    source = encode_image(image, dpi=(150, 150))
    if pdf_rotation is not None:
        with open_pdf(encode_image(image, "PDF", resolution=150)) as pdf:
            pdf.pages[0].Rotate = pdf_rotation
            source = serialize_pdf(pdf)
    with pypdfium2.PdfDocument(export_pdf(ocr.process_document(source))) as pdf:
        page = pdf[0]
        bitmap = page.render(150 / 72)
        rendered = bitmap.to_pil().convert("L").resize((62, 88))
        _, (x, y, *_) = next(pdf.get_toc()).get_dest().get_view()
        assert bitmap.get_posconv(page).to_bitmap(x, y) == pytest.approx(builder.boxes[HEADING][:2], abs=20)
    assert np.abs(np.array(rendered, float) - builder.image.convert("L").resize((62, 88))).max() < 12
