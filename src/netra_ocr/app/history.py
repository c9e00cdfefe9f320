"""The undo and redo stacks of a document.

A revision names only the pages and jobs that its change affected, so it can be applied while recognition adds others.
"""

from collections import deque
from dataclasses import dataclass, field

from netra_ocr.app.storage import Job, StoredPage

__all__ = ["History", "PageState", "Revision"]

_MAX_DEPTH = 1000


@dataclass(frozen=True)
class PageState:
    """A page's content, and the index that it moves to, or None if it stays where it is."""

    stored: StoredPage
    index: int | None = None


@dataclass
class Revision:
    """The state to which some pages and jobs are set. None means that they are absent.

    Attributes:
        description: The user's name for the change.
        pages: By page ID.
        jobs: By the SHA-256 of their scan.
        edit_id: Consecutive changes with the same non-empty value are one undo step.
    """

    description: str
    pages: dict[str, PageState | None] = field(default_factory=dict)
    jobs: dict[str, Job | None] = field(default_factory=dict)
    edit_id: str = ""

    @classmethod
    def from_page_lists(cls, description: str, old_pages: list[StoredPage], new_pages: list[StoredPage]) -> "Revision":
        """Return the revision that adds, replaces, moves and removes pages to turn `old_pages` into `new_pages`."""
        old_by_id = {stored.id: stored for stored in old_pages}
        pages: dict[str, PageState | None] = dict.fromkeys(old_by_id.keys() - {stored.id for stored in new_pages})
        old_order = [stored.id for stored in old_pages if stored.id not in pages]
        is_reordered = old_order != [stored.id for stored in new_pages if stored.id in old_by_id]
        for index, stored in enumerate(new_pages):
            if is_reordered or stored.id not in old_by_id:
                pages[stored.id] = PageState(stored, index)
            elif stored is not old_by_id[stored.id]:
                pages[stored.id] = PageState(stored)
        return cls(description, pages)

    def apply(self, pages: list[StoredPage], queue: list[Job]) -> tuple[list[StoredPage], list[Job], "Revision"]:
        """Return the new pages, the new queue, and the revision that reverts them."""
        inverse = Revision(self.description, dict.fromkeys(self.pages), dict.fromkeys(self.jobs))
        new_pages = []
        for index, stored in enumerate(pages):
            if stored.id not in self.pages:
                new_pages.append(stored)
                continue
            state = self.pages[stored.id]
            if state is not None and state.index is None:
                new_pages.append(state.stored)
                inverse.pages[stored.id] = PageState(stored)
            else:
                inverse.pages[stored.id] = PageState(stored, index)
        moved = {state.index: state.stored for state in self.pages.values() if state and state.index is not None}
        for index in sorted(moved):
            new_pages.insert(index, moved[index])

        inverse.jobs |= {job["scan"]: job for job in queue if job["scan"] in self.jobs}
        # The worker identifies a job by identity, and has abandoned the object that an undo removed.
        added_jobs = [dict(job) for job in self.jobs.values() if job]
        return new_pages, [job for job in queue if job["scan"] not in self.jobs] + added_jobs, inverse


class History:
    """Each stack holds the revisions to apply, with the next one last."""

    def __init__(self) -> None:
        self.undo_stack: deque[Revision] = deque(maxlen=_MAX_DEPTH)
        self.redo_stack: deque[Revision] = deque()

    def record(self, inverse: Revision, edit_id: str = "") -> None:
        """Record a change by the revision that reverts it."""
        if self.find_open_edit(edit_id) is None:
            inverse.edit_id = edit_id
            self.undo_stack.append(inverse)
        self.redo_stack.clear()

    def find_open_edit(self, edit_id: str) -> Revision | None:
        """Return the revision that reverts the edit `edit_id`, or None unless that edit is the last change."""
        is_open = edit_id and self.undo_stack and self.undo_stack[-1].edit_id == edit_id and not self.redo_stack
        return self.undo_stack[-1] if is_open else None

    def record_recognized_page(self, sha256: str, page_id: str) -> None:
        """Make the undo of a scan's upload remove this page too."""
        for revision in reversed(self.undo_stack):
            if sha256 in revision.jobs:
                revision.pages[page_id] = None
                return

    def discard_empty_uploads(self, queue: list[Job]) -> None:
        """Forget the uploads that left `queue` without adding a page, since undoing them would change nothing."""
        queued_scans = {job["scan"] for job in queue}
        kept = (item for item in self.undo_stack if item.pages or not queued_scans.isdisjoint(item.jobs))
        self.undo_stack = deque(kept, maxlen=_MAX_DEPTH)

    def list_scans(self) -> set[str]:
        """Return the SHA-256 of each scan that an undo or a redo would need."""
        scans = set()
        for revision in [*self.undo_stack, *self.redo_stack]:
            scans |= {sha256 for sha256, job in revision.jobs.items() if job}
            origins = (state.stored.page.origin for state in revision.pages.values() if state)
            scans |= {origin.sha256 for origin in origins if origin}
        return scans
