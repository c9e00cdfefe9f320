"""Form fields whose values PDFium cannot render."""

import io

import pikepdf
import pytest
from pdf_building import (
    NOTICE,
    add_annotation,
    create_form,
    create_image,
    create_pdf,
    export_pdf,
    format_text,
    serialize_pdf,
)
from pikepdf import Dictionary, Name
from rendering import render_line

pytestmark = pytest.mark.slow


REMINDER = "Please keep this notice"
KINGDOM = "ព្រះរាជាណាចក្រកម្ពុជា"


def list_lines(document):
    return [(line.text, line.embedded) for block in document.blocks for line in block.lines]


def test_form_field_is_recognized_and_preserved_when_its_value_is_khmer(ocr):
    pdf = create_pdf(format_text(NOTICE))
    image = render_line(KINGDOM, size=48)
    resources = Dictionary(XObject=Dictionary(Value=create_image(pdf, image)))
    content = b"%d 0 0 %d 2 2 cm /Value Do" % (image.width // 4, image.height // 4)
    appearance = Dictionary(N=create_form(pdf, content, (0, 0, 240, 30), Resources=resources))
    fields = [
        add_annotation(pdf, 0, Name.Widget, FT=Name.Tx, T="name", V=KINGDOM, AP=appearance),
        add_annotation(pdf, 0, Name.Widget, FT=Name.Tx, T="note", V=REMINDER, Rect=[60, 200, 300, 230]),
    ]
    pdf.Root.AcroForm = Dictionary(
        Fields=fields, NeedAppearances=True, DA="/F 14 Tf 0 g", DR=Dictionary(Font=pdf.pages[0].Resources.Font)
    )
    document = ocr.process_document(serialize_pdf(pdf))
    assert [text for text, _ in list_lines(document)] == [NOTICE, REMINDER, KINGDOM]
    with pikepdf.open(io.BytesIO(export_pdf(document))) as output:
        field = output.Root.AcroForm.Fields[0]
        assert (field.V, field.AP.N.read_bytes()) == (KINGDOM, content)
        assert output.pages[0].Annots[0].objgen == field.objgen
