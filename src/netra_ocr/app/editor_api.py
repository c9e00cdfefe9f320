"""Handle the requests of the browser's editor, whose scripts are in static/."""

import base64
import itertools

from netra_ocr.app.downloads import export_document
from netra_ocr.app.history import Revision
from netra_ocr.app.messages import Message, find_block_index
from netra_ocr.app.review import list_review_lines
from netra_ocr.app.sessions import OpenDocument, SessionStore
from netra_ocr.app.storage import StoredPage
from netra_ocr.app.structure_requests import BLOCK_ACTIONS, add_region, edit_block
from netra_ocr.app.text_requests import ConflictError, correct_text
from netra_ocr.app.views import encode_page_image, list_page_summaries, serialize_state, serialize_view
from netra_ocr.app.workspace import Workspace
from netra_ocr.errors import InvalidArgumentError

__all__ = ["handle_request"]

_MISSING_DOCUMENT_MESSAGE = "This document has been deleted or has expired."


def handle_request(sessions: SessionStore, request: Message, is_local_user: bool = False) -> Message:
    """Handle one request.

    Args:
        sessions: The store of documents.
        request: An `action`, its arguments, the `document` ID, and the displayed page's `page_id` or `page` index.
        is_local_user: Whether the request is from the user who runs the app.

    Returns:
        The reply. On failure it has `error`, and `retry` if the same request may succeed later.
    """
    document = None
    try:
        action = request["action"]
        if action == "list":
            documents = sessions.list_documents(request["token"], is_local_user)
            return {"documents": documents, "is_partial": sessions.is_persistent and not is_local_user}
        if action == "delete":
            sessions.delete(request["document"])
            return {}
        document = sessions.get(request["document"])
        if document is None:
            return (
                {"pages": 0} if action in {"open", "view", "close", "cancel"} else {"error": _MISSING_DOCUMENT_MESSAGE}
            )
        return _answer_query(document.workspace, request) or _apply_command(sessions, document, request)
    except ConflictError as error:
        return {"error": str(error), "current": error.current_text}
    except (ValueError, OSError) as error:
        message = document.workspace.redact_paths(str(error)) if document else str(error)
        return {"error": message, "retry": isinstance(error, OSError)}
    except (LookupError, TypeError, OverflowError):
        return {"error": "The request does not match the document; reload the page"}


def _answer_query(workspace: Workspace, request: Message) -> Message | None:
    """Return the reply to an action that changes nothing, or None for any other action."""
    match request["action"]:
        case "image":
            return {"image": encode_page_image(workspace, request["page_id"], request.get("is_thumbnail", False))}
        case "summaries":
            return {"summaries": list_page_summaries(workspace)}
        case "review":
            return {"lines": list_review_lines(workspace, request.get("listed", []))}
        case "text":
            return {"text": _get_plain_text(workspace, request)}
        case "download":
            name, content = export_document(workspace, request["format"])
            return {"name": name, "content": base64.b64encode(content).decode()}
    return None


def _apply_command(sessions: SessionStore, document: OpenDocument, request: Message) -> Message:
    """Apply an action, and return the view. Its `selection` is what the action created, if anything."""
    workspace = document.workspace
    page_id = request.get("page_id")
    page_index = int(request.get("page", 0))
    selection = None
    match action := request["action"]:
        case "line" | "cell":
            correct_text(workspace, request)
            return serialize_state(workspace)
        case _ if action in BLOCK_ACTIONS:
            selection = edit_block(workspace, request, sessions.load_pipeline)
        case "region":
            selection = add_region(workspace, request, sessions.load_pipeline)
        case "move_page":
            workspace.move_page(request["target_page"], int(request["index"]))
        case "remove_page":
            workspace.remove_page(request["target_page"])
        case "undo" | "redo":
            old_pages = workspace.pages
            revision = workspace.undo() if action == "undo" else workspace.redo()
            document.worker.start()
            changed_page_id, changed_block_id = _locate_change(revision, old_pages)
            view = serialize_view(document, changed_page_id or page_id, page_index)
            return view | {"changed_block": changed_block_id}
        case "cancel":
            workspace.clear_queue()
        case "dismiss":
            workspace.clear_errors()
        case "open":
            document.worker.resume()
        case "close":
            document.worker.pause()
            workspace.clear_history()
        case "view":
            pass
        case _:
            raise InvalidArgumentError(f"Unknown action {action!r}")
    return serialize_view(document, page_id, page_index) | {"selection": selection}


def _locate_change(revision: Revision | None, old_pages: list[StoredPage]) -> tuple[str | None, int | None]:
    """Return the IDs of the first page that `revision` has added or changed, and of its first changed block."""
    stored = next((state.stored for state in revision.pages.values() if state), None) if revision else None
    if stored is None:
        return None, None
    old_blocks = next((old.blocks for old in old_pages if old.id == stored.id), stored.blocks)
    pairs = itertools.zip_longest(stored.blocks, old_blocks)
    return stored.id, next((block.id for block, old_block in pairs if block and block != old_block), None)


def _get_plain_text(workspace: Workspace, request: Message) -> str:
    """Return the text of the request's `block` or `target_page`, or else of the document."""
    if "target_page" not in request:
        return workspace.to_document().text
    stored = workspace.find_page(request["target_page"])
    if "block" not in request:
        return stored.to_document().text
    return stored.blocks[find_block_index(stored.blocks, request["block"])].text
