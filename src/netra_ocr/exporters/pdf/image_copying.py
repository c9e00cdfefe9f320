"""Copy the compressed data of an image file into a PDF image, without decoding it and without its metadata."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pikepdf import Dictionary, Name, String
from PIL import ExifTags, Image, TiffImagePlugin

from netra_ocr.exporters.pdf.jpeg_metadata import strip_jpeg_metadata

__all__ = ["ImageStream", "copy_image_data", "describe_group_4", "describe_pixels", "has_lossy_compression"]

_COLOR_SPACES = {"1": Name.DeviceGray, "L": Name.DeviceGray, "RGB": Name.DeviceRGB, "CMYK": Name.DeviceCMYK}
_DEFAULT_ORIENTATION = 1
_MAX_BIT_DEPTH = 8

_LOSSY_FORMATS = {"HEIF", "AVIF"}
_LOSSY_TIFF_COMPRESSIONS = {"jpeg", "tiff_jpeg"}
_RIFF_HEADER_LENGTH = 12

_PNG_SIGNATURE_LENGTH = 8
_PNG_PREDICTOR = 15

_TIFF_GROUP_4 = 4
_TIFF_BLACK_IS_ZERO = 1
_TIFF_LOWEST_BIT_FIRST = 2
_REVERSED_BITS = bytes(int(f"{value:08b}"[::-1], 2) for value in range(256))

# The signature, file type, header and codestream. Any other box is metadata.
_JP2_IMAGE_BOXES = {b"jP  ", b"ftyp", b"jp2h", b"jp2c"}


@dataclass(frozen=True)
class ImageStream:
    """An image XObject's encoded data and dictionary entries, and the EXIF orientation in which it is to be drawn."""

    data: bytes
    entries: dict[str, Any]
    orientation: int = _DEFAULT_ORIENTATION


def describe_pixels(size: tuple[int, int], mode: str) -> dict[str, Any]:
    """Return the dictionary entries of an image with the Pillow `mode` 1, L, RGB or CMYK."""
    bit_depth = 1 if mode == "1" else _MAX_BIT_DEPTH
    return {"Width": size[0], "Height": size[1], "ColorSpace": _COLOR_SPACES[mode], "BitsPerComponent": bit_depth}


def describe_group_4(size: tuple[int, int], is_inverted: bool = False) -> dict[str, Any]:
    """Return the dictionary entries of a CCITT Group 4 image. If `is_inverted`, its white runs are drawn black."""
    parameters = Dictionary(K=-1, Columns=size[0], Rows=size[1], BlackIs1=is_inverted)
    return describe_pixels(size, "1") | {"Filter": Name.CCITTFaxDecode, "DecodeParms": parameters}


def copy_image_data(image: Image.Image) -> ImageStream | None:
    """Return the current frame of an open file, not yet decoded, or None if no PDF filter decodes its data."""
    match image.format:
        case "JPEG" | "MPO":
            return _copy_jpeg(image)
        case "PNG":
            return _copy_png(image)
        case "TIFF":
            return _copy_group_4(image)
        case "JPEG2000":
            return _copy_jpeg_2000(image)
    return None


def has_lossy_compression(image: Image.Image) -> bool:
    """Return whether the current frame of an open file, not yet decoded, is in a lossy format that no PDF has."""
    if image.format == "WEBP":
        return not getattr(image, "is_animated", False) and b"VP8 " in _list_riff_chunk_types(_read_bytes(image))
    return image.format in _LOSSY_FORMATS or image.info.get("compression") in _LOSSY_TIFF_COMPRESSIONS


def _list_riff_chunk_types(data: bytes) -> list[bytes]:
    header = struct.Struct("<4sI")
    chunk_types = []
    position = _RIFF_HEADER_LENGTH
    while position + header.size <= len(data):
        chunk_type, length = header.unpack_from(data, position)
        chunk_types.append(chunk_type)
        position += header.size + length + length % 2
    return chunk_types


def _read_bytes(image: Any, offset: int = 0, length: int = -1) -> bytes:
    image.fp.seek(offset)
    return image.fp.read(length)


def _get_orientation(exif: Image.Exif) -> int:
    return exif.get(ExifTags.Base.Orientation, _DEFAULT_ORIENTATION)


