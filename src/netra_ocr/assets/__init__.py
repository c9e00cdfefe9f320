"""Bundled data files: the Noto Sans Khmer font (licensed under OFL.txt), calibration images and replay lines."""

import base64
from pathlib import Path

__all__ = ["get_font_face_css"]

_FONT_PATH = Path(__file__).parent / "NotoSansKhmer-Regular.ttf"


def get_font_face_css() -> str:
    """Return CSS that embeds the font as the family `Netra Khmer`, for machines that have no Khmer font."""
    encoded_font = base64.b64encode(_FONT_PATH.read_bytes()).decode()
    source = f"url(data:font/ttf;base64,{encoded_font})"
    return f'@font-face {{ font-family: "Netra Khmer"; src: {source}; unicode-range: U+1780-17FF, U+200B-200D; }}'
