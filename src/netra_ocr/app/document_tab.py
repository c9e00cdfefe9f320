"""The document tab. The scripts in static/ build it, and use the routes in routes.py."""

import gradio

from netra_ocr.app.downloads import DOWNLOAD_LABELS
from netra_ocr.app.limits import MAX_UPLOAD_MB
from netra_ocr.app.model_registry import ModelRegistry
from netra_ocr.app.resources import read_static_file
from netra_ocr.processing.image_io import IMAGE_SUFFIXES

__all__ = ["add_document_tab"]

_SCRIPTS = (
    "dom.js",
    "client.js",
    "clipboard.js",
    "menu.js",
    "session.js",
    "drafts.js",
    "document_list.js",
    "upload.js",
    "selection.js",
    "text_fields.js",
    "block_menus.js",
    "blocks.js",
    "scan.js",
    "review.js",
    "page_overview.js",
    "toolbar.js",
    "editor.js",
)


def add_document_tab(models: ModelRegistry) -> None:
    """Add the editor to the current `gradio.Blocks`. Its scripts get the last four arguments as `props`."""
    gradio.HTML(
        html_template="",
        js_on_load="\n".join(map(read_static_file, _SCRIPTS)),
        apply_default_css=False,
        download_labels=DOWNLOAD_LABELS,
        max_upload_mb=MAX_UPLOAD_MB,
        models=models.names,
        suffixes=[".pdf", ".json", *IMAGE_SUFFIXES],
    )
