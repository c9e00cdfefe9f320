"""Image loading: convert a path, bytes, a file, a PIL image or an array to an opaque, correctly oriented image."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from .exceptions import ImageError, MissingImageError

__all__ = [
    "IMAGE_SUFFIXES",
    "MAX_CHANNEL_COUNT",
    "MAX_PIXELS",
    "ImageSource",
    "convert_to_opaque",
    "describe_source",
    "list_page_frames",
    "load_image",
    "open_image",
]

ImageSource = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | NDArray[Any]

MAX_PIXELS = 80_000_000
MAX_CHANNEL_COUNT = 4
# An allowlist: Pillow supports other formats too, and passes some of them to external programs.
_SUFFIXES_BY_FORMAT = {
    "PNG": (".png", ".apng"),
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    "TIFF": (".tif", ".tiff"),
    "WEBP": (".webp",),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "PPM": (".ppm", ".pgm", ".pbm", ".pnm"),
    "JPEG2000": (".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx"),
    "AVIF": (".avif", ".avifs"),
    "HEIF": (".heic", ".heics", ".heif", ".heifs", ".hif"),
}
IMAGE_SUFFIXES = tuple(suffix for suffixes in _SUFFIXES_BY_FORMAT.values() for suffix in suffixes)
_FORMATS = list(_SUFFIXES_BY_FORMAT)
# The major brands of a HEIF file's `ftyp` box.
_HEIF_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"hevm", b"hevs", b"mif1", b"msf1"}
# Bits of the TIFF tag NewSubfileType, and the value of its predecessor SubfileType that marks a thumbnail.
_TIFF_REDUCED_RESOLUTION_BIT = 1
_TIFF_MASK_BIT = 4
_TIFF_REDUCED_RESOLUTION_TYPE = 2
_DEFAULT_EXIF_ORIENTATION = 1

_BLACK = 0
_WHITE = 255
_OPAQUE = 255
# A partly transparent image has its own background if more than this fraction of the area between its left and right
# edges is opaque, and that area spans more than this many gray levels.
_MIN_PAGE_OPAQUE_FRACTION = 0.9
_MIN_PAGE_CONTRAST = 24

# pillow-heif is optional, and a checkpoint's remote code must load with nothing but Transformers, PyTorch and Pillow.
try:
    import pillow_heif
except ImportError:
    _FORMATS.remove("HEIF")
else:
    pillow_heif.register_heif_opener()


def describe_source(source: ImageSource) -> str:
    """Return the name of `source` for error messages."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    name = getattr(source, "filename", "") or getattr(source, "name", "")
    return str(name) if name else f"the given {type(source).__name__}"


def load_image(source: ImageSource) -> Image.Image:
    """Load one image in Pillow's mode `L`, with its EXIF orientation applied and its transparency composited.

    Raises:
        ImageError: If the image is missing, empty, corrupted, in an unsupported format, too large or has several pages.
        TypeError: If `source` is not an `ImageSource`.
    """
    with open_image(source) as image:
        if image is not source:
            frames = list_page_frames(image)
            if len(frames) > 1:
                raise ImageError(f"expected one image, got a {image.format} file of {len(frames)} pages")
            image.seek(frames[0])
        return convert_to_opaque(image, "L")


def list_page_frames(image: Image.Image) -> list[int]:
    """Return the indices of the frames of an open image file that are pages, and not thumbnails or masks.

    Raises:
        ImageError: If the header of a frame is truncated or corrupted.
    """
    try:
        frame_count = getattr(image, "n_frames", 1)
        # The other frames of a camera's JPEG are previews, gain maps or the other half of a stereo pair.
        if frame_count == 1 or image.format == "MPO":
            return [0]
        if image.format == "TIFF":
            return _list_tiff_page_frames(image, frame_count)
        return list(range(frame_count))
    except (IndexError, KeyError, TypeError, struct.error) as error:
        # Pillow converts these to an `OSError` only for the first frame.
        raise ImageError(f"a truncated or corrupted image ({error})") from error


def _list_tiff_page_frames(image: Any, frame_count: int) -> list[int]:
    """A frame is a thumbnail if it is tagged as one and is smaller than an untagged frame."""
    pixel_counts = {}
    reduced_frames = set()
    for frame in range(frame_count):
        # Pillow loads the tags before it rejects a pixel format, such as that of a mask.
        with suppress(SyntaxError):
            image.seek(frame)
        tags = image.tag_v2
        flags = tags.get(ExifTags.Base.NewSubfileType, 0)
        if flags & _TIFF_MASK_BIT:
            continue
        pixel_counts[frame] = tags.get(ExifTags.Base.ImageWidth, 0) * tags.get(ExifTags.Base.ImageLength, 0)
        if flags & _TIFF_REDUCED_RESOLUTION_BIT or tags.get(ExifTags.Base.SubfileType) == _TIFF_REDUCED_RESOLUTION_TYPE:
            reduced_frames.add(frame)
    image.seek(0)
    full_size = max((count for frame, count in pixel_counts.items() if frame not in reduced_frames), default=0)
    page_frames = [frame for frame, count in pixel_counts.items() if frame not in reduced_frames or count >= full_size]
    return page_frames or [0]


