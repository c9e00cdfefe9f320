"""Grids from ruling lines."""

import numpy as np

from netra_ocr.pages.layout.table_grid import find_grids


def test_find_grids_adds_no_row_for_a_short_stroke_under_a_table():
    horizontal = [np.array([[100.0, y], [700.0, y]]) for y in (100, 140, 180)]
    vertical = [np.array([[x, 100.0], [x, 186.0]]) for x in (100, 400, 700)]
    stroke = np.array([[390.0, 200.0], [420.0, 200.0]])
    assert [grid.shape for grid in find_grids([*horizontal, stroke], vertical, 24)] == [(2, 2)]
