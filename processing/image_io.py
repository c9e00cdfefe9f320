"""The one image loader: a path, bytes, a PIL image or an array becomes an upright, opaque image."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from .exceptions import ImageError, MissingImageError

__all__ = [
    "IMAGE_SUFFIXES",
    "MAX_PIXELS",
    "ImageSource",
    "describe_source",
    "convert_to_opaque",
    "list_page_frames",
    "load_image",
    "open_image",
]

ImageSource = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | NDArray[Any]

MAX_PIXELS = 80_000_000
# Pillow knows other formats too, and hands some of them to outside programs.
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

# pillow-heif is optional, and a checkpoint's own code must load with nothing but Transformers, PyTorch and Pillow.
try:
    import pillow_heif
except ImportError:
    _FORMATS.remove("HEIF")
else:
    pillow_heif.register_heif_opener()


def describe_source(source: ImageSource) -> str:
    """What to call an image in a message."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return str(getattr(source, "filename", "") or getattr(source, "name", "") or f"the given {type(source).__name__}")


def load_image(source: ImageSource) -> Image.Image:
    """One image, in Pillow's mode `L`, turned as its EXIF data says, with any transparency filled in."""
    with open_image(source) as image:
        if image is not source:
            frames = list_page_frames(image)
            if len(frames) > 1:
                raise ImageError(f"a {image.format} file of {len(frames)} pages, where one image was expected")
            image.seek(frames[0])
        return convert_to_opaque(image, "L")


def list_page_frames(image: Image.Image) -> list[int]:
    """Return the indices of the frames of an open image file that are pages, and not thumbnails or masks."""
    frame_count = getattr(image, "n_frames", 1)
    # The further frames of a camera's JPEG are previews, gain maps or the other half of a stereo pair.
    if frame_count == 1 or image.format == "MPO":
        return [0]
    if image.format == "TIFF":
        return _list_tiff_page_frames(image, frame_count)
    return list(range(frame_count))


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
    return [frame for frame, count in pixel_counts.items() if frame not in reduced_frames or count >= full_size] or [0]


@contextmanager
def open_image(source: ImageSource) -> Iterator[Image.Image]:
    """`source`, not yet decoded. What goes wrong in opening or in using it becomes an `ImageError` with its name."""
    try:
        with ExitStack() as files:
            if isinstance(source, Image.Image):
                yield source
            elif hasattr(source, "__array__"):
                yield _from_array(np.asarray(source))
            elif isinstance(source, bytes | bytearray | memoryview):
                yield _open(io.BytesIO(source))
            elif isinstance(source, str | os.PathLike):
                yield _open(files.enter_context(open(source, "rb")))
            elif hasattr(source, "read"):
                yield _open(source)
            else:
                raise TypeError(f"An image is a path, bytes, a PIL image or an array, not {type(source).__name__}")
    except FileNotFoundError:
        raise MissingImageError(f"{describe_source(source)}: no such file") from None
    except IsADirectoryError:
        raise ImageError(f"{describe_source(source)}: a folder, not an image file") from None
    except UnidentifiedImageError:
        formats = "PNG, JPEG, TIFF, WebP, BMP, GIF, PNM, JPEG 2000, AVIF or HEIC"
        raise ImageError(f"{describe_source(source)}: not an image ({formats})") from None
    except Image.DecompressionBombError:
        raise ImageError(f"{describe_source(source)}: larger than the limit of {MAX_PIXELS:,} pixels") from None
    except ImageError as error:
        raise ImageError(f"{describe_source(source)}: {error}") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        cause = getattr(error, "strerror", None) or f"a damaged image ({error})"
        raise ImageError(f"{describe_source(source)}: {cause}") from error


def _open(file: IO[bytes]) -> Image.Image:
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


def _check_size(width: int, height: int) -> None:
    if width * height == 0:
        raise ImageError("the image has no pixels")
    if width * height > MAX_PIXELS:
        raise ImageError(f"{width} x {height} is larger than the limit of {MAX_PIXELS:,} pixels")


def _from_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim == 3 and array.shape[2] > 4 >= array.shape[0]:
        array = array.transpose(1, 2, 0)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.dtype.kind not in "buif" or not (array.ndim == 2 or (array.ndim == 3 and 2 <= array.shape[2] <= 4)):
        raise ImageError(f"expected numbers of shape [height, width, up to 4 channels], not {array.dtype}{array.shape}")
    _check_size(array.shape[1], array.shape[0])
    return Image.fromarray(array if array.dtype == np.uint8 else _to_bytes(array))


def _to_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    """Deep pixels do not say what their range is, so the brightest becomes white."""
    values = array.astype(np.float32)
    if not np.isfinite(values).all():
        raise ImageError("some pixels are not finite numbers")
    values -= values.min(initial=0)
    return np.rint(values * (255 / (values.max() or 1))).astype(np.uint8)


def convert_to_opaque(image: Image.Image, mode: str) -> Image.Image:
    """Any kind of image as an upright, opaque one in mode `"L"` or `"RGB"`."""
    _check_size(*image.size)
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_to_bytes(np.asarray(image)))
    elif image.mode == "LAB":
        image = image.getchannel("L")
    elif image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
        if alpha.getextrema()[0] != 255:
            backdrop = Image.new("L", image.size, _backdrop(image.convert("L"), alpha)).convert(mode)
            return Image.composite(image.convert(mode), backdrop, alpha)
    return image.convert(mode)


def _backdrop(grey: Image.Image, alpha: Image.Image) -> int:
    """The level to put behind transparency: the paper's if the image has paper, and else the opposite of its ink."""
    opacity = np.asarray(alpha)
    solid = opacity > opacity.max() // 2
    if not solid.any():
        return 255
    levels = np.asarray(grey)[solid]
    typical = int(np.median(levels))
    # Letters are broken up by gaps, whereas a sheet is solid from its left edge to its right and has ink on it.
    inside = np.maximum.accumulate(solid, axis=1) & np.maximum.accumulate(solid[:, ::-1], axis=1)[:, ::-1]
    if len(levels) > 0.9 * inside.sum() and np.ptp(levels) > 24:
        return typical
    return 0 if typical > 127 else 255
