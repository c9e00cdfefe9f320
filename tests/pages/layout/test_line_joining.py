"""Joining soft-wrapped rows."""

import pytest

from netra_ocr.pages.layout.line_joining import collect_words, join_wrapped_rows


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["កម្ពុ", "ជា"], "កម្ពុជា"),
        (["១២", "៣៤"], "១២ ៣៤"),
        (["two", "words"], "two words"),
        (["three cate-", "gories, and"], "three categories, and"),
        (["with-", "out it"], "without it"),
        (["in Cam-", "bodia."], "in Cambodia."),
        (["INTER-", "NATIONAL"], "INTERNATIONAL"),
        (["a well-", "known fact"], "a well-known fact"),
        (["a Kampot-", "based firm"], "a Kampot-based firm"),
        (["state-of-", "the-art"], "state-of-the-art"),
        (["non-", "Khmer"], "non-Khmer"),
        (["re-", "use"], "re-use"),
        (["in Cam-", "bodia—a kingdom"], "in Cambodia—a kingdom"),
        (["e-", "mail"], "e-mail"),
        (["pre-", "and post-war"], "pre- and post-war"),
        (["INV-", "20471"], "INV-20471"),
        (["KH-", "PP"], "KH-PP"),
        (["2019-", "2020"], "2019-2020"),
        (["example.org/fig-", "ure"], "example.org/fig-ure"),
        (["a dash -", "then"], "a dash - then"),
    ],
)
def test_join_wrapped_rows_removes_only_line_break_hyphens(rows, expected):
    assert join_wrapped_rows(rows) == expected


def test_join_wrapped_rows_follows_the_spelling_on_the_page():
    assert join_wrapped_rows(["key-", "word"], collect_words(["One Keyword."])) == "keyword"
    assert join_wrapped_rows(["with-", "out"], collect_words(["a with-out clause"])) == "with-out"
