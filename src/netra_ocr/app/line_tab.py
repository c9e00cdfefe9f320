"""The line playground tab. static/playground.js builds it, and uses the route /editor/line."""

from pathlib import Path

import gradio

from netra_ocr.app.limits import MAX_UPLOAD_MB
from netra_ocr.app.line_visualization import render_result
from netra_ocr.app.messages import Message
from netra_ocr.app.model_registry import ModelRegistry
from netra_ocr.app.resources import read_static_file
from netra_ocr.app.uploads import redact_server_path
from netra_ocr.errors import ImageError
from netra_ocr.pages.pdf.file_integrity import is_pdf
from netra_ocr.processing.decoding import DECODER_NAMES
from netra_ocr.processing.image_io import IMAGE_SUFFIXES

__all__ = ["LINE_EXAMPLES", "add_line_tab", "recognize_line"]

LINE_EXAMPLES = ("khmer", "price", "mixed", "english")
_SCRIPTS = ("dom.js", "client.js", "clipboard.js", "line_sources.js", "playground.js")


def add_line_tab(models: ModelRegistry) -> None:
    """Add the playground to the current `gradio.Blocks`. Its scripts get the last five arguments as `props`."""
    gradio.HTML(
        html_template="",
        js_on_load="\n".join(map(read_static_file, _SCRIPTS)),
        apply_default_css=False,
        max_upload_mb=MAX_UPLOAD_MB,
        models=models.names,
        decoders=list(DECODER_NAMES),
        line_examples=LINE_EXAMPLES,
        suffixes=list(IMAGE_SUFFIXES),
    )


def recognize_line(models: ModelRegistry, path: Path, model_name: str, decoder_name: str) -> Message:
    """Return the `text` of the line image at `path`, and the `html` that shows how it was recognized."""
    with redact_server_path(path):
        if is_pdf(path):
            raise ImageError(f"{path}: the playground takes an image of one line. Open a PDF in the Documents tab")
        text, html = render_result(models.load_line_decoder(model_name), path, decoder_name)
    return {"text": text, "html": html}
