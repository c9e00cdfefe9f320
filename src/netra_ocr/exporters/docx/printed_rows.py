"""Divide a block's text among the rows in which it was printed, as runs with the format of each word."""

import bisect
import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from netra_ocr.document import TextLine, Word
from netra_ocr.exporters.docx.geometry import PageTransform, Rect, get_union
from netra_ocr.exporters.docx.model import Run
from netra_ocr.exporters.docx.text_metrics import get_khmer_width_factor, measure_text
from netra_ocr.exporters.line_alignment import align_lines
from netra_ocr.exporters.low_confidence import is_low_confidence
from netra_ocr.exporters.options import ExportOptions

__all__ = ["Row", "RowReader", "Segment", "merge_runs", "slice_runs"]

_TOKEN = re.compile(r"\S+\s*")
# In line heights, for two lines of one row.
_MAX_CENTER_OFFSET = 0.55
_MAX_HORIZONTAL_OVERLAP = 1.0


@dataclass
class Segment:
    """One recognized line.

    Args:
        runs: Its part of the block's text.
        separator: The white space between it and the next segment.
        khmer_width_factor: That of the Khmer font in which it will be set.
        font_size: The measured size in points, or 0.
        second_word_x: Where its second word starts, if that is known.
    """

    runs: list[Run]
    separator: str
    rect: Rect
    khmer_width_factor: float
    font_size: float = 0.0
    second_word_x: float | None = None

    @cached_property
    def em_width(self) -> float:
        return sum(measure_text(run.text, run.bold, run.muol, self.khmer_width_factor) for run in self.runs)

    @property
    def text(self) -> str:
        return "".join(run.text for run in self.runs)


@dataclass
class Row:
    """The segments on one baseline, from left to right."""

    segments: list[Segment]

    @cached_property
    def rect(self) -> Rect:
        """It has the vertical extent of the widest segment, which superscripts and noise do not shift."""
        bounds = get_union(segment.rect for segment in self.segments)
        widest = max((segment.rect for segment in self.segments), key=lambda rect: rect.width)
        return Rect(bounds.x0, widest.y0, bounds.x1, widest.y1)

    @property
    def has_hard_break(self) -> bool:
        return "\n" in self.segments[-1].separator


@dataclass(frozen=True)
class RowReader:
    """Reads the rows of the blocks of one page."""

    transform: PageTransform
    options: ExportOptions

    @cached_property
    def _width_factor(self) -> float:
        return get_khmer_width_factor(self.options.khmer_font)

    def read_rows(self, text: str, lines: Sequence[TextLine], bold: bool) -> list[Row] | None:
        """Return rows that join to the stripped `text`, or None unless `lines` spell it from top to bottom.

        Args:
            text: The text of a block or a cell.
            lines: Its lines, in the order of `text`.
            bold: Whether all of it is bold, whatever was measured.
        """
        aligned_lines = [aligned for aligned in align_lines(text, lines) or [] if aligned.end > aligned.start]
        if not aligned_lines or any(map(self.transform.get_quarter_turns, lines)):
            return None
        rows: list[Row] = []
        next_starts = [aligned.start for aligned in aligned_lines[1:]]
        for aligned, next_start in itertools.zip_longest(aligned_lines, next_starts):
            separator = "" if next_start is None else text[aligned.end : next_start]
            segment = self._create_segment(text[aligned.start : aligned.end], separator, aligned.line, bold)
            previous = rows[-1].segments[-1] if rows else None
            if previous and "\n" not in previous.separator and _continues_row(previous.rect, segment.rect):
                rows[-1].segments.append(segment)
            else:
                rows.append(Row([segment]))
        is_descending = all(above.rect.y0 < below.rect.center_y for above, below in itertools.pairwise(rows))
        return rows if is_descending else None

    def create_unlocated_rows(self, text: str, lines: Sequence[TextLine], bold: bool, rect: Rect) -> list[Row]:
        """Return a row at `rect` for each hard line of `text`. A word keeps its format if it occurs in `lines`."""
        word_by_text = {word.text: word for line in lines for word in self._get_words(line)}
        muol = bool(lines) and all(line.muol for line in lines)
        sizes = sorted(line.font_size for line in lines if line.font_size)
        font_size = self.transform.scale * sizes[len(sizes) // 2] if sizes else 0.0
        rows = []
        for hard_line in text.strip().split("\n"):
            tokens = _TOKEN.findall(hard_line)
            runs = merge_runs(self._create_run(token, word_by_text.get(token.strip()), bold, muol) for token in tokens)
            rows.append(Row([Segment(runs, "\n", rect, self._width_factor, font_size)]))
        return rows

    def _create_segment(self, text: str, separator: str, line: TextLine, bold: bool) -> Segment:
        words = self._get_words(line)
        word_ends = list(itertools.accumulate(len(word.text) for word in words))
        runs = []
        offset = 0
        for token in _TOKEN.findall(text):
            word = words[bisect.bisect_right(word_ends, offset)] if words else None
            runs.append(self._create_run(token, word, bold, line.muol))
            offset += len(token.rstrip())
        font_size = self.transform.scale * line.font_size
        second_word_x = self.transform.map_box(words[1].bbox).x0 if len(words) > 1 else None
        rect = self.transform.map_line(line)
        return Segment(merge_runs(runs), separator, rect, self._width_factor, font_size, second_word_x)

    def _get_words(self, line: TextLine) -> list[Word]:
        # Estimating words takes time, and they would have no format.
        return line.get_words() if line.words or self.options.highlight_low_confidence else []

    def _create_run(self, text: str, word: Word | None, bold: bool, muol: bool) -> Run:
        is_highlighted = self.options.highlight_low_confidence and word is not None and is_low_confidence(word)
        # Muol has no bold face.
        is_bold = (bold and not muol) or (word is not None and word.bold)
        return Run(text, is_bold, muol, is_highlighted)


def _continues_row(previous: Rect, rect: Rect) -> bool:
    height = max(previous.height, rect.height)
    is_aligned = abs(rect.center_y - previous.center_y) < _MAX_CENTER_OFFSET * height
    return is_aligned and rect.x0 > max(previous.x0, previous.x1 - _MAX_HORIZONTAL_OVERLAP * height)


def merge_runs(runs: Iterable[Run]) -> list[Run]:
    """Join neighbors that have one format. The white space after a highlighted word is not highlighted."""
    pieces = []
    for run in runs:
        word = run.text.rstrip() if run.highlighted else run.text
        pieces.append(run._replace(text=word))
        if word != run.text:
            pieces.append(run._replace(text=run.text[len(word) :], highlighted=False))
    groups = itertools.groupby((run for run in pieces if run.text), key=lambda run: run[1:])
    return [Run("".join(run.text for run in group), *run_format) for run_format, group in groups]


def slice_runs(runs: Iterable[Run], start: int, end: int | None = None) -> list[Run]:
    """Return the runs of the characters from `start` to `end`."""
    sliced = []
    offset = 0
    for run in runs:
        if text := run.text[max(start - offset, 0) : None if end is None else max(end - offset, 0)]:
            sliced.append(run._replace(text=text))
        offset += len(run.text)
    return sliced
