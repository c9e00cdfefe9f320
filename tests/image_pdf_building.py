"""A scanned page, and PDFs that embed given image data without re-encoding it."""

import io

import pikepdf
from rendering import ENGLISH, PageBuilder


def render_scan():
    page = PageBuilder((800, 400))
    page.lines(ENGLISH[:3] * 2, 20, 50, pitch=64)
    return page.image.convert("L")


SCAN = render_scan()


def create_image_pdf(data, filter_name, bits=8, color_space="/DeviceGray", **entries):
    with pikepdf.new() as pdf:
        pdf.add_blank_page()
        page = pdf.add_blank_page(page_size=(200, 100))
        image = pdf.make_stream(data, Subtype=pikepdf.Name.Image, Width=SCAN.width, Height=SCAN.height, **entries)
        image.BitsPerComponent = bits
        image.ColorSpace = pikepdf.Name(color_space)
        image.Filter = pikepdf.Name(filter_name)
        page.Resources = pikepdf.Dictionary(XObject=pikepdf.Dictionary(Scan=image))
        page.Contents = pdf.make_stream(b"200 0 0 100 0 0 cm /Scan Do")
        file = io.BytesIO()
        pdf.save(file, compress_streams=False, object_stream_mode=pikepdf.ObjectStreamMode.generate)
        return file.getvalue()
