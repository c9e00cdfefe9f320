"""The tables of scores that the text report and the HTML report share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from netra_ocr.evaluation.comparison import EngineResult
from netra_ocr.evaluation.test_sets import EvaluationSet

__all__ = ["ReportTable", "build_report_tables"]


@dataclass(frozen=True)
class ReportTable:
    """A table whose cells are already formatted."""

    title: str
    header: list[str]
    rows: list[list[str]]


def build_report_tables(test_set: EvaluationSet, results: Sequence[EngineResult]) -> Iterator[ReportTable]:
    """Yield the summary of all engines, and then each engine's table accuracy and decoder comparison, if it has any."""
    yield _build_summary(test_set, results)
    for result in results:
        if result.table_scores:
            yield _build_table_accuracy(test_set, result)
        if result.decoder_benchmarks:
            yield _build_decoder_comparison(result)


def _build_summary(test_set: EvaluationSet, results: Sequence[EngineResult]) -> ReportTable:
    columns = {
        "model": [result.engine_name for result in results],
        "CER": [_format_score(result.scores, "cer", ".2f") for result in results],
        "WER": [_format_score(result.scores, "wer", ".1f") for result in results],
        "exact": [_format_score(result.scores, "exact_match", ".1f") for result in results],
        "CER minus first": [_format_score(result.scores, "cer_difference", "+.2f") for result in results],
        "errors in least confident 10%": [_format_low_confidence_errors(result.scores) for result in results],
        "ms/page" if test_set.is_page_level else "ms/line": [f"{result.scores['ms']:.1f}" for result in results],
    }
    nonempty_columns = {name: cells for name, cells in columns.items() if any(cells)}
    sample_type = "files" if test_set.is_page_level else "lines"
    return ReportTable(
        title=f"{test_set.name}: {len(test_set.labels):,} {sample_type}",
        header=list(nonempty_columns),
        rows=[list(row) for row in zip(*nonempty_columns.values(), strict=True)],
    )


def _format_score(scores: Mapping[str, Any], key: str, format_spec: str) -> str:
    if key not in scores:
        return ""
    low, high = scores[f"{key}_interval"]
    return f"{scores[key]:{format_spec}} [{low:{format_spec}}, {high:{format_spec}}]"


def _format_low_confidence_errors(scores: Mapping[str, Any]) -> str:
    fraction = scores.get("low_confidence_error_fraction")
    return "" if fraction is None else f"{100 * fraction:.1f}"


def _build_table_accuracy(test_set: EvaluationSet, result: EngineResult) -> ReportTable:
    rows = [
        [
            str(Path(score.sample).relative_to(test_set.name)),
            str(score.table_index + 1),
            f"{score.row_count} x {score.column_count}",
            "yes" if score.is_shape_correct else "no",
            f"{score.cell_accuracy:.1f}",
        ]
        for score in result.table_scores
    ]
    correct_shape_count = sum(1 for score in result.table_scores if score.is_shape_correct)
    cell_accuracy = result.scores["table_cell_accuracy"]
    rows.append(["all", "", "", f"{correct_shape_count} of {len(result.table_scores)}", f"{cell_accuracy:.1f}"])
    return ReportTable(
        title=f"Table accuracy of {result.engine_name}",
        header=["file", "table", "rows x columns", "correct shape", "exact cells"],
        rows=rows,
    )


def _build_decoder_comparison(result: EngineResult) -> ReportTable:
    rows = [
        [
            benchmark.decoder,
            f"{benchmark.cer:.2f}",
            f"{benchmark.exact_match:.1f}",
            f"{benchmark.ms_per_line:.1f}",
            f"{benchmark.tokens_per_pass:.2f}" if benchmark.tokens_per_pass > 0 else "",
        ]
        for benchmark in result.decoder_benchmarks
    ]
    return ReportTable(
        title=f"Decoders of {result.engine_name}, on {result.scores['back_end']}",
        header=["decoder", "CER", "exact", "ms/line", "tokens/pass"],
        rows=rows,
    )
