"""Model name resolution, which checkpoints and ONNX exports share."""

from pathlib import Path

import pytest

from netra_ocr import checkpoint_path
from netra_ocr.errors import ModelNotFoundError
from netra_ocr.hub import resolve_checkpoint
from netra_ocr.recognition.manifest import resolve_onnx_directory

RESOLVERS = [resolve_checkpoint, resolve_onnx_directory]


@pytest.fixture(autouse=True)
def requested_repo_ids(monkeypatch, tmp_path):
    """Run in an empty directory, with a Hub stub that records each request and fails."""
    repo_ids = []

    def fail_download(repo_id, **_):
        repo_ids.append(repo_id)
        raise OSError("offline")

    monkeypatch.setattr("huggingface_hub.snapshot_download", fail_download)
    monkeypatch.chdir(tmp_path)
    return repo_ids


@pytest.mark.parametrize("name", ["ocr-1-mini", "netra/ocr-1-mini"])
def test_resolvers_find_bundled_model(name):
    expected = checkpoint_path("ocr-1-mini")
    assert resolve_checkpoint(name) == expected
    assert resolve_onnx_directory(name) == (expected / "onnx").resolve()


def test_local_directory_shadows_bundled_name_but_not_default_model():
    directory = Path("ocr-1-mini")
    directory.mkdir()
    (directory / "config.json").touch()
    (directory / "reader.json").touch()
    assert resolve_checkpoint("ocr-1-mini") == directory
    assert resolve_onnx_directory("ocr-1-mini") == directory.resolve()
    assert resolve_onnx_directory(None) == (checkpoint_path("ocr-1-mini") / "onnx").resolve()


@pytest.mark.parametrize("resolve", RESOLVERS)
@pytest.mark.parametrize("name", ["typo", "netra/typo", "models/typo", "models"])
def test_resolvers_raise_without_download_when_name_is_not_a_model(requested_repo_ids, resolve, name):
    Path("models").mkdir()
    with pytest.raises(ModelNotFoundError, match=f"model='{name}'"):
        resolve(name)
    assert requested_repo_ids == []


@pytest.mark.parametrize("resolve", RESOLVERS)
def test_resolvers_raise_when_download_fails(requested_repo_ids, resolve):
    with pytest.raises(ModelNotFoundError, match="model='someone/missing'.*offline"):
        resolve("someone/missing")
    assert requested_repo_ids == ["someone/missing"]
