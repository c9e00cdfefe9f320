"""Images with non-square pixels are resampled."""

import io

import pytest
from PIL import ExifTags, Image, TiffImagePlugin
from rendering import encode_image

from netra_ocr.pages.loading import list_pages, load_page


def encode_tiff(*frames):
    file = io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(file) as writer:
        for image, options in frames:
            image.save(writer, "TIFF", **options)
            writer.newFrame()
    return file.getvalue()


@pytest.mark.parametrize("image_format", ["TIFF", "PNG", "JPEG", "BMP"])
@pytest.mark.parametrize(("dpi", "expected_size"), [((204, 98), (204, 408)), ((102, 196), (392, 196))])
def test_load_page_resamples_non_square_pixels(image_format, dpi, expected_size):
    pixels, page_dpi = load_page(list_pages(encode_image(Image.new("L", (204, 196)), image_format, dpi=dpi))[0])
    assert pixels.shape[1::-1] == expected_size
    assert page_dpi == pytest.approx(max(dpi), abs=0.1)


@pytest.mark.parametrize("image_format", ["TIFF", "JPEG"])
def test_load_page_resamples_stored_axis_when_rotated_by_exif(image_format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    content = encode_image(Image.new("L", (300, 50)), image_format, dpi=(200, 100), exif=exif)
    assert load_page(list_pages(content)[0])[0].shape[:2] == (300, 100)


def test_load_page_ignores_implausible_or_inherited_resolution():
    image = Image.new("L", (100, 100))
    content = encode_tiff((image, {"dpi": (200, 100)}), (image, {}), (image, {"dpi": (300, 1)}))
    assert [len(load_page(page_source)[0]) for page_source in list_pages(content)] == [200, 100, 100]
