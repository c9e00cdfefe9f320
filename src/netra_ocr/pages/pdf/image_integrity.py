"""Detect truncated images in a PDF page. PDFium reports no error for them, and renders the missing rows blank."""

import io
import math
import random
import zlib
from contextlib import closing
from typing import Any

from PIL import Image

from netra_ocr.pages.pdf.file_integrity import strip_pdf_padding
from netra_ocr.pages.pdf.passwords import get_password

__all__ = ["has_truncated_image"]

# A smaller image holds no text.
_MIN_IMAGE_SIDE_PIXELS = 8
# Some encoders omit the end of the last row.
_MAX_MISSING_ROWS = 2
# Data without an end marker is complete if appending these bytes does not change its pixels.
_FILLER = random.Random(0).randbytes(4096).replace(b"\xff", b"\x7f")
_JPEG_END_MARKER = b"\xff\xd9"
_JPEG_MAX_BLOCK_SIZE = 16
_JPEG_2000_START_OF_DATA = b"\xff\x93"
# Two end-of-line codes. They end Group 4 data, and one-dimensional Group 3 data.
_CCITT_END_BITS = 0x001001
_CCITT_END_MASK = 0xFFFFFF
_JBIG2_MIN_HEADER_SIZE = 11
_JBIG2_LONG_REFERENCE_COUNT = 7
_JBIG2_LONG_PAGE_ASSOCIATION_FLAG = 0x40
_JBIG2_UNKNOWN_LENGTH = 0xFFFFFFFF
# For the depth of PDFium's bitmap, the depths in bits per pixel that it converts to that depth.
_STORED_DEPTHS = {1: (1,), 8: (2, 4, 8), 24: (16, 24, 32, 48, 64), 32: (16, 24, 32, 48, 64)}
_GENERIC_FILTERS = {"FlateDecode", "LZWDecode", "RunLengthDecode", "ASCII85Decode", "ASCIIHexDecode"}


def has_truncated_image(page: Any, source: Any, page_index: int) -> bool:
    """Return whether a page draws an image whose data ends before its last rows. Call it under `PDFIUM_LOCK`.

    Args:
        page: A `pypdfium2.PdfPage`.
        source: The path or bytes of its PDF.
        page_index: Its index in that PDF.
    """
    import pypdfium2

    images = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
    return any(_is_truncated(image, source, page_index) for image in images)


def _is_truncated(image: Any, source: Any, page_index: int) -> bool:
    if min(image.get_px_size()) < _MIN_IMAGE_SIDE_PIXELS:
        return False
    codecs = [name for name in image.get_filters() if name not in _GENERIC_FILTERS]
    if not codecs:
        return _is_truncated_bitmap(image)
    data = bytes(image.get_data(decode_simple=True))
    match codecs:
        case ["DCTDecode"]:
            return _is_truncated_jpeg(data)
        case ["JPXDecode"]:
            return _is_truncated_jpeg_2000(data)
        case ["JBIG2Decode"]:
            return _is_truncated_jbig2(data)
        case ["CCITTFaxDecode"]:
            return not _has_ccitt_end_marker(data) and _is_truncated_ccitt(data, source, page_index)
    return False


def _is_truncated_bitmap(image: Any) -> bool:
    import pypdfium2

    metadata = image.get_metadata()
    size = pypdfium2.raw.FPDFImageObj_GetImageDataDecoded(image, None, 0)

    def count_missing_rows(bits_per_pixel: int) -> float:
        return metadata.height - size / math.ceil(metadata.width * bits_per_pixel / 8)

    # The depth is 0 if PDFium cannot load the image at all.
    bitmap_depth = max(metadata.bits_per_pixel, 1)
    if any(abs(count_missing_rows(depth)) <= _MAX_MISSING_ROWS for depth in _STORED_DEPTHS.get(bitmap_depth, ())):
        return False
    if count_missing_rows(bitmap_depth) > _MAX_MISSING_ROWS:
        return True
    # The size fits no depth: it is either surplus data, which is allowed, or part of a deeper image such as CMYK.
    return image.get_filters() == ["FlateDecode"] and not _is_complete_zlib_stream(bytes(image.get_data()))


def _is_complete_zlib_stream(data: bytes) -> bool:
    decompressor = zlib.decompressobj()
    try:
        decompressor.decompress(data)
    except zlib.error:
        return False
    return decompressor.eof


