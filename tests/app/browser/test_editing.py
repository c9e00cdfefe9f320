"""Each editing operation, checked in a downloaded file."""

import csv
import io
import re

import docx
import openpyxl
import pypdfium2
import pytest
from app_server import create_pdf, download_bytes, paste_image, read_clipboard, upload_file
from editor_tab import EditorTab
from playwright.sync_api import expect
from rendering import KHMER, encode_image, render_letter
from sample_report import (
    CLOSING,
    HEADING,
    MISSED_BOX,
    MISSED_LINE,
    PARAGRAPH,
    PRICE_LIST,
    TABLE,
    encode_text_pages,
)

pytestmark = pytest.mark.slow

HEADER, PAPER, WATER = TABLE
REPORT_LINES = [HEADING, " ".join(PARAGRAPH), *map("\t".join, TABLE), *map(" ".join, PRICE_LIST), CLOSING]
REPORT_TEXT = "\n".join(REPORT_LINES)


def download_csv_rows(editor):
    content = download_bytes(editor.page, "csv").decode("utf-8-sig")
    return [[cell.strip() for cell in row] for row in csv.reader(io.StringIO(content))]


def download_paragraphs(editor):
    return [paragraph.text for paragraph in docx.Document(io.BytesIO(download_bytes(editor.page, "docx"))).paragraphs]


def test_drawn_box_adds_missed_line_in_reading_order(editor):
    editor.draw_box(MISSED_BOX)
    expect(editor.focused).to_have_value(MISSED_LINE)
    assert editor.download_text().splitlines() == [*REPORT_LINES[:-1], MISSED_LINE, CLOSING]
    assert MISSED_LINE in pypdfium2.PdfDocument(download_bytes(editor.page, "pdf"))[0].get_textpage().get_text_range()


def test_drawn_box_adds_region_without_repeating_its_existing_lines(editor):
    with editor.expect_edit():
        editor.blocks.nth(1).get_by_label("Remove").click()
    editor.draw_box((30, 20, 600, 260))
    assert " ".join(editor.download_text().split()) == " ".join(REPORT_TEXT.split())
    editor.draw_box((40, 30, 280, 90))
    expect(editor.alert).to_contain_text("already on the page")


def test_drawn_box_adds_field_to_type_in_when_nothing_is_legible(editor):
    editor.draw_box((60, 820, 500, 860))
    expect(editor.focused).to_have_attribute("placeholder", "Type the text here")
    editor.page.keyboard.type("P.S.")
    assert editor.download_text().splitlines() == [*REPORT_LINES, "P.S."]


def test_split_and_merge_blocks(editor):
    editor.set_cursor(PARAGRAPH[1], len("for the library"))
    editor.choose("Edit the block", "Split the block at the cursor")
    expect(editor.focused).to_have_value("this year")
    assert download_paragraphs(editor)[1:3] == [f"{PARAGRAPH[0]} for the library", f"this year {PARAGRAPH[2]}"]
    editor.choose("Edit the block", "Merge with the previous block")
    assert download_paragraphs(editor)[1] == " ".join(PARAGRAPH)
    editor.set_cursor("Salt 15")
    editor.choose("Edit the block", "Merge with the next block")
    assert editor.download_text().splitlines()[-1] == f"Salt 15 {CLOSING}"


def test_menu_is_operated_by_keyboard_and_skips_inapplicable_items(editor):
    editor.set_cursor(HEADING)
    editor.blocks.first.get_by_label("Edit the block").press("Enter")
    editor.page.keyboard.press("ArrowDown")
    expect(editor.focused).to_have_text("Merge with the next block")
    with editor.expect_edit():
        editor.page.keyboard.press("Enter")
    expect(editor.focused).to_have_accessible_name("Edit the block")
    assert editor.download_text().splitlines()[0] == " ".join([HEADING, *PARAGRAPH])


def test_line_break_alignment_and_nesting(editor):
    editor.set_cursor(PARAGRAPH[0])
    editor.choose("Edit the block", "Line break after this line")
    editor.choose("Edit the block", "Align right")
    editor.set_cursor(CLOSING)
    with editor.expect_edit():
        editor.blocks.last.get_by_label("Type").select_option("list_item")
    editor.choose("Edit the block", "Indent")
    _, paragraph, *_, item = editor.download_document().blocks
    assert (paragraph.text, paragraph.right_aligned) == (f"{PARAGRAPH[0]}\n{PARAGRAPH[1]} {PARAGRAPH[2]}", True)
    assert (item.type, item.level) == ("list_item", 2)


