"""Compress decoded pixels for a PDF."""

import io
import zlib
from typing import Any

import numpy as np
from pikepdf import Name
from PIL import Image, ImageChops, ImageOps, TiffImagePlugin

from netra_ocr.exporters.pdf.image_copying import ImageStream, describe_group_4, describe_pixels
from netra_ocr.processing.image_io import convert_to_opaque

__all__ = ["compress_image"]

_GRAY_MODES = {"1", "L", "LA", "I", "I;16", "F"}
_WHITE = 255
_DEFLATE_LEVEL = 3
# Group 4 compresses by less than this ratio only if the image is dithered or noisy, and Deflate may then be better.
_MIN_GROUP_4_RATIO = 4
# The standard tables quantize high frequencies coarsely, which blurs strokes. With one step for all frequencies, the
# expected RMS error is at most step / sqrt(12), or 3.5 levels of 255, whatever the content.
_JPEG_QUANTIZATION_TABLE = [12] * 64
# A thumbnail of every this many pixels is tested first, which rejects most images quickly.
_SAMPLE_STRIDE = 16


def compress_image(image: Image.Image, is_lossy: bool = False) -> ImageStream:
    """Return `image`, with its orientation and transparency applied, in the fewest channels and bits that hold it.

    Args:
        image: An image in any mode.
        is_lossy: Whether to use JPEG, unless the image is bilevel. Otherwise every 8-bit pixel value is kept.
    """
    if image.mode == "1" and not image.has_transparency_data:
        return _compress_bilevel(ImageOps.exif_transpose(image))
    image = convert_to_opaque(image, "L" if image.mode in _GRAY_MODES else "RGB")
    sample_size = (image.width // _SAMPLE_STRIDE + 1, image.height // _SAMPLE_STRIDE + 1)
    sample = image.resize(sample_size, Image.Resampling.NEAREST)
    if image.mode == "RGB" and _is_gray(sample) and _is_gray(image):
        image = image.getchannel("G")
    if image.mode == "L" and _is_bilevel(sample.convert("L")) and _is_bilevel(image):
        return _compress_bilevel(image.convert("1", dither=Image.Dither.NONE))
    if not is_lossy:
        return _compress_with_deflate(image)
    # Pillow would copy the source's comment from `info`.
    image.info = {}
    file = _encode_file(image, "JPEG", qtables=[_JPEG_QUANTIZATION_TABLE], subsampling=0, optimize=True)
    return ImageStream(file.getvalue(), describe_pixels(image.size, image.mode) | {"Filter": Name.DCTDecode})


def _is_gray(image: Image.Image) -> bool:
    red, green, blue = map(np.asarray, image.split())
    return np.array_equal(red, green) and np.array_equal(green, blue)


def _is_bilevel(image: Image.Image) -> bool:
    return not any(image.histogram()[1:_WHITE])


def _encode_file(image: Image.Image, image_format: str, **options: Any) -> io.BytesIO:
    file = io.BytesIO()
    image.save(file, image_format, **options)
    return file


def _compress_with_deflate(image: Image.Image) -> ImageStream:
    data = zlib.compress(image.tobytes(), _DEFLATE_LEVEL)
    return ImageStream(data, describe_pixels(image.size, image.mode) | {"Filter": Name.FlateDecode})


def _compress_bilevel(image: Image.Image) -> ImageStream:
    # libtiff codes 0 bits with the codes for white runs, which are the shorter ones for a page's background.
    inverted = ImageChops.logical_xor(image, Image.new("1", image.size, _WHITE))
    file = _encode_file(inverted, "TIFF", compression="group4", tiffinfo={TiffImagePlugin.ROWSPERSTRIP: image.height})
    tags = TiffImagePlugin.TiffImageFile(io.BytesIO(file.getvalue())).tag_v2
    file.seek(tags[TiffImagePlugin.STRIPOFFSETS][0])
    stream = ImageStream(file.read(tags[TiffImagePlugin.STRIPBYTECOUNTS][0]), describe_group_4(image.size))
    if _MIN_GROUP_4_RATIO * len(stream.data) < image.width * image.height / 8:
        return stream
    return min(stream, _compress_with_deflate(image), key=lambda candidate: len(candidate.data))
