"""The revisions that move and remove pages. A block no longer continues a page that they separate it from."""

import itertools
from dataclasses import replace

from netra_ocr.app.history import PageState, Revision
from netra_ocr.app.storage import StoredPage

__all__ = ["create_page_move", "create_page_removal"]


def create_page_move(pages: list[StoredPage], moved: StoredPage, index: int) -> Revision:
    """Return the revision that moves a page to `index`, or to the nearest end. It is empty if the page is there."""
    revision = Revision("move page")
    index = min(max(index, 0), len(pages) - 1)
    if pages[index] is not moved:
        new_pages = [stored for stored in pages if stored is not moved]
        new_pages.insert(index, moved)
        states = _unlink_separated_pages(pages, new_pages)
        states[moved.id] = replace(states.get(moved.id, PageState(moved)), index=index)
        revision.pages.update(states)
    return revision


def create_page_removal(pages: list[StoredPage], removed: StoredPage) -> Revision:
    states = _unlink_separated_pages(pages, [stored for stored in pages if stored is not removed])
    return Revision("remove page", {removed.id: None, **states})


def _unlink_separated_pages(old_pages: list[StoredPage], new_pages: list[StoredPage]) -> dict[str, PageState]:
    """Return by ID the pages that continued a page which no longer precedes them, without `continues_previous`."""
    old_pairs = set(_pair_page_ids(old_pages))
    states = {}
    for stored, pair in zip(new_pages, _pair_page_ids(new_pages), strict=True):
        if pair in old_pairs:
            continue
        # Only the first block of a type can continue from another page.
        first_ids = {block.type: block.id for block in reversed(stored.blocks)}.values()
        blocks = [
            replace(block, continues_previous=False) if block.id in first_ids else block for block in stored.blocks
        ]
        if blocks != stored.blocks:
            states[stored.id] = PageState(replace(stored, blocks=blocks))
    return states


def _pair_page_ids(pages: list[StoredPage]) -> list[tuple[str, str]]:
    """Return for each page the ID of the previous one, or `""`, and its own."""
    return list(itertools.pairwise(["", *(stored.id for stored in pages)]))
