"""Remove the metadata of a JPEG file, without recompressing it."""

import re

__all__ = ["strip_jpeg_metadata"]

# Entropy-coded data has no other FF bytes than stuffing (FF 00) and restart markers (FF D0 to FF D7).
_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_START_OF_IMAGE = b"\xff\xd8"
_END_OF_IMAGE = b"\xff\xd9"
_START_OF_SCAN = 0xDA
_METADATA_MARKERS = {*range(0xE0, 0xF0), 0xFE}
# The ICC profile and Adobe's color transform flag affect decoding, as does the presence of a JFIF header.
_COLOR_SEGMENTS = {0xE2: b"ICC_PROFILE\0", 0xEE: b"Adobe"}
_JFIF_MARKER = 0xE0
_JFIF_HEADER_LENGTH = 12


def strip_jpeg_metadata(data: bytes) -> bytes:
    """Return a JPEG without EXIF, XMP, IPTC, comments, thumbnails or trailing data. It is not recompressed."""
    parts = [_START_OF_IMAGE]
    position = len(_START_OF_IMAGE)
    is_in_scan = False
    while True:
        match = _JPEG_MARKER.search(data, position)
        if is_in_scan:
            parts.append(data[position : match.start() if match else len(data)])
        if match is None or match[0] == _END_OF_IMAGE:
            return b"".join([*parts, _END_OF_IMAGE])
        marker = match[0][1]
        position = match.end() + max(int.from_bytes(data[match.end() : match.end() + 2]), 2)
        payload = data[match.end() + 2 : position]
        if marker == _JFIF_MARKER and payload.startswith(b"JFIF\0"):
            header = payload[:_JFIF_HEADER_LENGTH] + b"\0\0"
            parts.append(match[0] + (len(header) + 2).to_bytes(2) + header)
        elif marker not in _METADATA_MARKERS or (
            marker in _COLOR_SEGMENTS and payload.startswith(_COLOR_SEGMENTS[marker])
        ):
            parts.append(data[match.start() : position])
        is_in_scan = marker == _START_OF_SCAN
