"""Table accuracy: whether a table has the labeled shape, and how many cells are exact and in the right position."""

from collections.abc import Sequence
from dataclasses import dataclass

from netra_ocr.evaluation.metric import normalize_for_scoring

__all__ = ["Table", "TableScore", "compute_table_metrics", "score_tables"]

# The text of each cell, row by row. All rows have the same length, and positions that a merged cell covers are "".
Table = list[list[str]]


@dataclass(frozen=True)
class TableScore:
    """The result for one labeled table.

    Args:
        sample: The name of the file that has the table.
        table_index: The table's index among the labeled tables of that file.
        row_count: The number of labeled rows.
        column_count: The number of labeled columns.
        is_shape_correct: Whether the table was matched with a predicted table of the same shape.
        exact_cell_count: The number of cells whose text equals that table's at the same row and column, after
            `normalize_for_scoring`. It is 0 if the shape is wrong.
    """

    sample: str
    table_index: int
    row_count: int
    column_count: int
    is_shape_correct: bool
    exact_cell_count: int

    @property
    def cell_count(self) -> int:
        """The number of labeled cells, including empty ones."""
        return self.row_count * self.column_count

    @property
    def cell_accuracy(self) -> float:
        """The percentage of cells that are exact."""
        return 100 * self.exact_cell_count / self.cell_count


def score_tables(sample: str, predicted_tables: Sequence[Table], labeled_tables: Sequence[Table]) -> list[TableScore]:
    """Score each labeled table of one file. Predicted tables that match no labeled table are ignored.

    Tables of the same shape are matched one to one, greedily by the number of exact cells, so their order is irrelevant
    and one predicted table cannot count for two labeled tables.
    """
    exact_count_by_pair = {
        (label_index, prediction_index): _count_exact_cells(predicted_table, labeled_table)
        for label_index, labeled_table in enumerate(labeled_tables)
        for prediction_index, predicted_table in enumerate(predicted_tables)
        if _get_row_lengths(predicted_table) == _get_row_lengths(labeled_table)
    }
    exact_count_by_label: dict[int, int] = {}
    matched_predictions: set[int] = set()
    for (label_index, prediction_index), exact_count in sorted(exact_count_by_pair.items(), key=lambda item: -item[1]):
        if label_index not in exact_count_by_label and prediction_index not in matched_predictions:
            exact_count_by_label[label_index] = exact_count
            matched_predictions.add(prediction_index)

    return [
        TableScore(
            sample=sample,
            table_index=index,
            row_count=len(table),
            column_count=len(table[0]),
            is_shape_correct=index in exact_count_by_label,
            exact_cell_count=exact_count_by_label.get(index, 0),
        )
        for index, table in enumerate(labeled_tables)
    ]


def compute_table_metrics(table_scores: Sequence[TableScore]) -> dict[str, float]:
    """Return `table_shape_accuracy` over tables and `table_cell_accuracy` over cells, in percent, or {} if none."""
    if not table_scores:
        return {}
    correct_shape_count = sum(1 for score in table_scores if score.is_shape_correct)
    exact_cell_count = sum(score.exact_cell_count for score in table_scores)
    cell_count = sum(score.cell_count for score in table_scores)
    return {
        "table_shape_accuracy": 100 * correct_shape_count / len(table_scores),
        "table_cell_accuracy": 100 * exact_cell_count / cell_count,
    }


def _get_row_lengths(table: Table) -> list[int]:
    return [len(row) for row in table]


def _count_exact_cells(predicted_table: Table, labeled_table: Table) -> int:
    return sum(
        1
        for predicted_row, labeled_row in zip(predicted_table, labeled_table, strict=True)
        for prediction, label in zip(predicted_row, labeled_row, strict=True)
        if normalize_for_scoring(prediction) == normalize_for_scoring(label)
    )