def _copy_jpeg(image: Image.Image) -> ImageStream:
    entries = describe_pixels(image.size, image.mode) | {"Filter": Name.DCTDecode}
    if image.mode == "CMYK":
        # By Adobe's convention, which Pillow assumes too, the samples are inverted.
        entries["Decode"] = [1, 0] * len(image.mode)
    return ImageStream(strip_jpeg_metadata(_read_bytes(image)), entries, _get_orientation(image.getexif()))


def _copy_png(image: Any) -> ImageStream | None:
    """FlateDecode with a PNG predictor decodes the IDAT chunks of an opaque image that is not interlaced."""
    if image.is_animated or image.has_transparency_data or image.info.get("interlace"):
        return None
    chunks = list(_iterate_png_chunks(_read_bytes(image)))
    first_chunks = dict(reversed(chunks))
    width, _, bit_depth = struct.unpack_from(">IIB", first_chunks[b"IHDR"])
    if bit_depth > _MAX_BIT_DEPTH:
        return None

    entries = describe_pixels(image.size, "RGB" if image.mode == "RGB" else "L")
    if image.mode == "P":
        color_count = 2**bit_depth
        palette = first_chunks.get(b"PLTE", b"").ljust(3 * color_count, b"\0")[: 3 * color_count]
        entries["ColorSpace"] = [Name.Indexed, Name.DeviceRGB, color_count - 1, String(palette)]
    parameters = Dictionary(
        Predictor=_PNG_PREDICTOR, Colors=len(image.getbands()), BitsPerComponent=bit_depth, Columns=width
    )
    entries |= {"BitsPerComponent": bit_depth, "Filter": Name.FlateDecode, "DecodeParms": parameters}
    # The PNG plug-in's `getexif` decodes the pixels, to reach any metadata that follows them.
    has_trailing_metadata = chunks[-1][0] != b"IDAT"
    exif = image.getexif() if has_trailing_metadata else Image.Image.getexif(image)
    data = b"".join(payload for chunk_type, payload in chunks if chunk_type == b"IDAT")
    return ImageStream(data, entries, _get_orientation(exif))


def _iterate_png_chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the type and the payload of each chunk before IEND."""
    header = struct.Struct(">I4s")
    checksum_length = 4
    position = _PNG_SIGNATURE_LENGTH
    while position + header.size <= len(data):
        length, chunk_type = header.unpack_from(data, position)
        if chunk_type == b"IEND":
            return
        position += header.size
        yield chunk_type, data[position : position + length]
        position += length + checksum_length


def _copy_group_4(image: Any) -> ImageStream | None:
    """Each strip is coded against a white first row, so only a frame of one strip is a valid CCITT stream."""
    tags = image.tag_v2
    offsets = tags.get(TiffImagePlugin.STRIPOFFSETS, ())
    lengths = tags.get(TiffImagePlugin.STRIPBYTECOUNTS, ())
    if tags.get(TiffImagePlugin.COMPRESSION) != _TIFF_GROUP_4 or image.mode != "1":
        return None
    if len(offsets) != 1 or len(lengths) != 1 or lengths[0] == 0 or TiffImagePlugin.TILEWIDTH in tags:
        return None
    data = _read_bytes(image, offsets[0], lengths[0])
    if tags.get(TiffImagePlugin.FILLORDER) == _TIFF_LOWEST_BIT_FIRST:
        data = data.translate(_REVERSED_BITS)
    # `image.size` is that of the oriented image.
    width = tags[TiffImagePlugin.IMAGEWIDTH]
    height = tags[TiffImagePlugin.IMAGELENGTH]
    is_inverted = tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == _TIFF_BLACK_IS_ZERO
    return ImageStream(data, describe_group_4((width, height), is_inverted), _get_orientation(image.getexif()))


def _copy_jpeg_2000(image: Any) -> ImageStream | None:
    """A bare codestream has no boxes, which JPXDecode requires. A comment inside a codestream cannot be left out."""
    if image.codec != "jp2" or image.mode not in {"L", "RGB"}:
        return None
    data = _read_bytes(image)
    header = struct.Struct(">I4s")
    boxes = []
    position = 0
    while position + header.size <= len(data):
        length, box_type = header.unpack_from(data, position)
        # A length of 1 is followed by the real one, and a length of 0 extends to the end of the file.
        if length == 1:
            length = int.from_bytes(data[position + header.size : position + 2 * header.size])
        length = length or len(data) - position
        if box_type in _JP2_IMAGE_BOXES:
            boxes.append(data[position : position + length])
        position += length
    return ImageStream(b"".join(boxes), describe_pixels(image.size, image.mode) | {"Filter": Name.JPXDecode})
