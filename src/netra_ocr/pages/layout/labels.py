"""The classes and relations that the layout model predicts. Their values are indices into its outputs."""

from enum import IntEnum

__all__ = ["TOKEN_OUTPUT_COUNT", "Alignment", "Flag", "Label", "Relation", "SegmentType"]


class SegmentType(IntEnum):
    """The type of the block that contains a segment."""

    PARAGRAPH = 0
    HEADING = 1
    LIST_ITEM = 2
    CAPTION = 3
    TABLE = 4
    PAGE_HEADER = 5
    PAGE_FOOTER = 6
    FOOTNOTE = 7
    NOISE = 8


class Alignment(IntEnum):
    """The horizontal alignment of a block in its column. Justified text is `LEFT`."""

    LEFT = 0
    CENTER = 1
    RIGHT = 2


class Flag(IntEnum):
    """Binary properties of a segment in a table."""

    HEADER_ROW = 0
    COLUMN_SPAN = 1


class Relation(IntEnum):
    """Relations from a source segment to a target segment.

    A logical line ends at a hard line break, so it includes soft-wrapped rows. In a table, a block is a cell.
    """

    SUCCESSOR = 0
    PRECEDES = 1
    SAME_BLOCK = 2
    SAME_LINE = 3
    SAME_TABLE = 4
    SAME_ROW = 5
    SAME_COLUMN = 6


class Label(IntEnum):
    """The columns of the training labels. -1 marks a label that does not apply to a token."""

    TYPE = 0
    ALIGNMENT = 1
    HEADER_ROW = 2
    COLUMN_SPAN = 3
    ORDER = 4
    BLOCK = 5
    LINE = 6
    TABLE = 7
    ROW = 8
    COLUMN = 9


TOKEN_OUTPUT_COUNT = len(SegmentType) + len(Alignment) + len(Flag)
