"""Combine the pages of a saved JSON with pages recognized from its scan, so that no page occurs twice."""

from dataclasses import replace

from netra_ocr.app.storage import StoredPage
from netra_ocr.document import Block
from netra_ocr.errors import DocumentError

__all__ = ["find_insertion_index", "get_source_key", "merge_saved_pages"]


def get_source_key(stored: StoredPage) -> tuple[str, int]:
    """Return the SHA-256 of the page's file, or `""` if it is unknown, and the page's index in that file."""
    if origin := stored.page.origin:
        return origin.sha256, origin.page_index
    return stored.page.source_sha256, stored.page.source_page


def find_insertion_index(pages: list[StoredPage], new_page: StoredPage) -> int:
    """Return the index that keeps `new_page` in order among the pages of its file, or else the end of `pages`."""
    sha256, source_page = get_source_key(new_page)
    insertion_index = len(pages)
    for index, stored in enumerate(pages):
        other_sha256, other_source_page = get_source_key(stored)
        if sha256 and other_sha256 == sha256:
            if other_source_page > source_page:
                return index
            insertion_index = index + 1
    return insertion_index


def merge_saved_pages(pages: list[StoredPage], saved_pages: list[StoredPage]) -> list[StoredPage]:
    """Return `pages` with `saved_pages` added. A saved page replaces the unedited recognition of the same page.

    The saved pages keep their order, which the user may have changed.

    Raises:
        DocumentError: If a saved page differs from an edited version of the same page, since one would be lost.
    """
    merged = list(pages)
    unmatched = list(pages)
    saved_order = []
    existing_files = {get_source_key(stored)[0] for stored in pages}
    for saved in saved_pages:
        existing = next((stored for stored in unmatched if _is_same_page(stored, saved)), None)
        if existing is None:
            is_new_file = get_source_key(saved)[0] not in existing_files
            merged.insert(len(merged) if is_new_file else find_insertion_index(merged, saved), saved)
            saved_order.append(saved)
            continue
        unmatched.remove(existing)
        if _has_same_content(existing, saved):
            saved_order.append(existing)
            continue
        if existing.is_edited:
            raise DocumentError(
                f"page {pages.index(existing) + 1} of the open document is the same page with different corrections, "
                "so nothing was added. To open this file separately, close the document first"
            )
        merged[merged.index(existing)] = saved
        saved_order.append(saved)
    saved_ids = {stored.id for stored in saved_order}
    remaining_pages = iter(saved_order)
    return [next(remaining_pages) if stored.id in saved_ids else stored for stored in merged]


def _is_same_page(first: StoredPage, second: StoredPage) -> bool:
    sha256, source_page = get_source_key(first)
    if (sha256, source_page) != get_source_key(second):
        return False
    # Without a hash, equal file names do not identify a file.
    return bool(sha256) or (first.page == second.page and _has_same_content(first, second))


def _has_same_content(first: StoredPage, second: StoredPage) -> bool:
    return list(map(_strip_document_fields, first.blocks)) == list(map(_strip_document_fields, second.blocks))


def _strip_document_fields(block: Block) -> Block:
    """Reset the fields that are assigned when pages are assembled into a document."""
    return replace(block, id=0, level=1, continues_previous=False)