@contextmanager
def open_image(source: ImageSource) -> Iterator[Image.Image]:
    """Open `source` without decoding it.

    Raises:
        ImageError: If opening the image, or using it inside the `with` block, fails. The message names `source`.
        TypeError: If `source` is not an `ImageSource`.
    """
    try:
        with ExitStack() as stack:
            if isinstance(source, Image.Image):
                yield source
            elif hasattr(source, "__array__"):
                yield _convert_array_to_image(np.asarray(source))
            elif isinstance(source, bytes | bytearray | memoryview):
                yield _open_file(io.BytesIO(source))
            elif isinstance(source, str | os.PathLike):
                yield _open_file(stack.enter_context(open(source, "rb")))
            elif hasattr(source, "read"):
                yield _open_file(source)
            else:
                raise TypeError(f"image must be a path, bytes, a PIL image or an array, not {type(source).__name__}")
    except FileNotFoundError:
        raise MissingImageError(f"{describe_source(source)}: no such file") from None
    except IsADirectoryError:
        raise ImageError(f"{describe_source(source)}: a directory, not an image file") from None
    except UnidentifiedImageError:
        formats = "PNG, JPEG, TIFF, WebP, BMP, GIF, PNM, JPEG 2000, AVIF or HEIC"
        raise ImageError(f"{describe_source(source)}: not an image ({formats})") from None
    except Image.DecompressionBombError:
        raise ImageError(f"{describe_source(source)}: larger than the limit of {MAX_PIXELS:,} pixels") from None
    except ImageError as error:
        raise ImageError(f"{describe_source(source)}: {error}") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        cause = getattr(error, "strerror", None) or f"a corrupted image ({error})"
        raise ImageError(f"{describe_source(source)}: {cause}") from error


def _open_file(file: IO[bytes]) -> Image.Image:
    if not file.seekable():
        file = io.BytesIO(file.read())
    file.seek(0)
    header = file.read(12)
    if not header:
        raise ImageError("the file is empty")
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        if "HEIF" not in _FORMATS and header[4:8] == b"ftyp" and header[8:12] in _HEIF_BRANDS:
            raise ImageError(
                'a HEIC image, which needs the [heic] extra (pillow-heif). In the checkout, run: pip install ".[heic]"'
            ) from None
        raise


def _validate_size(width: int, height: int) -> None:
    if width * height == 0:
        raise ImageError(f"the image has no pixels (size {width} x {height})")
    if width * height > MAX_PIXELS:
        raise ImageError(f"{width} x {height} is larger than the limit of {MAX_PIXELS:,} pixels")


def _convert_array_to_image(array: NDArray[Any]) -> Image.Image:
    if array.ndim == 3:
        is_channels_first = array.shape[0] <= MAX_CHANNEL_COUNT < array.shape[2]
        if is_channels_first:
            array = array.transpose(1, 2, 0)
        if array.shape[2] == 1:
            array = array[..., 0]
    is_numeric = array.dtype.kind in "buif"
    has_image_shape = array.ndim == 2 or (array.ndim == 3 and 2 <= array.shape[2] <= MAX_CHANNEL_COUNT)
    if not (is_numeric and has_image_shape):
        raise ImageError(
            f"expected a numeric array of shape [height, width, up to {MAX_CHANNEL_COUNT} channels], "
            f"got dtype={array.dtype}, shape={array.shape}"
        )
    _validate_size(array.shape[1], array.shape[0])
    if array.dtype != np.uint8:
        array = _convert_to_uint8(array)
    return Image.fromarray(array)


def _convert_to_uint8(array: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale the maximum to 255, because other dtypes do not declare their value range."""
    values = array.astype(np.float32)
    if not np.isfinite(values).all():
        raise ImageError("some pixel values are NaN or infinite")
    values -= values.min(initial=0)
    max_value = values.max()
    if max_value > 0:
        values *= 255 / max_value
    return np.rint(values).astype(np.uint8)


def convert_to_opaque(image: Image.Image, mode: str) -> Image.Image:
    """Convert an image of any mode to `mode`, `"L"` or `"RGB"`, applying its EXIF orientation and its transparency."""
    _validate_size(*image.size)
    if image.getexif().get(ExifTags.Base.Orientation, _DEFAULT_EXIF_ORIENTATION) != _DEFAULT_EXIF_ORIENTATION:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_convert_to_uint8(np.asarray(image)))
    elif image.mode == "LAB":
        image = image.getchannel("L")
    elif image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
        min_alpha = alpha.getextrema()[0]
        if min_alpha != _OPAQUE:
            background = Image.new("L", image.size, _choose_background(image.convert("L"), alpha)).convert(mode)
            return Image.composite(image.convert(mode), background, alpha)
    return image.convert(mode)


def _choose_background(gray: Image.Image, alpha: Image.Image) -> int:
    """Return the gray level to composite on: the image's own background if it has one, else the text's opposite."""
    opacity = np.asarray(alpha)
    is_opaque = opacity > opacity.max() // 2
    if not is_opaque.any():
        return _WHITE
    opaque_levels = np.asarray(gray)[is_opaque]
    median_level = int(np.median(opaque_levels))

    # Bare text has transparent gaps, whereas a page is opaque from its left edge to its right and has contrast.
    is_after_left_edge = np.maximum.accumulate(is_opaque, axis=1)
    is_before_right_edge = np.maximum.accumulate(is_opaque[:, ::-1], axis=1)[:, ::-1]
    enclosed_count = np.count_nonzero(is_after_left_edge & is_before_right_edge)
    is_solid = len(opaque_levels) > _MIN_PAGE_OPAQUE_FRACTION * enclosed_count
    if is_solid and np.ptp(opaque_levels) > _MIN_PAGE_CONTRAST:
        return median_level
    return _BLACK if median_level > _WHITE // 2 else _WHITE
