"""A truncated image in a PDF is an error, in every codec."""

import io
import struct
import zlib

import numpy as np
import pikepdf
import pytest
from image_pdf_building import SCAN, create_image_pdf
from PIL import Image, TiffImagePlugin
from rendering import encode_image

from netra_ocr.errors import ImageError
from netra_ocr.pages.loading import list_pages, load_page


def encode_ccitt(compression):
    data = encode_image(
        SCAN.convert("1", dither=Image.Dither.NONE), "TIFF", compression=compression, strip_size=1 << 20
    )
    tags = Image.open(io.BytesIO(data)).tag_v2
    return data[tags[TiffImagePlugin.STRIPOFFSETS][0] :][: tags[TiffImagePlugin.STRIPBYTECOUNTS][0]]


def encode_jbig2():
    """A page information segment, and a generic region that holds Group 4 data."""
    page_information = struct.pack(">IIIIBH", *SCAN.size, 0, 0, 0, 0)
    region = struct.pack(">IIIIBB", *SCAN.size, 0, 0, 0, 1) + encode_ccitt("group4")
    segments = [(48, page_information), (38, region)]
    content = b""
    for index, (segment_type, data) in enumerate(segments):
        content += struct.pack(">IBBBI", index, segment_type, 0, 1, len(data)) + data
    return content


def create_ccitt_options(k):
    return {"bits": 1, "DecodeParms": pikepdf.Dictionary(K=k, Columns=SCAN.width, BlackIs1=True)}


def pack_4_bit_pixels():
    pixels = np.asarray(SCAN) >> 4
    return (pixels[:, ::2] << 4 | pixels[:, 1::2]).tobytes()


PDF_IMAGES = {
    "JPEG": (encode_image(SCAN, "JPEG"), "/DCTDecode", {}),
    "JPEG without end marker": (encode_image(SCAN, "JPEG")[:-2], "/DCTDecode", {}),
    "JPEG with trailing data": (encode_image(SCAN, "JPEG") + b"vendor data", "/DCTDecode", {}),
    "progressive JPEG": (encode_image(SCAN, "JPEG", progressive=True), "/DCTDecode", {}),
    "JPEG 2000": (encode_image(SCAN, "JPEG2000"), "/JPXDecode", {}),
    "gray": (zlib.compress(SCAN.tobytes()), "/FlateDecode", {}),
    "4-bit": (zlib.compress(pack_4_bit_pixels()), "/FlateDecode", {"bits": 4}),
    "1-bit": (zlib.compress(SCAN.convert("1").tobytes()), "/FlateDecode", {"bits": 1}),
    "RGB": (zlib.compress(SCAN.convert("RGB").tobytes()), "/FlateDecode", {"color_space": "/DeviceRGB"}),
    "CMYK": (zlib.compress(SCAN.convert("CMYK").tobytes()), "/FlateDecode", {"color_space": "/DeviceCMYK"}),
    "Group 4": (encode_ccitt("group4"), "/CCITTFaxDecode", create_ccitt_options(-1)),
    "Group 4 without end marker": (encode_ccitt("group4")[:-3], "/CCITTFaxDecode", create_ccitt_options(-1)),
    "Group 3": (encode_ccitt("group3"), "/CCITTFaxDecode", create_ccitt_options(0)),
    "JBIG2": (encode_jbig2(), "/JBIG2Decode", {"bits": 1}),
}


@pytest.mark.parametrize("name", PDF_IMAGES)
def test_load_page_rejects_pdf_image_only_when_truncated(name):
    data, filter_name, options = PDF_IMAGES[name]
    pixels, _ = load_page(list_pages(create_image_pdf(data, filter_name, **options))[1])
    assert pixels[-150:].std() > 20
    for fraction in (0.3, 0.8):
        page_sources = list_pages(create_image_pdf(data[: int(len(data) * fraction)], filter_name, **options))
        assert load_page(page_sources[0])[0].min() == 255
        with pytest.raises(ImageError, match="page 2 has a corrupted image"):
            load_page(page_sources[1])
