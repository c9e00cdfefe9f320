"""One app process and one browser for all of these tests."""

import pytest
from app_server import AppServer, launch_browser, open_tab
from editor_tab import EditorTab

PHONE = {"viewport": {"width": 380, "height": 760}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    server = AppServer(tmp_path_factory.mktemp("app"))
    server.start()
    yield server
    server.stop()


@pytest.fixture
def app_url(server):
    return server.url


@pytest.fixture(scope="package")
def browser():
    with launch_browser() as browser:
        yield browser


@pytest.fixture
def page(browser, server):
    with open_tab(browser, server.url) as page:
        yield page


@pytest.fixture
def phone_page(browser, server):
    with open_tab(browser, server.url, **PHONE) as page:
        yield page


@pytest.fixture(scope="module")
def shared_page(browser, server):
    """Loading the app takes longer than most tests, so those that leave no state behind share a tab."""
    with open_tab(browser, server.url, viewport={"width": 1360, "height": 1000}) as page:
        yield page


@pytest.fixture
def editor(shared_page):
    """The editor, with a new copy of the sample report."""
    editor = EditorTab(shared_page)
    editor.open_report()
    yield editor
    editor.close_document()
