"""Listing and loading the pages of image files."""

import io
import os

import numpy as np
import pytest
from image_pdf_building import SCAN
from PIL import Image, TiffImagePlugin
from rendering import encode_image

from netra_ocr.document import PageSource
from netra_ocr.errors import ImageError
from netra_ocr.pages.loading import list_pages, load_page
from netra_ocr.processing.image_io import load_image

NEW_SUBFILE_TYPE = 254


def get_gray_levels(source):
    return [int(np.median(load_page(page_source)[0])) for page_source in list_pages(source)]


def encode_tiff(*frames):
    file = io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(file) as writer:
        for image, options in frames:
            image.save(writer, "TIFF", **options)
            writer.newFrame()
    return file.getvalue()


def create_tiff_frame(side, gray_level, subfile_type=0):
    return Image.new("L", (side, side), gray_level), {"tiffinfo": {NEW_SUBFILE_TYPE: subfile_type}}


@pytest.mark.parametrize("image_format", ["TIFF", "HEIF", "AVIF", "WEBP", "GIF", "PNG"])
def test_list_pages_returns_every_frame(image_format):
    first, *rest = (Image.new("RGB", (64, 64), (gray_level,) * 3) for gray_level in (40, 120, 200))
    content = encode_image(first, image_format, save_all=True, append_images=rest)
    assert get_gray_levels(content) == pytest.approx([40, 120, 200], abs=4)
    with pytest.raises(ImageError, match="3 pages"):
        load_image(content)


def test_list_pages_keeps_file_order_when_heic_primary_is_not_first():
    second = Image.new("RGB", (64, 64), (200,) * 3)
    content = encode_image(Image.new("RGB", (64, 64)), "HEIF", save_all=True, append_images=[second], primary_index=1)
    assert get_gray_levels(content) == pytest.approx([0, 200], abs=4)


def test_list_pages_skips_jpeg_preview():
    assert len(list_pages(encode_image(SCAN, "MPO", save_all=True, append_images=[SCAN.reduce(4)]))) == 1


def test_list_pages_skips_tiff_thumbnails_and_masks():
    frames = [(8, 10, 1), (64, 20, 2), (8, 30, 3), (64, 40, 4), (16, 50, 0)]
    content = encode_tiff(*(create_tiff_frame(*frame) for frame in frames))
    assert get_gray_levels(content) == [20, 50]
    assert load_page(PageSource(content, 1))[0].max() == 50
    assert load_image(encode_tiff(create_tiff_frame(8, 10, 1), create_tiff_frame(64, 20))).size == (64, 64)


def test_list_pages_keeps_tiff_frames_when_all_are_tagged_as_thumbnails():
    assert get_gray_levels(encode_tiff(create_tiff_frame(64, 10, 1), create_tiff_frame(32, 20, 1))) == [10, 20]


def test_load_page_rejects_file_when_changed_after_listing(tmp_path):
    path = tmp_path / "a.bmp"
    Image.new("L", (64, 64), 10).save(path)
    (page_source,) = list_pages(path)
    stat_result = path.stat()
    Image.new("L", (64, 64), 20).save(path)
    os.utime(path, ns=(stat_result.st_atime_ns, stat_result.st_mtime_ns))
    with pytest.raises(ImageError, match="changed"):
        load_page(page_source)
