"""Send the browser editor's requests without a browser or a server."""

import base64

from netra_ocr.app.editor_api import handle_request
from netra_ocr.app.sessions import SessionStore
from netra_ocr.ocr_engine import KhmerOCRPipeline

DEFAULT_DOCUMENT_ID = "a" * 32
OTHER_DOCUMENT_ID = "b" * 32


class EditorClient:
    """Uploads files from `directory`. Each document's ID is also the session token of the browser that creates it."""

    def __init__(self, directory, pipeline, is_persistent=False):
        def load_pipeline(_name, detector=None):
            return KhmerOCRPipeline(detector) if detector else pipeline

        self.directory = directory
        self.sessions = SessionStore(directory / "documents", load_pipeline, is_persistent)

    def upload(self, name, document_id=DEFAULT_DOCUMENT_ID):
        self.sessions.add_upload(document_id, document_id, self.directory / name, "model")

    def wait_for_recognition(self, document_id=DEFAULT_DOCUMENT_ID):
        self.sessions.get(document_id).worker.join()
        return self.send_request("view", document_id)

    def add_file(self, name, document_id=DEFAULT_DOCUMENT_ID):
        self.upload(name, document_id)
        return self.wait_for_recognition(document_id)

    def send_request(self, action="view", document_id=DEFAULT_DOCUMENT_ID, **details):
        """Send a request. An edit's page ID, quad and expected text default to the current ones."""
        request = {"document": document_id, "action": action, "page": details.get("page", 0), "model": "model"}
        if action in {"region", "move_page", "remove_page"}:
            request["target_page"] = self.send_request("view", document_id, page=request["page"])["page"]["id"]
        if "block" in details:
            view = self.send_request("view", document_id, page=request["page"])
            block = next(block for block in view["blocks"] if block["id"] == details["block"])
            request["target_page"] = view["page"]["id"]
            if action == "line":
                line = block["lines"][details["line"]]
                request |= {"quad": line["quad"], "expected": [line["text"]]}
            if action == "cell":
                request["expected"] = [block["rows"][details["row"]][details["column"]]]
        return handle_request(self.sessions, request | details)

    def download(self, format_name, document_id=DEFAULT_DOCUMENT_ID):
        return base64.b64decode(self.send_request("download", document_id, format=format_name)["content"])

    def find_block(self, block_type):
        return next(block for block in self.send_request()["blocks"] if block["type"] == block_type)
