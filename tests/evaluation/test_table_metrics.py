import pytest
from hypothesis import given
from hypothesis import strategies as st

from netra_ocr.evaluation.table_metrics import compute_table_metrics, score_tables

TABLE = [["Name", "Total"], ["Books", "1,200"], ["Water", ""]]
ROWS = st.lists(st.text("abក", max_size=2), min_size=2, max_size=2)
TABLE_LISTS = st.lists(st.lists(ROWS, min_size=1, max_size=3), min_size=1, max_size=4)


@pytest.mark.parametrize(
    ("predicted_tables", "is_shape_correct", "exact_cell_count"),
    [
        pytest.param([TABLE], True, 6, id="identical"),
        pytest.param([[["Name", "To tal"], ["Books", "1,200"], ["Water", " "]]], True, 6, id="whitespace"),
        pytest.param([[["Name", "Total"], ["Books", "1.200"], ["Water", ""]]], True, 5, id="wrong character"),
        pytest.param([[["Name", "Total"], ["Books", ""], ["Water", "1,200"]]], True, 4, id="wrong position"),
        pytest.param([[["a", "b"]] * 3, TABLE], True, 6, id="best candidate"),
        pytest.param([TABLE[:2]], False, 0, id="missing row"),
        pytest.param([[[*row, ""] for row in TABLE]], False, 0, id="extra column"),
        pytest.param([], False, 0, id="no table"),
    ],
)
def test_score_tables_checks_shape_and_cell_positions(predicted_tables, is_shape_correct, exact_cell_count):
    (score,) = score_tables("a.png", predicted_tables, [TABLE])
    assert (score.row_count, score.column_count) == (3, 2)
    assert score.is_shape_correct == is_shape_correct
    assert score.exact_cell_count == exact_cell_count


def test_score_tables_matches_each_predicted_table_once():
    similar_table = [["Name", "Total"], ["Rent", "300"], ["Water", ""]]
    scores = score_tables("a.png", [TABLE], [similar_table, TABLE])
    assert [(score.is_shape_correct, score.exact_cell_count) for score in scores] == [(False, 0), (True, 6)]


@given(data=st.data(), tables=TABLE_LISTS)
def test_score_tables_is_perfect_when_predictions_permute_labels(data, tables):
    scores = score_tables("a.png", data.draw(st.permutations(tables)), tables)
    assert compute_table_metrics(scores) == {"table_shape_accuracy": 100, "table_cell_accuracy": 100}


def test_compute_table_metrics_counts_cells_of_unmatched_tables_as_wrong():
    scores = score_tables("a.png", [TABLE], [TABLE, [["a", "b"]]])
    assert compute_table_metrics(scores) == {"table_shape_accuracy": 50, "table_cell_accuracy": 75}
    assert compute_table_metrics([]) == {}
