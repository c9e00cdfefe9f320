"""Describe the open document to the browser: its state, one page with its blocks, and the list of all pages."""

from collections import deque
from dataclasses import asdict

import numpy as np
from PIL import Image

from netra_ocr.app.block_editing import TEXT_TYPES
from netra_ocr.app.history import Revision
from netra_ocr.app.messages import Message, get_block_shape
from netra_ocr.app.review import count_review_lines, list_low_confidence_words
from netra_ocr.app.sessions import OpenDocument
from netra_ocr.app.storage import StoredPage
from netra_ocr.app.workspace import Workspace
from netra_ocr.exporters.line_alignment import align_block
from netra_ocr.utils.html_report import encode_jpeg_uri

__all__ = ["encode_page_image", "list_page_summaries", "serialize_state", "serialize_view"]

_MAX_PAGE_IMAGE_SIZE = (2400, 2400)
_MAX_THUMBNAIL_SIZE = (320, 320)
_MAX_EXCERPT_LENGTH = 80


def serialize_state(workspace: Workspace) -> Message:
    """Describe what a correction changes besides its own line."""
    return {
        "undo": _describe_last(workspace.history.undo_stack),
        "redo": _describe_last(workspace.history.redo_stack),
        "review": count_review_lines(workspace.pages),
    }


def serialize_view(document: OpenDocument, page_id: str | None, index: int) -> Message:
    """Describe the document and one page: that of `page_id` if it exists, or else the nearest to `index`."""
    workspace = document.workspace
    # Progress is read first, so that a reply without progress has all of the recognized pages.
    progress = document.worker.progress
    stop_reason = document.worker.stop_reason
    pages = workspace.pages
    manifest = workspace.manifest
    errors = list(manifest.errors)
    if stop_reason and manifest.queue:
        errors.append(stop_reason)
    view = serialize_state(workspace) | {
        "pages": len(pages),
        "title": manifest.title,
        "progress": asdict(progress) if progress else None,
        "queued": len(manifest.queue),
        "errors": errors,
    }
    if not pages:
        return view
    nearest_index = min(max(index, 0), len(pages) - 1)
    index = next((page_index for page_index, stored in enumerate(pages) if stored.id == page_id), nearest_index)
    return view | _serialize_page(pages[index], index)


def list_page_summaries(workspace: Workspace) -> list[Message]:
    """Describe each page for the overview."""
    return [
        {
            "id": stored.id,
            "source": stored.page.source,
            "source_page": stored.page.source_page,
            "has_scan": stored.page.origin is not None,
            "excerpt": next((block.text for block in stored.blocks if block.text), "")[:_MAX_EXCERPT_LENGTH],
        }
        for stored in workspace.pages
    ]


def encode_page_image(workspace: Workspace, page_id: str, is_thumbnail: bool) -> str | None:
    """Return the page's scan as a data URI, or None if it has none. Only a thumbnail is turned upright."""
    stored = workspace.find_page(page_id)
    page_image = workspace.load_page_image(stored)
    if page_image is None:
        return None
    if is_thumbnail:
        return encode_jpeg_uri(Image.fromarray(np.rot90(page_image, stored.page.rotation // 90)), _MAX_THUMBNAIL_SIZE)
    return encode_jpeg_uri(Image.fromarray(page_image), _MAX_PAGE_IMAGE_SIZE)


def _describe_last(stack: deque[Revision]) -> str | None:
    # The copy is atomic, whereas another request may empty the stack between a check and an index.
    return next((revision.description for revision in reversed(stack.copy())), None)


def _serialize_page(stored: StoredPage, index: int) -> Message:
    data = stored.to_document().to_dict()
    for block_data, block in zip(data["blocks"], stored.blocks, strict=True):
        block_data |= {"cells": list(block.iter_cells()), "shape": get_block_shape(block)}
        lines_before_break = {id(aligned.line) for aligned in align_block(block) if aligned.has_hard_break}
        for line_data, line in zip(block_data["lines"], block.lines, strict=True):
            del line_data["words"]
            line_data |= {"marks": list_low_confidence_words(line), "has_hard_break": id(line) in lines_before_break}
    page = data["pages"][0] | {"id": stored.id, "index": index, "has_scan": stored.page.origin is not None}
    return {"types": TEXT_TYPES, "page": page, "blocks": data["blocks"]}
