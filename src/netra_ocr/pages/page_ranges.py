"""Parse a page selection: ranges such as `"1-3,7,10-"`, or page numbers such as `[1, 3]`."""

import re
from collections.abc import Iterable, Iterator
from numbers import Integral

from netra_ocr.errors import ImageError, InvalidArgumentError
from netra_ocr.processing.image_io import ImageSource, describe_source

__all__ = ["PageSelection", "parse_ranges", "select_pages"]

# Pages are counted from 1.
PageSelection = str | int | Iterable[int]
# The first and the last page number. The last is None for a range that extends to the end.
_PageRange = tuple[int, int | None]

_RANGE = re.compile(r"\s*(?P<first>\d+)\s*(?:(?P<dash>[-–])\s*(?P<last>\d*)\s*)?")


def parse_ranges(pages: str) -> list[_PageRange]:
    """Parse comma-separated ranges of page numbers.

    Raises:
        InvalidArgumentError: If a range is malformed or empty.
    """
    return [_parse_range(text) for text in pages.split(",")]


def _parse_range(text: str) -> _PageRange:
    if match := _RANGE.fullmatch(text):
        first = int(match["first"])
        last = int(match["last"] or first)
        if 1 <= first <= last:
            is_open_ended = match["dash"] and not match["last"]
            return first, None if is_open_ended else last
    raise InvalidArgumentError(f"pages: {text.strip()!r} is not a range of pages; expected a form like 1-3,7,10-")


def _iterate_ranges(pages: PageSelection) -> Iterator[_PageRange]:
    if isinstance(pages, str):
        yield from parse_ranges(pages)
        return
    numbers: Iterable[object] = pages if isinstance(pages, Iterable) else [pages]
    for number in numbers:
        if isinstance(number, bool) or not isinstance(number, Integral) or int(number) < 1:
            raise InvalidArgumentError(f"pages: {number!r} is not a page number; expected an integer from 1")
        yield int(number), int(number)


def select_pages(source: ImageSource, page_count: int, pages: PageSelection | None) -> list[int]:
    """Return the ascending indices, from 0, that `pages` selects, or all if it is None.

    Raises:
        ImageError: If `source`, which has `page_count` pages, has none, or ends before a page that `pages` names.
        InvalidArgumentError: If `pages` is malformed or empty.
    """
    if not page_count:
        raise ImageError(f"{describe_source(source)}: it has no pages")
    indices: set[int] = set()
    for first, last in _iterate_ranges("1-" if pages is None else pages):
        if (last or first) > page_count:
            noun = "page" if page_count == 1 else "pages"
            raise ImageError(
                f"{describe_source(source)}: it has {page_count} {noun}, so there is no page {last or first}"
            )
        indices.update(range(first - 1, last or page_count))
    if not indices:
        raise InvalidArgumentError(f"pages={pages!r} selects no page; pass None for all")
    return sorted(indices)
