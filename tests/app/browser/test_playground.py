"""The line playground."""

import pytest
from app_server import create_pdf, paste_image, read_clipboard
from playwright.sync_api import expect
from rendering import KHMER, ROOT, encode_image, render_line

pytestmark = pytest.mark.slow

KHMER_EXAMPLE = (ROOT / "examples/khmer.txt").read_text("utf-8").strip()


@pytest.fixture
def playground(shared_page):
    shared_page.get_by_role("tab", name="Line playground").click()
    return shared_page


def assert_playground_shows(page, content, expected_text):
    """Upload `content` to the line playground, and check the recognized text or the error message."""
    page.locator("#line-picker input[type=file]").set_input_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": content}
    )
    expect(page.locator("#line-result :is(.error-message, .recognized-text)")).to_contain_text(expected_text)


def test_playground_recognizes_examples_uploads_and_typed_text(playground):
    recognized_text = playground.locator(".recognized-text")
    playground.get_by_label("Example: khmer").click()
    expect(recognized_text).to_have_text(KHMER_EXAMPLE)
    playground.get_by_label("Decoder").select_option("blockwise")
    expect(playground.locator(".passes li .accepted").first).to_be_visible()
    assert (
        "".join(playground.locator(".passes li :is(.accepted, .predicted)").all_inner_texts())
        == recognized_text.inner_text() + "end"
    )

    playground.get_by_label("Or type a line").fill(KHMER[4])
    playground.keyboard.press("Enter")
    expect(recognized_text).to_have_text(KHMER[4])
    assert_playground_shows(playground, b"junk", "a.png: not an image")
    assert_playground_shows(playground, create_pdf(1), "Open a PDF in the Documents tab")
    assert_playground_shows(playground, encode_image(render_line("<img src")), "<img src")
    assert_playground_shows(playground, encode_image(render_line("<b>bold", "mono")), "<b>bold")


def test_playground_recognizes_pasted_image_and_photo(playground):
    paste_image(playground, encode_image(render_line("pasted line")))
    expect(playground.locator(".recognized-text")).to_have_text("pasted line")
    assert playground.locator(".editor.open").count() == 0

    playground.get_by_label("Use the camera").click()
    playground.wait_for_function("document.querySelector('video')?.videoWidth")
    with playground.expect_response("**/editor/line") as response:
        playground.get_by_label("Take the photo").click()
    assert "html" in response.value.json()
    expect(playground.locator("video")).to_have_count(0)


def test_playground_shows_only_progress_or_the_latest_result(playground):
    result = playground.locator("#line-result")
    assert_playground_shows(playground, encode_image(render_line("first")), "first")
    delayed_routes = []
    playground.route("**/examples/khmer.png", lambda route: delayed_routes.append(route), times=1)
    playground.get_by_label("Example: khmer").click()
    expect(result).to_have_text("Recognizing…")
    assert_playground_shows(playground, encode_image(render_line("latest")), "latest")
    with playground.expect_request_finished(lambda request: request.url.endswith("khmer.png")):
        delayed_routes[0].continue_()
    playground.get_by_label("Copy the line").click()
    assert read_clipboard(playground, "line") == "latest"
    expect(result.locator(".recognized-text")).to_have_text("latest")


def test_playground_scrolls_to_result_and_copies_it_on_phone(phone_page):
    phone_page.get_by_role("tab", name="Line playground").tap()
    phone_page.get_by_label("Example: khmer").tap()
    expect(phone_page.locator(".recognized-text")).to_be_in_viewport(ratio=1)
    phone_page.get_by_label("Copy the line").tap()
    assert read_clipboard(phone_page, "line") == KHMER_EXAMPLE
