"""The web app: a document editor, a line playground and an HTTP API, built on Gradio."""

import os

# Gradio reads this when it is imported.
os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"

from netra_ocr.app.server import serve  # noqa: E402

__all__ = ["serve"]
