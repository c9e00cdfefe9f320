"""The app's Gradio layout: a header, the two tabs, a footer and the API."""

import gradio

from netra_ocr.app.api import add_api
from netra_ocr.app.document_tab import add_document_tab
from netra_ocr.app.limits import SESSION_TTL_SECONDS, UPLOAD_TTL_SECONDS
from netra_ocr.app.line_tab import add_line_tab
from netra_ocr.app.model_registry import ModelRegistry
from netra_ocr.app.sessions import SessionStore

__all__ = ["build_interface"]

_HEADER_HTML = """<header class="app-header"><h1><span lang="km">នេត្រា</span> Netra OCR</h1>
<p>Reads printed Khmer and English, from a single line to a whole scanned document.</p></header>"""
_CACHE_CLEANUP_INTERVAL_SECONDS = 30
_CONCURRENCY_LIMIT = 8


def build_interface(models: ModelRegistry, sessions: SessionStore) -> gradio.Blocks:
    """Return the app's interface, ready to launch."""
    # The maximum age is one interval short of the TTL, so that no upload outlives the TTL between two cleanups.
    max_upload_age = UPLOAD_TTL_SECONDS - _CACHE_CLEANUP_INTERVAL_SECONDS
    cache_cleanup = (_CACHE_CLEANUP_INTERVAL_SECONDS, max_upload_age)
    with gradio.Blocks(
        title="Netra OCR", analytics_enabled=False, delete_cache=cache_cleanup, fill_width=True
    ) as interface:
        gradio.HTML(_HEADER_HTML, apply_default_css=False, js_on_load=None)
        with gradio.Tab("Documents"):
            add_document_tab(models)
        with gradio.Tab("Line playground"):
            add_line_tab(models)
        gradio.HTML(_render_footer(sessions), apply_default_css=False, js_on_load=None)
        add_api(models)
    interface.queue(default_concurrency_limit=_CONCURRENCY_LIMIT, api_open=True)
    return interface


def _render_footer(sessions: SessionStore) -> str:
    if sessions.is_persistent:
        retention = "Documents stay in your data directory until you delete them."
    else:
        retention = f"A document is deleted {SESSION_TTL_SECONDS // 3600} hours after you last use it."
    return (
        f'<p class="hint small">Files go only to the machine that runs this app. {retention} '
        f"Any other upload is deleted after {UPLOAD_TTL_SECONDS // 60} minutes.</p>"
    )
