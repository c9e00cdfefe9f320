"""Turn the model's predictions for each tile of a page into ordered segments and table cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from netra_ocr.pages.layout.clustering import cluster_groups
from netra_ocr.pages.layout.elements import Segment, TextElement
from netra_ocr.pages.layout.features import FloatArray, PageGeometry
from netra_ocr.pages.layout.labels import Flag, Relation, SegmentType
from netra_ocr.pages.layout.predictor import LayoutPredictor, Prediction
from netra_ocr.pages.layout.reading_order import decode_reading_order
from netra_ocr.pages.layout.tiling import MAX_TILE_SIZE, split_into_tiles

__all__ = ["Cell", "DecodedPage", "decode_page", "is_illegible_noise"]

# The probability from which a segment is noise, if it has at most `_SHORT_LENGTH` characters and if it has more.
_SHORT_NOISE_THRESHOLD = 0.7
_LONG_NOISE_THRESHOLD = 0.9
_SHORT_LENGTH = 4
_CONFIDENT_NOISE_THRESHOLD = 0.97
# Noise is discarded if its probability reaches the first value, and its confidence per character is below the second.
_DISCARD_THRESHOLD = 0.98
_MIN_LEGIBLE_CONFIDENCE = 0.85
_THRESHOLD = 0.5
_SAME_TABLE_THRESHOLD = 0.3
# A tile is predicted together with this many segments from the end of the previous tile.
_CONTEXT_SIZE = 30
_MAX_FIGURE_COUNT = 24
# In line heights.
_TILE_MARGIN = 8.0


@dataclass(eq=False)
class Cell:
    """A predicted table cell. `row` and `column` are unordered identifiers; `column` is None if it spans several."""

    segments: list[Segment]
    row: int
    column: int | None


@dataclass
class DecodedPage:
    """Each input segment is either in `segments`, which are in reading order, or in `noise`."""

    segments: list[Segment] = field(default_factory=list)
    noise: list[Segment] = field(default_factory=list)
    tables: list[list[Cell]] = field(default_factory=list)


def decode_page(
    predictor: LayoutPredictor, texts: Sequence[TextElement], geometry: PageGeometry, line_height: float
) -> DecodedPage:
    """Predict and decode the page tile by tile. `geometry` describes `texts`, in the same order."""
    page = DecodedPage()
    context: list[int] = []
    for tile in split_into_tiles(geometry.boxes, line_height):
        indices = [*context, *tile.tolist()]
        prediction = predictor.predict(_crop_geometry(geometry, indices, line_height))
        order = _decode_tile(page, prediction, [texts[index] for index in indices], len(context), indices)
        context = [*context, *(indices[index] for index in order)][-_CONTEXT_SIZE:]
    return page


def _crop_geometry(geometry: PageGeometry, indices: list[int], line_height: float) -> PageGeometry:
    boxes = geometry.boxes[indices]
    areas = np.prod(geometry.figures[:, 2:] - geometry.figures[:, :2], axis=1)
    figures = geometry.figures[np.argsort(-areas, kind="stable")]
    texts = [geometry.texts[index] for index in indices]
    tile = replace(geometry, boxes=boxes, strokes=geometry.strokes[indices], texts=texts)
    if len(geometry.boxes) <= MAX_TILE_SIZE:
        return replace(tile, figures=figures[:_MAX_FIGURE_COUNT])
    lower = np.maximum(boxes[:, :2].min(axis=0) - _TILE_MARGIN * line_height, geometry.page[:2])
    upper = np.minimum(boxes[:, 2:].max(axis=0) + _TILE_MARGIN * line_height, geometry.page[2:])

    def select_intersecting(corners: FloatArray) -> FloatArray:
        return corners[((corners.max(axis=1) >= lower) & (corners.min(axis=1) <= upper)).all(axis=1)]

    return replace(
        tile,
        figures=select_intersecting(figures.reshape(-1, 2, 2)).reshape(-1, 4)[:_MAX_FIGURE_COUNT],
        horizontal_rules=select_intersecting(geometry.horizontal_rules),
        vertical_rules=select_intersecting(geometry.vertical_rules),
        page=np.concatenate([lower, upper]),
    )


def _decode_tile(
    page: DecodedPage, prediction: Prediction, texts: list[TextElement], context_size: int, identifiers: list[int]
) -> list[int]:
    """Append the tile to `page`, and return its reading order as indices into `texts`, which start with the context."""
    segments = list(map(Segment, texts, prediction.types, prediction.alignments, prediction.flags))
    indices = []
    for index in range(context_size, len(texts)):
        if _is_noise(segments[index]):
            page.noise.append(segments[index])
        else:
            indices.append(index)
    pairs = np.ix_(indices, indices)
    relations = prediction.relations
    permutation = decode_reading_order(prediction.successor_logits[pairs], relations[Relation.PRECEDES][pairs])
    order = [indices[position] for position in permutation]
    for previous, index in zip([context_size - 1, *order], order, strict=False):
        if previous >= 0:
            segment = segments[index]
            segment.continues_line = bool(relations[Relation.SAME_LINE, previous, index] > _THRESHOLD)
            same_block = bool(relations[Relation.SAME_BLOCK, previous, index] > _THRESHOLD)
            segment.continues_block = same_block or segment.continues_line

    in_tables = [index for index in order if prediction.types[index, SegmentType.TABLE] > _THRESHOLD]
    clusters = cluster_groups(relations[Relation.SAME_TABLE], [[index] for index in in_tables], _SAME_TABLE_THRESHOLD)
    for cluster in sorted(clusters, key=min):
        members = [in_tables[position] for position in sorted(cluster)]
        cells = _decode_cells(prediction, members, segments, identifiers)
        is_adjacent = context_size > 0 and members[0] == order[0] and bool(page.tables)
        if is_adjacent and relations[Relation.SAME_TABLE, context_size - 1, members].mean() > _SAME_TABLE_THRESHOLD:
            page.tables[-1] += cells
        else:
            page.tables.append(cells)
    page.segments += [segments[index] for index in order]
    return order


def _is_noise(segment: Segment) -> bool:
    """The model does not see the recognizer's confidence, so the threshold rises with it."""
    threshold = _SHORT_NOISE_THRESHOLD if len(segment.text.text) <= _SHORT_LENGTH else _LONG_NOISE_THRESHOLD
    confidence = min(line.confidence for line in segment.text.lines)
    threshold += (_CONFIDENT_NOISE_THRESHOLD - threshold) * confidence**2
    return bool(segment.types[SegmentType.NOISE] > threshold)


