"""Find the tables that ruling lines define, and choose between them and the model's tables."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from netra_ocr.pages.layout.decoding import Cell, DecodedPage
from netra_ocr.pages.layout.elements import Segment, TableBlock, is_number
from netra_ocr.pages.layout.labels import SegmentType
from netra_ocr.pages.layout.predicted_tables import build_predicted_table
from netra_ocr.pages.layout.table_blocks import build_table_block
from netra_ocr.pages.layout.table_cells import build_ruled_table
from netra_ocr.pages.layout.table_completion import complete_table
from netra_ocr.pages.layout.table_grid import Grid

__all__ = ["assign_tables"]

# A grid with this many predicted rows for each ruled band does not have a rule between every two rows.
_MIN_ROWS_PER_BAND = 2
# A predicted table replaces a grid if it contains this fraction of the grid's segments, and finds many more rows
# or many segments outside the grid.
_MIN_COVERAGE = 0.8
_MIN_ROW_RATIO = 1.25
_MIN_OUTSIDE_RATIO = 0.5
_MIN_TABLE_PROBABILITY = 0.5
# In line heights. A taller grid of one row is a frame around columns of text.
_MAX_FRAGMENT_HEIGHT = 7.0
# A grid is a frame if it has few bands, many segments in each cell and a low table probability.
_MAX_FRAME_BAND_COUNT = 3
_MIN_PANEL_SEGMENT_COUNT = 3
_MAX_FRAME_PROBABILITY = 0.1


@dataclass(eq=False)
class _RuledTable:
    grid: Grid
    table: TableBlock
    segments: list[Segment]


def assign_tables(page: DecodedPage, grids: Sequence[Grid]) -> dict[Segment, TableBlock]:
    """Map each segment that is in a table to that table.

    A grid supplies spans and empty cells, so it takes precedence unless its rules cover only part of a table.
    """
    ruled_tables = {
        segment: ruled for ruled in _fill_grids([*page.segments, *page.noise], grids) for segment in ruled.segments
    }
    tables: dict[Segment, TableBlock] = {}
    predicted = {segment for cells in page.tables for cell in cells for segment in cell.segments}
    candidates = [segment for segment in page.segments if segment not in predicted]
    candidates += [segment for segment in page.noise if is_number(segment.text.text)]
    centers = np.array([(segment.text.center_x, segment.text.center_y) for segment in candidates]).reshape(-1, 2)
    for predicted_cells in page.tables:
        cells = [
            cell for cell in complete_table(predicted_cells, candidates, centers) if cell.segments[0] not in tables
        ]
        replaced = _find_replaced_tables(cells, ruled_tables)
        remaining = []
        for cell in cells:
            segments = [item for item in cell.segments if item not in ruled_tables or ruled_tables[item] in replaced]
            if segments:
                remaining.append(replace(cell, segments=segments))
        if table := build_predicted_table(remaining):
            tables |= {segment: table for cell in remaining for segment in cell.segments}
            for ruled in replaced:
                for segment in ruled.segments:
                    del ruled_tables[segment]
    return tables | {segment: ruled.table for segment, ruled in ruled_tables.items()}


def _fill_grids(segments: list[Segment], grids: Sequence[Grid]) -> Iterator[_RuledTable]:
    """Yield tables from the smallest grid to the largest, so that a nested table keeps its segments."""
    x, y = np.array([(segment.text.center_x, segment.text.center_y) for segment in segments]).T
    is_free = np.ones(len(segments), bool)
    for grid in sorted(grids, key=lambda grid: grid.box.width * grid.box.height):
        box = grid.box
        is_inside = is_free & (x >= box.x0) & (x <= box.x1) & (y >= box.y0) & (y <= box.y1)
        members = [segments[index] for index in np.flatnonzero(is_inside)]
        if members and (table := _fill_grid(grid, members)):
            is_free &= ~is_inside
            yield _RuledTable(grid, table, members)


def _fill_grid(grid: Grid, segments: list[Segment]) -> TableBlock | None:
    if not _is_frame(grid, segments) and (table := build_ruled_table(grid, segments)):
        return table
    if not _is_table_fragment(grid, segments):
        return None
    contents: dict[tuple[int, int], list[Segment]] = defaultdict(list)
    for segment in segments:
        contents[grid.locate(segment.text.center_x, segment.text.center_y)].append(segment)
    return build_table_block(grid.box, grid.shape, contents, [])


def _is_frame(grid: Grid, segments: list[Segment]) -> bool:
    """Return whether a grid with few cells only frames panels of text."""
    probability = fmean(segment.types[SegmentType.TABLE] for segment in segments)
    has_panels = len(segments) > _MIN_PANEL_SEGMENT_COUNT * grid.shape[0] * grid.shape[1]
    return grid.shape[0] <= _MAX_FRAME_BAND_COUNT and has_panels and probability < _MAX_FRAME_PROBABILITY


def _is_table_fragment(grid: Grid, segments: list[Segment]) -> bool:
    """Return whether a grid with one row or one filled column is a table, such as one that a page break cut off."""
    types = np.mean([segment.types for segment in segments], axis=0)
    is_low = grid.box.height < _MAX_FRAGMENT_HEIGHT * fmean(segment.text.height for segment in segments)
    is_body = types.argmax() not in {SegmentType.PAGE_HEADER, SegmentType.PAGE_FOOTER, SegmentType.NOISE}
    return bool(types[SegmentType.TABLE] > _MIN_TABLE_PROBABILITY or (grid.shape[0] == 1 and is_low and is_body))


def _find_replaced_tables(cells: list[Cell], ruled_tables: dict[Segment, _RuledTable]) -> set[_RuledTable]:
    counts = Counter(ruled_tables.get(segment) for cell in cells for segment in cell.segments)
    outside_count = counts[None]
    rows: dict[_RuledTable | None, set[int]] = defaultdict(set)
    for cell in cells:
        rows[ruled_tables.get(cell.segments[0])].add(cell.row)
    grid_counts = Counter(row for ruled, own_rows in rows.items() if ruled is not None for row in own_rows)
    replaced = set()
    for ruled, count in counts.items():
        if ruled is None or count < _MIN_COVERAGE * len(ruled.segments):
            continue
        is_sparse = len(rows[ruled]) >= _MIN_ROWS_PER_BAND * ruled.grid.shape[0]
        has_more_rows = len(rows[ruled]) > _MIN_ROW_RATIO * len(ruled.table.rows) + 1
        # Broken horizontal rules split one table into grids that stand side by side.
        shared_rows = {row for row in rows[ruled] if grid_counts[row] > 1}
        is_split = len(shared_rows) > _MIN_COVERAGE * len(rows[ruled])
        if (is_sparse and has_more_rows) or is_split or outside_count > _MIN_OUTSIDE_RATIO * count:
            replaced.add(ruled)
    return replaced
