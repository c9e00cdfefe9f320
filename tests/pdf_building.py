"""Builders and readers of the small PDFs that the tests use."""

import io
import subprocess
from contextlib import closing

import numpy as np
import pikepdf
import pypdfium2
from pikepdf import Dictionary, Name
from rendering import render_line

from netra_ocr.document import Block, Document, Page, TextLine
from netra_ocr.exporters import write
from netra_ocr.pages.loading import list_pages

WIDTH = 420
HEIGHT = 400
NOTICE = "Payment is due within thirty days"


def format_text(text, y=300, x=60, size=14):
    return b"BT /F %d Tf %d %d Td <%s> Tj ET\n" % (size, x, y, text.encode("cp1252").hex().encode())


def create_pdf(*contents):
    """Return a PDF with a page for each content stream. The pages share their resources, in which /F is Helvetica."""
    pdf = pikepdf.new()
    font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica, Encoding=Name.WinAnsiEncoding)
    resources = pdf.make_indirect(Dictionary(Font=Dictionary(F=pdf.make_indirect(font)), XObject=Dictionary()))
    for content in contents:
        page = pdf.add_blank_page(page_size=(WIDTH, HEIGHT))
        page.Resources = resources
        page.Contents = pdf.make_stream(content)
    return pdf


def create_form(pdf, content, box=(0, 0, WIDTH, HEIGHT), **entries):
    return pdf.make_stream(content, Type=Name.XObject, Subtype=Name.Form, BBox=list(box), **entries)


def create_image(pdf, image):
    return pdf.make_stream(
        image.tobytes(),
        Type=Name.XObject,
        Subtype=Name.Image,
        Width=image.width,
        Height=image.height,
        ColorSpace=Name.DeviceGray,
        BitsPerComponent=8,
    )


def create_to_unicode(pdf, mapping):
    entries = "\n".join(f"<{code:02x}> <{text.encode('utf-16-be').hex()}>" for code, text in mapping.items())
    return pdf.make_stream(
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap /CMapName /Test def "
        f"1 begincodespacerange <00> <ff> endcodespacerange {len(mapping)} beginbfchar\n{entries}\nendbfchar "
        "endcmap CMapName currentdict /CMap defineresource pop end end".encode()
    )


def add_mapped_line(pdf, printed, embedded, y=300):
    """Draw `printed` on the first page as one Type 3 glyph that extracts as `embedded`."""
    image = render_line(printed, size=48, margin=0.05)
    width = round(1000 * image.width / 48)
    height = round(1000 * image.height / 48)
    bits = image.point(lambda value: 255 if value > 127 else 0).convert("1").tobytes().hex()
    procedure = (
        f"{width} 0 0 -500 {width} {height - 500} d1 {width} 0 0 {height} 0 -500 cm "
        f"BI /IM true /W {image.width} /H {image.height} /F /AHx ID {bits}> EI"
    )
    font = Dictionary(
        Type=Name.Font,
        Subtype=Name.Type3,
        FontBBox=[0, -500, width, height - 500],
        FontMatrix=[0.001, 0, 0, 0.001, 0, 0],
        CharProcs=Dictionary(A=pdf.make_stream(procedure.encode())),
        Encoding=Dictionary(Differences=[65, Name.A]),
        FirstChar=65,
        LastChar=65,
        Widths=[width],
        ToUnicode=create_to_unicode(pdf, {65: embedded}),
    )
    pdf.pages[0].Resources.Font[f"/T{y}"] = pdf.make_indirect(font)
    pdf.pages[0].contents_add(b"BT /T%d 13 Tf 30 %d Td (A) Tj ET\n" % (y, y))


def add_annotation(pdf, page_index, subtype, **entries):
    entries = {"Rect": [60, 100, 300, 130], "F": 4} | entries
    annotation = pdf.make_indirect(Dictionary(Type=Name.Annot, Subtype=subtype, **entries))
    page = pdf.pages[page_index].obj
    page.Annots = pikepdf.Array([*page.get(Name.Annots, []), annotation])
    return annotation


def serialize_pdf(pdf, **options):
    file = io.BytesIO()
    pdf.save(file, **options)
    return file.getvalue()


def create_document(source, pages=None, text="Recognized"):
    """Return a document with the line `text` on each page of `source`, without running recognition."""
    parts = []
    for origin in list_pages(source, pages):
        line = TextLine(text, (60, 86, 280, 104), 0.9, (60, 86, 280, 86, 280, 104, 60, 104))
        block = Block(0, "paragraph", 0, line.bbox, text, [line])
        parts.append(Document([Page(0, WIDTH, HEIGHT, 72.0, origin=origin)], [block]))
    return Document.concatenate(parts)


def export_pdf(*documents):
    file = io.BytesIO()
    write(Document.concatenate(documents), ".pdf", file)
    return file.getvalue()


def open_pdf(data, **options):
    return pikepdf.open(io.BytesIO(data), **options)


def extract_texts(data):
    """Return the words that PDFium and Poppler extract, each joined by single spaces."""
    with pypdfium2.PdfDocument(data) as pdf:
        pdfium_text = " ".join(page.get_textpage().get_text_range() for page in pdf)
    poppler_text = subprocess.run(["pdftotext", "-raw", "-", "-"], input=data, capture_output=True, check=True).stdout
    return " ".join(pdfium_text.split()), " ".join(poppler_text.decode().split())


def render_pages(data):
    with pypdfium2.PdfDocument(data) as pdf:
        pdf.init_forms()
        return [np.array(page.render(1.5).to_pil()).tobytes() for page in pdf]


def find_text_box(data, text):
    """Return the left, bottom, right and top of the first search hit for `text` on the first page."""
    with pypdfium2.PdfDocument(data) as pdf, closing(pdf[0].get_textpage()) as text_page:
        start, count = text_page.search(text).get_next()
        boxes = np.array([text_page.get_charbox(index, loose=True) for index in range(start, start + count)])
    return [*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0)]


def dump_objects(data):
    """Return every object of a PDF in its syntax, with streams decompressed."""
    with open_pdf(data) as pdf:
        objects = [item for item in pdf.objects if isinstance(item, pikepdf.Object)]
        streams = [item for item in objects if isinstance(item, pikepdf.Stream)]
        parts = [item.unparse(resolved=True) for item in objects]
        parts += [stream.stream_dict.unparse() + stream.read_bytes() for stream in streams]
    return b"\n".join(parts)
