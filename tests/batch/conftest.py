"""Stubbed recognition, for the tests of which files are found, replaced and resumed."""

import pytest
from stub_recognition import StubRecognition, save_scan

from netra_ocr.ocr_engine import KhmerOCRPipeline


@pytest.fixture
def recognition(tmp_path, tmp_path_factory, monkeypatch):
    """Stubs recognition, and changes to a directory that has jan/scan.png and feb/scan.png."""
    stub = StubRecognition()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.setattr(KhmerOCRPipeline, "jobs", 1)
    monkeypatch.setattr(KhmerOCRPipeline, "__init__", lambda *arguments, **options: None)
    monkeypatch.setattr(KhmerOCRPipeline, "recognize_page", stub.recognize_page)
    save_scan("jan/scan.png", 1)
    save_scan("feb/scan.png", 2)
    return stub
