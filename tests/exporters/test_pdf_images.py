"""Images that are embedded in a searchable PDF."""

import io
import struct
import subprocess
import zlib

import numpy as np
import pypdfium2
import pytest
from pdf_building import (
    create_document,
    export_pdf,
    open_pdf,
)
from PIL import ExifTags, Image, TiffImagePlugin
from rendering import KHMER, encode_image, render_line

from netra_ocr.document import Document, Page
from netra_ocr.exporters.pdf.jpeg_metadata import strip_jpeg_metadata
from netra_ocr.pages.loading import list_pages, load_page


@pytest.mark.parametrize(
    "options",
    [{}, {"progressive": True}, {"restart_marker_blocks": 2}, {"keep_rgb": True}, {"save_all": True}],
    ids=["baseline", "progressive", "restart markers", "RGB", "multi-picture"],
)
def test_jpeg_keeps_its_pixels_and_loses_its_metadata(options):
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8))
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "PRIVATE"
    image_format = "MPO" if "save_all" in options else "JPEG"
    source = encode_image(
        image, image_format, exif=exif, comment="PRIVATE", xmp=b"PRIVATE", append_images=[image], **options
    )
    source += b"PRIVATE"
    output = export_pdf(create_document(source, "1"))
    assert b"PRIVATE" not in output
    assert b"Exif" not in output
    with open_pdf(output) as pdf:
        stored = pdf.pages[0].Resources.XObject.Scan.read_raw_bytes()
    assert Image.open(io.BytesIO(stored)).tobytes() == Image.open(io.BytesIO(source)).tobytes()
    assert strip_jpeg_metadata(stored) == stored


