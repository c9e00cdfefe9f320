"""Image formats, modes and orientations, and the errors for invalid images."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps
from rendering import KHMER, encode_image, render_line

from netra_ocr.processing.image_io import list_page_frames, open_image
from netra_ocr.recognition import ImageError, recognize

TEXT = KHMER[0]
CLEAN = render_line(TEXT)


def render_on_transparent_background(mode, gray_level):
    image = Image.new("LA", CLEAN.size, (gray_level, 0))
    image.putalpha(ImageOps.invert(CLEAN))
    return image.convert(mode)


def encode_heic():
    import pillow_heif

    buffer = io.BytesIO()
    pillow_heif.from_pillow(CLEAN.convert("RGB")).save(buffer, quality=90)
    return buffer.getvalue()


def create_oversized_png(side):
    """Return a 1 x 1 PNG whose header declares `side` x `side` pixels."""
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    small_png = encode_image(Image.new("L", (1, 1)))
    return small_png[:12] + header + struct.pack(">I", zlib.crc32(header)) + small_png[33:]


SOURCE_FACTORIES = {
    "HEIC": encode_heic,
    "black on transparent RGBA": lambda: encode_image(render_on_transparent_background("RGBA", 0)),
    "black on transparent LA": lambda: encode_image(render_on_transparent_background("LA", 0)),
    "white on transparent": lambda: encode_image(render_on_transparent_background("RGBA", 255)),
    "transparent corners": lambda: CLEAN.convert("RGBA").rotate(1.5, Image.Resampling.BICUBIC, expand=True),
    "palette": lambda: encode_image(CLEAN.convert("RGB").quantize(16)),
    "1-bit": lambda: encode_image(CLEAN.convert("1", dither=Image.Dither.NONE), "TIFF", compression="group4"),
    "16-bit": lambda: encode_image(Image.fromarray(np.asarray(CLEAN, np.uint16) * 200 + 9000)),
    "CMYK": lambda: encode_image(CLEAN.convert("CMYK"), "JPEG", quality=95),
    "array": lambda: np.asarray(CLEAN.convert("RGB")),
    "floats, channels first": lambda: np.asarray(CLEAN.convert("RGB")).transpose(2, 0, 1) / 255,
    "open file": lambda: io.BytesIO(encode_image(CLEAN)),
}


@pytest.mark.parametrize("image_format", ["PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF"])
def test_load_image_supports_format(image_format):
    assert recognize(encode_image(CLEAN, image_format)) == TEXT


@pytest.mark.parametrize("source_name", SOURCE_FACTORIES)
def test_load_image_supports_mode_and_source_type(source_name):
    assert recognize(SOURCE_FACTORIES[source_name]()) == TEXT


@pytest.mark.parametrize("image_format", ["JPEG", "TIFF"])
@pytest.mark.parametrize(
    ("orientation", "inverse_transpose"),
    [
        (1, None),
        (2, Image.Transpose.FLIP_LEFT_RIGHT),
        (3, Image.Transpose.ROTATE_180),
        (4, Image.Transpose.FLIP_TOP_BOTTOM),
        (5, Image.Transpose.TRANSPOSE),
        (6, Image.Transpose.ROTATE_90),
        (7, Image.Transpose.TRANSVERSE),
        (8, Image.Transpose.ROTATE_270),
    ],
)
def test_load_image_applies_exif_orientation(orientation, inverse_transpose, image_format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored_image = CLEAN if inverse_transpose is None else CLEAN.transpose(inverse_transpose)
    assert recognize(encode_image(stored_image, image_format, exif=exif)) == TEXT


@pytest.mark.parametrize("entry_point", ["recognize", pytest.param("processor", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (b"just words", "not an image"),
        (encode_image(CLEAN)[:900], "corrupted"),
        (create_oversized_png(9000), "limit"),
        (create_oversized_png(60000), "limit"),
        (encode_image(Image.new("L", (9000, 2))), "limit for a line"),
        (encode_image(CLEAN, "TIFF", save_all=True, append_images=[CLEAN]), "2 pages"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_load_image_names_file_and_cause_when_file_is_invalid(request, tmp_path, entry_point, content, cause):
    load = recognize if entry_point == "recognize" else request.getfixturevalue("processor")
    path = tmp_path / "line.png"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(ImageError, match=rf"line\.png: .*{cause}"):
        load(path)


def test_load_image_raises_when_source_is_not_an_image():
    with pytest.raises(TypeError, match="not NoneType"):
        recognize(None)
    with pytest.raises(ImageError, match="shape"):
        recognize(np.zeros(5))


@pytest.mark.filterwarnings("ignore::UserWarning:PIL.*")
@pytest.mark.parametrize("image_format", ["TIFF", "GIF"])
def test_list_page_frames_raises_image_error_when_later_frame_is_truncated(image_format):
    pages = [Image.new("L", (4, 4), gray_level) for gray_level in (0, 255)]
    content = encode_image(pages[0], image_format, save_all=True, append_images=pages[1:])
    messages = []
    for size in range(len(content)):
        try:
            with open_image(content[:size]) as image:
                list_page_frames(image)
        except ImageError as error:
            messages.append(str(error))
    assert any(message.startswith("the given bytes: a truncated or corrupted image") for message in messages)
