"""The app's size limits and retention times."""

__all__ = [
    "MAX_PAGES",
    "MAX_SESSIONS",
    "MAX_UPLOAD_BYTES",
    "MAX_UPLOAD_MB",
    "SESSION_TTL_SECONDS",
    "UPLOAD_TTL_SECONDS",
]

MAX_UPLOAD_MB = 200
MAX_UPLOAD_BYTES = MAX_UPLOAD_MB * 1024 * 1024
# Per document.
MAX_PAGES = 1000
# The number of documents on a server without a data directory.
MAX_SESSIONS = 200
# Gradio's copy of an upload is deleted after this time.
UPLOAD_TTL_SECONDS = 10 * 60
# An idle document is unloaded after this time. Without a data directory, that deletes the document.
SESSION_TTL_SECONDS = 4 * 3600
