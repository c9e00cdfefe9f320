"""Pages from buffers, open files and pipes."""

import io
import os
import tempfile
from contextlib import contextmanager

import pytest
from PIL import Image
from rendering import encode_image

from netra_ocr.errors import ImageError
from netra_ocr.pages.loading import list_pages, load_page


@contextmanager
def open_written_file(create_file, content):
    with create_file() as file:
        file.write(content)
        yield file


@contextmanager
def open_pipe(content):
    read_descriptor, write_descriptor = os.pipe()
    with open(write_descriptor, "wb") as file:
        file.write(content)
    with open(read_descriptor, "rb") as file:
        yield file


def load_gray_level(source):
    (origin,) = list_pages(source)
    assert origin.sha256
    return int(load_page(origin)[0].mean().round())


@pytest.fixture(params=["PNG", "PDF"])
def content(request):
    return encode_image(Image.new("L", (64, 64), 80), request.param)


@pytest.mark.parametrize("create_file", [io.BytesIO, tempfile.NamedTemporaryFile, tempfile.SpooledTemporaryFile])
def test_list_pages_reads_file_from_start_when_just_written(content, create_file):
    with open_written_file(create_file, content) as file:
        assert load_gray_level(file) == 80


@pytest.mark.parametrize("buffer_type", [bytes, bytearray, memoryview])
def test_list_pages_accepts_buffer(content, buffer_type):
    assert load_gray_level(buffer_type(content)) == 80


def test_list_pages_accepts_pipe_and_its_path(content):
    with open_pipe(content) as pipe:
        assert load_gray_level(pipe) == 80
    with open_pipe(content) as pipe:
        assert load_gray_level(f"/dev/fd/{pipe.fileno()}") == 80


def test_list_pages_names_file_when_it_is_not_usable(tmp_path):
    (tmp_path / "a.png").write_text("text")
    with open(tmp_path / "a.png") as file, pytest.raises(ImageError, match=r"a\.png: expected .* binary mode"):
        list_pages(file)
    with open(tmp_path / "a.png", "rb") as file, pytest.raises(ImageError, match=r"a\.png: not an image"):
        list_pages(file)


def test_list_pages_rejects_stream_past_limit(monkeypatch):
    monkeypatch.setattr("netra_ocr.pages.source_reading._MAX_STREAM_SIZE", 9)
    with pytest.raises(ImageError, match="limit of 9 bytes"):
        list_pages(io.BytesIO(bytes(10)))
