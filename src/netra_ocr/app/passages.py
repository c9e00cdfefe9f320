"""Join and split passages: the lines of a block or a table cell, together with their joined text."""

from dataclasses import dataclass, field

from netra_ocr.app.line_splicing import join_texts
from netra_ocr.document import TextLine
from netra_ocr.errors import DocumentError
from netra_ocr.exporters.line_alignment import AlignedLine, align_lines

__all__ = ["Passage"]


@dataclass(frozen=True)
class Passage:
    text: str = ""
    lines: list[TextLine] = field(default_factory=list)

    @classmethod
    def from_line(cls, line: TextLine) -> "Passage":
        return cls(line.text.strip(), [line])

    def align(self) -> list[AlignedLine]:
        """Locate the lines in the text.

        Raises:
            DocumentError: If the text has other content than the lines.
        """
        aligned_lines = align_lines(self.text, self.lines)
        if aligned_lines is None:
            raise DocumentError("This text was changed in the JSON file and differs from its lines, so it cannot split")
        return aligned_lines

    def join(self, other: "Passage", has_hard_break: bool = False) -> "Passage":
        """Append `other` as a soft wrap, or after a space if it continues the same row."""
        lines = [*self.lines, *other.lines]
        if not self.text or not other.text:
            return Passage(self.text or other.text, lines)
        if has_hard_break:
            return Passage(f"{self.text}\n{other.text}", lines)
        last_line = next((line for line in reversed(self.lines) if line.text.strip()), None)
        first_line = next((line for line in other.lines if line.text.strip()), None)
        if last_line is None or first_line is None:
            return Passage(f"{self.text} {other.text}", lines)
        return Passage(join_texts(self.text, last_line, first_line, other.text), lines)

    def split(self, index: int) -> tuple["Passage", "Passage"]:
        """Return the passages of `lines[:index]` and `lines[index:]`. A rejoined word gets its hyphen back."""
        if index >= len(self.lines):
            return self, Passage()
        if index <= 0:
            return Passage(), self
        last = next((item for item in reversed(self.align()[:index]) if item.start < item.end), None)
        end = last.end if last else 0
        hyphen = "-" if last and last.is_hyphen_removed else ""
        return (
            Passage(self.text[:end] + hyphen, self.lines[:index]),
            Passage(self.text[end:].lstrip(), self.lines[index:]),
        )

    def insert(self, index: int, other: "Passage") -> "Passage":
        """Insert `other` before `lines[index]`. Where there was a hard break, there is one on both sides of it."""
        has_hard_break = 0 < index < len(self.lines) and self.align()[index - 1].has_hard_break
        head, tail = self.split(index)
        return head.join(other, has_hard_break).join(tail, has_hard_break)