def _is_truncated_jpeg(data: bytes) -> bool:
    data = data.rstrip(b"\0\r\n ")
    if data.endswith(_JPEG_END_MARKER):
        return False
    # A final 0xFF is half of a marker or of a stuffed byte.
    data = data.rstrip(b"\xff")
    try:
        return _decode_jpeg(data + _JPEG_END_MARKER) != _decode_jpeg(data + _FILLER + _JPEG_END_MARKER)
    except (OSError, SyntaxError, Image.DecompressionBombError):
        return True


def _decode_jpeg(data: bytes) -> bytes:
    """Return the pixels, without the last rows."""
    with Image.open(io.BytesIO(data), formats=["JPEG"]) as image:
        return image.crop((0, 0, image.width, max(image.height - _JPEG_MAX_BLOCK_SIZE, 1))).tobytes()


def _is_truncated_jpeg_2000(data: bytes) -> bool:
    """Metadata boxes may follow the codestream, in whose coded data the end marker's bytes cannot occur."""
    start_of_data = data.find(_JPEG_2000_START_OF_DATA)
    return start_of_data < 0 or data.rfind(_JPEG_END_MARKER) < start_of_data


def _is_truncated_jbig2(data: bytes) -> bool:
    """Return whether a segment is shorter than its header says (ITU-T T.88, section 7.2)."""
    file = io.BytesIO(data)
    while len(data) - file.tell() >= _JBIG2_MIN_HEADER_SIZE:
        segment_number = int.from_bytes(file.read(4))
        flags = file.read(1)[0]
        first_byte = file.read(1)[0]
        reference_count = first_byte >> 5
        if reference_count == _JBIG2_LONG_REFERENCE_COUNT:
            reference_count = int.from_bytes(bytes([first_byte & 0x1F]) + file.read(3))
            file.seek((reference_count + 8) // 8, io.SEEK_CUR)
        reference_size = _get_jbig2_reference_size(segment_number)
        page_association_size = 4 if flags & _JBIG2_LONG_PAGE_ASSOCIATION_FLAG else 1
        file.seek(reference_count * reference_size + page_association_size, io.SEEK_CUR)
        length = int.from_bytes(file.read(4))
        if length == _JBIG2_UNKNOWN_LENGTH:
            return False
        file.seek(length, io.SEEK_CUR)
    return file.tell() > len(data)


def _get_jbig2_reference_size(segment_number: int) -> int:
    """Return the size in bytes of a reference to an earlier segment."""
    if segment_number <= 2**8:
        return 1
    if segment_number <= 2**16:
        return 2
    return 4


def _has_ccitt_end_marker(data: bytes) -> bool:
    bits = int.from_bytes(data.rstrip(b"\0\r\n ")[-4:])
    # The marker is not byte-aligned, and zero bits pad the last byte.
    return any((bits >> shift) & _CCITT_END_MASK == _CCITT_END_BITS for shift in range(8))


def _is_truncated_ccitt(data: bytes, source: Any, page_index: int) -> bool:
    """The end marker is optional, so the image is decoded. PDFium does not expose the parameters for that."""
    import pikepdf

    unpadded_source = strip_pdf_padding(source)
    file = io.BytesIO(unpadded_source) if isinstance(unpadded_source, bytes) else unpadded_source
    try:
        with pikepdf.open(file, password=get_password(source)) as pdf:
            for stream in pdf.pages[page_index].get_images().values():
                if stream.read_raw_bytes() == data:
                    return _decode_ccitt(stream, data) != _decode_ccitt(stream, data + _FILLER)
    except (pikepdf.PdfError, pikepdf.PasswordError, IndexError):
        # PDFium has opened this page, and a file that only pikepdf rejects is no evidence of truncation.
        return False
    return False


def _decode_ccitt(stream: Any, data: bytes) -> bytes:
    """Return the pixels, without the last rows, of the image XObject `stream` with `data` in place of its own."""
    import pikepdf
    import pypdfium2

    file = io.BytesIO()
    with pikepdf.new() as pdf:
        copy: Any = pdf.copy_foreign(stream)
        copy.write(data, filter=copy.Filter, decode_parms=copy.get("/DecodeParms"), type_check=False)
        page = pdf.add_blank_page()
        page.Resources = pikepdf.Dictionary(XObject=pikepdf.Dictionary(Scan=copy))
        page.Contents = pdf.make_stream(b"/Scan Do")
        pdf.save(file)
    with closing(pypdfium2.PdfDocument(file.getvalue())) as document:
        return next(document[0].get_objects()).get_bitmap().to_numpy()[:-_MAX_MISSING_ROWS].tobytes()
