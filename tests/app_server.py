"""Run the app in a subprocess with temporary directories, and drive it in headless Chromium."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache

from playwright.sync_api import expect, sync_playwright
from rendering import KHMER, encode_image, render_letter

expect.set_options(timeout=30_000)


class AppServer:
    def __init__(self, directory):
        self.temporary_directory = directory / "tmp"
        self.data_directory = directory / "data"
        self.temporary_directory.mkdir()
        self._log_path = directory / "stderr.txt"
        self.url = None

    def start(self):
        """Start the app, on the previous port if this is a restart."""
        command = [sys.executable, "-m", "netra_ocr.cli", "app", "--no-browser", "--data-dir", self.data_directory]
        if self.url:
            command += ["--port", self.url.rpartition(":")[2]]
        with self._log_path.open("w") as log:
            self._process = subprocess.Popen(
                command,
                stderr=log,
                env=os.environ | {"TMPDIR": str(self.temporary_directory)},
                # The app does not handle a SIGHUP that its parent ignores, as under `nohup`.
                preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
            )
        wait_until(lambda: " is at " in self._log_path.read_text() or self._process.poll() is not None, timeout=120)
        assert self._process.poll() is None, self._log_path.read_text()
        self.url = re.search(r"http://127\.0\.0\.1:\d+", self._log_path.read_text())[0]

    def stop(self, signal_number=signal.SIGTERM):
        """Stop the app, and check that it logged no exception and deleted its temporary files."""
        self._process.send_signal(signal_number)
        assert self._process.wait(60) == 0
        assert "Traceback" not in self._log_path.read_text(), self._log_path.read_text()
        assert not list(self.temporary_directory.glob("netra-ocr-*"))


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"The condition was not met within timeout={timeout} s"
        time.sleep(0.02)


@contextmanager
def launch_browser():
    with sync_playwright() as playwright:
        # No host name other than loopback resolves, whatever the page requests.
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[rules, "--use-fake-device-for-media-stream"]
        )


@contextmanager
def open_tab(browser, url, **context_options):
    """Yield a tab of a new profile. A script error, a dialog, or a request to another origin fails the test."""
    unexpected_events = []

    def record_request(request):
        if not request.url.startswith((url, "data:", "blob:")):
            unexpected_events.append(request.url)

    def record_dialog(dialog):
        unexpected_events.append(dialog.message)
        dialog.dismiss()

    page = browser.new_context(
        permissions=["clipboard-read", "clipboard-write", "camera"], **context_options
    ).new_page()
    page.on("pageerror", unexpected_events.append)
    page.on("request", record_request)
    page.on("dialog", record_dialog)
    page.goto(url)
    yield page
    page.context.close()
    assert unexpected_events == []


def download_bytes(page, format_name):
    page.get_by_label("Format").select_option(format_name)
    with page.expect_download() as download:
        page.get_by_label("Download", exact=True).click()
    return download.value.path().read_bytes()


def read_clipboard(page, description):
    """Return the copied text, once the page has confirmed the copy of `description`."""
    expect(page.get_by_text(f"Copied the {description}")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def paste_image(page, content):
    """Put a PNG on the clipboard, and press Ctrl+V."""
    page.evaluate(
        """(bytes) => navigator.clipboard.write([
          new ClipboardItem({"image/png": new Blob([new Uint8Array(bytes)], {type: "image/png"})})])""",
        list(content),
    )
    page.keyboard.press("Control+V")


def upload_file(page, name, content):
    """Add a file to the document editor, as the drop zone does."""
    page.locator("#files input[type=file]").set_input_files({"name": name, "mimeType": "x/y", "buffer": content})


@cache
def create_pdf(page_count, first_page=0):
    """Even pages hold `KHMER[:3]`, and odd pages `KHMER[3:6]`."""
    images = [render_letter(KHMER[start : start + 3]).image.convert("1") for start in (0, 3)]
    pages = [images[(first_page + index) % 2].copy() for index in range(page_count)]
    return encode_image(pages[0], "PDF", save_all=True, append_images=pages[1:], resolution=150)
