"""Give a PDF that has no bookmarks one for each heading."""

from collections.abc import Iterable
from dataclasses import dataclass

import pikepdf
from pikepdf import Name

from netra_ocr.exporters.pdf.objects import get_entry

__all__ = ["Heading", "add_bookmarks"]


@dataclass(frozen=True)
class Heading:
    """A heading's text and level, and the top left corner of its box as it is displayed, in the page's user space."""

    text: str
    level: int
    pdf_page: pikepdf.Page
    position: tuple[float, float]


def add_bookmarks(pdf: pikepdf.Pdf, headings: Iterable[Heading]) -> None:
    """Add `headings`, which are in reading order, nested by level, unless `pdf` already has a bookmark."""
    if get_entry(pdf.Root, Name.Outlines, Name.First) is not None:
        return
    roots: list[pikepdf.OutlineItem] = []
    ancestors: list[tuple[int, pikepdf.OutlineItem]] = []
    for heading in headings:
        title = " ".join(heading.text.split())
        if not title:
            continue
        x, y = (round(value, 1) for value in heading.position)
        # A null zoom keeps the reader's.
        item = pikepdf.OutlineItem(title, pikepdf.Array([heading.pdf_page.obj, Name.XYZ, x, y, None]))
        while ancestors and ancestors[-1][0] >= heading.level:
            ancestors.pop()
        siblings = ancestors[-1][1].children if ancestors else roots
        siblings.append(item)
        ancestors.append((heading.level, item))
    if roots:
        pdf.Root.Outlines = pdf.make_indirect(pikepdf.Dictionary(Type=Name.Outlines))
        with pdf.open_outline() as outline:
            outline.root.extend(roots)
