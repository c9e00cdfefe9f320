"""Assemble separately recognized pages into one document."""

from collections.abc import Iterable

from netra_ocr.document import Document
from netra_ocr.pages.layout.continuation import link_continuations
from netra_ocr.pages.layout.headings import normalize_heading_levels

__all__ = ["assemble_document"]


def assemble_document(pages: Iterable[Document]) -> Document:
    """Concatenate pages, give their headings consecutive levels, and link the blocks that continue across them.

    Args:
        pages: Results of `KhmerOCRPipeline.iter_pages`, in order. They are not modified.

    Returns:
        The document that `process_document` returns for these pages.
    """
    document = Document.concatenate(pages)
    normalize_heading_levels(document.blocks)
    link_continuations(document)
    return document
