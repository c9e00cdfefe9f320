"""Evaluation reports as plain text, JSON and HTML."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from html import escape
from pathlib import Path
from typing import Any

from PIL import Image
from rapidfuzz.distance import Levenshtein

from netra_ocr.document import PageSource
from netra_ocr.evaluation.comparison import EngineResult
from netra_ocr.evaluation.metric import count_character_edits, normalize_for_scoring
from netra_ocr.evaluation.report_tables import ReportTable, build_report_tables
from netra_ocr.evaluation.test_sets import EvaluationSet
from netra_ocr.pages.loading import load_page
from netra_ocr.tokenization.clusters import split_clusters
from netra_ocr.utils.atomic_write import replace_atomically
from netra_ocr.utils.html_report import render_img_tag, write_html_report

__all__ = ["EvaluationRun", "format_text_report", "write_reports"]

# A test set, and each engine's result on it.
EvaluationRun = tuple[EvaluationSet, Sequence[EngineResult]]

_MAX_WORST_LINES = 25
_MAX_WORST_PAGES = 3
_MAX_PAGE_THUMBNAIL_SIZE = (900, 900)
_NOTE = (
    "Scores are in percent, with 95% bootstrap confidence intervals. CER and exact match ignore whitespace. Khmer has "
    "no spaces between words, so WER says little about it. A difference whose interval includes 0 is not significant."
)


def format_text_report(test_set: EvaluationSet, results: Sequence[EngineResult]) -> str:
    """Return the tables of scores as aligned plain text."""
    return "\n".join(_format_text_table(table) for table in build_report_tables(test_set, results))


def write_reports(output_directory: Path, runs: Sequence[EvaluationRun]) -> None:
    """Write `report.json`, with every prediction, and `report.html`, with the samples that have the most errors."""
    report = {"sets": [_serialize_run(test_set, results) for test_set, results in runs]}
    with replace_atomically(output_directory / "report.json") as file:
        file.write(json.dumps(report, ensure_ascii=False, indent=1).encode(errors="backslashreplace"))

    html_parts = [f'<p class="note">{_NOTE}</p>']
    for test_set, results in runs:
        html_parts.extend(_render_run(test_set, results))
    write_html_report(output_directory / "report.html", "Evaluation", html_parts)


def _format_text_table(table: ReportTable) -> str:
    rows = [table.header, *table.rows]
    widths = [max(len(cell) for cell in column) for column in zip(*rows, strict=True)]
    lines = [table.title]
    for row in rows:
        name_cell = row[0].ljust(widths[0])
        value_cells = [cell.rjust(width) for cell, width in zip(row[1:], widths[1:], strict=True)]
        lines.append("  " + "   ".join([name_cell, *value_cells]).rstrip())
    return "\n".join(lines) + "\n"


def _serialize_run(test_set: EvaluationSet, results: Sequence[EngineResult]) -> dict[str, Any]:
    return {
        "name": test_set.name,
        "kind": "pages" if test_set.is_page_level else "lines",
        "samples": test_set.sample_names,
        "labels": test_set.labels,
        "results": [_serialize_result(result) for result in results],
    }


def _serialize_result(result: EngineResult) -> dict[str, Any]:
    decoders = [
        {
            "decoder": benchmark.decoder,
            "cer": benchmark.cer,
            "exact_match": benchmark.exact_match,
            "ms": benchmark.ms_per_line,
            "tokens_a_pass": benchmark.tokens_per_pass,
        }
        for benchmark in result.decoder_benchmarks
    ]
    return {
        "model": result.engine_name,
        **result.scores,
        "tables": [asdict(score) for score in result.table_scores],
        "decoders": decoders,
        "predictions": result.predictions,
    }


def _render_run(test_set: EvaluationSet, results: Sequence[EngineResult]) -> Iterator[str]:
    summary, *details = build_report_tables(test_set, results)
    yield from _render_table(summary, heading_tag="h2")
    for table in details:
        yield from _render_table(table, heading_tag="h3")
    for result in results:
        yield from _render_worst_samples(test_set, result)


def _render_table(table: ReportTable, heading_tag: str) -> Iterator[str]:
    yield f"<{heading_tag}>{escape(table.title)}</{heading_tag}><table>"
    yield _render_row(table.header, cell_tag="th")
    for row in table.rows:
        yield _render_row(row, cell_tag="td")
    yield "</table>"


def _render_row(cells: Sequence[str], cell_tag: str) -> str:
    return "<tr>" + "".join(f"<{cell_tag}>{escape(cell)}</{cell_tag}>" for cell in cells)


def _render_worst_samples(test_set: EvaluationSet, result: EngineResult) -> Iterator[str]:
    edit_counts = [
        count_character_edits(prediction, label)
        for prediction, label in zip(result.predictions, test_set.labels, strict=True)
    ]
    incorrect_indices = [index for index, edit_count in enumerate(edit_counts) if edit_count > 0]
    incorrect_indices.sort(key=lambda index: -edit_counts[index])
    max_sample_count = _MAX_WORST_PAGES if test_set.is_page_level else _MAX_WORST_LINES

    yield f"<h3>{escape(result.engine_name)}: the worst of {len(incorrect_indices):,} samples with errors</h3>"
    for index in incorrect_indices[:max_sample_count]:
        pixels, _ = load_page(PageSource(test_set.images[index], 0))
        image = Image.fromarray(pixels)
        label_html, prediction_html = _highlight_diff(test_set.labels[index], result.predictions[index])
        yield f"<article><small>{escape(test_set.sample_names[index])}, edits: {edit_counts[index]}</small>"
        yield render_img_tag(image, _MAX_PAGE_THUMBNAIL_SIZE) if test_set.is_page_level else render_img_tag(image)
        yield f'<p lang="km"><small>label</small>{label_html}</p>'
        yield f'<p lang="km"><small>output</small>{prediction_html}</p></article>'


def _highlight_diff(label: str, prediction: str) -> tuple[str, str]:
    """Return both texts as HTML, normalized for scoring, with their differences highlighted.

    The diff is over whole clusters, since a dependent vowel cannot be rendered without its base letter.
    """
    label_clusters = split_clusters(normalize_for_scoring(label))
    predicted_clusters = split_clusters(normalize_for_scoring(prediction))
    label_html = ""
    prediction_html = ""
    for opcode in Levenshtein.opcodes(label_clusters, predicted_clusters):
        label_span = escape("".join(label_clusters[opcode.src_start : opcode.src_end]))
        predicted_span = escape("".join(predicted_clusters[opcode.dest_start : opcode.dest_end]))
        if opcode.tag == "equal":
            label_html += label_span
            prediction_html += predicted_span
        else:
            label_html += _wrap_in_tag(label_span, "ins")
            prediction_html += _wrap_in_tag(predicted_span, "del")
    return label_html, prediction_html


def _wrap_in_tag(html: str, tag: str) -> str:
    return f"<{tag}>{html}</{tag}>" if html else ""
