import threading
import time
from contextlib import ExitStack, contextmanager

import pytest
from PIL import Image
from rendering import encode_image
from starlette.testclient import TestClient

from netra_ocr.document import Block, Document, Page, TextLine
from netra_ocr.ocr_engine import KhmerOCRPipeline
from netra_ocr.service.application import open_application
from netra_ocr.service.engine import Engine
from netra_ocr.service.limits import Limits

TIMEOUT_SECONDS = 60


def poll_until(condition):
    """Return the first truthy result of `condition`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


class StubRecognition:
    """Replaces page recognition. A page whose index is at least `first_blocked_page` waits for `unblock`."""

    def __init__(self):
        self.started_pages = []
        self.first_blocked_page = None
        self.errors_by_page = {}
        self.warnings = []
        self._unblocked = threading.Event()

    def unblock(self):
        self._unblocked.set()

    def block_until_cancelled(self, engine, monkeypatch, first_page):
        """Block the next document from `first_page` on, until its request or job is cancelled."""
        iter_pages = engine.iter_pages

        def capture_cancellation(upload, origins, query, cancellation, *arguments):
            self._unblocked = cancellation
            monkeypatch.setattr(engine, "iter_pages", iter_pages)
            return iter_pages(upload, origins, query, cancellation, *arguments)

        self.first_blocked_page = first_page
        monkeypatch.setattr(engine, "iter_pages", capture_cancellation)

    def recognize_page(self, origin, _):
        self.started_pages.append(origin.page_index)
        if self.first_blocked_page is not None and origin.page_index >= self.first_blocked_page:
            assert self._unblocked.wait(TIMEOUT_SECONDS)
        if origin.page_index in self.errors_by_page:
            raise self.errors_by_page[origin.page_index](f"{origin.source}: a stub error")
        line = TextLine(f"page {origin.page_index + 1}", (0, 0, 90, 20), 0.5, (0, 0, 90, 0, 90, 20, 0, 20))
        page = Page(0, 120, 90, source_page=origin.page_index, origin=origin, warnings=list(self.warnings))
        return Document([page], [Block(0, "paragraph", 0, line.bbox, line.text, [line])])


class ServiceClient(TestClient):
    def post_file(self, path, content=None, *, page_count=1, filename="scan.tif", data=None, headers=None, **query):
        """Upload `content`, or a blank TIFF of `page_count` pages."""
        if content is None:
            first, *rest = [Image.new("L", (120, 90), 255) for _ in range(page_count)]
            content = encode_image(first, "TIFF", save_all=True, append_images=rest)
        return self.post(path, params=query, files={"file": (filename, content)}, data=data, headers=headers)

    def submit_job(self, *arguments, **options):
        """Return the new job's URL."""
        response = self.post_file("/v1/jobs", *arguments, **options)
        assert response.status_code == 202, response.text
        return response.headers["Location"]

    def wait_for_job(self, job_url):
        poll_until(lambda: self.get(job_url).json()["status"] in {"succeeded", "failed"})
        return self.get(job_url).json()


@pytest.fixture
def wait_until():
    return poll_until


@pytest.fixture(scope="session")
def engine():
    engine = Engine()
    yield engine
    engine.close()


@pytest.fixture
def data_directory(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def list_stored_files(data_directory):
    """Lists what the service has stored, apart from its lock."""
    return lambda: sorted(path for path in (data_directory / "jobs").rglob("*") if path.name != ".lock")


@pytest.fixture
def open_client(engine, data_directory):
    """A context manager that runs the application. Opening it again is a restart."""

    @contextmanager
    def open_client(api_key=None, **limits):
        with open_application(engine, data_directory, Limits(**limits), api_key) as app:
            with ServiceClient(app, "http://127.0.0.1:8000", raise_server_exceptions=False) as client:
                yield client

    return open_client


@pytest.fixture
def create_client(open_client):
    with ExitStack() as cleanup:
        yield lambda **options: cleanup.enter_context(open_client(**options))


@pytest.fixture
def client(create_client):
    return create_client()


@pytest.fixture
def stub(monkeypatch, create_client):
    """It depends on `create_client`, so that blocked pages are released before the application stops."""
    stub = StubRecognition()
    monkeypatch.setattr(KhmerOCRPipeline, "recognize_page", stub.recognize_page)
    yield stub
    stub.unblock()
