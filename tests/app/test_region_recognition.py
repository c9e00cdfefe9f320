"""Text that the user adds by drawing a box."""

from dataclasses import replace

import numpy as np
import pytest
from sample_report import MISSED_BOX, MISSED_LINE, PARAGRAPH, SIZE, TABLE, build_report, create_block

from netra_ocr.app.block_structure import with_passage
from netra_ocr.app.line_geometry import split_line
from netra_ocr.app.passages import Passage
from netra_ocr.app.region_insertion import insert_blocks
from netra_ocr.app.region_recognition import recognize_region
from netra_ocr.app.table_editing import delete_vector
from netra_ocr.app.table_grid import COLUMNS, ROWS
from netra_ocr.document import Page
from netra_ocr.ocr_engine import KhmerOCRPipeline

pytestmark = pytest.mark.slow


def insert_lines(blocks, lines):
    return insert_blocks(blocks, [create_block("paragraph", [replace(line, cell=None)]) for line in lines])


@pytest.mark.parametrize("index", range(5))
def test_insert_blocks_restores_reading_order(index):
    blocks = build_report()[1]
    assert insert_blocks(blocks[:index] + blocks[index + 1 :], [blocks[index]]) == blocks


@pytest.mark.parametrize("index", range(4))
def test_insert_blocks_restores_reading_order_of_two_columns(index):
    def shift_block(block):
        lines = [
            replace(line, quad=tuple(np.add(line.quad, [600, 0] * 4)), bbox=tuple(np.add(line.bbox, [600, 0] * 2)))
            for line in block.lines
        ]
        return create_block("paragraph", lines)

    _, paragraph, _, _, closing = build_report()[1]
    blocks = [paragraph, closing, shift_block(paragraph), shift_block(closing)]
    assert insert_blocks(blocks[:index] + blocks[index + 1 :], [blocks[index]]) == blocks


def test_insert_blocks_adds_line_and_line_end_to_their_paragraph():
    paragraph = build_report()[1][1]
    first, second, third = paragraph.lines
    start, end = split_line(first, len("The school bought new"))
    damaged = with_passage(paragraph, Passage(f"{start.text} {third.text}", [start, third]))
    assert [block.text for block in insert_lines([damaged], [second, end])] == [" ".join(PARAGRAPH)]


@pytest.mark.parametrize(("axis", "index"), [(ROWS, 2), (COLUMNS, 0), (COLUMNS, 1)])
def test_insert_blocks_adds_missing_row_or_column_to_table(axis, index):
    table = build_report()[1][2]
    missed_lines = [line for line in table.lines if line.cell[axis] == index and line.text != "pencils"]
    (restored,) = insert_lines([delete_vector(table, axis, index)], missed_lines)
    expected = [
        [cell.removesuffix(" pencils") if (axis, index) == (COLUMNS, 0) else cell for cell in row] for row in TABLE
    ]
    assert restored.rows == expected


@pytest.mark.parametrize(("rotation", "is_detected"), [(0, False), (90, True), (180, True), (270, False)])
def test_recognize_region_gives_source_coordinates(ocr, rotation, is_detected):
    def load_pipeline(_name, detector=None):
        return ocr if is_detected else KhmerOCRPipeline(detector or (lambda _: []))

    image = np.asarray(build_report()[0])[:, :700]
    mask = np.zeros(image.shape[:2], bool)
    mask[MISSED_BOX[1] : MISSED_BOX[3], MISSED_BOX[0] : MISSED_BOX[2]] = True
    image, mask = (np.rot90(array, -rotation // 90) for array in (image, mask))
    ys, xs = np.nonzero(mask)
    page = Page(0, *((SIZE[1], 700) if rotation % 180 else (700, SIZE[1])), rotation=rotation)
    box = (xs.min(), ys.min(), xs.max() + 1, ys.max() + 1)
    (block,) = recognize_region(image, page, [], box, load_pipeline, "model")
    assert block.text == MISSED_LINE
    for x0, y0, x1, y1 in [block.bbox, *(word.bbox for word in block.lines[0].words)]:
        assert mask[y0:y1, x0:x1].mean() > 0.9
