"""Attach a page's footnotes to its text, at their reference marks where those were recognized."""

import re
from collections.abc import Iterable, Sequence

from netra_ocr.exporters.docx.model import Element, Footnote, Paragraph, Run, iter_paragraphs
from netra_ocr.exporters.docx.printed_rows import slice_runs

__all__ = ["attach_footnotes", "number_footnotes"]

_MARK = re.compile(r"\(\d{1,2}\)|\[\d{1,2}\]|\d{1,2}(?![\d.,/:%-])|[⁰¹²³⁴-⁹]{1,2}|[*†‡]{1,3}")
_ARABIC_NUMBER = re.compile("[1-9][0-9]*")
# A bare number is a reference only if it is joined to a word, or to the punctuation after one.
_WORD_END = r"(?:(?<=[a-z\u1780-\u17d3])|(?<=[a-z\u1780-\u17d3][.,;)”’។]))"


def attach_footnotes(elements: Sequence[Element], footnotes: Sequence[Footnote]) -> None:
    """Add a reference to each of `footnotes` to `elements`, in order, since the references determine their order.

    `elements` must have text. Marks stay as printed. A footnote whose mark does not occur exactly once
    gets an invisible reference.
    """
    # Word does not show a footnote whose reference is in a repeating header row.
    candidates = iter_paragraphs(elements, include_header_rows=False) if footnotes else []
    paragraphs = [paragraph for paragraph in candidates if paragraph.runs]
    texts = [_get_text(paragraph) for paragraph in paragraphs]
    blank_references: list[Run] = []
    replacements = []
    previous_end = (0, 0)
    for footnote in footnotes:
        first = footnote.paragraphs[0]
        mark = _MARK.match(_get_text(first))
        matches = _find_references(mark[0], texts) if mark else []
        if not mark or len(matches) != 1 or matches[0] < previous_end:
            blank_references.append(Run("", footnote=footnote))
            continue
        index, start = matches[0]
        previous_end = (index, start + len(mark[0]))
        is_superscript = not mark[0].isdigit() or mark[0].isdecimal()
        references = [*blank_references, Run(mark[0], superscript=is_superscript, footnote=footnote)]
        replacements.append((paragraphs[index], start, start + len(mark[0]), references))
        blank_references = []
        first.runs = [Run(mark[0], superscript=is_superscript), *slice_runs(first.runs, mark.end())]

    for paragraph, start, end, references in reversed(replacements):
        paragraph.runs = [*slice_runs(paragraph.runs, 0, start), *references, *slice_runs(paragraph.runs, end)]
    if blank_references:
        paragraphs[-1].runs += blank_references


def number_footnotes(paragraphs: Iterable[Paragraph]) -> int:
    """Let Word number the footnotes whose printed marks are consecutive Arabic numbers, and return the first one."""
    numbers: list[int] = []
    for run in (run for paragraph in paragraphs for run in paragraph.runs):
        if run.footnote and _ARABIC_NUMBER.fullmatch(run.text) and (not numbers or int(run.text) == numbers[-1] + 1):
            run.footnote.is_automatic = True
            first_runs = run.footnote.paragraphs[0].runs
            first_runs[0] = first_runs[0]._replace(is_footnote_number=True)
            numbers.append(int(run.text))
    return numbers[0] if numbers else 1


def _get_text(paragraph: Paragraph) -> str:
    return "".join(run.text for run in paragraph.runs)


def _find_references(mark: str, texts: Sequence[str]) -> list[tuple[int, int]]:
    """Return the index in `texts` and the offset of each occurrence of `mark` that can be a reference."""
    prefix = _WORD_END if mark.isdecimal() else r"(?<=[^*])"
    pattern = re.compile(rf"{prefix}{re.escape(mark)}(?![\w*]|[.,/-]\d)")
    return [(index, match.start()) for index, text in enumerate(texts) for match in pattern.finditer(text)]
