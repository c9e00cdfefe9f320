"""Loading models by name."""

import pytest
from rendering import KHMER, render_line

from netra_ocr.recognition import ModelError, recognize

IMAGE = render_line(KHMER[0], size=26)


@pytest.mark.parametrize(
    ("name", "message"), [("ocr-1", "netra-ocr export ocr-1 -o"), ("netra/typo", "not a local directory")]
)
def test_recognize_raises_with_cause_when_model_is_unusable(name, message):
    with pytest.raises(ModelError, match=message):
        recognize(IMAGE, model=name)


def test_recognize_downloads_hub_model_once(monkeypatch, mini_checkpoint):
    requested_repo_ids = []

    def download_snapshot(repo_id, **_):
        requested_repo_ids.append(repo_id)
        return mini_checkpoint

    monkeypatch.setattr("huggingface_hub.snapshot_download", download_snapshot)
    for _ in range(2):
        assert recognize(IMAGE, model="someone/their-model") == KHMER[0]
    assert requested_repo_ids == ["someone/their-model"]
