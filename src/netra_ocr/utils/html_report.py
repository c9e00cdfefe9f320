"""Self-contained HTML reports: one file without scripts, with its images and its font embedded."""

import base64
import io
from collections.abc import Iterable
from html import escape
from pathlib import Path

from PIL import Image

from netra_ocr.assets import get_font_face_css
from netra_ocr.utils.atomic_write import replace_atomically

__all__ = ["encode_jpeg_uri", "render_img_tag", "write_html_report"]

_JPEG_QUALITY = 85
_MAX_LINE_IMAGE_SIZE = (2000, 56)
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
"""
_STYLE = """
:root { color-scheme: light dark; }
body { font: 16px/1.9 "Netra Khmer", system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums; }
td, th { padding: .1rem .9rem; border-bottom: 1px solid #8885; text-align: right; }
td:first-child, th:first-child { text-align: left; padding-left: 0; }
article { border-top: 1px solid #8885; padding: .6rem 0; overflow-wrap: anywhere; content-visibility: auto; }
article p { margin: 0; } img { display: block; max-width: 100%; outline: 1px solid #8885; margin: .2rem 0; }
small, .note { color: #888; } p > small:first-child { display: inline-block; min-width: 3rem; }
del, .error { background: #f443; text-decoration: none; } ins { background: #2b53; text-decoration: none; }
.warning { background: #fb03; }
"""


def encode_jpeg_uri(image: Image.Image, max_size: tuple[int, int]) -> str:
    """Return a JPEG data URI of `image`, downscaled to fit `max_size`, which is a width and a height."""
    thumbnail = image.copy()
    thumbnail.thumbnail(max_size)
    buffer = io.BytesIO()
    thumbnail.save(buffer, "JPEG", quality=_JPEG_QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def render_img_tag(image: Image.Image, max_size: tuple[int, int] = _MAX_LINE_IMAGE_SIZE) -> str:
    """Return an `<img>` element that embeds `image`, downscaled to fit `max_size`."""
    return f'<img alt="" src="{encode_jpeg_uri(image, max_size)}">'


def write_html_report(path: Path, title: str, fragments: Iterable[str]) -> None:
    """Write a report atomically. `title` is plain text; `fragments` are HTML, and are not escaped."""
    with replace_atomically(path) as file:
        file.write(f"{_HEAD}<title>{escape(title)}</title>\n<style>{get_font_face_css()}{_STYLE}</style>\n".encode())
        file.write(f"<h1>{escape(title)}</h1>\n".encode(errors="replace"))
        file.writelines(f"{fragment}\n".encode(errors="replace") for fragment in fragments)
