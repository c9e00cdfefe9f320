"""An HTML report that shows each image above its label and issues, for visual inspection."""

from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from netra_ocr.data.samples import ValidationIssue
from netra_ocr.data.validation import ValidatedSample
from netra_ocr.processing.image_io import load_image
from netra_ocr.utils.html_report import render_img_tag, write_html_report

__all__ = ["write_validation_report"]

_MAX_SAMPLE_COUNT = 2000


def write_validation_report(
    path: Path, validated_samples: Sequence[ValidatedSample], load_issues: Sequence[ValidationIssue]
) -> None:
    """Write the report, with errors first and then warnings. `load_issues` are the issues that have no sample."""
    write_html_report(path, "Dataset validation", _render_body(validated_samples, load_issues))


def _render_body(validated_samples: Sequence[ValidatedSample], load_issues: Sequence[ValidationIssue]) -> Iterator[str]:
    by_severity = sorted(validated_samples, key=lambda item: (item.is_valid, not item.issues))
    listed_samples = by_severity[:_MAX_SAMPLE_COUNT]
    yield f'<p class="note">{len(listed_samples):,} of {len(validated_samples):,} lines, those with issues first.</p>'
    for issue in load_issues:
        yield f"<article><small>{escape(issue.location)}</small>{_render_issue(issue)}</article>"
    for item in listed_samples:
        yield _render_sample(item)


def _render_sample(item: ValidatedSample) -> str:
    image = render_img_tag(load_image(item.sample.image)) if item.image_hash else ""
    label = f'<p lang="km">{escape(item.sample.raw_text)}</p>'
    issues = "".join(_render_issue(issue) for issue in item.issues)
    return f"<article><small>{escape(item.sample.location)}</small>{image}{label}{issues}</article>"


def _render_issue(issue: ValidationIssue) -> str:
    css_class = "error" if issue.is_error else "warning"
    return f'<p><span class="{css_class}">{escape(issue.message)}</span></p>'
