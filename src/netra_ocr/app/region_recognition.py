"""Recognize the text in a box that the user has drawn on a page, apart from the lines that the page already has."""

import base64
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from PIL import Image

from netra_ocr.app.line_geometry import compute_bbox, create_added_line, get_box_corners, get_corners
from netra_ocr.app.model_registry import PipelineLoader
from netra_ocr.document import Block, Box, Page, PageSource, TextLine
from netra_ocr.errors import DocumentError
from netra_ocr.ocr_engine import KhmerOCRPipeline
from netra_ocr.pages.detection.types import ImageArray, Points
from netra_ocr.utils.html_report import encode_jpeg_uri

__all__ = ["clip_box", "create_empty_block", "crop_figure", "recognize_region"]

_MIN_BOX_SIDE_PIXELS = 4
# In line heights: the margin that is erased around an existing line.
_ERASE_MARGIN = 0.06
# If no text is found in a box, and existing lines cover this much of its middle, it held only those lines.
_MIN_COVERED_FRACTION = 0.25
_MIN_CONTRAST = 24
_MAX_FIGURE_SIZE = (1200, 1200)


class _PageRotation:
    """Maps points between the source image of `page` and that image with its orientation corrected."""

    def __init__(self, page: Page) -> None:
        self.quarter_turns = page.rotation // 90 % 4
        self._matrix = np.linalg.matrix_power(np.array([[0.0, -1.0], [1.0, 0.0]]), self.quarter_turns)
        self._source_center = np.array([page.width, page.height]) / 2
        self._upright_center = np.abs(self._source_center @ self._matrix)

    def to_upright(self, points: Points) -> Points:
        return (points - self._source_center) @ self._matrix + self._upright_center

    def to_source(self, points: Points) -> Points:
        return (points - self._upright_center) @ self._matrix.T + self._source_center

    def restore_block(self, block: Block) -> Block:
        """Return `block`, which was recognized in the corrected image, in pixels of the source image."""
        lines = [
            replace(
                line,
                bbox=self._restore_box(line.bbox),
                quad=tuple(self.to_source(get_corners(line)).round().astype(int).ravel().tolist()),
                words=[replace(word, bbox=self._restore_box(word.bbox)) for word in line.words],
            )
            for line in block.lines
        ]
        return replace(block, bbox=self._restore_box(block.bbox), lines=lines)

    def _restore_box(self, box: Box) -> Box:
        return compute_bbox(self.to_source(get_box_corners(box)))


def clip_box(values: Sequence[float], page: Page) -> Box:
    """Return the part of the box x0, y0, x1, y1 that is on `page`. Raises `DocumentError` if it is too small."""
    corners = np.nan_to_num(np.array(values, np.float64)).reshape(2, 2)
    x0, y0, x1, y1 = compute_bbox(corners.clip(0, (page.width, page.height)))
    if min(x1 - x0, y1 - y0) < _MIN_BOX_SIDE_PIXELS:
        raise DocumentError("The box is too small. Draw it around the text that is missing")
    return x0, y0, x1, y1


def create_empty_block(page: Page, box: Box) -> Block:
    """Return a paragraph with one empty line at `box`, for the user to type."""
    rotation = _PageRotation(page)
    upright_box = compute_bbox(rotation.to_upright(get_box_corners(box)))
    return Block(
        0, "paragraph", 0, box, lines=[create_added_line("", rotation.to_source(get_box_corners(upright_box)))]
    )


def crop_figure(page_image: ImageArray, page: Page, block: Block) -> Block:
    """Return a figure with the pixels in the box of `block`."""
    x0, y0, x1, y1 = clip_box(block.bbox, page)
    crop = np.rot90(page_image[y0:y1, x0:x1], _PageRotation(page).quarter_turns)
    _, _, encoded_image = encode_jpeg_uri(Image.fromarray(crop), _MAX_FIGURE_SIZE).partition(",")
    return Block(block.id, "figure", block.page, block.bbox, image=base64.b64decode(encoded_image))


def recognize_region(
    page_image: ImageArray,
    page: Page,
    existing_lines: Sequence[TextLine],
    box: Box,
    load_pipeline: PipelineLoader,
    model: str,
) -> list[Block]:
    """Return the blocks of text in `box`, in reading order, or none if nothing is legible.

    The rest of the page is erased rather than cropped, so that the detector works at the page's scale.

    Raises:
        DocumentError: If `box` holds only `existing_lines`.
    """
    x0, y0, x1, y1 = box
    is_covered = _draw_line_mask(existing_lines, box)
    region = page_image[y0:y1, x0:x1].copy()
    background = np.median(region, axis=(0, 1))
    region[is_covered] = background
    has_foreground = np.ptp(cv2.cvtColor(region, cv2.COLOR_RGB2GRAY)) >= _MIN_CONTRAST
    canvas = np.empty_like(page_image)
    canvas[:] = background
    canvas[y0:y1, x0:x1] = region
    rotation = _PageRotation(page)
    source = PageSource(Image.fromarray(np.rot90(canvas, rotation.quarter_turns)), 0)

    def recognize_with(pipeline: KhmerOCRPipeline) -> list[Block]:
        blocks = pipeline.recognize_page(source, True).blocks if has_foreground else []
        return _demote_lone_headings([rotation.restore_block(block) for block in blocks if block.lines])

    if blocks := recognize_with(load_pipeline(model)):
        return blocks
    height, width = is_covered.shape
    if is_covered[height // 4 : -height // 4, width // 4 : -width // 4].mean() >= _MIN_COVERED_FRACTION:
        raise DocumentError(
            "The text in that box is already on the page. To recognize it again, remove its block first"
        )
    # The detector has now missed this text twice, so the box itself is taken as one line.
    upright_box = compute_bbox(rotation.to_upright(get_box_corners(box)))
    return recognize_with(load_pipeline(model, lambda _: [upright_box]))


def _demote_lone_headings(blocks: list[Block]) -> list[Block]:
    """Without body text beside it, layout analysis cannot tell a heading from a paragraph, which is more common."""
    if any(block.type == "paragraph" for block in blocks):
        return blocks
    return [replace(block, type="paragraph", level=1) if block.type == "heading" else block for block in blocks]


def _draw_line_mask(lines: Sequence[TextLine], box: Box) -> np.typing.NDArray[np.bool_]:
    """Return which pixels of `box` belong to those of `lines` that have text."""
    x0, y0, x1, y1 = box
    mask = np.zeros((y1 - y0, x1 - x0), np.uint8)
    for line in lines:
        # The position of an added line is an estimate.
        if line.text and line.review != "added":
            corners = get_corners(line) - (x0, y0)
            thickness = 1 + round(2 * _ERASE_MARGIN * min(float(np.hypot(*(corners[3] - corners[0]))), y1 - y0))
            polygons = [corners.astype(np.int32)]
            cv2.fillPoly(mask, polygons, 1)
            cv2.polylines(mask, polygons, True, 1, thickness)
    return mask.astype(bool)