def render_scan(mode="RGB"):
    """Return a line of text, with a red mark if `mode` has color. Its width is not a multiple of 8."""
    image = render_line(KHMER[0], size=60, margin=1).convert("RGB")
    image = image.crop((0, 0, image.width // 8 * 8 - 3, image.height))
    image.paste((200, 30, 40), (5, 5, 60, 30))
    return image.convert(mode, dither=Image.Dither.NONE)


def export_image(source):
    """Return the PDF of `source`, in which a point is a pixel, and the pixels of each page that recognition gets."""
    origins = list_pages(source)
    images = [load_page(origin)[0] for origin in origins]
    pages = [Page(0, *image.shape[1::-1], 72.0, origin=origin) for image, origin in zip(images, origins, strict=True)]
    return export_pdf(*(Document([page]) for page in pages)), images


def render_with_pdfium(data):
    with pypdfium2.PdfDocument(data) as pdf:
        return [np.array(page.render(1).to_pil().convert("RGB")) for page in pdf]


def get_scan(data):
    """Return the filter and the encoded data of the first page's image."""
    with open_pdf(data) as pdf:
        scan = pdf.pages[0].Resources.XObject.Scan
        return str(scan.Filter), scan.read_raw_bytes()


def create_exif(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif


def encode_group_4(row_count=10_000, orientation=1, **tags):
    tags = {getattr(TiffImagePlugin, name): value for name, value in tags.items()}
    tags |= {TiffImagePlugin.ROWSPERSTRIP: row_count, ExifTags.Base.Orientation: orientation}
    return encode_image(render_scan("1"), "TIFF", compression="group4", tiffinfo=tags)


def encode_png_with_trailing_exif():
    source = encode_image(render_scan())
    chunk = b"eXIf" + create_exif(6).tobytes().removeprefix(b"Exif\0\0")
    end_length = 12
    chunk = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return source[:-end_length] + chunk + source[-end_length:]


def create_transparent_scan():
    image = render_scan("RGBA")
    image.paste((0, 0, 0, 0), (70, 5, 90, 30))
    return image


LOSSLESS_SOURCES = {
    "Group 4": (encode_group_4, "/CCITTFaxDecode"),
    "Group 4, white is zero": (lambda: encode_group_4(PHOTOMETRIC_INTERPRETATION=0), "/CCITTFaxDecode"),
    "Group 4, lowest bit first": (lambda: encode_group_4(FILLORDER=2), "/CCITTFaxDecode"),
    "Group 4, rotated": (lambda: encode_group_4(orientation=6), "/CCITTFaxDecode"),
    "Group 4, strips": (lambda: encode_group_4(16), "/CCITTFaxDecode"),
    "Group 4, rotated strips": (lambda: encode_group_4(16, orientation=8), "/CCITTFaxDecode"),
    "Group 3": (lambda: encode_image(render_scan("1"), "TIFF", compression="group3"), "/CCITTFaxDecode"),
    "bilevel PNG": (lambda: encode_image(render_scan("1")), "/CCITTFaxDecode"),
    "bilevel RGB BMP": (lambda: encode_image(render_scan("1").convert("RGB"), "BMP"), "/CCITTFaxDecode"),
    "bilevel array": (lambda: np.array(render_scan("1")), "/CCITTFaxDecode"),
    "dithered TIFF": (lambda: encode_image(Image.new("L", (300, 200), 100).convert("1"), "TIFF"), "/FlateDecode"),
    "RGB PNG": (lambda: encode_image(render_scan()), "/FlateDecode"),
    "gray PNG": (lambda: encode_image(render_scan("L")), "/FlateDecode"),
    "4-bit palette PNG": (lambda: encode_image(render_scan().quantize(11)), "/FlateDecode"),
    "16-bit PNG": (lambda: encode_image(Image.fromarray(np.array(render_scan("L"), np.uint16) * 257)), "/FlateDecode"),
    "transparent PNG": (lambda: encode_image(create_transparent_scan()), "/FlateDecode"),
    "rotated PNG": (lambda: encode_image(render_scan(), exif=create_exif(8)), "/FlateDecode"),
    "PNG with trailing EXIF": (encode_png_with_trailing_exif, "/FlateDecode"),
    "lossless WebP": (lambda: encode_image(render_scan(), "WEBP", lossless=True), "/FlateDecode"),
    "JPEG 2000": (lambda: encode_image(render_scan(), "JPEG2000"), "/JPXDecode"),
    "JPEG 2000 codestream": (lambda: encode_image(render_scan(), "JPEG2000", no_jp2=True), "/FlateDecode"),
    "PIL image": (render_scan, "/FlateDecode"),
}


@pytest.mark.parametrize("name", LOSSLESS_SOURCES)
def test_lossless_image_keeps_its_pixels(name):
    create_source, expected_filter = LOSSLESS_SOURCES[name]
    output, expected = export_image(create_source())
    assert get_scan(output)[0] == expected_filter
    assert np.array_equal(render_with_pdfium(output), expected)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Group 4", "Group 4, lowest bit first", "Group 4, strips", "4-bit palette PNG"])
def test_poppler_decodes_image_to_the_same_pixels(name, tmp_path):
    output, (expected,) = export_image(LOSSLESS_SOURCES[name][0]())
    subprocess.run(["pdfimages", "-png", "-", tmp_path / "image"], input=output, check=True)
    with Image.open(tmp_path / "image-000.png") as image:
        assert np.array_equal(image.convert("RGB"), expected)


@pytest.mark.parametrize("name", ["Group 4", "Group 4, strips", "bilevel PNG", "RGB PNG", "gray PNG", "JPEG 2000"])
def test_image_is_no_larger_than_its_source(name):
    source = LOSSLESS_SOURCES[name][0]()
    assert len(get_scan(export_image(source)[0])[1]) <= len(source)


def test_frames_keep_their_pixels_when_their_modes_differ_and_the_file_is_given_twice():
    frames = [render_scan("1"), render_scan("RGB").rotate(90, expand=True), render_scan("L"), render_scan("1")]
    source = encode_image(frames[0], "TIFF", save_all=True, append_images=frames[1:], compression="tiff_lzw")
    pages = [
        Page(0, *frame.size, 72.0, origin=origin) for frame, origin in zip(frames, list_pages(source), strict=True)
    ]
    rendered = render_with_pdfium(export_pdf(*(Document([page]) for page in pages * 2)))
    for actual, frame in zip(rendered, frames * 2, strict=True):
        assert np.array_equal(actual, frame.convert("RGB"))


@pytest.mark.parametrize(
    ("image_format", "options"),
    [("HEIF", {}), ("AVIF", {"speed": 10}), ("WEBP", {}), ("TIFF", {"compression": "jpeg"})],
)
def test_lossy_image_becomes_a_faithful_jpeg_without_metadata(image_format, options):
    pixels = np.array(render_scan())
    noise = np.random.default_rng(0).normal(0, 3, (*pixels.shape[:2], 1))
    photo = Image.fromarray((pixels * [0.8, 0.75, 0.7] + 20 + noise).astype(np.uint8))
    source = encode_image(photo, image_format, quality=60, xmp=b"PRIVATE", **options)
    output, (expected,) = export_image(source)
    stream_filter, data = get_scan(output)
    assert stream_filter == "/DCTDecode"
    assert len(data) < min(3 * len(source), len(zlib.compress(expected.tobytes())) / 2)
    assert b"PRIVATE" not in output
    errors = render_with_pdfium(output)[0] - expected.astype(float)
    assert np.sqrt(np.mean(errors**2)) < 3.5


def test_cmyk_jpeg_keeps_its_data_and_is_not_inverted():
    source = encode_image(render_scan("CMYK"), "JPEG")
    output, (expected,) = export_image(source)
    assert get_scan(output)[1] == strip_jpeg_metadata(source)
    assert np.abs(render_with_pdfium(output)[0] - expected.astype(float)).mean() < 10


def test_jpeg_2000_loses_its_metadata_boxes():
    source = encode_image(render_scan(), "JPEG2000")
    output, _ = export_image(source + struct.pack(">I4s", 15, b"xml ") + b"PRIVATE")
    assert get_scan(output)[1] == source
