"""Heading levels, from the divisions of legal texts and from outline numbers."""

import re
from collections.abc import Sequence
from enum import IntEnum

from netra_ocr.document import Block

__all__ = ["MAX_LEVEL", "get_page_level", "is_division_label", "normalize_heading_levels"]

MAX_LEVEL = 6


class _Rank(IntEnum):
    """The types of heading that have one level throughout a document, from the highest."""

    TITLE = 0
    BOOK = 1
    PART = 2
    CHAPTER = 3
    SECTION = 4
    SUBSECTION = 5
    ROMAN_NUMERAL = 6
    OUTLINE_1 = 7
    OUTLINE_2 = 8
    OUTLINE_3 = 9
    LETTER = 10
    ARTICLE = 11


_NUMBER = r" ?(?:ទី)? ?(?:\d|[IVXL]+\b)"
_DIVISION_PATTERNS = {
    _Rank.BOOK: re.compile(rf"(?:គន្ថី|(?i:book)){_NUMBER}"),
    _Rank.PART: re.compile(rf"(?:មាតិកា|(?i:title|part)){_NUMBER}"),
    _Rank.CHAPTER: re.compile(rf"(?:ជំពូក|(?i:chapter)){_NUMBER}"),
    _Rank.SECTION: re.compile(rf"(?:ផ្នែក|(?i:section)){_NUMBER}"),
    _Rank.SUBSECTION: re.compile(rf"(?:កថាភាគ|(?i:sub-?section)){_NUMBER}"),
    _Rank.ARTICLE: re.compile(rf"(?:មាត្រា|ប្រការ|(?i:article)){_NUMBER}"),
}
_OUTLINE_PATTERNS = {
    _Rank.ROMAN_NUMERAL: re.compile(r"[IVX]{1,4} ?[.)-](?: |[ក-អ])"),
    _Rank.LETTER: re.compile(r"\(?[ក-ញA-Ha-h] ?[.)-](?![ក-អA-Z]\.)(?: |[ក-អ])"),
    _Rank.OUTLINE_3: re.compile(r"\d{1,2}\.\d{1,2}\.\d{1,2}(?!\d)"),
    _Rank.OUTLINE_2: re.compile(r"\d{1,2}\.\d{1,2}(?![\d.]\d)"),
    _Rank.OUTLINE_1: re.compile(r"\d{1,2}(?![.,/]?\d)"),
}
_LABEL_END = re.compile(r"\d*[ .:៖_–-]*")
# Unnumbered headings that are siblings of the highest numbered ones.
_FRONT_OR_BACK_MATTER = re.compile(
    r"(?i:abstract|acknowledge?ments?|annex|appendix|bibliography|preface|references)\b|ឯកសារយោង|ឧបសម្ព័ន្ធ|អារម្ភកថា"
)
# The level of each rank on a page that is analyzed without the rest of its document.
_PAGE_LEVELS = {
    _Rank.BOOK: 1,
    _Rank.PART: 2,
    _Rank.CHAPTER: 3,
    _Rank.SECTION: 4,
    _Rank.SUBSECTION: 5,
    _Rank.ROMAN_NUMERAL: 2,
    _Rank.OUTLINE_1: 2,
    _Rank.OUTLINE_2: 3,
    _Rank.OUTLINE_3: 4,
    _Rank.LETTER: 3,
    _Rank.ARTICLE: 6,
}
_TITLE_LEVEL = 1
_UNNUMBERED_LEVEL = 2
_MARGIN_TYPES = frozenset({"page_header", "page_footer", "footnote"})


def is_division_label(text: str) -> bool:
    """Return whether `text` is only a division's name and number, such as `Article 12.`."""
    matches = (pattern.match(text) for pattern in _DIVISION_PATTERNS.values())
    return any(match and _LABEL_END.fullmatch(text, match.end()) for match in matches)


def get_page_level(text: str, is_prominent: bool) -> int:
    """Return a heading's level without its document. `is_prominent` is whether it is centered or very large."""
    rank = _get_numbered_rank(text)
    if rank is not None:
        return _PAGE_LEVELS[rank]
    return _TITLE_LEVEL if is_prominent else _UNNUMBERED_LEVEL


def normalize_heading_levels(blocks: Sequence[Block]) -> None:
    """Replace the levels from `get_page_level` in a whole document's `blocks` by consecutive levels from 1.

    Headings of one rank get one level. A heading without a rank is one level below the last heading that has one.
    """
    headings = _rank_headings(blocks)
    ranks = _sort_ranks([rank for _, rank in headings if rank is not None])
    # With more ranks than levels, the highest ranks share level 1, so that the frequent ones stay distinct.
    excess_count = max(len(ranks) - MAX_LEVEL, 0)
    level_by_rank = {rank: max(index + 1 - excess_count, 1) for index, rank in enumerate(ranks)}
    numbered_levels = [level for rank, level in level_by_rank.items() if rank != _Rank.TITLE]

    parent_level = 1 if ranks else 0
    for heading, rank in headings:
        if rank is not None:
            parent_level = level_by_rank[rank]
        elif numbered_levels and _FRONT_OR_BACK_MATTER.match(heading.text):
            parent_level = numbered_levels[0]
        else:
            heading.level = min(parent_level + 1, MAX_LEVEL)
            continue
        heading.level = parent_level


def _sort_ranks(heading_ranks: list[_Rank]) -> list[_Rank]:
    """Return the distinct ranks from the highest. Letters outrank Arabic numbers if they occur first."""
    ranks = sorted(set(heading_ranks))
    has_both = _Rank.LETTER in ranks and _Rank.OUTLINE_1 in ranks
    if has_both and heading_ranks.index(_Rank.LETTER) < heading_ranks.index(_Rank.OUTLINE_1):
        ranks.remove(_Rank.LETTER)
        ranks.insert(ranks.index(_Rank.OUTLINE_1), _Rank.LETTER)
    return ranks


def _get_numbered_rank(text: str) -> _Rank | None:
    for rank, pattern in (_DIVISION_PATTERNS | _OUTLINE_PATTERNS).items():
        if pattern.match(text):
            return rank
    return None


def _rank_headings(blocks: Sequence[Block]) -> list[tuple[Block, _Rank | None]]:
    headings = []
    # The rank of the previous block, if that is a division's label, whose name may follow as a heading of its own.
    label_rank = None
    for block in blocks:
        if block.type in _MARGIN_TYPES:
            continue
        if block.type != "heading":
            label_rank = None
            continue
        rank = _get_numbered_rank(block.text)
        if rank is None and label_rank is not None:
            rank = label_rank
        elif rank is None and block.level == _TITLE_LEVEL:
            rank = _Rank.TITLE
        label_rank = rank if is_division_label(block.text) else None
        headings.append((block, rank))

    if any(rank not in {None, _Rank.TITLE} for _, rank in headings):
        return [(heading, None if _is_front_or_back_matter(heading, rank) else rank) for heading, rank in headings]
    return headings


def _is_front_or_back_matter(heading: Block, rank: _Rank | None) -> bool:
    return rank == _Rank.TITLE and _FRONT_OR_BACK_MATTER.match(heading.text) is not None
