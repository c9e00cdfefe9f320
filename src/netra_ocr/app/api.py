"""The HTTP API: `/read_line` and `/read_document`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio

from netra_ocr.app.limits import MAX_PAGES
from netra_ocr.app.model_registry import ModelRegistry
from netra_ocr.app.uploads import get_upload_path, list_uploaded_pages, redact_server_path
from netra_ocr.errors import DocumentError
from netra_ocr.recognition.recognizer import Recognizer
from netra_ocr.utils.parallel import get_cpu_count

__all__ = ["add_api"]


def add_api(models: ModelRegistry) -> None:
    """Add the endpoints to the current `gradio.Blocks`, as events of hidden components. They use the default model."""

    def recognize_line(path: Path) -> str:
        return Recognizer(models.load_line_decoder(models.default_name)).recognize(path).text

    def recognize_document(path: Path) -> tuple[str, dict[str, Any]]:
        page_count = len(list_uploaded_pages(path))
        if page_count > MAX_PAGES:
            raise DocumentError(f"{path}: the file has {page_count:,} pages, and the limit is {MAX_PAGES:,}")
        document = models.load_pipeline(models.default_name).process_document(path)
        return document.text, document.to_dict()

    # Gradio publishes the names, parameters and docstrings of these two functions.
    def read_line(image: dict[str, Any]) -> Any:
        """Return the text of an image of one line."""
        return _handle_upload(image, recognize_line)

    def read_document(file: dict[str, Any]) -> Any:
        """Return the text of a PDF, a scan or a photo, and its document JSON."""
        return _handle_upload(file, recognize_document)

    file_input = gradio.File(visible=False)
    text_output = gradio.Textbox(visible=False)
    json_output = gradio.JSON(visible=False)
    button = gradio.Button(visible=False)
    button.click(read_line, file_input, text_output, preprocess=False)
    button.click(
        read_document, file_input, [text_output, json_output], preprocess=False, concurrency_limit=get_cpu_count()
    )


def _handle_upload(upload: dict[str, Any], recognize: Callable[[Path], Any]) -> Any:
    """Call `recognize` with the upload's path, and convert invalid input to an error that the client receives."""
    try:
        path = get_upload_path(upload)
        with redact_server_path(path):
            return recognize(path)
    except ValueError as error:
        raise gradio.Error(str(error), print_exception=False) from error
