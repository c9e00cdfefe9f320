from types import SimpleNamespace

from netra_ocr.document import Block, TextLine
from netra_ocr.pages.omissions import describe_discarded_lines


def create_line(text, box):
    return TextLine(text, box, 0.1, (0,) * 8)


def describe(lines, kept_lines):
    selected = [SimpleNamespace(text=SimpleNamespace(lines=[line])) for line in lines]
    return describe_discarded_lines(selected, [Block(0, "paragraph", 0, (0, 0, 1, 1), lines=kept_lines)])


def test_describe_discarded_lines_gives_the_box_of_a_line_that_no_block_has():
    body = create_line("Total", (0, 0, 100, 20))
    discarded = create_line("17", (300, 200, 330, 220))
    leader = create_line("....", (120, 0, 200, 20))
    assert describe([body, discarded, leader], [body]) == [
        "illegible marks were discarded as noise, at (300, 200, 330, 220)"
    ]


def test_describe_discarded_lines_is_empty_when_lines_are_split_or_merged():
    whole = create_line("12 34", (0, 0, 100, 20))
    parts = [create_line("12", (0, 0, 30, 20)), create_line("34", (70, 0, 100, 20))]
    assert describe([whole], parts) == []
    assert describe(parts, [whole]) == []
