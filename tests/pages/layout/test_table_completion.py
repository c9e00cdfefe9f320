"""Adding misclassified segments to a predicted table."""

import numpy as np
from layout_pages import make_cells, make_text

from netra_ocr.pages.layout.decoding import Cell
from netra_ocr.pages.layout.elements import Segment
from netra_ocr.pages.layout.labels import SegmentType
from netra_ocr.pages.layout.table_completion import complete_table


def test_complete_table_adds_only_adjacent_rows_with_the_same_columns():
    texts = [make_text("A title", 100, 264), *make_cells([["Transfer", "1,200"]] * 12, [100, 700], 300)]
    segments = [Segment(text, np.zeros(len(SegmentType)), np.zeros(3), np.zeros(2)) for text in texts]
    candidates = segments[:5]
    cells = [Cell([segment], index // 2, index % 2) for index, segment in enumerate(segments[5:])]
    centers = np.array([(segment.text.center_x, segment.text.center_y) for segment in candidates])
    added = complete_table(cells, candidates, centers)[len(cells) :]
    assert [cell.segments[0] for cell in added] == candidates[1:]
    assert [cell.column for cell in added] == [0, 1, 0, 1]
    assert added[0].row == added[1].row != added[2].row == added[3].row
