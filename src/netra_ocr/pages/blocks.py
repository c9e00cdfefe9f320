"""Convert recognized lines to layout elements, and layout elements to a document's blocks.

Layout elements are in deskewed coordinates of the orientation-corrected page. Blocks and their lines are in pixels of
the source image. This module does not know how the elements were grouped or ordered.
"""

import math
from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from netra_ocr.document import CONFIDENCE_DECIMALS, Block, Box, TextLine, format_table_text
from netra_ocr.pages.candidates import Candidate, get_bounds
from netra_ocr.pages.cropping import estimate_stroke_width
from netra_ocr.pages.detection.types import ImageArray, Points
from netra_ocr.pages.layout.elements import Element, Figure, LayoutBox, TableBlock, TextBlock, TextElement
from netra_ocr.pages.layout.labels import Alignment
from netra_ocr.pages.orientation import OrientedPage, build_rotation_matrix

__all__ = ["create_blocks", "create_text_element", "get_corners"]

_MAX_FIGURE_SIDE_PIXELS = 1200
_FIGURE_JPEG_QUALITY = 85


def get_corners(box: LayoutBox) -> Points:
    """Return the four corners, clockwise from the top left."""
    return np.array([[box.x0, box.y0], [box.x1, box.y0], [box.x1, box.y1], [box.x0, box.y1]])


def create_text_element(page: OrientedPage, candidate: Candidate) -> TextElement:
    """Return the layout element of one recognized line. Its `lines` holds the line's `TextLine`."""
    geometry = candidate.geometry
    polygon = page.to_source_coordinates(geometry.get_polygon())
    point_count = len(geometry.centerline)
    corners = polygon[[0, point_count - 1, point_count, -1]]
    line = TextLine(
        text=candidate.result.text,
        bbox=_compute_bbox(polygon),
        confidence=round(candidate.result.confidence, CONFIDENCE_DECIMALS),
        quad=tuple(corners.round().astype(int).ravel().tolist()),
    )
    centerline = geometry.centerline @ build_rotation_matrix(page.detection.skew)
    centerline_y = float(centerline[:, 1].mean())
    return TextElement(
        x0=float(centerline[0, 0]),
        y0=centerline_y - geometry.ascent,
        x1=float(centerline[-1, 0]),
        y1=centerline_y + geometry.descent,
        centerline_y=centerline_y,
        stroke_width=estimate_stroke_width(candidate.crop),
        lines=[line],
        crop=candidate.crop,
    )


def create_blocks(page: OrientedPage, elements: Iterable[Element]) -> list[Block]:
    """Return a block for each of `elements`, which are in reading order. Ids start at 0, and the page index is 0."""
    blocks = []
    for block_id, element in enumerate(elements):
        if isinstance(element, Figure):
            blocks.append(_create_figure_block(page, block_id, element))
        elif isinstance(element, TableBlock):
            blocks.append(_create_table_block(page, block_id, element))
        else:
            blocks.append(_create_text_block(block_id, element))
    return blocks


def _create_figure_block(page: OrientedPage, block_id: int, figure: Figure) -> Block:
    corners = _restore_skew(page, figure)
    return Block(
        id=block_id,
        type="figure",
        page=0,
        bbox=_compute_bbox(page.to_source_coordinates(corners)),
        image=_encode_jpeg(page.image, _compute_bbox(corners)),
    )


def _create_table_block(page: OrientedPage, block_id: int, table: TableBlock) -> Block:
    return Block(
        id=block_id,
        type="table",
        page=0,
        bbox=_compute_bbox(page.to_source_coordinates(_restore_skew(page, table))),
        text=format_table_text(table.rows),
        lines=list(map(_finalize_line, table.lines)),
        rows=table.rows,
        spans=table.spans,
        header_row_count=table.header_row_count,
    )


def _create_text_block(block_id: int, element: TextBlock) -> Block:
    lines = [_finalize_line(line) for row in element.rows for line in row.lines]
    line_corners = np.array([line.bbox for line in lines]).reshape(-1, 2)
    return Block(
        id=block_id,
        type=element.type,
        page=0,
        bbox=_compute_bbox(line_corners),
        text=element.text,
        lines=lines,
        level=element.level,
        centred=element.alignment == Alignment.CENTER,
        right_aligned=element.alignment == Alignment.RIGHT,
        continues_previous=element.continues_previous,
    )


def _finalize_line(line: TextLine) -> TextLine:
    """Return `line` with the words of its final text, and with a box that contains them."""
    words = line.get_words()
    x0, y0, x1, y1 = zip(line.bbox, *(word.bbox for word in words), strict=True)
    return replace(line, words=words, bbox=(min(x0), min(y0), max(x1), max(y1)))


def _restore_skew(page: OrientedPage, box: LayoutBox) -> Points:
    """Return the corners of a deskewed box in pixels of `page.image`."""
    return get_corners(box) @ build_rotation_matrix(-page.detection.skew)


def _compute_bbox(points: Points) -> Box:
    """Return the smallest integer box that contains `points`."""
    bounds = get_bounds(points)
    return math.floor(bounds.x0), math.floor(bounds.y0), math.ceil(bounds.x1), math.ceil(bounds.y1)


def _encode_jpeg(image: ImageArray, box: Box) -> bytes:
    x0, y0, x1, y1 = box
    crop = image[max(y0, 0) : y1, max(x0, 0) : x1]
    scale = _MAX_FIGURE_SIDE_PIXELS / max(crop.shape)
    if scale < 1:
        crop = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    bgr_crop = cv2.cvtColor(crop, cv2.COLOR_RGB2BGR)
    _, encoded = cv2.imencode(".jpg", bgr_crop, [cv2.IMWRITE_JPEG_QUALITY, _FIGURE_JPEG_QUALITY])
    return encoded.tobytes()