def is_illegible_noise(segment: Segment) -> bool:
    """Return whether the layout model and the recognizer agree that `segment` is not text, as in a photo's texture."""
    lines = segment.text.lines
    if segment.types[SegmentType.NOISE] < _DISCARD_THRESHOLD or any(line.embedded for line in lines):
        return False
    return all(line.confidence < _MIN_LEGIBLE_CONFIDENCE ** len(line.text) for line in lines)


def _decode_cells(
    prediction: Prediction, members: list[int], segments: list[Segment], identifiers: list[int]
) -> list[Cell]:
    """Cluster one table's segments. Rows and columns take a member's page-wide identifier, so tiles never collide."""
    same_row = prediction.relations[Relation.SAME_ROW]
    same_cell = prediction.relations[Relation.SAME_BLOCK] * same_row
    clusters = cluster_groups(same_cell, [[index] for index in members], _THRESHOLD)
    groups = [[members[position] for position in cluster] for cluster in clusters]
    cells = [Cell([segments[index] for index in group], 0, None) for group in groups]
    for row in cluster_groups(same_row, groups, _THRESHOLD):
        for position in row:
            cells[position].row = identifiers[groups[row[0]][0]]
    is_spanning = [prediction.flags[group, Flag.COLUMN_SPAN].mean() > _THRESHOLD for group in groups]
    positions = [position for position in range(len(groups)) if not is_spanning[position]]
    single_groups = [groups[position] for position in positions]
    for column in cluster_groups(prediction.relations[Relation.SAME_COLUMN], single_groups, _THRESHOLD):
        for position in column:
            cells[positions[position]].column = identifiers[single_groups[column[0]][0]]
    return cells
