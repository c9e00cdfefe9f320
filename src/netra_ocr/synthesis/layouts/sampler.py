"""Sample a synthetic page as the layout model's input geometry and training labels."""

import numpy as np
from numpy.typing import NDArray

from netra_ocr.pages.layout.features import PageGeometry
from netra_ocr.pages.layout.labels import Label, SegmentType
from netra_ocr.synthesis.layouts.canvas import Canvas, Segment
from netra_ocr.synthesis.layouts.genres import compose_page
from netra_ocr.synthesis.layouts.noise import add_noise
from netra_ocr.synthesis.layouts.text import TextPool
from netra_ocr.synthesis.rng import RandomGenerator

__all__ = ["MAX_SEGMENT_COUNT", "sample_layout"]

MAX_SEGMENT_COUNT = 200


def sample_layout(
    rng: RandomGenerator, pool: TextPool, genre_name: str | None = None
) -> tuple[PageGeometry, NDArray[np.int64]]:
    """Return a page with its segments in reading order, and their labels as `[segments, Label]`."""
    while True:
        canvas = compose_page(rng, pool, genre_name)
        add_noise(canvas)
        if 0 < len(canvas.segments) <= MAX_SEGMENT_COUNT:
            return _build_geometry(canvas), _build_labels(canvas.segments)


def _build_geometry(canvas: Canvas) -> PageGeometry:
    segments = canvas.segments
    boxes = [(item.x0, item.y - item.height / 2, item.x1, item.y + item.height / 2) for item in segments]
    return PageGeometry(
        boxes=np.array(boxes, np.float32),
        strokes=np.array([segment.stroke for segment in segments], np.float32),
        texts=[segment.text for segment in segments],
        figures=np.array(canvas.figures, np.float32).reshape(-1, 4),
        horizontal_rules=np.array(canvas.horizontal_rules, np.float32).reshape(-1, 2, 2),
        vertical_rules=np.array(canvas.vertical_rules, np.float32).reshape(-1, 2, 2),
        page=np.array(canvas.page, np.float32),
    )


def _build_labels(segments: list[Segment]) -> NDArray[np.int64]:
    rows = []
    order = 0
    for segment in segments:
        block = segment.block
        row = [-1] * len(Label)
        rows.append(row)
        row[Label.TYPE] = block.type
        if block.type == SegmentType.NOISE:
            continue
        row[Label.ORDER] = order
        row[Label.BLOCK] = block.index
        row[Label.LINE] = segment.line
        order += 1
        if block.type == SegmentType.TABLE:
            row[Label.HEADER_ROW] = int(block.is_header)
            row[Label.COLUMN_SPAN] = int(block.is_spanning)
            row[Label.TABLE] = block.table
            row[Label.ROW] = block.row
            row[Label.COLUMN] = -1 if block.is_spanning else block.column
        else:
            row[Label.ALIGNMENT] = block.alignment
    return np.array(rows, np.int64)
