"""The Review mode, operated by keyboard alone."""

import pytest
from app_server import upload_file
from playwright.sync_api import expect
from sample_report import DOUBTFUL_WORD, PARAGRAPH, build_report, encode_text_pages

pytestmark = pytest.mark.slow


def test_review_goes_through_every_line_and_continues_when_pages_are_added(editor):
    page = editor.page
    status = page.locator(".review-header b")
    report_line_count = sum(len(block.lines) for block in build_report()[1])
    texts = [f"line{index}" for index in range(23)]
    upload_file(page, "more.json", encode_text_pages([texts]))
    expect(page.locator(".toolbar")).to_contain_text("of 2")
    page.get_by_label("Review", exact=True).press("Enter")
    expect(editor.focused_field).to_have_value(PARAGRAPH[1])
    expect(page.locator("article.review").first.locator("mark")).to_have_text(DOUBTFUL_WORD)
    expect(status).to_have_text(f"24 doubtful lines left, of {23 + report_line_count} unchecked.")

    page.keyboard.type(" shelves")
    page.keyboard.press("Enter")
    for text in texts:
        expect(editor.focused_field).to_have_value(text)
        page.keyboard.press("ArrowDown" if text == "line3" else "Enter")
    expect(status).to_contain_text("1 doubtful line left")
    for _ in range(report_line_count - 1):
        page.keyboard.press("Enter")
    expect(editor.focused_field).to_have_value("line3")
    page.keyboard.press("Enter")
    expect(status).to_have_text("Every line has been checked.")

    upload_file(page, "late.json", encode_text_pages([["late"]]))
    expect(status).to_have_text("1 doubtful line left, of 1 unchecked.")
    expect(page.locator("article.review textarea").last).to_have_value("late")
    document = editor.download_document()
    assert "for the library shelves this year" in document.text
    assert [line.text for block in document.blocks for line in block.lines if not line.review] == ["late"]