@pytest.mark.parametrize(
    ("menu", "item", "expected"),
    [
        ("row", "Insert a row above", [HEADER, ["", ""], PAPER, WATER]),
        ("row", "Delete the row", [HEADER, WATER]),
        ("row", "Merge with the row below", [HEADER, ["Paper and pencils Water", "12 300 7 65"]]),
        ("row", "Split the row at the cursor", [HEADER, ["Paper and", "12 300"], ["pencils", ""], WATER]),
        ("column", "Insert a column on the left", [[first, "", second] for first, second in TABLE]),
        ("column", "Delete the column", [row[:1] for row in TABLE]),
        ("column", "Merge with the column on the left", [[" ".join(row)] for row in TABLE]),
        ("column", "Split the column at the cursor", [[first, *second.split()] for first, second in TABLE]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_table_operation_can_be_undone_and_redone(editor, menu, item, expected):
    editor.set_cursor("12 300", len("12"))
    editor.choose(f"Edit the {menu}", item)
    editor.click("Undo")
    assert download_csv_rows(editor) == TABLE
    editor.click("Redo")
    assert download_csv_rows(editor) == expected


def test_inserted_row_takes_text_and_cells_merge(editor):
    editor.set_cursor("Water")
    editor.choose("Edit the row", "Insert a row below")
    editor.focused_field.fill("Total")
    editor.choose("Edit the table", "Merge with the cell on the right")
    editor.set_cursor("Item")
    editor.choose("Edit the table", "Header row")
    worksheet = openpyxl.load_workbook(io.BytesIO(download_bytes(editor.page, "xlsx"))).active
    assert (worksheet["A4"].value, [str(area) for area in worksheet.merged_cells.ranges]) == ("Total", ["A4:B4"])

    editor.set_cursor("Total")
    editor.choose("Edit the table", "Unmerge the cell")
    editor.choose("Edit the table", "Split the table above this row")
    upper, lower = editor.download_document().blocks[2:4]
    assert (upper.rows, upper.header_row_count) == (TABLE, 1)
    assert (lower.rows, lower.spans) == ([["Total", ""]], [])


def test_text_becomes_table_and_text_again(editor):
    type_select = editor.blocks.nth(3).get_by_label("Type")
    with editor.expect_edit():
        type_select.select_option("table")
    tables = docx.Document(io.BytesIO(download_bytes(editor.page, "docx"))).tables
    assert [[cell.text for cell in row.cells] for row in tables[1].rows] == PRICE_LIST
    with editor.expect_edit():
        type_select.select_option("paragraph")
    assert editor.download_text().splitlines() == REPORT_LINES


def test_text_becomes_figure_and_is_recognized_again(editor):
    type_select = editor.blocks.first.get_by_label("Type")
    with editor.expect_edit():
        type_select.select_option("figure")
    assert b"data:image/jpeg" in download_bytes(editor.page, "md")
    with editor.expect_edit():
        type_select.select_option("heading")
    assert download_bytes(editor.page, "md").startswith(f"# {HEADING}\n".encode())


def test_focus_survives_moving_and_retyping_and_double_click_removes_one_block(editor):
    keyboard = editor.page.keyboard
    editor.blocks.first.get_by_label("Move down").focus()
    for _ in range(2):
        with editor.expect_edit():
            keyboard.press("Enter")
    editor.blocks.nth(2).get_by_label("Type").focus()
    with editor.expect_edit():
        editor.focused.select_option("caption")
    expect(editor.focused).to_have_value("caption")
    editor.set_cursor(HEADING, len("Annual"))
    with editor.expect_edit():
        keyboard.press("Alt+ArrowDown")
    keyboard.type(" school")

    # The second click comes after the next block has moved under the pointer.
    editor.blocks.first.get_by_label("Remove").hover()
    with editor.expect_edit():
        editor.page.mouse.down()
        editor.page.mouse.up()
    editor.page.mouse.down(click_count=2)
    editor.page.mouse.up(click_count=2)
    blocks = editor.download_document().blocks
    assert [block.type for block in blocks] == ["table", "paragraph", "caption", "paragraph"]
    assert blocks[2].text == "Annual school report"


def test_pages_are_reordered_removed_and_restored(editor):
    def download_first_lines():
        return [text.splitlines()[0] for text in editor.download_text().split("\n\n")]

    page = editor.page
    upload_file(page, "more.json", encode_text_pages([["second"], ["third"], ["fourth"]]))
    page.get_by_label("Pages", exact=True).click()
    expect(page.locator(".page-overview li")).to_have_count(4)
    editor.click("Move page 1 later")
    expect(editor.focused).to_have_accessible_name("Move page 2 later")
    with editor.expect_edit():
        page.get_by_label("Position of page 4").fill("1")
        page.keyboard.press("Enter")
    with editor.expect_edit():
        page.locator(".page-overview .hint").nth(3).drag_to(page.locator(".page-overview .hint").nth(1))
    editor.click("Remove page 3")
    assert download_first_lines() == ["fourth", "third", HEADING]
    for _ in range(4):
        with editor.expect_edit():
            page.keyboard.press("Control+z")
    assert download_first_lines() == [HEADING, "second", "third", "fourth"]
    with editor.expect_edit():
        page.keyboard.press("Control+Shift+z")
    assert download_first_lines() == ["second", HEADING, "third", "fourth"]


def test_pasted_image_adds_page_that_can_be_undone_and_redone(editor):
    toolbar = editor.page.locator(".toolbar")
    paste_image(editor.page, encode_image(render_letter(KHMER[:1]).image))
    expect(toolbar).to_contain_text("of 2")
    editor.click("Undo")
    assert editor.download_text().splitlines() == REPORT_LINES
    editor.click("Redo")
    assert editor.download_text().splitlines() == [*REPORT_LINES, "", KHMER[0]]
    assert len(pypdfium2.PdfDocument(download_bytes(editor.page, "pdf"))) == 2


def test_copy_gives_plain_text_with_the_latest_typing(editor):
    page = editor.page
    upload_file(page, "more.json", encode_text_pages([["second"]]))
    expect(page.locator(".toolbar")).to_contain_text("of 2")
    editor.get_field(PARAGRAPH[2]).fill("and a roof.")
    editor.blocks.nth(1).get_by_label("Copy the block").click()
    assert read_clipboard(page, "block") == f"{PARAGRAPH[0]} {PARAGRAPH[1]} and a roof."
    page_text = REPORT_TEXT.replace(PARAGRAPH[2], "and a roof.")
    for item, description, expected in [
        ("this page", "page", page_text),
        ("the whole", "document", f"{page_text}\n\nsecond"),
    ]:
        page.get_by_label("Copy text").click()
        page.get_by_role("menuitem", name=item).click()
        assert read_clipboard(page, description) == expected


def test_close_stops_recognition_and_opening_resumes_it(shared_page):
    def read_page_count():
        row = shared_page.locator(".documents li", has_text="batch.pdf")
        expect(row).to_contain_text("1 file to finish")
        return int(re.search(r"(\d+) pages?", row.inner_text())[1])

    editor = EditorTab(shared_page)
    upload_file(shared_page, "batch.pdf", create_pdf(200))
    editor.blocks.first.wait_for()
    editor.close_document()
    page_count = read_page_count()
    # Recognizing another document gives the closed one time to add pages.
    upload_file(shared_page, "two.pdf", create_pdf(2))
    expect(shared_page.locator(".toolbar")).to_contain_text("of 2")
    editor.close_document()
    expect(shared_page.get_by_label("Open two.pdf").first).to_be_visible()
    assert read_page_count() == page_count

    shared_page.get_by_label("Open batch.pdf").click()
    expect(shared_page.locator("#progress")).to_contain_text("pages of batch.pdf")
    editor.close_document()


def test_phone_draws_box_by_touch_and_copies_without_clipboard_api(phone_page):
    editor = EditorTab(phone_page)
    editor.open_report()
    phone_page.locator(".scan-pane").evaluate("(pane) => pane.scrollTo(0, pane.scrollHeight)")
    phone_page.get_by_label("Add missed text").tap()
    devtools = phone_page.context.new_cdp_session(phone_page)
    start, end = ([{"x": x, "y": y}] for x, y in editor.get_screen_corners(MISSED_BOX))
    with editor.expect_edit():
        for event_type, points in [("touchStart", start), ("touchMove", end), ("touchEnd", [])]:
            devtools.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": points})
    assert MISSED_LINE in editor.download_text()
    assert phone_page.evaluate("document.documentElement.scrollWidth") <= 380

    # As on a page that is served over plain HTTP.
    phone_page.evaluate("navigator.clipboard.write = undefined")
    phone_page.locator("article.table").get_by_label("Copy the block").tap()
    assert read_clipboard(phone_page, "block") == "\n".join(map("\t".join, TABLE))
