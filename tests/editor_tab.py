"""Operate the document editor in a browser tab, as a user does."""

import json
from contextlib import contextmanager

from app_server import download_bytes, upload_file
from playwright.sync_api import expect
from sample_report import encode_report

from netra_ocr.document import Document

_QUERY_ACTIONS = {"view", "open", "image", "line", "cell", "review", "summaries", "list"}


class EditorTab:
    def __init__(self, page):
        self.page = page
        self.blocks = page.locator(".text-pane article")
        self.focused = page.locator(":focus")
        self.focused_field = page.locator("textarea:focus")
        self.alert = page.locator(".alerts > .error-message")

    def open_report(self):
        document_json, scan = encode_report()
        upload_file(self.page, "report.json", document_json)
        upload_file(self.page, "report.png", scan)
        self.page.locator(".scan-pane image[href]").wait_for()
        expect(self.page.locator("#progress")).to_be_hidden()

    def close_document(self):
        self.page.get_by_label("Close the document").click()
        expect(self.page.locator(".editor.open")).to_have_count(0)

    def get_field(self, text):
        values = self.page.locator(".text-pane textarea").evaluate_all("(fields) => fields.map(({value}) => value)")
        return self.page.locator(".text-pane textarea").nth(values.index(text))

    def set_cursor(self, text, offset=0):
        """Put the cursor in the line that has `text`."""
        self.get_field(text).evaluate("(field, at) => { field.focus(); field.setSelectionRange(at, at); }", offset)

    @contextmanager
    def expect_edit(self):
        """Wait for the reply to the edit that the `with` block causes. The editor renders it in the same task."""

        def is_edit(request):
            return request.url.endswith("/action") and request.post_data_json["action"] not in _QUERY_ACTIONS

        # The marker disappears with the next rendering of the text pane or of the page overview.
        marker = self.page.evaluate_handle("document.querySelector('.text-pane > *, .page-overview:not([hidden]) > *')")
        with self.page.expect_request_finished(is_edit):
            yield
        self.page.wait_for_function("(marker) => !marker?.isConnected", arg=marker)

    def choose(self, menu_label, item):
        """Choose an item from a menu of the selected block."""
        self.page.locator("article.selected").get_by_label(menu_label).click()
        with self.expect_edit():
            self.page.get_by_role("menu").get_by_text(item, exact=True).click()

    def click(self, label):
        with self.expect_edit():
            self.page.get_by_label(label, exact=True).click()

    def get_screen_corners(self, box):
        """Return two opposite corners of a box of the scan, in pixels of the window."""
        return self.page.locator(".scan-pane svg > g").evaluate(
            """(layer, [x0, y0, x1, y1]) => [[x0, y0], [x1, y1]]
              .map((point) => new DOMPoint(...point).matrixTransform(layer.getScreenCTM())).map(({x, y}) => [x, y])""",
            list(box),
        )

    def draw_box(self, box):
        start, end = self.get_screen_corners(box)
        with self.expect_edit():
            self.page.mouse.move(*start)
            self.page.mouse.down()
            self.page.mouse.move(*end, steps=2)
            self.page.mouse.up()

    def download_document(self):
        return Document.from_dict(json.loads(download_bytes(self.page, "json")))

    def download_text(self):
        return download_bytes(self.page, "txt").decode()
